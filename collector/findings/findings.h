/* findings.h: runs the detectors now and then, keeps what they find, and tells people.
 *
 *     detectors ─▶ ledger (lifecycle, groups, notices) ─┬─▶ records
 *                                                       └─▶ notify ─▶ webhooks, Alertmanager
 *
 * Threads: one of its own for detection, and one for each address to notify. Any thread may call anything, apart
 * from findings_close. */
#pragma once

#include "collector/detect/rules.h"
#include "collector/findings/groups.h"
#include "collector/findings/mutes.h"
#include "common/base/clock.h"
#include "common/prom/metric.h"

struct db;
struct findings;
struct history;
struct pass;

/* Wall time that does not follow a sudden jump of the clock. */
struct guarded_clock {
    int64_t (*now_ms)(void *context);
    void *context;
};

struct findings_options {
    const struct tm_clock *clock;
    struct guarded_clock guarded; /* zeroed: the clock's own wall time */
    struct db *db;
    struct history *history;
    int64_t detect_interval_ms; /* 0: never, unless findings_detect() is called */
    int64_t detect_after_ms;
    struct flag_list webhooks;
    struct flag_list alertmanagers;
    const char *name;        /* the collector's */
    const char *public_url;  /* where people reach the dashboard, with any prefix; NULL leaves links out */
    const char *group_by;    /* --alert-group-by; may be NULL */
    struct flag_items rules; /* of struct detect_section */
};

/* Copies the options. The db and the history must outlive *out. */
enum tm_status findings_open(const struct findings_options *options, struct findings **out, struct tm_error *err);
void findings_close(struct findings *findings); /* Accepts NULL. */

/* Copies them, for the next pass. On failure the old ones stay. */
enum tm_status findings_set_rules(struct findings *findings, struct flag_items rules, struct tm_error *err);

/* One pass, now. A detector that fails changes none of its findings; the others go on, and the first failure is
 * returned. */
enum tm_status findings_detect(struct findings *findings, struct tm_error *err);

/* A pass for collector_trouble alone, with `look` as its detector. It does not wait for one that is running. */
enum tm_status findings_detect_trouble(struct findings *findings, void (*look)(struct pass *pass, void *context),
                                       void *context, struct tm_error *err);

/* Resolves the host's findings and forgets the host until it reports again. */
enum tm_status findings_retire_host(struct findings *findings, struct tm_slice host, struct tm_error *err);

/* The time by which mutes expire and records are forgotten. */
int64_t findings_guarded_ms(const struct findings *findings);
/* The time of a pass that began now. It follows a jump of the clock only if the hosts' samples do. */
int64_t findings_now_ms(const struct findings *findings);

enum findings_scope {
    FINDINGS_HEARD, /* open and not muted */
    FINDINGS_OPEN,  /* muted or not */
    FINDINGS_ALL,
};

/* What these give lives in the arena. Findings come with muted_by set. */
enum tm_status findings_list(struct findings *findings, enum findings_scope scope, struct tm_arena *arena,
                             struct finding_list *out, struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status findings_get(struct findings *findings, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                            struct tm_error *err);
/* Those in force. */
enum tm_status findings_mutes(struct findings *findings, struct tm_arena *arena, struct mute_list *out,
                              struct tm_error *err);
/* By cause, as notifications do. */
enum tm_status findings_group(const struct findings *findings, struct finding_list list, struct tm_arena *arena,
                              struct finding_groups *out, struct tm_error *err);

struct detection_status {
    int64_t interval_ms; /* 0: it is off */
    int64_t after_ms;
    int64_t passes;         /* that have ended since the start */
    int64_t last_pass_ms;   /* when the last of them began */
    int64_t running_for_ms; /* 0 between passes */
    int64_t failed_passes;  /* running, up to the last */
    int64_t failing_for_ms;
    struct tm_error failure;
};

struct detection_status findings_status(struct findings *findings);

/* The health of detection and notification, as tidemark_collector_* series. */
void findings_report(struct findings *findings, const struct metric_sink *sink);
/* The open findings as series. Gives nothing if they cannot be read, since zeros would say that all is well. */
void findings_export(struct findings *findings, const struct metric_sink *sink);
