/* The functions that pick, count or add up the samples of a window. */
#include "collector/promql/sliding.h"

enum tm_status first_over_time(const struct windows *windows, double *out)
{
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->each[i];
        out[i] = window.from < window.to ? windows->points.values[window.from] : no_value();
    }
    return TM_OK;
}

enum tm_status last_over_time(const struct windows *windows, double *out)
{
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->each[i];
        out[i] = window.from < window.to ? windows->points.values[window.to - 1] : no_value();
    }
    return TM_OK;
}

enum tm_status count_over_time(const struct windows *windows, double *out)
{
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->each[i];
        out[i] = window.from < window.to ? (double)(window.to - window.from) : no_value();
    }
    return TM_OK;
}

enum tm_status present_over_time(const struct windows *windows, double *out)
{
    for (size_t i = 0; i < windows->count; i++)
        out[i] = windows->each[i].from < windows->each[i].to ? 1 : no_value();
    return TM_OK;
}

static void fold_sum(struct tm_points points, struct window part, struct summary *summary)
{
    struct total total = {0};
    for (size_t i = part.from; i < part.to; i++)
        total_add(&total, points.values[i]);
    summary->total = total;
}

enum tm_status sum_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer sum = {fold_sum, merge_totals, finish_total, false};
    return summarize_windows(windows, &sum, out);
}

static void fold_mean(struct tm_points points, struct window part, struct summary *summary)
{
    struct total total = {0};
    bool scaled = false;
    for (size_t i = part.from; i < part.to; i++)
        total_add_for_mean(&total, &scaled, points.values[i]);
    summary->total = total;
    summary->scaled = scaled;
}

static void merge_means(struct summary *summary, const struct summary *later)
{
    struct summary other = *later;
    if (summary->scaled || other.scaled || isinf(summary->total.sum + other.total.sum)) {
        total_scale_down(&summary->total, &summary->scaled);
        total_scale_down(&other.total, &other.scaled);
    }
    total_merge(&summary->total, other.total);
}

static double finish_mean(const struct summary *summary, const struct windows *windows, size_t window)
{
    (void)windows;
    (void)window;
    return total_mean(summary->total, summary->scaled, (double)summary->count);
}

enum tm_status avg_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer mean = {fold_mean, merge_means, finish_mean, false};
    return summarize_windows(windows, &mean, out);
}

/* NaN is an extreme only where there is nothing else. */
static size_t skip_nans(struct tm_points points, struct window part)
{
    while (part.from + 1 < part.to && isnan(points.values[part.from]))
        part.from++;
    return part.from;
}

static void fold_lowest(struct tm_points points, struct window part, struct summary *summary)
{
    size_t i = skip_nans(points, part);
    double lowest = points.values[i];
    for (; i < part.to; i++)
        lowest = TM_MIN(points.values[i], lowest);
    summary->value = lowest;
}

static void fold_highest(struct tm_points points, struct window part, struct summary *summary)
{
    size_t i = skip_nans(points, part);
    double highest = points.values[i];
    for (; i < part.to; i++)
        highest = TM_MAX(points.values[i], highest);
    summary->value = highest;
}

static void merge_lowest(struct summary *summary, const struct summary *later)
{
    if (later->value < summary->value || isnan(summary->value))
        summary->value = later->value;
}

static void merge_highest(struct summary *summary, const struct summary *later)
{
    if (later->value > summary->value || isnan(summary->value))
        summary->value = later->value;
}

static double finish_value(const struct summary *summary, const struct windows *windows, size_t window)
{
    (void)windows;
    (void)window;
    return summary->value;
}

/* Most series stand still, and then any sample is the extreme. */
static enum tm_status extreme_over_time(const struct windows *windows, const struct summarizer *extreme, double *out)
{
    if (tm_values_are_constant(windows->points.values, windows->points.count))
        return last_over_time(windows, out);
    return summarize_windows(windows, extreme, out);
}

enum tm_status min_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer lowest = {fold_lowest, merge_lowest, finish_value, false};
    return extreme_over_time(windows, &lowest, out);
}

enum tm_status max_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer highest = {fold_highest, merge_highest, finish_value, false};
    return extreme_over_time(windows, &highest, out);
}

static void fold_changes(struct tm_points points, struct window part, struct summary *summary)
{
    size_t changes = 0;
    for (size_t i = part.from; i < part.to; i++)
        changes +=
            points.values[i] != points.values[i - 1] && !(isnan(points.values[i]) && isnan(points.values[i - 1]));
    summary->total.sum = (double)changes;
}

enum tm_status changes_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer changes = {fold_changes, merge_totals, finish_total, true};
    return summarize_windows(windows, &changes, out);
}

static void fold_resets(struct tm_points points, struct window part, struct summary *summary)
{
    size_t resets = 0;
    for (size_t i = part.from; i < part.to; i++)
        resets += points.values[i] < points.values[i - 1];
    summary->total.sum = (double)resets;
}

enum tm_status resets_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer resets = {fold_resets, merge_totals, finish_total, true};
    return summarize_windows(windows, &resets, out);
}
