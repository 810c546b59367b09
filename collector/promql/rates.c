/* How much a series changed in a window, from its first sample to its last, or between its last two. */
#include "collector/promql/sliding.h"

/* May be true for NaN as well. Gathering sign bits needs no branch, so the compiler does several at once. */
static bool ever_falls(struct tm_points points)
{
    uint64_t signs = 0;
    for (size_t i = 1; i < points.count; i++)
        signs |= tm_bits_of(points.values[i] - points.values[i - 1]);
    return signs >> 63;
}

static void fold_lost_counts(struct tm_points points, struct window part, struct summary *summary)
{
    for (size_t i = part.from; i < part.to; i++)
        if (points.values[i] < points.values[i - 1])
            total_add(&summary->total, points.values[i - 1]);
}

/* The factor that stretches a change to the edges of its window: by only half an interval towards an edge that is too
 * far for the series to have reached it, and never to before a counter would have been zero. */
static inline double stretch_factor(double change, double first_value, double sampled_ms, double intervals,
                                    double before_ms, double after_ms, bool is_counter)
{
    double interval_ms = sampled_ms / intervals;
    if (before_ms >= interval_ms * 1.1)
        before_ms = interval_ms / 2;
    if (after_ms >= interval_ms * 1.1)
        after_ms = interval_ms / 2;
    if (is_counter && sampled_ms * first_value < before_ms * change && change > 0 && first_value >= 0)
        before_ms = sampled_ms * (first_value / change);
    return (sampled_ms + before_ms + after_ms) / sampled_ms;
}

static enum tm_status change_in_windows(const struct windows *windows, bool is_counter, double per_seconds, double *out)
{
    static const struct summarizer lost_counts = {fold_lost_counts, merge_totals, finish_total, true};
    const int64_t *times_ms = windows->points.times_ms;
    const double *values = windows->points.values;
    bool has_resets = is_counter && ever_falls(windows->points);
    if (has_resets)
        TM_TRY(summarize_windows(windows, &lost_counts, out));

    int64_t end_ms = grid_time(windows->ends, windows->first_step);
    for (size_t i = 0; i < windows->count; i++, end_ms += windows->ends.step_ms) {
        size_t first = windows->each[i].from;
        size_t last = windows->each[i].to - 1;
        if (windows->each[i].to - first < 2) {
            out[i] = no_value();
            continue;
        }
        double change = values[last] - values[first] + (has_resets ? out[i] : 0);
        double stretch = stretch_factor(
            change, values[first], (double)(times_ms[last] - times_ms[first]), (double)(int64_t)(last - first),
            (double)(times_ms[first] - end_ms + windows->width_ms), (double)(end_ms - times_ms[last]), is_counter);
        out[i] = change * (stretch / per_seconds);
    }
    return TM_OK;
}

enum tm_status rate_over_time(const struct windows *windows, double *out)
{
    return change_in_windows(windows, true, (double)windows->width_ms / 1000, out);
}

enum tm_status increase_over_time(const struct windows *windows, double *out)
{
    return change_in_windows(windows, true, 1, out);
}

enum tm_status delta_over_time(const struct windows *windows, double *out)
{
    return change_in_windows(windows, false, 1, out);
}

enum tm_status irate_over_time(const struct windows *windows, double *out)
{
    const int64_t *times_ms = windows->points.times_ms;
    const double *values = windows->points.values;
    for (size_t i = 0; i < windows->count; i++) {
        size_t last = windows->each[i].to - 1;
        if (windows->each[i].to - windows->each[i].from < 2) {
            out[i] = no_value();
            continue;
        }
        double change = values[last] < values[last - 1] ? values[last] : values[last] - values[last - 1];
        out[i] = change / ((double)(times_ms[last] - times_ms[last - 1]) / 1000);
    }
    return TM_OK;
}

enum tm_status idelta_over_time(const struct windows *windows, double *out)
{
    const double *values = windows->points.values;
    for (size_t i = 0; i < windows->count; i++) {
        struct window window = windows->each[i];
        out[i] = window.to - window.from < 2 ? no_value() : values[window.to - 1] - values[window.to - 2];
    }
    return TM_OK;
}
