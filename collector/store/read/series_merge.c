#include "collector/store/read/series_merge.h"

#include <stdlib.h>

#include "collector/store/head/head_cursor.h"
#include "collector/store/segment/segment_cursor.h"

enum tm_status series_merge_begin(struct series_merge *merge, struct store *store, struct view *view,
                                  struct selector selector, struct store_range range, struct tm_error *err)
{
    size_t sources = view->segment_count + view->head_count + 1;
    view->references++;
    *merge = (struct series_merge){.store = store,
                                   .view = view,
                                   .reading = {.db = store->db, .index_cache = store->index_cache, .range = range},
                                   .cursors = calloc(sources, sizeof(struct cursor *)),
                                   .present = calloc(sources, sizeof(struct cursor *))};
    if (!merge->cursors || !merge->present)
        return tm_fail_memory(err);
    TM_TRY(filter_init(&merge->reading.filter, selector, err));
    merge->reading.filter.purges = view->purges;
    merge->reading.filter.purge_count = view->purge_count;
    return TM_OK;
}

/* A new cursor counts as present, so that the first move brings it to its first series. */
static void add_cursor(struct series_merge *merge, struct cursor *cursor)
{
    merge->cursors[merge->cursor_count++] = merge->present[merge->present_count++] = cursor;
}

enum tm_status series_merge_add_segment(struct series_merge *merge, struct segment *segment, const bool *wanted,
                                        struct tm_error *err)
{
    if (!range_overlaps(segment->span, merge->reading.range))
        return TM_OK;
    struct cursor *cursor = NULL;
    TM_TRY(segment_cursor_open(segment, &merge->reading, wanted, &cursor, err));
    add_cursor(merge, cursor);
    return TM_OK;
}

static enum tm_status add_heads(struct series_merge *merge, struct tm_error *err)
{
    for (size_t i = 0; i < merge->view->head_count; i++) {
        struct cursor *cursor = NULL;
        TM_TRY(head_cursor_open(merge->view->heads[i], &merge->reading, &cursor, err));
        add_cursor(merge, cursor);
    }
    return TM_OK;
}

/* The merges have one view, and have not moved, so their last cursors are the heads'. */
enum tm_status series_merges_capture(struct series_merge *const *merges, size_t count, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    for (size_t i = 0; count && i < merges[0]->view->head_count; i++) {
        const struct view *view = merges[0]->view;
        pthread_mutex_lock(&view->heads[i]->lock);
        for (size_t n = 0; n < count && status == TM_OK; n++)
            status = head_cursor_capture(merges[n]->cursors[merges[n]->cursor_count - view->head_count + i], err);
        pthread_mutex_unlock(&view->heads[i]->lock);
    }
    return status;
}

enum tm_status series_merge_open(struct series_merge *merge, struct store *store, struct view *view,
                                 struct selector selector, struct store_range range, struct tm_error *err)
{
    TM_TRY(series_merge_begin(merge, store, view, selector, range, err));
    for (size_t i = 0; i < view->segment_count; i++)
        TM_TRY(series_merge_add_segment(merge, view->segments[i], NULL, err));
    return add_heads(merge, err);
}

enum tm_status series_merge_fork(struct series_merge *merge, const struct series_merge *from, struct tm_error *err)
{
    TM_TRY(series_merge_begin(merge, from->store, from->view, from->reading.filter.selector, from->reading.range, err));
    for (size_t i = 0; i < from->cursor_count; i++) {
        const struct cursor *cursor = from->cursors[i];
        struct cursor *copy = NULL;
        enum tm_status status = cursor->fork(cursor, &merge->reading, &copy);
        if (!copy)
            return tm_fail_memory(err);
        merge->cursors[merge->cursor_count++] = copy;
        copy->span = cursor->span;
        tm_buffer_add_slice(&copy->labels, tm_buffer_slice(&cursor->labels));
        if (status != TM_OK || copy->labels.failed)
            return tm_fail_memory(err);
        if (merge->present_count < from->present_count && from->present[merge->present_count] == cursor)
            merge->present[merge->present_count++] = copy;
    }
    return TM_OK;
}

void series_merge_close(struct series_merge *merge)
{
    if (!merge->store)
        return;
    for (size_t i = 0; i < merge->cursor_count; i++)
        merge->cursors[i]->close(merge->cursors[i]);
    merge->store->counters.damaged += (int64_t)merge->reading.damaged;
    free(merge->cursors);
    free(merge->present);
    free(merge->reading.filter.required);
    tm_buffer_free(&merge->reading.scratch);
    tm_buffer_free(&merge->reading.index_part);
    sample_list_free(&merge->samples);
    view_release(merge->view);
}

static void remove_cursor(struct series_merge *merge, struct cursor *cursor)
{
    size_t kept = 0;
    for (size_t i = 0; i < merge->cursor_count; i++)
        if (merge->cursors[i] != cursor)
            merge->cursors[kept++] = merge->cursors[i];
    merge->cursor_count = kept;
    cursor->close(cursor);
}

enum tm_status series_merge_next(struct series_merge *merge, struct tm_slice *labels, struct tm_error *err)
{
    while (merge->present_count) {
        struct cursor *cursor = merge->present[--merge->present_count];
        enum tm_status status = cursor->next(cursor, err);
        if (status == TM_NOT_FOUND)
            remove_cursor(merge, cursor);
        else if (status != TM_OK)
            return status;
    }
    /* No heap: most series are in most sources, so all of them move each time anyway. */
    for (size_t i = 0; i < merge->cursor_count; i++) {
        struct tm_slice candidate = tm_buffer_slice(&merge->cursors[i]->labels);
        int order = i == 0 ? -1 : tm_slice_compare(candidate, *labels);
        if (order < 0) {
            *labels = candidate;
            merge->present_count = 0;
        }
        if (order <= 0)
            merge->present[merge->present_count++] = merge->cursors[i];
    }
    return merge->present_count ? TM_OK : TM_NOT_FOUND;
}

/* Whether another source could hold one of its times, and so overrule a summary. */
static bool is_contested(const struct series_merge *merge, size_t place)
{
    for (size_t i = 0; i < merge->present_count; i++)
        if (i != place && range_overlaps(merge->present[i]->span, merge->present[place]->span))
            return true;
    return false;
}

/* Whether a source's last sample is the last of every window, so that the sources before it have nothing to add. */
static bool supersedes_earlier(const struct series_merge *merge, const struct store_hint *hint,
                               const struct cursor *cursor)
{
    return hint && hint->kind == STORE_HINT_LAST &&
           cursor->span.to_ms <= TM_MIN(hint->first_end_ms, merge->reading.range.to_ms);
}

enum tm_status series_merge_points(struct series_merge *merge, const struct store_hint *hint, struct tm_points *points,
                                   struct tm_error *err)
{
    bool in_order = true;
    for (size_t i = 1; i < merge->present_count; i++)
        in_order &= merge->present[i - 1]->span.to_ms < merge->present[i]->span.from_ms;
    /* Places cannot be sorted. */
    if (!in_order && hint && hint->kind == STORE_HINT_ENDS)
        hint = NULL;
    sample_list_clear(&merge->samples);
    size_t first = in_order && merge->present_count ? merge->present_count - 1 : 0;
    while (first > 0 && !supersedes_earlier(merge, hint, merge->present[first]))
        first--;
    for (size_t i = first; i < merge->present_count; i++) {
        struct cursor *cursor = merge->present[i];
        TM_TRY(cursor->read(cursor, in_order || !is_contested(merge, i) ? hint : NULL, &merge->samples, err));
    }
    if ((!in_order && !sample_list_sort(&merge->samples, 0)) ||
        (merge->samples.left_out && !sample_list_place_all(&merge->samples, 0)))
        return tm_fail_memory(err);
    *points = (struct tm_points){merge->samples.times_ms, merge->samples.values, merge->samples.count};
    return TM_OK;
}
