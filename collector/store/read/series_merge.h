/* series_merge.h: reads several heads and segments as one list of series.
 *
 * Each source's cursor gives its series in label order, so the least of their present series is the next of all. With
 * a segment at `a`, `c` and a head at `b`, `c`, the merge gives `a`, `b`, and `c` with the samples of both. Where two
 * sources have a sample of the same time, the older source's counts.
 * Threads: one at a time. */
#pragma once

#include "collector/store/state/state.h"

struct series_merge {
    struct store *store;
    struct view *view;
    struct scan_context reading;
    struct cursor **cursors; /* oldest source first; one that has ended is removed */
    size_t cursor_count;
    struct cursor **present; /* those at the present series, in the same order */
    size_t present_count;
    struct sample_list samples;
};

/* Takes a reference to the view, and as yet reads none of it. Close the merge also after a failure, or if it is zeroed.
 */
enum tm_status series_merge_begin(struct series_merge *merge, struct store *store, struct view *view,
                                  struct selector selector, struct store_range range, struct tm_error *err);
/* Oldest first. `wanted` is as for segment_cursor_open. */
enum tm_status series_merge_add_segment(struct series_merge *merge, struct segment *segment, const bool *wanted,
                                        struct tm_error *err);
/* Those two in one, for the whole view with its heads. */
enum tm_status series_merge_open(struct series_merge *merge, struct store *store, struct view *view,
                                 struct selector selector, struct store_range range, struct tm_error *err);
/* In place of opening: a copy of a merge that was captured, and is at a series. */
enum tm_status series_merge_fork(struct series_merge *merge, const struct series_merge *from, struct tm_error *err);
/* Fixes the one moment at which these merges of one view read its heads. It comes before their first move, unless
 * nothing more is added to the heads. */
enum tm_status series_merges_capture(struct series_merge *const *merges, size_t count, struct tm_error *err);
void series_merge_close(struct series_merge *merge);

/* As store_scan_next and store_scan_points. */
enum tm_status series_merge_next(struct series_merge *merge, struct tm_slice *labels, struct tm_error *err);
enum tm_status series_merge_points(struct series_merge *merge, const struct store_hint *hint, struct tm_points *points,
                                   struct tm_error *err);
