#include "collector/store/scan.h"

#include <stdlib.h>

#include "collector/store/segment/index.h"
#include "collector/store/state/state.h"

struct store_scan {
    struct store *store;
    struct view *view;
    struct scan_context reading;
    struct cursor **cursors; /* oldest source first; one that has ended is removed */
    size_t cursor_count;
    struct cursor **present; /* those at the present series, in the same order */
    size_t present_count;
    struct sample_list samples;
};

static enum tm_status scan_new(struct store *store, struct view *view, struct selector selector,
                               struct store_range range, struct store_scan *scan, struct tm_error *err)
{
    size_t sources = view->segment_count + view->head_count + 1;
    range.from_ms = TM_MAX(range.from_ms, store_cutoff_ms(store));
    view->references++;
    *scan = (struct store_scan){
        .store = store,
        .view = view,
        .reading = {.db = store->db, .index_cache = store->index_cache, .range = range, .zstd = ZSTD_createDCtx()},
        .cursors = calloc(sources, sizeof(struct cursor *)),
        .present = calloc(sources, sizeof(struct cursor *))};
    if (!scan->reading.zstd || !scan->cursors || !scan->present)
        return tm_fail_memory(err);
    TM_TRY(filter_init(&scan->reading.filter, selector, err));
    scan->reading.filter.purges = view->purges;
    scan->reading.filter.purge_count = view->purge_count;
    return TM_OK;
}

/* A new cursor counts as present, so that the first move brings it to its first series. */
static void add_cursor(struct store_scan *scan, struct cursor *cursor)
{
    scan->cursors[scan->cursor_count++] = scan->present[scan->present_count++] = cursor;
}

static enum tm_status add_segment(struct store_scan *scan, struct segment *segment, const bool *passed_over,
                                  struct tm_error *err)
{
    if (!range_overlaps(segment->span, scan->reading.range))
        return TM_OK;
    struct cursor *cursor = NULL;
    TM_TRY(segment_cursor_open(segment, &scan->reading, passed_over, &cursor, err));
    add_cursor(scan, cursor);
    return TM_OK;
}

static enum tm_status add_heads(struct store_scan *scan, struct tm_error *err)
{
    for (size_t i = 0; i < scan->view->head_count; i++) {
        struct cursor *cursor = NULL;
        TM_TRY(head_cursor_open(scan->view->heads[i], &scan->reading, &cursor, err));
        add_cursor(scan, cursor);
    }
    return TM_OK;
}

/* The scans have one view, and have not moved, so their last cursors are the heads'. */
static enum tm_status capture_heads(struct store_scan *const *scans, size_t count, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    for (size_t i = 0; count && i < scans[0]->view->head_count; i++) {
        const struct view *view = scans[0]->view;
        pthread_mutex_lock(&view->heads[i]->lock);
        for (size_t n = 0; n < count && status == TM_OK; n++)
            status = head_cursor_capture(scans[n]->cursors[scans[n]->cursor_count - view->head_count + i], err);
        pthread_mutex_unlock(&view->heads[i]->lock);
    }
    return status;
}

enum tm_status scan_view(struct store *store, struct view *view, struct selector selector, struct store_range range,
                         struct store_scan **out, struct tm_error *err)
{
    struct store_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return tm_fail_memory(err);
    enum tm_status status = scan_new(store, view, selector, range, scan, err);
    for (size_t i = 0; status == TM_OK && i < view->segment_count; i++)
        status = add_segment(scan, view->segments[i], NULL, err);
    if (status == TM_OK)
        status = add_heads(scan, err);
    if (status != TM_OK) {
        store_scan_close(scan);
        return status;
    }
    *out = scan;
    return TM_OK;
}

enum tm_status store_scans_open(struct store *store, const struct store_selection *selections, size_t count,
                                struct store_scan **out, struct tm_error *err)
{
    struct view *view = view_acquire(store);
    enum tm_status status = TM_OK;
    for (size_t i = 0; i < count; i++) {
        out[i] = NULL;
        if (status == TM_OK)
            status = scan_view(store, view, selections[i].selector, selections[i].range, &out[i], err);
    }
    view_release(view);
    if (status == TM_OK)
        status = capture_heads(out, count, err);
    for (size_t i = 0; status != TM_OK && i < count; i++) {
        store_scan_close(out[i]);
        out[i] = NULL;
    }
    return status;
}

enum tm_status store_scan_open(struct store *store, struct selector selector, struct store_range range,
                               struct store_scan **out, struct tm_error *err)
{
    return store_scans_open(store, &(struct store_selection){selector, range}, 1, out, err);
}

void store_scan_close(struct store_scan *scan)
{
    if (!scan)
        return;
    for (size_t i = 0; i < scan->cursor_count; i++)
        scan->cursors[i]->close(scan->cursors[i]);
    scan->store->counters.damaged += (int64_t)scan->reading.damaged;
    free(scan->cursors);
    free(scan->present);
    free(scan->reading.filter.required);
    ZSTD_freeDCtx(scan->reading.zstd);
    tm_buffer_free(&scan->reading.scratch);
    tm_buffer_free(&scan->reading.index_part);
    sample_list_free(&scan->samples);
    view_release(scan->view);
    free(scan);
}

static void remove_cursor(struct store_scan *scan, struct cursor *cursor)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->cursor_count; i++)
        if (scan->cursors[i] != cursor)
            scan->cursors[kept++] = scan->cursors[i];
    scan->cursor_count = kept;
    cursor->close(cursor);
}

enum tm_status store_scan_next(struct store_scan *scan, struct tm_slice *labels, struct tm_error *err)
{
    while (scan->present_count) {
        struct cursor *cursor = scan->present[--scan->present_count];
        enum tm_status status = cursor->next(cursor, err);
        if (status == TM_NOT_FOUND)
            remove_cursor(scan, cursor);
        else if (status != TM_OK)
            return status;
    }
    /* No heap: most series are in most sources, so all of them move each time anyway. */
    for (size_t i = 0; i < scan->cursor_count; i++) {
        struct tm_slice candidate = tm_buffer_slice(&scan->cursors[i]->labels);
        int order = i == 0 ? -1 : tm_slice_compare(candidate, *labels);
        if (order < 0) {
            *labels = candidate;
            scan->present_count = 0;
        }
        if (order <= 0)
            scan->present[scan->present_count++] = scan->cursors[i];
    }
    return scan->present_count ? TM_OK : TM_NOT_FOUND;
}

/* Whether another source could hold one of its times, and so overrule a summary. */
static bool is_contested(const struct store_scan *scan, size_t place)
{
    for (size_t i = 0; i < scan->present_count; i++)
        if (i != place && range_overlaps(scan->present[i]->span, scan->present[place]->span))
            return true;
    return false;
}

enum tm_status store_scan_points(struct store_scan *scan, const struct store_hint *hint, struct tm_points *points,
                                 struct tm_error *err)
{
    bool in_order = true;
    for (size_t i = 1; i < scan->present_count; i++)
        in_order &= scan->present[i - 1]->span.to_ms < scan->present[i]->span.from_ms;
    /* Places cannot be sorted. */
    if (!in_order && hint && hint->kind == STORE_HINT_ENDS)
        hint = NULL;
    sample_list_clear(&scan->samples);
    for (size_t i = 0; i < scan->present_count; i++) {
        struct cursor *cursor = scan->present[i];
        TM_TRY(cursor->read(cursor, in_order || !is_contested(scan, i) ? hint : NULL, &scan->samples, err));
    }
    if ((!in_order && !sample_list_sort(&scan->samples, 0)) ||
        (scan->samples.left_out && !sample_list_place_all(&scan->samples, 0)))
        return tm_fail_memory(err);
    *points = (struct tm_points){scan->samples.times_ms, scan->samples.values, scan->samples.count};
    return TM_OK;
}

const size_t *store_scan_places(const struct store_scan *scan)
{
    return scan->samples.left_out ? scan->samples.places : NULL;
}

size_t store_scan_damaged(const struct store_scan *scan)
{
    return scan->reading.damaged;
}

static enum tm_status collect_labels(struct store_scan *scan, struct tm_slice name, struct tm_map *found,
                                     struct tm_error *err)
{
    enum tm_status status;
    for (struct tm_slice labels; (status = store_scan_next(scan, &labels, err)) == TM_OK;) {
        for (struct label label; labels_next(&labels, &label);) {
            bool wanted = !name.len || tm_slice_equal(label.name, name);
            if (wanted && tm_map_add(found, name.len ? label.value : label.name) == TM_MAP_NONE)
                return tm_fail_memory(err);
        }
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

/* Where every series counts, the index answers for the blocks within the range, and leaves the rest to the scan. */
static enum tm_status add_segment_labels(struct store_scan *scan, struct segment *segment, struct tm_slice name,
                                         struct tm_map *found, struct tm_error *err)
{
    struct scan_context *reading = &scan->reading;
    if (reading->filter.selector.count || !segment->page_count ||
        filter_has_purges(&reading->filter, segment->last_head) || !range_overlaps(reading->range, segment->span))
        return add_segment(scan, segment, NULL, err);
    bool *within = malloc((size_t)segment->blocks + 1);
    if (!within)
        return tm_fail_memory(err);
    memset(within, true, (size_t)segment->blocks);
    enum tm_status status = index_narrow_by_time(segment, reading, range_covers, within, err);
    if (status == TM_OK)
        status = index_labels(segment, reading, name, within, found, err);
    if (status == TM_OK || status == TM_CORRUPT)
        status = add_segment(scan, segment, status == TM_OK ? within : NULL, err);
    free(within);
    return status;
}

enum tm_status store_labels(struct store *store, struct selector selector, struct store_range range,
                            struct tm_slice name, struct tm_map *found, size_t *damaged, struct tm_error *err)
{
    struct store_scan *scan = malloc(sizeof *scan);
    if (!scan)
        return tm_fail_memory(err);
    struct view *view = view_acquire(store);
    enum tm_status status = scan_new(store, view, selector, range, scan, err);
    for (size_t i = 0; status == TM_OK && i < view->segment_count; i++)
        status = add_segment_labels(scan, view->segments[i], name, found, err);
    if (status == TM_OK)
        status = add_heads(scan, err);
    if (status == TM_OK)
        status = capture_heads(&scan, 1, err);
    if (status == TM_OK)
        status = collect_labels(scan, name, found, err);
    *damaged += store_scan_damaged(scan);
    store_scan_close(scan);
    view_release(view);
    return status;
}
