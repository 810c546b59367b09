#include "collector/findings/notify/courier.h"

#include <stdio.h>
#include <stdlib.h>

#include "collector/findings/notify/notices.h"
#include "collector/findings/rows.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/net/fetch.h"

enum {
    FIRST_RETRY_MS = 500,
    LONGEST_RETRY_MS = 30 * 1000,
    LONGEST_RETRY_AFTER_MS = 10 * 60 * 1000,
    SEND_TIMEOUT_MS = 10 * 1000,
    /* Alertmanager ends an alert that it has not heard of for five minutes. */
    REPEAT_ALERTS_MS = 60 * 1000,
};

struct courier {
    struct db *db;
    enum channel channel;
    char *url;
    int64_t target;
    char name[40];

    /* The thread's own. */
    struct tm_fetch *fetch;
    int64_t backoff_ms; /* 0 while all is well */
    int64_t retry_after_ms;
    int64_t repeat_at_ms;
    int64_t done_id; /* the last letter that needs no more sending */

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool woken;
    atomic_bool stopping;
    _Atomic int64_t sent, failures, dropped;
};

struct letter {
    int64_t id;
    struct tm_slice body;
};

enum tm_status courier_enqueue(struct courier *courier, sqlite3 *sql, const char *const messages[CHANNELS],
                               int64_t now_ms, struct tm_error *err)
{
    if (!messages[courier->channel])
        return TM_OK;
    TM_TRY(db_run(sql, err, "INSERT INTO outbox (target, created_ms, body) VALUES (?,?,?)", "iit", courier->target,
                  now_ms, messages[courier->channel]));
    TM_TRY(db_run(sql, err,
                  "DELETE FROM outbox WHERE id IN "
                  "(SELECT id FROM outbox WHERE target = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                  "ii", courier->target, (int64_t)COURIER_MAX_WAITING));
    courier->dropped += sqlite3_changes(sql);
    return TM_OK;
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

static bool read_letter(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct letter *)item = (struct letter){sqlite3_column_int64(stmt, 0), rows_copy(rows, stmt, 1)};
    return true;
}

static enum tm_status delete_letter(sqlite3 *sql, void *id, struct tm_error *err)
{
    return db_run(sql, err, "DELETE FROM outbox WHERE id = ?", "i", *(int64_t *)id);
}

/* TM_NOT_FOUND when none waits. */
static enum tm_status deliver_oldest(struct courier *courier, struct tm_arena *arena, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof(struct letter), .read = read_letter};
    TM_TRY(rows_select(courier->db, &rows, "SELECT id, body FROM outbox WHERE target = :number ORDER BY id LIMIT 1",
                       TM_SLICE(""), courier->target, err));
    struct letter *letter = rows.items;
    if (rows.count == 0)
        return TM_NOT_FOUND;
    /* When only the deletion failed, as on a full disk, people have been told already. */
    enum tm_status status = letter->id == courier->done_id ? TM_NOT_FOUND : send_body(courier, letter->body, err);
    if (status == TM_INVALID) {
        tm_log("%s refused a notification, which is dropped: %s", courier->name, err->message);
        courier->dropped++;
    } else if (status == TM_OK) {
        courier->sent++;
    } else if (status != TM_NOT_FOUND) {
        return status;
    }
    courier->done_id = letter->id;
    return db_write(courier->db, delete_letter, &letter->id, err);
}

static enum tm_status repeat_alerts(struct courier *courier, struct tm_arena *arena, struct tm_error *err)
{
    struct notice *notices;
    size_t count;
    TM_TRY(notices_load(courier->db, arena, &notices, &count, err));
    struct tm_buffer body = {0};
    for (size_t i = 0; i < count; i++)
        if (notices[i].state == NOTICE_TOLD)
            tm_buffer_printf(&body, "%c%s", body.len ? ',' : '[', notices[i].alert);
    tm_buffer_add_char(&body, ']');
    enum tm_status status = body.failed    ? tm_fail_memory(err)
                            : body.len > 1 ? send_body(courier, tm_buffer_slice(&body), err)
                                           : TM_OK;
    tm_buffer_free(&body);
    return status;
}

/* TM_NOT_FOUND when there is nothing more to do. */
static enum tm_status work(struct courier *courier, struct tm_error *err)
{
    struct tm_arena arena = {0};
    courier->retry_after_ms = 0;
    enum tm_status status = deliver_oldest(courier, &arena, err);
    if (status == TM_NOT_FOUND && tm_monotonic_ms(NULL) >= courier->repeat_at_ms) {
        status = courier->channel == CHANNEL_ALERTMANAGER ? repeat_alerts(courier, &arena, err) : TM_OK;
        if (status == TM_OK)
            courier->repeat_at_ms = tm_monotonic_ms(NULL) + REPEAT_ALERTS_MS;
    }
    tm_arena_free(&arena);
    return status;
}

static void rest(struct courier *courier, int64_t until_ms, bool until_woken)
{
    pthread_mutex_lock(&courier->lock);
    while (!courier->stopping && !(until_woken && courier->woken) && tm_monotonic_ms(NULL) < until_ms)
        tm_cond_wait_ms(&courier->wake, &courier->lock, until_ms - tm_monotonic_ms(NULL) + 1);
    courier->woken = false;
    pthread_mutex_unlock(&courier->lock);
}

static void *deliver_for_ever(void *context)
{
    struct courier *courier = context;
    while (!courier->stopping) {
        struct tm_error err;
        enum tm_status status = work(courier, &err);
        if (status == TM_OK || status == TM_NOT_FOUND) {
            courier->backoff_ms = 0;
            if (status == TM_NOT_FOUND)
                rest(courier, courier->repeat_at_ms, true);
        } else if (!courier->stopping) {
            if (courier->backoff_ms == 0)
                tm_log("cannot notify %s, and will keep trying: %s", courier->name, err.message);
            courier->failures++;
            courier->backoff_ms = TM_MIN(TM_MAX(2 * courier->backoff_ms, FIRST_RETRY_MS), LONGEST_RETRY_MS);
            rest(courier, tm_monotonic_ms(NULL) + TM_MAX(courier->backoff_ms, courier->retry_after_ms), false);
        }
    }
    return NULL;
}

static void courier_free(struct courier *courier)
{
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
    courier->target = (int64_t)(tm_hash(tm_slice_of(options->url), options->channel) >> 1);
    snprintf(courier->name, sizeof courier->name, "%s %zu", is_webhook ? "webhook" : "alertmanager", options->number);
    courier->fetch = tm_fetch_new();
    pthread_mutex_init(&courier->lock, NULL);
    tm_cond_init(&courier->wake);
    if (!courier->url || !courier->fetch || pthread_create(&courier->thread, NULL, deliver_for_ever, courier) != 0) {
        courier_free(courier);
        return tm_fail(err, TM_NO_MEMORY, "cannot start a thread for notifications");
    }
    *out = courier;
    return TM_OK;
}

void courier_wake(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    courier->woken = true;
    pthread_cond_signal(&courier->wake);
    pthread_mutex_unlock(&courier->lock);
}

void courier_close(struct courier *courier)
{
    courier->stopping = true;
    courier_wake(courier);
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
