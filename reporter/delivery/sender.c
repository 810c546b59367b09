#include "reporter/delivery/sender.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "reporter/delivery/pacing.h"
#include "reporter/delivery/restamp.h"
#include "reporter/outage.h"

enum {
    CLOSE_GRACE_MS = 1000,
    MAX_CHOKES = 5, /* server errors for one old batch, each right after a push that worked */
};

struct sender {
    const struct tm_clock *clock;
    pthread_t thread;
    atomic_bool cancel;
    atomic_bool reread_token;

    /* The thread's own. */
    struct uplink *uplink;
    struct pacing pacing;
    bool may_push; /* the collector has answered, and its clock is not in dispute */
    enum push_result last_result;
    struct outage outage;
    uint64_t choking_id;
    unsigned chokes;

    pthread_mutex_t mutex; /* guards all below; not held during a push */
    pthread_cond_t changed;
    struct spool *spool;
    struct batch fresh;     /* empty when there is none */
    struct batch in_flight; /* the fresh one that is being pushed; read without the mutex meanwhile */
    bool in_flight_spooled; /* a newer one has overtaken it */
    uint64_t in_flight_id;
    struct timekeeper time;
    uint64_t failures;
    uint64_t refused;
};

/* The functions down to work() are called with the mutex, and let it go while they wait. */

/* A collector whose clock is wrong answers 204, and skips the samples. So that is no delivery. */
static void check_date(struct sender *sender, struct push_reply *reply, struct instant sent)
{
    if (!reply->date_ms)
        return;
    struct dated_reply dated = skew_date_reply(sender->clock, reply->date_ms, sent);
    timekeeper_observe(&sender->time, &dated);
    if (sender->time.agreed)
        return;
    sender->may_push = false;
    reply->result = PUSH_FAILED;
    tm_error_set(&reply->cause, "the collector's clock seems wrong");
}

static struct push_reply ask_time(struct sender *sender)
{
    pthread_mutex_unlock(&sender->mutex);
    struct instant sent = skew_now(sender->clock);
    struct push_reply reply = uplink_ask_time(sender->uplink);
    pthread_mutex_lock(&sender->mutex);
    sender->may_push = reply.status != 0;
    check_date(sender, &reply, sent);
    return reply;
}

static struct push_reply send_batch(struct sender *sender, const struct batch *batch)
{
    int64_t shift_ms = timekeeper_correction_ms(&sender->time, batch);
    pthread_mutex_unlock(&sender->mutex);

    struct push_reply reply = {.result = PUSH_FAILED};
    if (atomic_exchange(&sender->reread_token, false) && uplink_reread_token(sender->uplink, &reply.cause) != TM_OK)
        tm_log("%s; the old token stays", reply.cause.message);
    struct instant sent = skew_now(sender->clock);
    struct tm_buffer corrected = {0};
    if (!shift_ms || restamp_batch(tm_buffer_slice(&batch->body), shift_ms, &corrected, &reply.cause) == TM_OK)
        reply = uplink_push(sender->uplink, tm_buffer_slice(shift_ms ? &corrected : &batch->body));
    tm_buffer_free(&corrected);

    pthread_mutex_lock(&sender->mutex);
    check_date(sender, &reply, sent);
    return reply;
}

static void spool_durably(struct sender *sender, const struct batch *batch)
{
    uint64_t id = spool_add(sender->spool, batch);
    pthread_mutex_unlock(&sender->mutex);
    spool_sync(sender->spool, id);
    pthread_mutex_lock(&sender->mutex);
}

static void log_result(struct sender *sender, const struct push_reply *reply)
{
    if (atomic_load(&sender->cancel))
        return;
    if ((reply->result == PUSH_REFUSED) != (sender->last_result == PUSH_REFUSED) || reply->result == PUSH_DELIVERED)
        sender->outage = (struct outage){0};

    if (reply->result == PUSH_DELIVERED) {
        if (sender->last_result != PUSH_DELIVERED)
            tm_log("the collector is taking samples again");
    } else if (outage_is_news(&sender->outage, reply->cause.message, tm_monotonic_ms(sender->clock))) {
        tm_log("%s: %s",
               reply->result == PUSH_REFUSED ? "the collector refused a batch, which is dropped"
                                             : "cannot push, so samples wait in the spool",
               reply->cause.message);
    }
}

static enum push_result push(struct sender *sender, const struct batch *batch, bool replayed)
{
    /* The collector's time must be known before the first batch goes, or that would be stored in the wrong place. */
    struct push_reply reply = {0};
    if (!sender->may_push)
        reply = ask_time(sender);
    if (sender->may_push)
        reply = send_batch(sender, batch);

    log_result(sender, &reply);
    sender->last_result = reply.result;
    sender->failures += reply.result != PUSH_DELIVERED;
    sender->refused += reply.result == PUSH_REFUSED;
    if (reply.result == PUSH_DELIVERED || reply.result == PUSH_REFUSED)
        pacing_answered(&sender->pacing, replayed, tm_monotonic_ms(sender->clock));
    else
        pacing_failed(&sender->pacing, reply.retry_after_ms, tm_monotonic_ms(sender->clock));
    return reply.result;
}

static void push_fresh(struct sender *sender)
{
    sender->in_flight = sender->fresh;
    sender->in_flight_spooled = false;
    sender->fresh = (struct batch){0};
    enum push_result result = push(sender, &sender->in_flight, false);

    struct batch batch = sender->in_flight;
    sender->in_flight = (struct batch){0};
    bool settled = result == PUSH_DELIVERED || result == PUSH_REFUSED;
    if (settled && sender->in_flight_spooled)
        spool_remove(sender->spool, sender->in_flight_id);
    else if (!settled && !sender->in_flight_spooled)
        spool_durably(sender, &batch);
    tm_buffer_free(&batch.body);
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
        pacing_failed(&sender->pacing, 0, tm_monotonic_ms(sender->clock));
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
            (has_fresh ? sender->pacing.fresh_at_ms : sender->pacing.replay_at_ms) - tm_monotonic_ms(sender->clock);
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
    pthread_cond_destroy(&sender->changed);
    pthread_mutex_destroy(&sender->mutex);
    free(sender);
}

static enum tm_status set_up(struct sender *sender, const struct sender_options *options, struct tm_error *err)
{
    struct uplink_options uplink = options->uplink;
    uplink.cancel = &sender->cancel;
    TM_TRY(uplink_open(&uplink, &sender->uplink, err));
    sender->clock = options->clock;
    sender->spool = options->spool;
    sender->time = timekeeper_of(options->clock, options->spool);
    sender->pacing = (struct pacing){.interval_ms = options->interval_ms, .random = tm_random_seed()};
    pacing_stagger(&sender->pacing, tm_monotonic_ms(sender->clock));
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

/* With the mutex. Spools the batch that is still the newest, whether it waits or is being pushed. */
static void spool_newest(struct sender *sender)
{
    struct batch waiting = sender->fresh;
    sender->fresh = (struct batch){0};
    uint64_t id = 0;
    if (waiting.body.len) {
        id = spool_add(sender->spool, &waiting);
    } else if (sender->in_flight.body.len && !sender->in_flight_spooled) {
        id = sender->in_flight_id = spool_add(sender->spool, &sender->in_flight);
        sender->in_flight_spooled = true;
    } else {
        return;
    }
    tm_buffer_free(&waiting.body);
    pthread_mutex_unlock(&sender->mutex);
    spool_sync(sender->spool, id);
    pthread_mutex_lock(&sender->mutex);
}

void sender_close(struct sender *sender)
{
    if (!sender)
        return;
    pthread_mutex_lock(&sender->mutex);
    int64_t deadline_ms = tm_monotonic_ms(NULL) + CLOSE_GRACE_MS;
    while ((sender->fresh.body.len || sender->in_flight.body.len) && tm_monotonic_ms(NULL) < deadline_ms)
        tm_cond_wait_ms(&sender->changed, &sender->mutex, deadline_ms - tm_monotonic_ms(NULL));
    atomic_store(&sender->cancel, true);
    pthread_cond_broadcast(&sender->changed);
    pthread_mutex_unlock(&sender->mutex);

    pthread_join(sender->thread, NULL);
    pthread_mutex_lock(&sender->mutex);
    spool_newest(sender);
    pthread_mutex_unlock(&sender->mutex);
    release(sender);
}

struct stamp sender_stamp(struct sender *sender)
{
    pthread_mutex_lock(&sender->mutex);
    struct stamp stamp = timekeeper_stamp(&sender->time);
    pthread_mutex_unlock(&sender->mutex);
    return stamp;
}

void sender_submit(struct sender *sender, struct tm_buffer gzipped, struct stamp stamp)
{
    pthread_mutex_lock(&sender->mutex);
    spool_newest(sender);
    sender->fresh = (struct batch){.body = gzipped, .unchecked_base_ms = stamp.unchecked_base_ms};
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
    int64_t offset_seconds = skew_offset_ms(&sender->time.skew, skew_now(sender->clock)) / 1000;
    samples_label(samples, NULL, 0);
    if (sender->time.skew.known || sender->time.skew.disputed)
        samples_add(samples, METRIC_REPORTER_CLOCK_OFFSET, (double)offset_seconds);
    samples_add_known(samples, METRIC_REPORTER_SPOOL_BYTES, spool.bytes);
    samples_add_known(samples, METRIC_REPORTER_SPOOL_BATCHES, spool.batches);
    samples_add_known(samples, METRIC_REPORTER_PUSH_FAILURES, sender->failures);
    add_dropped("full", spool.dropped_full, samples);
    add_dropped("refused", sender->refused, samples);
    add_dropped("damaged", spool.dropped_damaged, samples);
    pthread_mutex_unlock(&sender->mutex);
}
