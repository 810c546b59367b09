#include "collector/store/batch.h"

#include <stdlib.h>

#include "collector/store/head/push_order.h"
#include "collector/store/journal/journal.h"
#include "collector/store/read/repeats.h"

enum { MOST_EXPECTED = 16384 };

struct store_batch {
    struct journal_push push; /* its head counts this among its open batches */
    size_t capacity;
    struct store *store;
    struct store_range accepted;
    struct store_series *previous;
    bool failed;
    bool counts_exactly;
    store_done *done;
    void *context;
};

struct waiter {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool has_ended;
    enum tm_status status;
    struct store_outcome outcome;
    struct tm_error *err;
};

struct store_batch *store_batch_new(struct store *store)
{
    struct store_batch *batch = store->journal ? malloc(sizeof *batch) : NULL;
    if (!batch)
        return NULL;
    int64_t now_ms = TM_MAX(tm_wall_ms(store->options.clock), (int64_t)store->guard.expiry_ms);
    *batch =
        (struct store_batch){.store = store, .accepted = {state_shown_from_ms(store), now_ms + STORE_MAX_FUTURE_MS}};
    pthread_mutex_lock(&store->lock);
    batch->push.head = store->view->heads[store->view->head_count - 1];
    batch->push.head->open_batches++;
    pthread_mutex_unlock(&store->lock);
    return batch;
}

void store_batch_free(struct store_batch *batch)
{
    if (!batch)
        return;
    struct store *store = batch->store;
    pthread_mutex_lock(&store->lock);
    if (--batch->push.head->open_batches == 0 && batch->push.head != store->view->heads[store->view->head_count - 1])
        pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    free(batch->push.samples);
    tm_buffer_free(&batch->push.encoded);
    free(batch);
}

struct store_series *store_batch_find(struct store_batch *batch, unsigned format, struct tm_slice spelling)
{
    struct store_series *series = catalog_find(batch->push.head->catalog, batch->previous, format, spelling);
    if (series)
        batch->previous = series;
    return series;
}

struct store_series *store_batch_intern(struct store_batch *batch, unsigned format, struct tm_slice spelling,
                                        struct tm_slice labels, double value)
{
    batch->previous = catalog_intern(batch->push.head->catalog, batch->previous, format, spelling, labels, value);
    batch->failed |= !batch->previous;
    return batch->previous;
}

uint64_t store_series_hash(const struct store_series *series)
{
    return series->labels_hash;
}

void store_batch_expect(struct store_batch *batch, size_t samples)
{
    (void)TM_RESERVE(batch->push.samples, batch->capacity, TM_MIN(samples + samples / 4, (size_t)MOST_EXPECTED));
}

static inline void append(struct store_batch *batch, uint32_t series, struct tm_sample sample)
{
    batch->push.samples[batch->push.count++] = (struct row_sample){.series = series, .sample = sample};
    batch->push.series_end = TM_MAX(batch->push.series_end, (size_t)series + 1);
}

/* Apart, so that the usual case needs no stack frame. */
static __attribute__((noinline)) void grow_and_append(struct store_batch *batch, uint32_t series,
                                                      struct tm_sample sample)
{
    if (TM_RESERVE(batch->push.samples, batch->capacity, batch->push.count + 1))
        append(batch, series, sample);
    else
        batch->failed = true;
}

void store_batch_add(struct store_batch *batch, struct store_series *series, int64_t time_ms, double value)
{
    if (time_ms < batch->accepted.from_ms)
        batch->push.outcome.too_old++;
    else if (time_ms > batch->accepted.to_ms)
        batch->push.outcome.too_new++;
    else if (batch->push.count < batch->capacity)
        append(batch, series->number, (struct tm_sample){time_ms, value});
    else
        grow_and_append(batch, series->number, (struct tm_sample){time_ms, value});
}

void store_batch_add_labelled(struct store_batch *batch, struct tm_slice labels, int64_t time_ms, double value)
{
    struct store_series *series = store_batch_intern(batch, 0, TM_SLICE(""), labels, value);
    if (series)
        store_batch_add(batch, series, time_ms, value);
}

void store_batch_count_exactly(struct store_batch *batch)
{
    batch->counts_exactly = true;
}

static void end_batch(struct journal_push *push, enum tm_status status, const struct tm_error *err)
{
    struct store_batch *batch = (struct store_batch *)push;
    struct store_batch ended = *batch;
    store_batch_free(batch);
    ended.done(ended.context, status, &ended.push.outcome, err);
}

void store_batch_submit(struct store_batch *batch, store_done *done, void *context)
{
    struct store *store = batch->store;
    struct journal_push *push = &batch->push;
    batch->done = done;
    batch->context = context;
    push->end = end_batch;
    if (push->count && !batch->failed) {
        size_t count = push_put_in_order(push->samples, push->count, store->options.min_interval_ms, &push->outcome);
        push->count = repeats_drop(store, push->head, push->samples, count, batch->counts_exactly);
        push->outcome.duplicate += count - push->count;
        row_put_push(push->samples, push->count, catalog_bases(push->head->catalog), &push->encoded);
    }
    struct tm_error err = {0};
    if (batch->failed || push->encoded.failed)
        end_batch(push, tm_fail_memory(&err), &err);
    else if (push->count == 0)
        end_batch(push, TM_OK, &err);
    else
        journal_add(store->journal, push);
}

static void wake_waiter(void *context, enum tm_status status, const struct store_outcome *outcome,
                        const struct tm_error *err)
{
    struct waiter *waiter = context;
    pthread_mutex_lock(&waiter->lock);
    waiter->status = status;
    waiter->outcome = *outcome;
    if (status != TM_OK && waiter->err)
        *waiter->err = *err;
    waiter->has_ended = true;
    pthread_cond_signal(&waiter->ended);
    pthread_mutex_unlock(&waiter->lock);
}

enum tm_status store_batch_commit(struct store_batch *batch, struct store_outcome *outcome, struct tm_error *err)
{
    struct waiter waiter = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER, .err = err};
    store_batch_submit(batch, wake_waiter, &waiter);
    pthread_mutex_lock(&waiter.lock);
    while (!waiter.has_ended)
        pthread_cond_wait(&waiter.ended, &waiter.lock);
    pthread_mutex_unlock(&waiter.lock);
    pthread_cond_destroy(&waiter.ended);
    pthread_mutex_destroy(&waiter.lock);
    if (outcome)
        *outcome = waiter.outcome;
    return waiter.status;
}
