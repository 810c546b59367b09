/* notifier.h: hands each message to the courier of every webhook and Alertmanager. courier.h has the contracts.
 * Threads: any. */
#pragma once

#include "collector/db/db.h"
#include "collector/findings/notify/message.h"
#include "common/flags/flags.h"
#include "common/prom/metric.h"

struct notifier;

struct notifier_options {
    struct db *db;
    struct flag_list urls[CHANNELS];
    const struct message *repeated;
};

/* Copies the options. */
enum tm_status notifier_open(const struct notifier_options *options, struct notifier **out, struct tm_error *err);
void notifier_close(struct notifier *notifier); /* Accepts NULL. */

enum tm_status notifier_store(struct notifier *notifier, sqlite3 *sql, struct message *message, int64_t now_ms,
                              struct tm_error *err);
void notifier_send(struct notifier *notifier, const struct message *message);
void notifier_repeat(struct notifier *notifier, const struct message *message);
void notifier_report(struct notifier *notifier, const struct metric_sink *sink);
