/* sliding.h: summarises every window of a series in time that does not depend on how much the windows overlap.
 *
 * Nothing is ever subtracted from a running summary, since an infinity, or a large value that rounded the others
 * away, could not be taken out again. Instead windows are split at a pivot:
 *
 *     samples   . . . . . . . . | . . . . . .
 *     window 1  [---------------)               the left parts are built once, backwards from the pivot
 *     window 2        [---------|-----)         the right part grows as the windows move
 *     window 3              [---|-----------)
 *
 * and a window that starts past the pivot sets the next. So no sample is read more than twice. */
#pragma once

#include "collector/promql/total.h"
#include "collector/promql/windows.h"

/* Sums of the products of distances from the means. Times are seconds from the series' first sample. */
struct moments {
    double mean_time;
    double mean_value;
    double time_time;
    double time_value;
    double value_value;
};

struct summary {
    size_t count;
    bool scaled;
    union {
        double value;
        struct total total;
        struct moments moments;
    };
};

struct summarizer {
    /* The summary comes zeroed apart from its count, which is not 0. */
    void (*fold)(struct tm_points points, struct window part, struct summary *summary);
    /* Neither is empty. The caller adds the counts afterwards. */
    void (*merge)(struct summary *summary, const struct summary *later);
    double (*finish)(const struct summary *summary, const struct windows *windows, size_t window);
    /* Each sample stands for the step from the one before it, so a window's first is left out, and a summary that
     * reaches `finish` may be empty. */
    bool of_steps;
};

enum tm_status summarize_windows(const struct windows *windows, const struct summarizer *summarizer, double *out);

/* A `merge` and a `finish` for summaries that are a plain total. */
void merge_totals(struct summary *summary, const struct summary *later);
double finish_total(const struct summary *summary, const struct windows *windows, size_t window);
