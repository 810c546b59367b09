#include "collector/forward/target.h"

#include "common/base/log.h"

#include <stdlib.h>

enum {
    POLL_MS = 200,
    CONFIRM_INTERVAL_MS = 1000,
    TROUBLE_PAUSE_MS = 5000,
    METADATA_LEAST_GAP_MS = 5000,
    METADATA_REPEAT_MS = 5 * 60 * 1000, /* Mimir forgets it after ten minutes */
};

struct forward_target {
    struct target_options options;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct tm_buffer token;
    bool is_failing;
    int64_t failing_since_ms; /* monotonic */
    struct tm_error trouble;
    bool ended;
    atomic_bool stopping;
    atomic_bool cancelled;

    _Atomic int64_t behind_since_ms; /* when what it is sending was committed; 0 when it has caught up */
    _Atomic int64_t waiting_bytes;
    _Atomic int64_t lost_rows;
    _Atomic int64_t overflowed_ms; /* monotonic; set before that grows */

    /* The thread's own. */
    struct store_feed *feed;
    struct tm_fetch *fetch;
    struct tm_buffer token_in_use;
    struct holdback holdback;
    struct remote_writer writer;
    int64_t journal_ms; /* the time of the row at hand, or the present once all are read */
    int64_t released_ms;
    int64_t read_row;    /* the last that was read whole */
    int64_t settled_row; /* no sample up to it is held or queued */
    int64_t confirmed_row;
    int64_t next_confirm_ms;
    struct metadata *metadata;
    uint64_t sent_metadata_changes;
    int64_t metadata_tried_ms; /* monotonic; 0 at first */
};

static const struct metric up = {"tidemark_collector_forward_up", METRIC_GAUGE,
                                 "0 while requests to the target fail and are tried again."};
static const struct metric lag = {"tidemark_collector_forward_lag_seconds", METRIC_GAUGE,
                                  "How long ago the samples now being sent were stored; 0 when none wait."};
static const struct metric waiting = {"tidemark_collector_forward_waiting_bytes", METRIC_GAUGE,
                                      "Journal kept for the target, against --forward-buffer."};
static const struct metric sent = {"tidemark_collector_forward_sent_samples_total", METRIC_COUNTER,
                                   "Samples that the target accepted."};
static const struct metric refused = {"tidemark_collector_forward_refused_samples_total", METRIC_COUNTER,
                                      "Samples that the target refused for good, and that were skipped."};
static const struct metric partial = {"tidemark_collector_forward_partial_samples_total", METRIC_COUNTER,
                                      "Samples in requests of which the target kept only a part."};
static const struct metric failed = {"tidemark_collector_forward_failed_requests_total", METRIC_COUNTER,
                                     "Requests that failed and were tried again."};
static const struct metric overflow = {"tidemark_collector_forward_overflow_rows_total", METRIC_COUNTER,
                                       "Journal rows, of one or more pushes each, dropped unsent by --forward-buffer."};

static enum tm_status post(void *context, struct tm_slice body, struct tm_fetch_reply *reply, struct tm_error *err)
{
    struct forward_target *target = context;
    tm_buffer_clear(&target->token_in_use);
    pthread_mutex_lock(&target->lock);
    tm_buffer_add_slice(&target->token_in_use, tm_buffer_slice(&target->token));
    pthread_mutex_unlock(&target->lock);

    struct tm_fetch_request request = target->options.request;
    request.body = body;
    bool wants_token = target->token_in_use.len && !tm_fetch_has_credentials(request.url);
    request.token = wants_token ? tm_buffer_text(&target->token_in_use) : NULL;
    request.cancel = &target->cancelled;
    return tm_fetch(target->fetch, &request, reply, err);
}

static void note_trouble(void *context, const struct tm_error *cause)
{
    struct forward_target *target = context;
    pthread_mutex_lock(&target->lock);
    if (cause && !target->is_failing)
        target->failing_since_ms = tm_monotonic_ms(target->options.clock);
    if (cause)
        target->trouble = *cause;
    target->is_failing = cause != NULL;
    pthread_mutex_unlock(&target->lock);
}

static void publish_feed_state(struct forward_target *target)
{
    struct store_feed_state state = store_feed_state(target->feed);
    if (state.lost_rows && !target->lost_rows)
        tm_log("--forward-buffer is full: the oldest samples that wait for %s are being dropped", target->options.name);
    if (state.lost_rows > target->lost_rows)
        target->overflowed_ms = tm_monotonic_ms(target->options.clock);
    target->waiting_bytes = state.waiting_bytes;
    target->lost_rows = state.lost_rows;
}

static void confirm(struct forward_target *target)
{
    struct tm_error err;
    int64_t pause_ms = CONFIRM_INTERVAL_MS;
    if (target->settled_row > target->confirmed_row) {
        if (store_feed_confirm(target->feed, target->settled_row, &err) == TM_OK) {
            target->confirmed_row = target->settled_row;
        } else {
            tm_log("store the cursor of %s: %s", target->options.name, err.message);
            pause_ms = TROUBLE_PAUSE_MS;
        }
    }
    target->next_confirm_ms = tm_monotonic_ms(NULL) + pause_ms;
    publish_feed_state(target);
}

static void confirm_if_due(struct forward_target *target)
{
    if (tm_monotonic_ms(NULL) >= target->next_confirm_ms)
        confirm(target);
}

/* False once it is stopping. */
static bool rest(void *context, int64_t pause_ms)
{
    struct forward_target *target = context;
    for (; pause_ms > 0 && !target->stopping; pause_ms -= CONFIRM_INTERVAL_MS) {
        confirm_if_due(target);
        pthread_mutex_lock(&target->lock);
        if (!target->stopping)
            tm_cond_wait_ms(&target->changed, &target->lock, TM_MIN(pause_ms, CONFIRM_INTERVAL_MS));
        pthread_mutex_unlock(&target->lock);
    }
    return !target->stopping;
}

/* From here on, false means that the thread is to end, with its cursor where it was. */

static bool send_queues(struct forward_target *target)
{
    struct holdback *holdback = &target->holdback;
    if (holdback->queued_since_ms)
        target->behind_since_ms = holdback->queued_since_ms;
    for (enum holdback_kind kind = 0; kind < HOLDBACK_KINDS; kind++)
        if (!remote_writer_send(&target->writer, &holdback->queues[kind], kind))
            return false;
    holdback_clear_queues(holdback, target->journal_ms);
    return true;
}

static void settle(struct forward_target *target)
{
    target->settled_row = TM_MIN(target->read_row, holdback_first_row(&target->holdback) - 1);
}

static bool send_if_full(struct forward_target *target)
{
    bool full = false;
    for (size_t kind = 0; kind < HOLDBACK_KINDS; kind++)
        full |= target->holdback.queues[kind].count >= REMOTE_WRITER_REQUEST_SAMPLES ||
                target->holdback.queues[kind].label_bytes >= REMOTE_WRITER_REQUEST_LABEL_BYTES;
    if (!full)
        return true;
    if (!send_queues(target))
        return false;
    if (tm_monotonic_ms(NULL) >= target->next_confirm_ms) {
        settle(target);
        confirm(target);
    }
    return true;
}

static bool release(struct forward_target *target, bool all)
{
    target->released_ms = target->journal_ms;
    while (!holdback_release(&target->holdback, target->journal_ms, all))
        if (!rest(target, TROUBLE_PAUSE_MS))
            return false;
    return true;
}

static bool take_row(struct forward_target *target, const struct store_feed_row *row)
{
    target->journal_ms = row->committed_ms;
    for (size_t i = 0; i < row->count; i++) {
        while (!holdback_add(&target->holdback, row, &row->samples[i]))
            if (!rest(target, TROUBLE_PAUSE_MS))
                return false;
        if (!send_if_full(target))
            return false;
    }
    target->read_row = row->number;
    if (llabs(target->journal_ms - target->released_ms) < POLL_MS)
        return true;
    return release(target, false) && send_if_full(target);
}

/* Sends all that the journal has. A store that closes also closes its open windows, so `is_last` sends those too. */
static bool catch_up(struct forward_target *target, bool is_last)
{
    for (;;) {
        struct store_feed_row row;
        struct tm_error err;
        int64_t now_ms = tm_wall_ms(target->options.clock);
        enum tm_status status = store_feed_next(target->feed, &row, &err);
        if (status == TM_NOT_FOUND) {
            target->journal_ms = now_ms;
            break;
        }
        if (status != TM_OK)
            tm_log("read the journal for %s: %s", target->options.name, err.message);
        if (target->cancelled || !(status == TM_OK ? take_row(target, &row) : rest(target, TROUBLE_PAUSE_MS)))
            return false;
    }
    if (!release(target, is_last) || !send_queues(target))
        return false;
    settle(target);
    target->behind_since_ms = 0;
    return true;
}

static void send_metadata_if_due(struct forward_target *target)
{
    uint64_t changes = metadata_changes(target->metadata);
    int64_t now_ms = tm_monotonic_ms(NULL);
    int64_t gap_ms = changes == target->sent_metadata_changes ? METADATA_REPEAT_MS : METADATA_LEAST_GAP_MS;
    if (!changes || (target->metadata_tried_ms && now_ms - target->metadata_tried_ms < gap_ms))
        return;
    target->metadata_tried_ms = now_ms;

    struct tm_arena arena = {0};
    struct metadata_entry *entries = NULL;
    size_t count = 0;
    bool arrived = metadata_list(target->metadata, &arena, &entries, &count, NULL) == TM_OK &&
                   remote_writer_send_metadata(&target->writer, entries, count);
    target->sent_metadata_changes = arrived ? changes : 0;
    tm_arena_free(&arena);
}

static void *follow_journal(void *context)
{
    struct forward_target *target = context;
    for (bool is_last = false; catch_up(target, is_last) && !is_last;) {
        send_metadata_if_due(target);
        is_last = !rest(target, POLL_MS);
    }
    confirm(target);

    pthread_mutex_lock(&target->lock);
    target->ended = true;
    pthread_cond_broadcast(&target->changed);
    pthread_mutex_unlock(&target->lock);
    return NULL;
}

struct forward_target *target_new(const struct target_options *options)
{
    struct forward_target *target = calloc(1, sizeof *target);
    if (!target || !(target->fetch = tm_fetch_new())) {
        free(target);
        return NULL;
    }
    target->options = *options;
    target->holdback.interval_ms = options->min_interval_ms;
    target->writer.link = (struct remote_link){options->name, post, rest, note_trouble, target, options->clock};
    pthread_mutex_init(&target->lock, NULL);
    tm_cond_init(&target->changed);
    return target;
}

enum tm_status target_set_token(struct forward_target *target, const char *token, struct tm_error *err)
{
    pthread_mutex_lock(&target->lock);
    tm_buffer_clear(&target->token);
    tm_buffer_add_slice(&target->token, tm_slice_of(token));
    bool copied = !target->token.failed;
    pthread_mutex_unlock(&target->lock);
    return copied ? TM_OK : tm_fail_memory(err);
}

enum tm_status target_start(struct forward_target *target, struct store *store, struct metadata *metadata,
                            struct tm_error *err)
{
    target->metadata = metadata;
    TM_TRY(store_feed_open(store, target->options.name, &target->feed, err));
    target->started = pthread_create(&target->thread, NULL, follow_journal, target) == 0;
    return target->started ? TM_OK : tm_fail(err, TM_NO_MEMORY, "cannot start a thread for forwarding");
}

void target_stop(struct forward_target *target)
{
    pthread_mutex_lock(&target->lock);
    target->stopping = true;
    pthread_cond_broadcast(&target->changed);
    pthread_mutex_unlock(&target->lock);
}

void target_free(struct forward_target *target, int64_t deadline_ns)
{
    if (!target)
        return;
    if (target->started) {
        pthread_mutex_lock(&target->lock);
        while (!target->ended && tm_monotonic_ns() < deadline_ns)
            tm_cond_wait_ns(&target->changed, &target->lock, deadline_ns - tm_monotonic_ns());
        pthread_mutex_unlock(&target->lock);
        target->cancelled = true;
        pthread_join(target->thread, NULL);
    }
    store_feed_close(target->feed);
    tm_fetch_free(target->fetch);
    holdback_free(&target->holdback);
    remote_writer_free(&target->writer);
    tm_buffer_free(&target->token);
    tm_buffer_free(&target->token_in_use);
    pthread_cond_destroy(&target->changed);
    pthread_mutex_destroy(&target->lock);
    free(target);
}

struct forward_health target_health(struct forward_target *target)
{
    int64_t now_ms = tm_monotonic_ms(target->options.clock);
    struct forward_health health = {.target = target->options.name,
                                    .waiting_bytes = target->waiting_bytes,
                                    .overflowed_ago_ms =
                                        target->lost_rows ? now_ms - target->overflowed_ms : INT64_MAX};
    pthread_mutex_lock(&target->lock);
    if (target->is_failing) {
        health.failing_for_ms = TM_MAX(now_ms - target->failing_since_ms, 1);
        health.is_refusing = !target->writer.is_down;
        health.cause = target->trouble;
    }
    pthread_mutex_unlock(&target->lock);
    return health;
}

void target_report(struct forward_target *target, const struct metric_sink *sink)
{
    struct tm_slice name = tm_slice_of(target->options.name);
    int64_t since_ms = target->behind_since_ms;
    int64_t lag_ms = since_ms ? tm_wall_ms(target->options.clock) - since_ms : 0;
    metric_add_by(sink, &up, "target", name, !target->writer.is_down);
    metric_add_by(sink, &lag, "target", name, (double)TM_MAX(lag_ms, 0) / 1000);
    metric_add_by(sink, &waiting, "target", name, (double)target->waiting_bytes);
    metric_add_by(sink, &sent, "target", name, (double)target->writer.sent_samples);
    metric_add_by(sink, &refused, "target", name, (double)target->writer.refused_samples);
    metric_add_by(sink, &partial, "target", name, (double)target->writer.partial_samples);
    metric_add_by(sink, &failed, "target", name, (double)target->writer.failed_requests);
    metric_add_by(sink, &overflow, "target", name, (double)target->lost_rows);
}
