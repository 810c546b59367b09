#include "collector/findings/notify/courier.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "collector/findings/notify/receivers.h"
#include "common/base/log.h"
#include "common/net/fetch.h"

enum {
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 30 * 1000,
    LONGEST_RETRY_AFTER_MS = 10 * 60 * 1000,
    SEND_TIMEOUT_MS = 10 * 1000,
    /* Alertmanager ends an alert that it has not heard of for five minutes. */
    REPEAT_ALERTS_MS = 60 * 1000,
};

struct letter {
    STAILQ_ENTRY(letter) link;
    int64_t outbox_id;
    int64_t expires_ms; /* monotonic */
    char body[];
};

struct courier {
    struct db *db;
    enum channel channel;
    char *url;
    int64_t target;
    char name[40];

    /* The thread's own. */
    struct tm_fetch *fetch;
    struct letter *in_hand;
    int64_t backoff_ms; /* 0 while all is well */
    int64_t retry_after_ms;
    int64_t repeat_at_ms;

    pthread_mutex_t lock; /* guards the next three, and the wait */
    STAILQ_HEAD(, letter) waiting;
    size_t waiting_count;
    struct tm_buffer repeated;
    pthread_cond_t wake;
    pthread_t thread;
    atomic_bool stopping;
    _Atomic int64_t sent, failures, dropped;
};

enum tm_status courier_store(struct courier *courier, sqlite3 *sql, struct message *message, int64_t now_ms,
                             struct tm_error *err)
{
    if (!message->bodies[courier->channel])
        return TM_OK;
    TM_TRY(db_run(sql, err, "INSERT INTO outbox (target, created_ms, body) VALUES (?,?,?)", "iit", courier->target,
                  now_ms, message->bodies[courier->channel]));
    message->outbox_id = sqlite3_last_insert_rowid(sql);
    return db_run(sql, err,
                  "DELETE FROM outbox WHERE id IN "
                  "(SELECT id FROM outbox WHERE target = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                  "ii", courier->target, (int64_t)COURIER_MAX_WAITING);
}

/* Under the lock. NULL when none waits. */
static struct letter *take_oldest(struct courier *courier)
{
    struct letter *letter = STAILQ_FIRST(&courier->waiting);
    if (letter) {
        STAILQ_REMOVE_HEAD(&courier->waiting, link);
        courier->waiting_count--;
    }
    return letter;
}

static void add_letter(struct courier *courier, int64_t outbox_id, struct tm_slice body)
{
    struct letter *letter = calloc(1, sizeof *letter + body.len + 1);
    if (!letter) {
        courier->dropped++;
        return;
    }
    letter->outbox_id = outbox_id;
    letter->expires_ms = tm_monotonic_ms(NULL) + TM_DAYS(COURIER_MAX_WAIT_DAYS);
    memcpy(letter->body, body.ptr, body.len);
    pthread_mutex_lock(&courier->lock);
    if (courier->waiting_count == COURIER_MAX_WAITING) {
        free(take_oldest(courier));
        courier->dropped++;
    }
    STAILQ_INSERT_TAIL(&courier->waiting, letter, link);
    courier->waiting_count++;
    pthread_cond_signal(&courier->wake);
    pthread_mutex_unlock(&courier->lock);
}

void courier_send(struct courier *courier, const struct message *message)
{
    if (message->bodies[courier->channel])
        add_letter(courier, message->outbox_id, tm_slice_of(message->bodies[courier->channel]));
}

void courier_repeat(struct courier *courier, const struct message *message)
{
    pthread_mutex_lock(&courier->lock);
    tm_buffer_clear(&courier->repeated);
    tm_buffer_add_slice(&courier->repeated, tm_slice_of(message->bodies[courier->channel]));
    pthread_mutex_unlock(&courier->lock);
}

static enum tm_status load_outbox(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct courier *courier = context;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status =
        db_prepare(sql, &stmt, err, "SELECT id, body FROM outbox WHERE target = ? ORDER BY id", "i", courier->target);
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK)
        add_letter(courier, sqlite3_column_int64(stmt, 0), db_column(stmt, 1));
    return db_finish(stmt, status);
}

/* TM_INVALID when the receiver will never take this body. */
static enum tm_status send_body(struct courier *courier, struct tm_slice body, struct tm_error *err)
{
    struct tm_fetch_request request = {.url = courier->url,
                                       .content_type = "application/json",
                                       .body = body,
                                       .timeout_ms = SEND_TIMEOUT_MS,
                                       .max_reply_bytes = 1 << 20,
                                       .cancel = &courier->stopping};
    struct tm_fetch_reply reply;
    if (tm_fetch(courier->fetch, &request, &reply, err) != TM_OK)
        return TM_IO;
    if (reply.status / 100 == 2)
        return TM_OK;
    courier->retry_after_ms = TM_MIN(reply.retry_after_ms, LONGEST_RETRY_AFTER_MS);
    bool for_good = reply.status == 400 || reply.status == 413 || reply.status == 422;
    return tm_fail(err, for_good ? TM_INVALID : TM_UNAVAILABLE, "it answered %d", reply.status);
}

/* Also the earlier rows, in case their own deletion failed. */
static enum tm_status clear_outbox(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct courier *courier = context;
    return db_run(sql, err, "DELETE FROM outbox WHERE target = ? AND id <= ?", "ii", courier->target,
                  courier->in_hand->outbox_id);
}

static enum tm_status deliver_in_hand(struct courier *courier, struct tm_error *err)
{
    enum tm_status status = tm_monotonic_ms(NULL) > courier->in_hand->expires_ms
                                ? tm_fail(err, TM_INVALID, "it has waited for %d days", COURIER_MAX_WAIT_DAYS)
                                : send_body(courier, tm_slice_of(courier->in_hand->body), err);
    if (status != TM_OK && status != TM_INVALID)
        return status;
    /* If this fails, a restart may send it once more. */
    if (courier->in_hand->outbox_id)
        db_write(courier->db, clear_outbox, courier, NULL);
    if (status == TM_INVALID)
        tm_log("a notification for %s is dropped: %s", courier->name, err->message);
    courier->dropped += status == TM_INVALID;
    courier->sent += status == TM_OK;
    free(courier->in_hand);
    courier->in_hand = NULL;
    return TM_OK;
}

/* Waits for something to send, and sends it. */
static enum tm_status work(struct courier *courier, struct tm_error *err)
{
    struct tm_buffer repeated = {0};
    pthread_mutex_lock(&courier->lock);
    for (int64_t left_ms; !courier->stopping && !courier->in_hand && !(courier->in_hand = take_oldest(courier)) &&
                          (left_ms = courier->repeat_at_ms - tm_monotonic_ms(NULL)) > 0;)
        tm_cond_wait_ms(&courier->wake, &courier->lock, left_ms);
    if (!courier->in_hand)
        tm_buffer_add_slice(&repeated, tm_buffer_slice(&courier->repeated));
    pthread_mutex_unlock(&courier->lock);

    enum tm_status status = TM_OK;
    courier->retry_after_ms = 0;
    if (courier->in_hand && !courier->stopping)
        return deliver_in_hand(courier, err);
    if (repeated.len && !courier->stopping)
        status = send_body(courier, tm_buffer_slice(&repeated), err);
    if (status == TM_OK)
        courier->repeat_at_ms = tm_monotonic_ms(NULL) + REPEAT_ALERTS_MS;
    tm_buffer_free(&repeated);
    return status;
}

static void back_off(struct courier *courier)
{
    courier->backoff_ms = TM_MIN(TM_MAX(2 * courier->backoff_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
    int64_t until_ms = tm_monotonic_ms(NULL) + TM_MAX(courier->backoff_ms, courier->retry_after_ms);
    pthread_mutex_lock(&courier->lock);
    for (int64_t left_ms; !courier->stopping && (left_ms = until_ms - tm_monotonic_ms(NULL)) > 0;)
        tm_cond_wait_ms(&courier->wake, &courier->lock, left_ms);
    pthread_mutex_unlock(&courier->lock);
}

static void *deliver_for_ever(void *context)
{
    struct courier *courier = context;
    while (!courier->stopping) {
        struct tm_error err;
        if (work(courier, &err) == TM_OK) {
            courier->backoff_ms = 0;
        } else if (!courier->stopping) {
            if (courier->backoff_ms == 0)
                tm_log("cannot notify %s, and will keep trying: %s", courier->name, err.message);
            courier->failures++;
            back_off(courier);
        }
    }
    return NULL;
}

static void courier_free(struct courier *courier)
{
    while (courier->waiting_count)
        free(take_oldest(courier));
    free(courier->in_hand);
    tm_buffer_free(&courier->repeated);
    pthread_cond_destroy(&courier->wake);
    pthread_mutex_destroy(&courier->lock);
    tm_fetch_free(courier->fetch);
    free(courier->url);
    free(courier);
}

enum tm_status courier_open(const struct courier_options *options, struct courier **out, struct tm_error *err)
{
    static const char alerts_path[] = "/api/v2/alerts";
    struct courier *courier = calloc(1, sizeof *courier);
    if (!courier)
        return tm_fail_memory(err);
    bool is_webhook = options->channel == CHANNEL_WEBHOOK;
    bool is_whole = is_webhook || tm_slice_ends_with(tm_slice_of(options->url), alerts_path);
    courier->db = options->db;
    courier->channel = options->channel;
    courier->url = is_whole ? strdup(options->url) : tm_fetch_join(options->url, alerts_path);
    courier->target = receiver_target(options->channel, options->url);
    snprintf(courier->name, sizeof courier->name, "%s %zu", is_webhook ? "webhook" : "alertmanager", options->number);
    courier->fetch = tm_fetch_new();
    STAILQ_INIT(&courier->waiting);
    pthread_mutex_init(&courier->lock, NULL);
    tm_cond_init(&courier->wake);
    courier_repeat(courier, options->repeated);

    struct tm_error failure;
    if (db_read(courier->db, load_outbox, courier, &failure) != TM_OK)
        tm_log("cannot read what waits for %s: %s", courier->name, failure.message);
    if (!courier->url || !courier->fetch || pthread_create(&courier->thread, NULL, deliver_for_ever, courier) != 0) {
        courier_free(courier);
        return tm_fail(err, TM_NO_MEMORY, "cannot start a thread for notifications");
    }
    *out = courier;
    return TM_OK;
}

void courier_close(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    courier->stopping = true;
    pthread_cond_signal(&courier->wake);
    pthread_mutex_unlock(&courier->lock);
    pthread_join(courier->thread, NULL);
    courier_free(courier);
}

void courier_report(struct courier *courier, const struct metric_sink *sink)
{
    static const struct metric sent = {"tidemark_collector_notifications_sent_total", METRIC_COUNTER,
                                       "Notifications delivered."};
    static const struct metric failures = {"tidemark_collector_notification_failures_total", METRIC_COUNTER,
                                           "Attempts to notify that failed, and will be made again."};
    static const struct metric dropped = {"tidemark_collector_notifications_dropped_total", METRIC_COUNTER,
                                          "Notifications that the receiver refused, or that overflowed the outbox."};
    struct tm_slice name = tm_slice_of(courier->name);
    metric_add_by(sink, &sent, "target", name, (double)courier->sent);
    metric_add_by(sink, &failures, "target", name, (double)courier->failures);
    metric_add_by(sink, &dropped, "target", name, (double)courier->dropped);
}
