#include "collector/store/read/repeats.h"

#include <stdlib.h>

#include "collector/store/read/series_merge.h"
#include "common/base/clock.h"

/* Searches that nobody asked for get a fiftieth of a core, and may save that up for ten seconds. */
enum { TIME_SHARE = 50, MAX_SHARED_LABELS = 16 };
#define SAVED_NS INT64_C(10000000000)

#define REPEAT UINT32_MAX /* in place of a sample's arrival */

struct repeat_search {
    struct row_sample *samples; /* by series, then by time */
    size_t count;
    struct tm_map series; /* their labels, in that order */
    size_t *starts;       /* where the samples of each begin, and where the last end */
    struct store_range span;
    struct matcher shared[MAX_SHARED_LABELS]; /* labels that they all have */
    size_t shared_count;
};

static void keep_shared_labels(struct repeat_search *search, struct tm_slice labels)
{
    for (struct label label;
         search->series.count == 1 && search->shared_count < MAX_SHARED_LABELS && labels_next(&labels, &label);)
        search->shared[search->shared_count++] =
            (struct matcher){.name = label.name, .value = label.value, .op = MATCH_EQUAL};
    for (size_t i = search->shared_count; search->series.count > 1 && i-- > 0;)
        if (!tm_slice_equal(labels_get(labels, search->shared[i].name), search->shared[i].value))
            search->shared[i] = search->shared[--search->shared_count];
}

static bool list_series(struct repeat_search *search, struct catalog *catalog)
{
    struct tm_buffer labels = {0};
    bool is_listed = (search->starts = calloc(search->count + 1, sizeof *search->starts));
    for (size_t i = 0; is_listed && i < search->count; i++) {
        struct row_sample *sample = &search->samples[i];
        search->span = range_join(search->span, (struct store_range){sample->sample.time_ms, sample->sample.time_ms});
        if (i == 0 || sample->series != sample[-1].series) {
            tm_buffer_clear(&labels);
            catalog_labels(catalog, catalog_entry_of(catalog, sample->series), &labels);
            is_listed = !labels.failed && tm_map_add(&search->series, tm_buffer_slice(&labels)) != TM_MAP_NONE;
            if (is_listed)
                keep_shared_labels(search, search->series.keys[search->series.count - 1]);
        }
        search->starts[search->series.count] = i + 1;
    }
    tm_buffer_free(&labels);
    return is_listed;
}

static void mark_repeats(struct repeat_search *search, struct series_merge *merge)
{
    for (struct tm_slice labels; series_merge_next(merge, &labels, NULL) == TM_OK;) {
        size_t number = tm_map_find(&search->series, labels);
        struct tm_points stored;
        if (number == TM_MAP_NONE || series_merge_points(merge, NULL, &stored, NULL) != TM_OK)
            continue;
        for (size_t i = search->starts[number]; i < search->starts[number + 1]; i++) {
            int64_t time_ms = search->samples[i].sample.time_ms;
            size_t place = tm_times_before(stored.times_ms, stored.count, time_ms);
            if (place < stored.count && stored.times_ms[place] == time_ms)
                search->samples[i].arrival = REPEAT;
        }
    }
}

static size_t drop_all(struct store *store, struct head *head, struct row_sample *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, row_sample_order);
    struct repeat_search search = {.samples = samples, .count = count, .span = RANGE_EMPTY};
    struct series_merge merge = {0};
    struct view *view = state_acquire_view(store);
    if (list_series(&search, head->catalog) &&
        series_merge_open(&merge, store, view, (struct selector){search.shared, search.shared_count}, search.span,
                          NULL) == TM_OK &&
        series_merges_capture((struct series_merge *[]){&merge}, 1, NULL) == TM_OK)
        mark_repeats(&search, &merge);
    series_merge_close(&merge);
    view_release(view);
    tm_map_free(&search.series);
    free(search.starts);

    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (samples[i].arrival != REPEAT)
            samples[kept++] = samples[i];
    return kept;
}

static bool may_be_sealed(struct store *store, struct head *head, const struct row_sample *sample)
{
    return sample->sample.time_ms <= store->closed_until_ms && !head_is_continued_by(head, sample);
}

size_t repeats_drop(struct store *store, struct head *head, struct row_sample *samples, size_t count, bool is_exact)
{
    if (is_exact)
        return drop_all(store, head, samples, count);
    struct row_sample ends[] = {samples[0], samples[count - 1]};
    bool is_suspect[] = {may_be_sealed(store, head, &ends[0]), count > 1 && may_be_sealed(store, head, &ends[1])};
    if ((!is_suspect[0] && !is_suspect[1]) || store->repeat_search_ns > tm_monotonic_ns())
        return count;
    int64_t began_ns = tm_thread_cpu_ns();
    if ((is_suspect[0] && !drop_all(store, head, &ends[0], 1)) ||
        (is_suspect[1] && !drop_all(store, head, &ends[1], 1)))
        count = drop_all(store, head, samples, count);
    /* The time by which all searches so far are paid for. */
    int64_t paid_ns = TM_MAX((int64_t)store->repeat_search_ns, tm_monotonic_ns() - SAVED_NS);
    store->repeat_search_ns = paid_ns + TIME_SHARE * (tm_thread_cpu_ns() - began_ns);
    return count;
}
