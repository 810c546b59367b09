#include "collector/store/scan.h"

#include <stdlib.h>

#include "collector/store/read/label_search.h"
#include "collector/store/read/series_merge.h"

struct store_scan {
    struct series_merge merge;
    size_t losses; /* on record within its range */
};

static struct store_range shown_part(const struct store *store, struct store_range range)
{
    return (struct store_range){TM_MAX(range.from_ms, state_shown_from_ms(store)), range.to_ms};
}

static size_t count_losses(struct store *store, struct store_range range)
{
    pthread_mutex_lock(&store->lock);
    size_t count = losses_within(&store->losses, range);
    pthread_mutex_unlock(&store->lock);
    return count;
}

static enum tm_status open_scan(struct store *store, struct view *view, struct store_selection selection,
                                struct store_scan **out, struct tm_error *err)
{
    struct store_range range = shown_part(store, selection.range);
    if (!(*out = malloc(sizeof **out)))
        return tm_fail_memory(err);
    (*out)->losses = count_losses(store, range);
    return series_merge_open(&(*out)->merge, store, view, selection.selector, range, err);
}

enum tm_status store_scans_open(struct store *store, const struct store_selection *selections, size_t count,
                                struct store_scan **out, struct tm_error *err)
{
    struct series_merge **merges = calloc(count + 1, sizeof(struct series_merge *));
    struct view *view = state_acquire_view(store);
    enum tm_status status = merges ? TM_OK : tm_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        out[i] = NULL;
        if (status == TM_OK && (status = open_scan(store, view, selections[i], &out[i], err)) == TM_OK)
            merges[i] = &out[i]->merge;
    }
    view_release(view);
    if (status == TM_OK)
        status = series_merges_capture(merges, count, err);
    free(merges);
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

enum tm_status store_scan_fork(const struct store_scan *scan, struct store_scan **out, struct tm_error *err)
{
    struct store_scan *copy = calloc(1, sizeof *copy);
    enum tm_status status = copy ? series_merge_fork(&copy->merge, &scan->merge, err) : tm_fail_memory(err);
    if (status == TM_OK)
        *out = copy;
    else
        store_scan_close(copy);
    return status;
}

void store_scan_close(struct store_scan *scan)
{
    if (scan)
        series_merge_close(&scan->merge);
    free(scan);
}

enum tm_status store_scan_next(struct store_scan *scan, struct tm_slice *labels, struct tm_error *err)
{
    return series_merge_next(&scan->merge, labels, err);
}

enum tm_status store_scan_points(struct store_scan *scan, const struct store_hint *hint, struct tm_points *points,
                                 struct tm_error *err)
{
    return series_merge_points(&scan->merge, hint, points, err);
}

const size_t *store_scan_places(const struct store_scan *scan)
{
    return scan->merge.samples.left_out ? scan->merge.samples.places : NULL;
}

size_t store_scan_damaged(const struct store_scan *scan)
{
    return scan->merge.reading.damaged + scan->losses;
}

enum tm_status store_labels(struct store *store, struct selector selector, struct store_range range,
                            struct label_harvest harvest, size_t *damaged, struct tm_error *err)
{
    struct series_merge merge;
    struct view *view = state_acquire_view(store);
    range = shown_part(store, range);
    enum tm_status status = series_merge_begin(&merge, store, view, selector, range, err);
    if (status == TM_OK)
        status = label_search(&merge, harvest, err);
    *damaged += merge.reading.damaged + count_losses(store, range);
    series_merge_close(&merge);
    view_release(view);
    return status;
}
