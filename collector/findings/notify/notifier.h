/* notifier.h: tells webhooks and Alertmanagers when a cause opens, grows more severe, and resolves.
 * What has been told, and what has yet to be delivered, is in the database: a restart neither repeats nor loses news.
 * Threads: one of its own for each address. notifier_update from one thread at a time, notifier_report from any. */
#pragma once

#include "common/flags/flags.h"
#include "common/prom/metric.h"

struct db;
struct notifier;

struct notifier_options {
    struct db *db;
    struct flag_list webhooks;
    struct flag_list alertmanagers;
    const char *public_url; /* may be NULL */
};

/* Copies the options. */
enum tm_status notifier_open(const struct notifier_options *options, struct notifier **out, struct tm_error *err);
void notifier_close(struct notifier *notifier); /* Accepts NULL. */

/* Compares the open findings with what people have been told, and queues the difference. Call it after each pass. */
enum tm_status notifier_update(struct notifier *notifier, int64_t now_ms, struct tm_error *err);
void notifier_report(struct notifier *notifier, const struct metric_sink *sink);
