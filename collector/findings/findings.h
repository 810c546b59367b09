/* findings.h: runs the detectors now and then, keeps what they find in the database, and tells people.
 *
 *     history ─▶ detectors ─▶ lifecycle ─▶ records ─▶ groups ─▶ notices ─▶ outbox ─▶ webhooks, Alertmanager
 *
 * Routes read findings, mutes and marks straight from the database, through records.h, mutes.h and marks.h.
 * Threads: one of its own for detection, and one for each address to notify. Any thread may call anything, apart
 * from findings_close. */
#pragma once

#include "collector/detect/rules.h"
#include "common/base/clock.h"
#include "common/prom/metric.h"

struct db;
struct findings;
struct history;

struct findings_options {
    const struct tm_clock *clock;
    struct db *db;
    struct history *history;
    int64_t detect_interval_ms; /* 0: never, unless findings_detect() is called */
    int64_t detect_after_ms;
    struct flag_list webhooks;
    struct flag_list alertmanagers;
    const char *public_url;  /* where people reach the dashboard, with any prefix; NULL leaves links out */
    struct flag_items rules; /* of struct findings_rule */
};

/* Copies the options. The db and the history must outlive *out. */
enum tm_status findings_open(const struct findings_options *options, struct findings **out, struct tm_error *err);
void findings_close(struct findings *findings); /* Accepts NULL. */

/* Copies them, for the next pass. On failure the old ones stay. */
enum tm_status findings_set_rules(struct findings *findings, struct flag_items rules, struct tm_error *err);

/* One pass, now. A detector that fails changes none of its findings; the others go on, and the first failure is
 * returned. */
enum tm_status findings_detect(struct findings *findings, struct tm_error *err);

/* Resolves the host's findings and forgets the host until it reports again. */
enum tm_status findings_retire_host(struct findings *findings, struct tm_slice host, struct tm_error *err);

/* The health of detection and notification, as tidemark_collector_* series. */
void findings_report(struct findings *findings, const struct metric_sink *sink);
/* The open findings as series, for /metrics. They carry their hosts' labels, and are not meant to be stored. */
void findings_export(struct findings *findings, const struct metric_sink *sink);
