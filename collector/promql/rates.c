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

/* For a window with at least two samples. */
static inline struct coverage coverage_of(const struct windows *windows, size_t step)
{
    const int64_t *times_ms = windows->points.times_ms;
    size_t first = windows->each[step].from;
    size_t last = windows->each[step].to - 1;
    int64_t end_ms = grid_time(windows->ends, windows->first_step + step);
    size_t intervals = windows->places ? windows->places[last] - windows->places[first] : last - first;
    return (struct coverage){times_ms[first] - (end_ms - windows->width_ms), times_ms[last] - times_ms[first],
                             end_ms - times_ms[last], (int64_t)intervals};
}

/* The usual case, in which a change stretches to both edges, as far as the times alone can tell. */
struct full_stretch {
    double before;
    double sampled; /* NaN if an edge may be too far */
    double factor;
};

static void plan_stretches(const struct windows *windows, double per_seconds, struct full_stretch *out)
{
    double whole = (double)windows->width_ms / per_seconds;
    for (size_t i = 0; i < windows->count; i++) {
        if (windows->each[i].to - windows->each[i].from < 2)
            continue;
        struct coverage coverage = coverage_of(windows, i);
        double sampled = (double)coverage.sampled;
        bool is_near = (double)TM_MAX(coverage.before, coverage.after) * (double)coverage.intervals < sampled * 1.09;
        out[i] = (struct full_stretch){(double)coverage.before, is_near ? sampled : NAN, whole / sampled};
    }
}

static enum tm_status change_in_windows(const struct windows *windows, bool is_counter, double per_seconds, double *out)
{
    static const struct summarizer lost_counts = {fold_lost_counts, merge_totals, finish_total, true};
    struct full_stretch *full = scratch_reserve(windows->stage, windows->timing, windows->count, sizeof *full);
    if (!full)
        return windows->stage->query->failure;
    if (!windows->repeats_times)
        plan_stretches(windows, per_seconds, full);
    bool has_resets = is_counter && ever_falls(windows->points);
    if (has_resets)
        TM_TRY(summarize_windows(windows, &lost_counts, out));

    const double *values = windows->points.values;
    const struct window *each = windows->each;
    for (size_t i = 0, count = windows->count; i < count; i++) {
        if (each[i].to - each[i].from < 2) {
            out[i] = no_value();
            continue;
        }
        double first = values[each[i].from];
        double change = values[each[i].to - 1] - first + (has_resets ? out[i] : 0);
        out[i] = change * (full[i].before * change <= full[i].sampled * first
                               ? full[i].factor
                               : stretch_factor(coverage_of(windows, i), change, first, is_counter) / per_seconds);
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
