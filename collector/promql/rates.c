/* How much a series changed in a window, from its first sample to its last, or between its last two. */
#include "collector/promql/sliding.h"

#include "common/base/clones.h"

/* May be true for NaN as well. Gathering sign bits needs no branch, so the compiler does several at once. */
TM_CLONED static bool ever_falls(struct tm_points points)
{
    uint64_t signs = 0;
#pragma GCC unroll 4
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

/* A window's samples, in milliseconds. */
struct coverage {
    int64_t before; /* from the start of the window to the first */
    int64_t sampled;
    int64_t after;
    int64_t intervals;
};

/* The factor that stretches a change to the edges of its window: by only half an interval towards an edge that is too
 * far for the series to have reached it, and never to before a counter would have been zero. In seconds, as Prometheus
 * has it, so that an edge at exactly the threshold falls on the same side. */
static double stretch_factor(struct coverage coverage, double change, double first_value, bool is_counter)
{
    double before = (double)coverage.before / 1000;
    double sampled = (double)coverage.sampled / 1000;
    double after = (double)coverage.after / 1000;
    double interval = sampled / (double)coverage.intervals;
    if (before >= interval * 1.1)
        before = interval / 2;
    if (after >= interval * 1.1)
        after = interval / 2;
    if (is_counter && change > 0 && first_value >= 0 && sampled * (first_value / change) < before)
        before = sampled * (first_value / change);
    return (sampled + before + after) / sampled;
}

/* The usual case, told without a division: the change stretches to both edges. */
static inline bool fills_window(struct coverage coverage, double change, double first_value)
{
    double sampled = (double)coverage.sampled;
    return (double)TM_MAX(coverage.before, coverage.after) * (double)coverage.intervals < sampled * 1.09 &&
           (double)coverage.before * change <= sampled * first_value;
}

static enum tm_status change_in_windows(const struct windows *windows, bool is_counter, double per_seconds, double *out)
{
    static const struct summarizer lost_counts = {fold_lost_counts, merge_totals, finish_total, true};
    const int64_t *times_ms = windows->points.times_ms;
    const double *values = windows->points.values;
    bool has_resets = is_counter && ever_falls(windows->points);
    if (has_resets)
        TM_TRY(summarize_windows(windows, &lost_counts, out));

    double whole = (double)windows->width_ms / per_seconds;
    int64_t end_ms = grid_time(windows->ends, windows->first_step);
    for (size_t i = 0; i < windows->count; i++, end_ms += windows->ends.step_ms) {
        size_t first = windows->each[i].from;
        size_t last = windows->each[i].to - 1;
        if (windows->each[i].to - first < 2) {
            out[i] = no_value();
            continue;
        }
        size_t intervals = windows->places ? windows->places[last] - windows->places[first] : last - first;
        double change = values[last] - values[first] + (has_resets ? out[i] : 0);
        struct coverage coverage = {times_ms[first] - (end_ms - windows->width_ms), times_ms[last] - times_ms[first],
                                    end_ms - times_ms[last], (int64_t)intervals};
        out[i] = change * (fills_window(coverage, change, values[first])
                               ? whole / (double)coverage.sampled
                               : stretch_factor(coverage, change, values[first], is_counter) / per_seconds);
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
