/* courier.h: delivers the outbox of one address, in order and at least once, on a thread of its own. */
#pragma once

#include "collector/db/db.h"
#include "collector/findings/notify/messages.h"
#include "common/base/clock.h"
#include "common/prom/metric.h"

/* Past this, the oldest message goes. */
enum { COURIER_MAX_WAITING = 10000 };

struct courier;

struct courier_options {
    struct db *db;
    enum channel channel;
    const char *url;
    size_t number; /* its place among the channel's addresses, which names it: the address may be a secret */
};

/* Copies the options. */
enum tm_status courier_open(const struct courier_options *options, struct courier **out, struct tm_error *err);
void courier_close(struct courier *courier);

/* Within a write transaction, adds the message for its channel, if there is one. Wake it after the commit. */
enum tm_status courier_enqueue(struct courier *courier, sqlite3 *sql, const char *const messages[CHANNELS],
                               int64_t now_ms, struct tm_error *err);
void courier_wake(struct courier *courier);
void courier_report(struct courier *courier, const struct metric_sink *sink);
