/* courier.h: delivers the messages for one address, in order and at least once, on a thread of its own.
 * It sends from memory. The outbox table is only the copy that outlives a restart, so a full disk stops nothing. */
#pragma once

#include "collector/db/db.h"
#include "collector/findings/notify/message.h"
#include "common/base/clock.h"
#include "common/prom/metric.h"

/* Past either, the oldest message goes. */
enum { COURIER_MAX_WAITING = 10000, COURIER_MAX_WAIT_DAYS = 7 };

struct courier;

struct courier_options {
    struct db *db;
    enum channel channel;
    const char *url;
    size_t number; /* its place among the channel's addresses, which names it: the address may be a secret */
    const struct message *repeated; /* as for courier_repeat() */
};

/* Copies the options, and takes up what the outbox holds for this address. */
enum tm_status courier_open(const struct courier_options *options, struct courier **out, struct tm_error *err);
void courier_close(struct courier *courier);

/* These two pass over a message that has no body for the courier's channel. */

/* Within a write transaction, adds it to the outbox and sets message->outbox_id. */
enum tm_status courier_store(struct courier *courier, sqlite3 *sql, struct message *message, int64_t now_ms,
                             struct tm_error *err);
/* Copies it. */
void courier_send(struct courier *courier, const struct message *message);

/* Copies it, to be sent each minute in place of the one before. */
void courier_repeat(struct courier *courier, const struct message *message);

void courier_report(struct courier *courier, const struct metric_sink *sink);
