/* pass.h: what a detector is given, and how it reports.
 *
 * A detector asks pass->fleet and describes the trouble that it sees now: it writes members into pass->evidence and
 * then calls pass_report(). It leaves opening and resolving to the lifecycle.
 * If the reader has failed by the end, all that it reported is dropped. */
#pragma once

#include "collector/detect/rules.h"
#include "collector/fleet/buckets.h"
#include "collector/fleet/fleet.h"
#include "collector/fleet/naming.h"
#include "common/base/clock.h"
#include "common/text/json_fields.h"
#include "common/text/units.h"

#define MIB (1024.0 * 1024.0)

/* No detector looks further back, unless --detect-after is a large part of this. */
#define PASS_HORIZON_MS TM_DAYS(32)

/* A window this long holds a few samples of any live series, however short --detect-after is. */
#define PASS_SPARSE_MS (3 * (int64_t)TM_LOOKBACK_MS)

struct pass_times {
    int64_t now_ms;
    int64_t after_ms;      /* --detect-after */
    int64_t previous_ms;   /* when the pass before this one ran, even before a restart; 0 without one */
    int64_t started_ms;    /* when this collector started */
    int64_t away_since_ms; /* its last pass before that; 0 without one */
    bool is_backtest;      /* so history cannot change between passes */
};

struct pass {
    struct fleet *fleet;
    struct reader *reader; /* the fleet's */
    const struct detect_rules *rules;
    int64_t now_ms, after_ms, previous_ms, started_ms, away_since_ms; /* as in pass_times */
    bool is_backtest;

    void **memory; /* this detector's own, from its last pass; NULL at first */
    enum finding_kind kind;
    struct finding_list open; /* of this kind, by id, as the pass began */
    struct tm_json evidence;

    /* What has been reported in this pass, by this detector and by those before it. */
    struct finding *seen;
    size_t seen_count, seen_capacity;
    struct buckets seen_by_value[FINDING_KINDS]; /* each one, under the value of each of its labels */
};

struct chart {
    const char *query;
    const char *name;          /* of what the curve measures */
    const char *unit;          /* NULL: bytes */
    double limit;              /* 0: none */
    struct tm_sample trend[2]; /* both at time 0: none */
};

/* A chart of the answer to a question. */
struct chart pass_chart(struct pass *pass, struct question question);

/* Takes labels, severity, since_ms, summary and advice, and any of command, seconds_to_limit, processes and the limit.
 */
void pass_report(struct pass *pass, struct finding finding, struct chart chart);

/* The open finding of this kind with these labels, or NULL. Lets a detector ask less for staying than for opening. */
const struct finding *pass_find_open(const struct pass *pass, struct tm_slice labels);
/* What an earlier detector has reported with just these labels in the same pass, or NULL. */
const struct finding *pass_find_seen(const struct pass *pass, enum finding_kind kind, struct tm_slice labels);
/* Whether any finding so far has at least these labels, of which there must be one. */
bool pass_has_seen_within(const struct pass *pass, enum finding_kind kind, struct tm_slice labels);
/* To be called when this detector's findings, which lie in `seen` from `first` on, have been moved. */
void pass_refile(struct pass *pass, size_t first);
/* The labels of the finding about a subject with these. */
struct tm_slice pass_finding_labels(struct pass *pass, struct tm_slice labels);
/* Reports an open finding again as it stands. */
void pass_keep(struct pass *pass, const struct finding *open);

/* The defaults, after any [detect] sections. */
struct tuning pass_tuning(struct pass *pass, struct tm_slice labels, struct tuning defaults);
int64_t pass_horizon_ms(const struct pass *pass);

/* Evidence, rounded to the digits that mean something. Unknown values are left out. */
void evidence_whole(struct pass *pass, const char *key, double value);
void evidence_number(struct pass *pass, const char *key, double value);
void evidence_text(struct pass *pass, const char *key, const char *text);

/* A duration, and how long ago something was, rounded for a sentence. */
struct tm_text pass_seconds(double seconds);
struct tm_text pass_since(const struct pass *pass, int64_t time_ms);
/* The time left, which is never rounded up. */
struct tm_text pass_deadline(double seconds);
