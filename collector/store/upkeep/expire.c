#include "collector/store/upkeep/expire.h"

#include "collector/store/read/series_merge.h"
#include "collector/store/upkeep/age_profile.h"
#include "collector/store/upkeep/merge.h"
#include "collector/store/upkeep/reclaim.h"
#include "collector/store/upkeep/rewrite.h"
#include "common/base/log.h"
#include "common/text/units.h"

enum {
    SPARE_SHARE = 10, /* of the size limit, freed beyond the excess so that it is not hit again at once */
};

/* Says whether a segment is to be rewritten. */
typedef enum tm_status segment_test(struct upkeep *upkeep, struct segment *segment, const void *context, bool *chosen,
                                    struct tm_error *err);

/* A rewrite that fills the disk and then fails would only take the room of those that can succeed. */
static enum tm_status check_room(struct store *store, struct segment *segment, int64_t floor_ms, struct tm_error *err)
{
    struct view alone = {.segments = &segment, .segment_count = 1};
    double bytes = (double)segment->bytes - view_bytes_before(&alone, TM_MAX(floor_ms, state_kept_from_ms(store)));
    struct file_size size;
    TM_TRY(reclaim_measure(store->db, &size, err));
    if (bytes <= (double)(disk_reserve_measure(db_reserve(store->db)).usable_bytes + size.free_bytes))
        return TM_OK;
    return tm_fail(err, TM_LIMIT, "the disk has no room to rewrite a segment of %s", tm_human_bytes(bytes).text);
}

/* Goes on past a segment for which there is no room, and fails at the end. */
static enum tm_status rewrite_chosen(struct upkeep *upkeep, segment_test *test, const void *context, int64_t floor_ms,
                                     struct tm_error *err)
{
    enum tm_status outcome = TM_OK;
    /* By head and not by place, as a rewrite may leave nothing in its place. */
    for (int64_t done_head = 0;;) {
        struct view *view = state_acquire_view(upkeep->store);
        enum tm_status status = TM_OK;
        bool chosen = false;
        size_t place = 0;
        for (; place < view->segment_count && status == TM_OK && !chosen; place++) {
            if (view->segments[place]->last_head <= done_head)
                continue;
            done_head = view->segments[place]->last_head;
            status = test(upkeep, view->segments[place], context, &chosen, err);
        }
        if (status == TM_OK && chosen)
            status = check_room(upkeep->store, view->segments[place - 1], floor_ms, err);
        view_release(view);
        if (status == TM_LIMIT) {
            outcome = status;
            continue;
        }
        if (status != TM_OK || !chosen)
            return status == TM_OK ? outcome : status;
        TM_TRY(merge_segments(upkeep, place - 1, 1, floor_ms, err));
        upkeep->has_expired = true;
        TM_TRY(reclaim_rows(upkeep, err));
    }
}

static enum tm_status is_old(struct upkeep *upkeep, struct segment *segment, const void *context, bool *chosen,
                             struct tm_error *err)
{
    (void)context;
    (void)err;
    *chosen = rewrite_is_due(upkeep, segment->span) || segment->has_damaged_row;
    return TM_OK;
}

enum tm_status expire_old(struct upkeep *upkeep, struct tm_error *err)
{
    return rewrite_chosen(upkeep, is_old, NULL, INT64_MIN, err);
}

/* TM_NOT_FOUND if the purge takes none of the view's series that the selector matches. */
static enum tm_status find_purged(struct store *store, struct view *view, struct selector selector,
                                  const struct purge *purge, struct tm_error *err)
{
    struct series_merge merge = {0};
    enum tm_status status = series_merge_open(&merge, store, view, selector, RANGE_ALL, err);
    for (struct tm_slice labels; status == TM_OK && (status = series_merge_next(&merge, &labels, err)) == TM_OK &&
                                 !purge_takes(purge, dialect_host_names(labels));)
        continue;
    series_merge_close(&merge);
    return status;
}

static enum tm_status has_purged(struct upkeep *upkeep, struct segment *segment, const void *context, bool *chosen,
                                 struct tm_error *err)
{
    const struct purge *purge = context;
    if (segment->last_head > purge->last_head)
        return TM_OK;
    struct tm_arena arena = {0};
    struct selector selectors[PURGE_SELECTORS];
    struct view *alone = view_new(&(struct view){.segments = &segment, .segment_count = 1});
    enum tm_status status = alone ? purge_selectors(purge, &arena, selectors, err) : tm_fail_memory(err);
    for (size_t i = 0; status == TM_OK && !*chosen && i < PURGE_SELECTORS; i++) {
        status = find_purged(upkeep->store, alone, selectors[i], purge, err);
        *chosen = status == TM_OK;
        status = status == TM_NOT_FOUND ? TM_OK : status;
    }
    view_release(alone);
    tm_arena_free(&arena);
    return status;
}

static enum tm_status delete_purge(sqlite3 *sql, void *context, struct tm_error *err)
{
    return db_run(sql, err, "DELETE FROM purge WHERE last_head = ?", "i", ((const struct purge *)context)->last_head);
}

static enum tm_status finish_purge(struct upkeep *upkeep, struct purge *purge, struct tm_error *err)
{
    struct store *store = upkeep->store;
    TM_TRY(rewrite_chosen(upkeep, has_purged, purge, INT64_MIN, err));
    TM_TRY(db_write(store->db, delete_purge, purge, err));
    pthread_mutex_lock(&store->lock);
    bool published = state_publish(store, &(struct view_change){.drop_purge = purge->last_head});
    pthread_mutex_unlock(&store->lock);
    return published ? TM_OK : tm_fail_memory(err);
}

enum tm_status expire_purged(struct upkeep *upkeep, struct tm_error *err)
{
    struct view *view = state_acquire_view(upkeep->store);
    int64_t oldest_head = view->heads[0]->number;
    struct view *pending = view_new(&(struct view){.purges = view->purges, .purge_count = view->purge_count});
    view_release(view);
    enum tm_status status = pending ? TM_OK : tm_fail_memory(err);
    for (size_t i = 0; status == TM_OK && i < pending->purge_count; i++)
        if (pending->purges[i].last_head < oldest_head)
            status = finish_purge(upkeep, &pending->purges[i], err);
    view_release(pending);
    return status;
}

static enum tm_status starts_before(struct upkeep *upkeep, struct segment *segment, const void *floor_ms, bool *chosen,
                                    struct tm_error *err)
{
    (void)upkeep;
    (void)err;
    *chosen = segment->span.from_ms < *(const int64_t *)floor_ms;
    return TM_OK;
}

/* Space that is as good as free, or is the journal's: that is sealed at a quarter of the limit, or waits for a feed. */
static int64_t passing_bytes(struct upkeep *upkeep)
{
    struct store *store = upkeep->store;
    int64_t bytes = 0;
    int64_t unsealed_bytes = 0;
    for (size_t i = 0; i < upkeep->retired_count; i++)
        bytes += upkeep->retired[i]->bytes;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->span_count; i++)
        *(store->spans[i].head <= store->sealed_head ? &bytes : &unsealed_bytes) += store->spans[i].bytes;
    pthread_mutex_unlock(&store->lock);
    return bytes + TM_MAX(0, unsealed_bytes - store->limits.max_bytes.enforced / 4);
}

enum tm_status expire_excess(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    int64_t max_bytes = store->limits.max_bytes.enforced;
    while (max_bytes) {
        struct file_size size;
        TM_TRY(reclaim_measure(store->db, &size, err));
        int64_t excess = size.bytes - size.free_bytes - passing_bytes(upkeep) - max_bytes;
        struct view *view = state_acquire_view(store);
        /* Whatever else fills the file, such as the slack in a long journal's pages, history keeps half of the limit.
         */
        int64_t spare_bytes = (int64_t)view_bytes_before(view, INT64_MAX) - max_bytes / 2;
        excess = TM_MIN(excess, spare_bytes);
        /* Only part at a time, since the estimate is rough and what goes is gone. But what stays needs room. */
        bool is_short = disk_reserve_measure(db_reserve(store->db)).is_short;
        int64_t bytes = (is_short ? excess : excess / 2) + max_bytes / SPARE_SHARE;
        int64_t floor_ms = 0;
        enum tm_status status = excess > 0 ? age_profile_find_floor(store->db, view, bytes,
                                                                    is_short ? INT64_MAX : spare_bytes, &floor_ms, err)
                                           : TM_OK;
        view_release(view);
        if (status == TM_NOT_FOUND && !upkeep->logged_excess)
            tm_log("the file stays over --max-db-size until there is newer history: most of it is of one moment");
        upkeep->logged_excess = status == TM_NOT_FOUND;
        if (excess <= 0 || status != TM_OK)
            return status == TM_NOT_FOUND ? TM_OK : status;
        tm_log("to keep to --max-db-size, the samples before %s are deleted", tm_format_time(floor_ms).text);
        TM_TRY(rewrite_chosen(upkeep, starts_before, &floor_ms, floor_ms, err));
    }
    return TM_OK;
}
