/* The spread of a window's samples, and the least-squares line through them. */
#include "collector/promql/sliding.h"

static double seconds_into(struct tm_points points, int64_t time_ms)
{
    return (double)(time_ms - points.times_ms[0]) / 1000;
}

/* Measures from the part's first sample, so that a constant series has no spread at all, whatever its value. */
static void fold_moments(struct tm_points points, struct window part, struct summary *summary)
{
    int64_t origin_ms = points.times_ms[part.from];
    double origin = points.values[part.from];
    double mean_ms = 0;
    double mean = 0;
    for (size_t i = part.from; i < part.to; i++) {
        mean_ms += (double)(points.times_ms[i] - origin_ms);
        mean += points.values[i] - origin;
    }
    mean_ms /= (double)summary->count;
    mean /= (double)summary->count;

    struct moments moments = {.mean_time = seconds_into(points, origin_ms) + mean_ms / 1000,
                              .mean_value = origin + mean};
    for (size_t i = part.from; i < part.to; i++) {
        double ms = (double)(points.times_ms[i] - origin_ms) - mean_ms;
        double value = points.values[i] - origin - mean;
        moments.time_time += ms * ms;
        moments.time_value += ms * value;
        moments.value_value += value * value;
    }
    moments.time_time /= 1000 * 1000;
    moments.time_value /= 1000;
    summary->moments = moments;
}

static void merge_moments(struct summary *summary, const struct summary *later)
{
    struct moments *moments = &summary->moments;
    double share = (double)later->count / (double)(summary->count + later->count);
    double weight = (double)summary->count * share;
    double time = later->moments.mean_time - moments->mean_time;
    double value = later->moments.mean_value - moments->mean_value;
    moments->mean_time += time * share;
    moments->mean_value += value * share;
    moments->time_time += later->moments.time_time + time * time * weight;
    moments->time_value += later->moments.time_value + time * value * weight;
    moments->value_value += later->moments.value_value + value * value * weight;
}

static double finish_variance(const struct summary *summary, const struct windows *windows, size_t window)
{
    (void)windows;
    (void)window;
    return summary->moments.value_value / (double)summary->count;
}

static double finish_deviation(const struct summary *summary, const struct windows *windows, size_t window)
{
    return sqrt(finish_variance(summary, windows, window));
}

static double finish_slope(const struct summary *summary, const struct windows *windows, size_t window)
{
    (void)windows;
    (void)window;
    return summary->count < 2 ? no_value() : summary->moments.time_value / summary->moments.time_time;
}

/* It looks ahead from the step's own time, even if an offset or @ has moved the window. */
static double finish_prediction(const struct summary *summary, const struct windows *windows, size_t window)
{
    if (summary->count < 2)
        return no_value();
    size_t step = windows->first_step + window;
    double time = seconds_into(windows->points, grid_time(windows->stage->grid, step)) + windows->parameter[step];
    return summary->moments.mean_value + finish_slope(summary, windows, window) * (time - summary->moments.mean_time);
}

enum tm_status stdvar_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer variance = {fold_moments, merge_moments, finish_variance, false};
    return summarize_windows(windows, &variance, out);
}

enum tm_status stddev_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer deviation = {fold_moments, merge_moments, finish_deviation, false};
    return summarize_windows(windows, &deviation, out);
}

enum tm_status deriv_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer slope = {fold_moments, merge_moments, finish_slope, false};
    return summarize_windows(windows, &slope, out);
}

enum tm_status predict_linear_over_time(const struct windows *windows, double *out)
{
    static const struct summarizer prediction = {fold_moments, merge_moments, finish_prediction, false};
    return summarize_windows(windows, &prediction, out);
}
