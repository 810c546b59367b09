#include "collector/store/state/state.h"

#include "common/base/log.h"

enum {
    HEAD_LEAST_BYTES = 8 << 20,
    /* Some 170 samples. Shorter chunks take more room on disk, and longer ones more memory. */
    HEAD_BYTES_A_SERIES = 256,
};

struct view *state_acquire_view(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    struct view *view = store->view;
    view->references++;
    pthread_mutex_unlock(&store->lock);
    return view;
}

static int64_t cutoff_for(const struct store *store, int64_t retention_ms)
{
    return retention_ms ? TM_MIN(tm_wall_ms(store->options.clock), (int64_t)store->guard.expiry_ms) - retention_ms
                        : INT64_MIN;
}

int64_t state_shown_from_ms(const struct store *store)
{
    return cutoff_for(store, store->limits.retention_ms.wanted);
}

int64_t state_kept_from_ms(const struct store *store)
{
    return cutoff_for(store, store->limits.retention_ms.enforced);
}

void state_note_write(struct store *store, enum tm_status status, const struct tm_error *err)
{
    pthread_mutex_lock(&store->lock);
    bool changed = store->failing != (status != TM_OK);
    store->failing = status != TM_OK;
    if (status != TM_OK)
        store->failure = *err;
    pthread_mutex_unlock(&store->lock);
    if (changed && status != TM_OK)
        tm_log("cannot store samples, so pushes are refused for now: %s", err->message);
    else if (changed)
        tm_log("storing samples again");
}

enum tm_status state_check_writing(struct store *store, struct tm_error *err)
{
    pthread_mutex_lock(&store->lock);
    enum tm_status status =
        store->failing ? tm_fail(err, TM_IO, "cannot store samples: %s", store->failure.message) : TM_OK;
    pthread_mutex_unlock(&store->lock);
    return status;
}

bool state_head_is_full(struct store *store, struct head *head)
{
    struct head_size size = head_size(head);
    size_t usual = TM_MAX((size_t)HEAD_LEAST_BYTES, size.series * HEAD_BYTES_A_SERIES);
    if (size.sample_bytes >= (store->options.head_bytes ? store->options.head_bytes : usual))
        return true;
    int64_t max_bytes = store->limits.max_bytes.enforced;
    if (!max_bytes)
        return false;
    pthread_mutex_lock(&store->lock);
    const struct journal_span *newest = store->span_count ? &store->spans[store->span_count - 1] : NULL;
    bool is_large = newest && newest->head == head->number && newest->bytes > max_bytes / 4;
    pthread_mutex_unlock(&store->lock);
    return is_large;
}

bool state_publish(struct store *store, const struct view_change *change)
{
    struct view *view = view_derive(store->view, change);
    if (!view)
        return false;
    view_release(store->view);
    store->view = view;
    return true;
}

bool state_rotate(struct store *store, const struct purge *purge)
{
    struct head *last = store->view->heads[store->view->head_count - 1];
    store->closed_until_ms = TM_MAX(store->closed_until_ms, head_size(last).span.to_ms);
    struct head *head = head_new(last->number + 1);
    bool rotated = head && state_publish(store, &(struct view_change){.new_head = head, .new_purge = purge});
    head_release(head);
    return rotated;
}

bool state_reserve_span(struct store *store)
{
    return TM_RESERVE(store->spans, store->span_capacity, store->span_count + 1);
}

void state_note_row(struct store *store, int64_t head, int64_t row, int64_t bytes)
{
    size_t place = store->span_count;
    while (place > 0 && store->spans[place - 1].head > head)
        place--;
    if (place == 0 || store->spans[place - 1].head != head) {
        memmove(store->spans + place + 1, store->spans + place, (store->span_count++ - place) * sizeof *store->spans);
        store->spans[place++] = (struct journal_span){.head = head, .first_row = row};
    }
    store->spans[place - 1].last_row = row;
    store->spans[place - 1].bytes += bytes;
    store->last_row = row;
    store->journal_bytes += bytes;
}
