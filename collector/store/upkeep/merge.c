#include "collector/store/upkeep/merge.h"

#include <malloc.h>

#include "collector/store/upkeep/reclaim.h"
#include "collector/store/upkeep/rewrite.h"
#include "collector/store/upkeep/seal.h"

enum {
    MERGE_WIDTH = 8,
    MAX_MERGE_WIDTH = 32,
    LEAST_GAIN = 4,
    LEAST_GAIN_AT_A_LIMIT = 2,
    /* A reader decodes a series' whole column of times, so these bound the cost of a short query. */
    MAX_USUAL_SAMPLES = 20000,
    MAX_LONGEST_SAMPLES = 2000000,
    /* The index is built in memory. Where labels churn, this keeps that in proportion to one head's. */
    INDEX_PAGES_ALWAYS_ALLOWED = 128,
    MAX_SEGMENT_BYTES = 1 << 30,
    MERGE_RETRY_MS = 60 * 1000,
};

enum tm_status merge_segments(struct upkeep *upkeep, size_t first, size_t count, int64_t floor_ms, struct tm_error *err)
{
    struct view *view = state_acquire_view(upkeep->store);
    /* A copy, as the whole view would keep the heads in memory that are sealed meanwhile. */
    struct view *sources = view_new(&(struct view){.segments = view->segments + first,
                                                   .segment_count = count,
                                                   .purges = view->purges,
                                                   .purge_count = view->purge_count});
    view_release(view);
    enum tm_status status = sources ? rewrite_run(upkeep, (struct rewrite){sources, first, floor_ms, seal_if_due}, err)
                                    : tm_fail_memory(err);
    view_release(sources);
    return status;
}

/* How many segments from `first` on to merge, or 0. The result must be several times its largest source, so that each
 * sample is rewritten only a few times in its life. */
static size_t merge_width(const struct store *store, const struct view *view, size_t first)
{
    int64_t max_bytes = store->limits.max_bytes.enforced
                            ? TM_MIN(store->limits.max_bytes.enforced / 8, MAX_SEGMENT_BYTES)
                            : MAX_SEGMENT_BYTES;
    size_t max_pages =
        TM_MAX(INDEX_PAGES_ALWAYS_ALLOWED, MERGE_WIDTH * view->segments[view->segment_count - 1]->page_count);
    size_t pages = 0;
    int64_t bytes = 0;
    int64_t largest = 0;
    int64_t usual = 0;
    int64_t longest = 0;
    for (size_t width = 0; first + width < view->segment_count; width++) {
        const struct segment *segment = view->segments[first + width];
        usual += segment->samples / TM_MAX(segment->series, 1);
        longest += segment->longest;
        pages += segment->page_count;
        if (bytes + segment->bytes > max_bytes || usual > MAX_USUAL_SAMPLES || longest > MAX_LONGEST_SAMPLES ||
            pages > max_pages || width == MAX_MERGE_WIDTH)
            return width > 1 && largest * LEAST_GAIN_AT_A_LIMIT <= bytes ? width : 0;
        bytes += segment->bytes;
        largest = TM_MAX(largest, segment->bytes);
        if (width + 1 >= MERGE_WIDTH && largest * LEAST_GAIN <= bytes)
            return width + 1;
    }
    return 0;
}

/* A merge only saves space in the end, so it must not take the room that pushes need. */
static enum tm_status has_room(struct store *store, int64_t bytes, bool *fits, struct tm_error *err)
{
    struct file_size size;
    TM_TRY(reclaim_measure(store->db, &size, err));
    struct disk_space space = disk_reserve_measure(db_reserve(store->db));
    /* Twice, as the reserve is to grow to the size of the result. */
    *fits = !space.is_full && space.spare_bytes > 2 * bytes - size.free_bytes;
    return TM_OK;
}

enum tm_status merge_where_worth_it(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    while (tm_monotonic_ms(store->options.clock) >= upkeep->merge_after_ms) {
        struct view *view = state_acquire_view(store);
        size_t first = 0;
        size_t width = 0;
        while (first < view->segment_count && !(width = merge_width(store, view, first)))
            first++;
        int64_t bytes = 0;
        for (size_t i = first; i < first + width; i++)
            bytes += view->segments[i]->bytes;
        view_release(view);
        bool fits = false;
        if (width)
            TM_TRY(has_room(store, bytes, &fits, err));
        if (!fits)
            break;
        enum tm_status status = merge_segments(upkeep, first, width, INT64_MIN, err);
        if (status != TM_OK) {
            upkeep->merge_after_ms = tm_monotonic_ms(store->options.clock) + MERGE_RETRY_MS;
            return tm_wrap(err, status, "merge");
        }
        store->counters.merges++;
        malloc_trim(0);
        TM_TRY(reclaim_rows(upkeep, err));
    }
    return TM_OK;
}
