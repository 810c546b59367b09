#include "reporter/delivery/sender.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "reporter/delivery/pacing.h"
#include "reporter/delivery/spool.h"

enum {
    CLOSE_GRACE_MS = 1000,
    MAX_CHOKES = 5, /* server errors for one old batch, each right after a push that worked */
};

struct sender {
    pthread_t thread;
    atomic_bool cancel;
    atomic_bool reread_token;

    /* The thread's own. */
    struct uplink *uplink;
    struct pacing pacing;
    bool reached;
    enum push_result last_result;
    uint64_t choking_id;
    unsigned chokes;

    pthread_mutex_t mutex; /* guards all below; not held during a push */
    pthread_cond_t changed;
    struct spool *spool;
    struct batch fresh; /* empty when there is none */
    bool pushing_fresh;
    struct skew skew;
    uint64_t failures;
    uint64_t refused;
};

/* How far a batch that was stamped before the collector's clock was known must move; 0 for any other. */
static int64_t correction_ms(const struct sender *sender, const struct batch *batch)
{
    int64_t shift_ms = sender->skew.base_ms - batch->unchecked_base_ms;
    return batch->unchecked_base_ms && sender->skew.known && llabs(shift_ms) > SKEW_TOLERATED_MS ? shift_ms : 0;
}

static void note_date(struct sender *sender, const struct push_reply *reply, struct instant sent)
{
    if (reply->date_ms)
        skew_observe(&sender->skew, reply->date_ms, sent, skew_now());
}

/* These two are called with the mutex, and let it go while they wait. */

static struct push_reply ask_time(struct sender *sender)
{
    pthread_mutex_unlock(&sender->mutex);
    struct instant sent = skew_now();
    struct push_reply reply = uplink_ask_time(sender->uplink);
    pthread_mutex_lock(&sender->mutex);
    note_date(sender, &reply, sent);
    sender->reached = reply.status != 0;
    return reply;
}

static struct push_reply send_batch(struct sender *sender, struct batch *batch)
{
    int64_t shift_ms = correction_ms(sender, batch);
    pthread_mutex_unlock(&sender->mutex);

    struct push_reply reply = {.result = PUSH_FAILED};
    if (atomic_exchange(&sender->reread_token, false) && uplink_reread_token(sender->uplink, &reply.cause) != TM_OK)
        tm_log("%s; the old token stays", reply.cause.message);
    struct instant sent = skew_now();
    if (!shift_ms || skew_restamp(&batch->body, shift_ms, &reply.cause) == TM_OK) {
        batch->unchecked_base_ms += shift_ms;
        reply = uplink_push(sender->uplink, tm_buffer_slice(&batch->body));
    }

    pthread_mutex_lock(&sender->mutex);
    note_date(sender, &reply, sent);
    return reply;
}

/* Logs a change, not every failure. */
static void log_result(struct sender *sender, const struct push_reply *reply)
{
    if (reply->result == sender->last_result || atomic_load(&sender->cancel))
        return;
    if (reply->result == PUSH_DELIVERED)
        tm_log("the collector is taking samples again");
    else if (reply->result == PUSH_REFUSED)
        tm_log("the collector refused a batch, which is dropped: %s", reply->cause.message);
    else
        tm_log("cannot push, so samples wait in the spool: %s", reply->cause.message);
}

static enum push_result push(struct sender *sender, struct batch *batch, bool replayed)
{
    /* The collector's time must be known before the first batch goes, or that would be stored in the wrong place. */
    struct push_reply reply = {0};
    if (!sender->reached)
        reply = ask_time(sender);
    if (sender->reached)
        reply = send_batch(sender, batch);

    log_result(sender, &reply);
    sender->last_result = reply.result;
    sender->failures += reply.result != PUSH_DELIVERED;
    sender->refused += reply.result == PUSH_REFUSED;
    if (reply.result == PUSH_DELIVERED || reply.result == PUSH_REFUSED)
        pacing_answered(&sender->pacing, replayed, tm_monotonic_ms(NULL));
    else
        pacing_failed(&sender->pacing, reply.retry_after_ms, tm_monotonic_ms(NULL));
    return reply.result;
}

static void push_fresh(struct sender *sender)
{
    struct batch batch = sender->fresh;
    sender->fresh = (struct batch){0};
    sender->pushing_fresh = true;
    enum push_result result = push(sender, &batch, false);
    if (result == PUSH_CHOKED || result == PUSH_FAILED)
        spool_add(sender->spool, &batch);
    tm_buffer_free(&batch.body);
    sender->pushing_fresh = false;
    pthread_cond_broadcast(&sender->changed);
}

/* A batch on which the collector fails, while it takes others, would block the spool for ever. */
static bool chokes_for_good(struct sender *sender, uint64_t id)
{
    sender->chokes = id == sender->choking_id ? sender->chokes + 1 : 1;
    sender->choking_id = id;
    return sender->chokes >= MAX_CHOKES;
}

static void replay_oldest(struct sender *sender)
{
    struct batch batch = {0};
    struct tm_error err;
    uint64_t id = 0;
    enum tm_status status = spool_peek(sender->spool, &batch, &id, &err);
    if (status == TM_OK) {
        bool was_working = sender->last_result == PUSH_DELIVERED;
        enum push_result result = push(sender, &batch, true);
        bool given_up = result == PUSH_CHOKED && was_working && chokes_for_good(sender, id);
        sender->refused += given_up;
        if (result == PUSH_DELIVERED || result == PUSH_REFUSED || given_up)
            spool_remove(sender->spool, id);
    } else if (status != TM_NOT_FOUND) {
        pacing_failed(&sender->pacing, 0, tm_monotonic_ms(NULL));
    }
    tm_buffer_free(&batch.body);
}

static void *work(void *argument)
{
    struct sender *sender = argument;
    pthread_mutex_lock(&sender->mutex);
    while (!atomic_load(&sender->cancel)) {
        bool has_fresh = sender->fresh.body.len > 0;
        int64_t wait_ms =
            (has_fresh ? sender->pacing.fresh_at_ms : sender->pacing.replay_at_ms) - tm_monotonic_ms(NULL);
        if (!has_fresh && !spool_counts(sender->spool).batches)
            pthread_cond_wait(&sender->changed, &sender->mutex);
        else if (wait_ms > 0)
            tm_cond_wait_ms(&sender->changed, &sender->mutex, wait_ms);
        else if (has_fresh)
            push_fresh(sender);
        else
            replay_oldest(sender);
    }
    pthread_mutex_unlock(&sender->mutex);
    return NULL;
}

static void release(struct sender *sender)
{
    uplink_close(sender->uplink);
    spool_close(sender->spool);
    pthread_cond_destroy(&sender->changed);
    pthread_mutex_destroy(&sender->mutex);
    free(sender);
}

static enum tm_status set_up(struct sender *sender, const struct sender_options *options, struct tm_error *err)
{
    struct uplink_options uplink = options->uplink;
    uplink.cancel = &sender->cancel;
    TM_TRY(uplink_open(&uplink, &sender->uplink, err));
    enum tm_status status = spool_open(options->spool_dir, options->spool_bytes, &sender->spool, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "--spool");

    sender->pacing = (struct pacing){.interval_ms = options->interval_ms, .random = tm_random_seed()};
    pacing_stagger(&sender->pacing, tm_monotonic_ms(NULL));
    int cause = pthread_create(&sender->thread, NULL, work, sender);
    return cause ? tm_fail(err, TM_NO_MEMORY, "cannot start a thread: %s", strerror(cause)) : TM_OK;
}

enum tm_status sender_open(const struct sender_options *options, struct sender **out, struct tm_error *err)
{
    struct sender *sender = calloc(1, sizeof *sender);
    if (!sender)
        return tm_fail_memory(err);
    pthread_mutex_init(&sender->mutex, NULL);
    tm_cond_init(&sender->changed);
    enum tm_status status = set_up(sender, options, err);
    if (status == TM_OK)
        *out = sender;
    else
        release(sender);
    return status;
}

static void spool_fresh(struct sender *sender)
{
    if (sender->fresh.body.len)
        spool_add(sender->spool, &sender->fresh);
    tm_buffer_free(&sender->fresh.body);
}

void sender_close(struct sender *sender)
{
    if (!sender)
        return;
    pthread_mutex_lock(&sender->mutex);
    int64_t deadline_ms = tm_monotonic_ms(NULL) + CLOSE_GRACE_MS;
    while ((sender->fresh.body.len || sender->pushing_fresh) && tm_monotonic_ms(NULL) < deadline_ms)
        tm_cond_wait_ms(&sender->changed, &sender->mutex, deadline_ms - tm_monotonic_ms(NULL));
    atomic_store(&sender->cancel, true);
    pthread_cond_broadcast(&sender->changed);
    pthread_mutex_unlock(&sender->mutex);

    pthread_join(sender->thread, NULL);
    spool_fresh(sender);
    release(sender);
}

struct stamp sender_stamp(struct sender *sender)
{
    pthread_mutex_lock(&sender->mutex);
    struct instant now = skew_now();
    struct stamp stamp = {skew_stamp_ms(&sender->skew, now), sender->skew.known ? 0 : now.wall_ms - now.boot_ms};
    pthread_mutex_unlock(&sender->mutex);
    return stamp;
}

void sender_submit(struct sender *sender, struct tm_buffer gzipped, struct stamp stamp)
{
    pthread_mutex_lock(&sender->mutex);
    spool_fresh(sender);
    sender->fresh = (struct batch){gzipped, stamp.unchecked_base_ms};
    pthread_cond_broadcast(&sender->changed);
    pthread_mutex_unlock(&sender->mutex);
}

void sender_reread_token(struct sender *sender)
{
    atomic_store(&sender->reread_token, true);
}

static void add_dropped(const char *reason, uint64_t count, struct samples *samples)
{
    SAMPLES_LABEL(samples, label_of("reason", tm_slice_of(reason)));
    samples_add_known(samples, METRIC_REPORTER_DROPPED_BATCHES, count);
}

void sender_report(struct sender *sender, struct samples *samples)
{
    pthread_mutex_lock(&sender->mutex);
    struct spool_counts spool = spool_counts(sender->spool);
    int64_t offset_seconds = skew_offset_ms(&sender->skew, skew_now()) / 1000;
    samples_label(samples, NULL, 0);
    if (sender->skew.known)
        samples_add(samples, METRIC_REPORTER_CLOCK_OFFSET, (double)offset_seconds);
    samples_add_known(samples, METRIC_REPORTER_SPOOL_BYTES, spool.bytes);
    samples_add_known(samples, METRIC_REPORTER_SPOOL_BATCHES, spool.batches);
    samples_add_known(samples, METRIC_REPORTER_PUSH_FAILURES, sender->failures);
    add_dropped("full", spool.dropped_full, samples);
    add_dropped("refused", sender->refused, samples);
    add_dropped("damaged", spool.dropped_damaged, samples);
    pthread_mutex_unlock(&sender->mutex);
}
