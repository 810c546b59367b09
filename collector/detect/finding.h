/* finding.h: one kind of trouble with one set of labels. */
#pragma once

#include "collector/detect/kinds.h"
#include "common/base/arena.h"
#include "common/prom/matchers.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };

/* A hash, as 16 hex digits. */
struct finding_id {
    char text[17];
};

/* Everything it points to is borrowed, as a rule from an arena. */
struct finding {
    struct finding_id id;
    enum finding_kind kind;
    struct tm_slice labels; /* packed; never those of one run, such as a pid */
    enum severity severity;

    const char *summary;
    const char *advice;
    const char *command;     /* the part of the advice to paste; NULL or empty without one */
    const char *evidence;    /* a JSON object */
    const char *chart;       /* likewise */
    double seconds_to_limit; /* 0: none is known */
    int64_t processes;       /* how many are affected, where that is known */

    /* The limit that it is heading for, and who sets that. Only within a pass, so that one cause is told once. */
    const struct limit *limit;
    struct tm_slice limit_labels;

    int64_t since_ms; /* when the trouble began */
    int64_t opened_ms;
    int64_t updated_ms;
    int64_t fading_ms;   /* since when it has been absent or milder than its severity says, or 0 */
    int64_t resolved_ms; /* 0 while open */
    int64_t muted_by;    /* a mute's id, once mutes_apply() has looked */
};

struct finding_list {
    struct finding *items;
    size_t count;
};

const char *severity_name(enum severity severity);
bool severity_parse(struct tm_slice name, enum severity *out);
/* "open", "muted" or "resolved". */
const char *finding_state_name(const struct finding *finding);

struct finding_id finding_id_of(enum finding_kind kind, struct tm_slice labels);

enum finding_kind finding_family(enum finding_kind kind);
/* Appends the labels of its cause. */
void finding_cause_labels(const struct finding *finding, struct tm_buffer *packed);

/* A label's value, where `kind`, `severity` and `id` count as labels. */
struct tm_slice finding_label(const struct finding *finding, struct tm_slice name);
/* Tests those. A selector's metric name may be a kind; that of one of Tidemark's series is passed over. */
enum tm_status finding_test(const struct finding *finding, struct selector selector, bool *matches,
                            struct tm_error *err);

/* For qsort: open ones by severity and then the soonest limit; after them resolved ones, the latest first. */
int finding_order_by_urgency(const void *a, const void *b);
/* Sorts by id, and keeps the most urgent of each. */
void finding_list_sort_unique(struct finding_list *list);
