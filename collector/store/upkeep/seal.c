#include "collector/store/upkeep/seal.h"

#include <malloc.h>

#include "collector/store/upkeep/rewrite.h"

enum { HEAD_MAX_AGE_MS = 2 * 60 * 60 * 1000, CENSUS_LEAST_SERIES = 50000, SPELLINGS_A_SERIES = 4 };

/* Whether most of the catalog is of no more use: series that have ended or were refused, or spellings never repeated.
 */
static bool head_is_cluttered(struct upkeep *upkeep, struct head *head)
{
    struct catalog_size size = catalog_size(head->catalog);
    if (size.spellings > size.series * SPELLINGS_A_SERIES + CENSUS_LEAST_SERIES)
        return true;
    size_t weight = TM_MAX(size.series, size.bytes / 1024); /* Long labels count for more. */
    if (weight < CENSUS_LEAST_SERIES || weight < upkeep->series_at_census + upkeep->series_at_census / 8)
        return false;
    /* The series of a push that is still being read have no samples yet. */
    pthread_mutex_lock(&upkeep->store->lock);
    bool is_filling = head->open_batches > 0;
    pthread_mutex_unlock(&upkeep->store->lock);
    size_t settled_series = is_filling ? head_size(head).series : size.series;
    upkeep->series_at_census = weight;
    return head_count_live(head) < settled_series / 2;
}

static bool head_is_due(struct upkeep *upkeep, struct head *head)
{
    struct store *store = upkeep->store;
    struct head_size size = head_size(head);
    int64_t now_ms = tm_monotonic_ms(store->options.clock);
    if (upkeep->watched_head != head->number)
        upkeep->series_at_census = 0;
    if (upkeep->watched_head != head->number || size.samples == 0)
        upkeep->head_began_ms = now_ms;
    upkeep->watched_head = head->number;

    return state_head_is_full(store, head) || now_ms - upkeep->head_began_ms >= HEAD_MAX_AGE_MS ||
           (size.samples && (upkeep->is_disk_full || rewrite_is_due(upkeep, size.span))) ||
           head_is_cluttered(upkeep, head);
}

static bool oldest_head_is_finished(struct store *store, bool wait)
{
    pthread_mutex_lock(&store->lock);
    while (wait && store->view->head_count > 1 && store->view->heads[0]->open_batches)
        pthread_cond_wait(&store->changed, &store->lock);
    bool finished = store->view->head_count > 1 && store->view->heads[0]->open_batches == 0;
    pthread_mutex_unlock(&store->lock);
    return finished;
}

static enum tm_status seal_finished_heads(struct upkeep *upkeep, bool wait, struct tm_error *err)
{
    struct store *store = upkeep->store;
    while (oldest_head_is_finished(store, wait)) {
        struct view *view = state_acquire_view(store);
        catalog_finish(view->heads[0]->catalog);
        struct view sources = {
            .heads = view->heads, .head_count = 1, .purges = view->purges, .purge_count = view->purge_count};
        enum tm_status status =
            rewrite_run(upkeep, (struct rewrite){&sources, view->segment_count, INT64_MIN, NULL}, err);
        view_release(view);
        if (status != TM_OK)
            return tm_wrap(err, status, "seal");
        store->counters.seals++;
        malloc_trim(0);
    }
    return TM_OK;
}

static enum tm_status seal(struct upkeep *upkeep, bool always, struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct view *view = state_acquire_view(store);
    struct head *head = view->heads[view->head_count - 1];
    /* While seals fail, more heads would only hold the same labels again. */
    bool due = always ? catalog_size(head->catalog).series > 0 : view->head_count == 1 && head_is_due(upkeep, head);
    view_release(view);
    pthread_mutex_lock(&store->lock);
    bool rotated = !due || state_rotate(store, NULL);
    pthread_mutex_unlock(&store->lock);
    return rotated ? seal_finished_heads(upkeep, always, err) : tm_fail_memory(err);
}

enum tm_status seal_if_due(struct upkeep *upkeep, struct tm_error *err)
{
    return seal(upkeep, false, err);
}

enum tm_status seal_now(struct upkeep *upkeep, struct tm_error *err)
{
    return seal(upkeep, true, err);
}
