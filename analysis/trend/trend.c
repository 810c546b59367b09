#include "analysis/trend/trend.h"

#include "analysis/trend/curve.h"
#include "analysis/trend/restarts.h"
#include "analysis/trend/single_run.h"
#include "common/base/slice.h"

#include <math.h>

/* How much faster one run of a leaking program may grow than another, as its load differs. */
#define MOST_RATE_RATIO 3.0

static const struct {
    enum trend_verdict verdict;
    const char *name, *reason;
} shapes[] = {
    [TREND_TOO_SHORT] = {TREND_INCONCLUSIVE, "too_short", "There is too little history to judge."},
    [TREND_JUST_RESTARTED] = {TREND_INCONCLUSIVE, "just_restarted", "It restarted too recently to judge."},
    [TREND_SLOWING] = {TREND_INCONCLUSIVE, "slowing",
                       "Memory has been rising, but the rise is slowing, as in warm-up."},
    [TREND_UNCLEAR] = {TREND_INCONCLUSIVE, "unclear",
                       "Memory has risen, but too seldom, or too little against its own swings, to call it a leak."},
    [TREND_LEVEL] = {TREND_STEADY, "level", "The floor under its swings is not rising."},
    [TREND_LEVELLED_OFF] = {TREND_STEADY, "levelled_off",
                            "Memory rose and then levelled off, as after warm-up or when a cache is full."},
    [TREND_SINGLE_STEP] = {TREND_STEADY, "single_step", "Memory rose in a single step, and is level otherwise."},
    [TREND_GROWING] = {TREND_LEAK, "growing", "The floor under its swings keeps rising, and is not levelling off."},
    [TREND_GROWING_EACH_RUN] = {TREND_LEAK, "growing_each_run",
                                "Each restart gives the memory back, and then it grows again."},
};

static struct trend_series part_of(struct trend_series series, size_t first, size_t end)
{
    return (struct trend_series){series.times_ms + first, series.bytes + first, end - first};
}

static int64_t duration_ms(struct trend_series series)
{
    return series.times_ms[series.count - 1] - series.times_ms[0];
}

/* What came before a gap of over half the history says little about the present. */
static struct trend_series after_long_gap(struct trend_series series)
{
    int64_t half_ms = duration_ms(series) / 2;
    for (size_t i = 1; i < series.count; i++)
        if (series.times_ms[i] - series.times_ms[i - 1] > half_ms)
            return part_of(series, i, series.count);
    return series;
}

static double largest_rise(struct trend_series series)
{
    double lowest = series.bytes[0], rise = 0;
    for (size_t i = 1; i < series.count; i++) {
        lowest = TM_MIN(lowest, series.bytes[i]);
        rise = TM_MAX(rise, series.bytes[i] - lowest);
    }
    return rise;
}

static struct trend level_trend(struct trend_series series)
{
    double bytes = series.bytes[series.count - 1];
    return (struct trend){.verdict = TREND_STEADY,
                          .shape = TREND_LEVEL,
                          .run_start_ms = series.times_ms[0],
                          .onset_ms = series.times_ms[0],
                          .end_ms = series.times_ms[series.count - 1],
                          .onset_bytes = bytes,
                          .floor_bytes = bytes,
                          .peak_bytes = bytes};
}

static struct trend_series run_of(struct trend_series series, const struct restarts *restarts, size_t run)
{
    return part_of(series, run ? restarts->starts[run - 1] : 0,
                   run < restarts->count ? restarts->starts[run] : series.count);
}

/* Lowers each cell to the run's samples since the cell before or, in a gap, to the line across it. */
static void lower_to(struct trend_series run, const int64_t ages_ms[CURVE_CELLS], double lowest[CURVE_CELLS])
{
    size_t next = 0;
    for (size_t cell = 0; cell < CURVE_CELLS; cell++) {
        int64_t time_ms = run.times_ms[0] + ages_ms[cell];
        for (; next < run.count && run.times_ms[next] <= time_ms; next++)
            lowest[cell] = TM_MIN(lowest[cell], run.bytes[next]);
        double bytes = run.bytes[next - 1];
        if (next < run.count)
            bytes += (run.bytes[next] - bytes) * (double)(time_ms - run.times_ms[next - 1]) /
                     (double)(run.times_ms[next] - run.times_ms[next - 1]);
        lowest[cell] = TM_MIN(lowest[cell], bytes);
    }
}

/* The lowest sample from first_share to last_share of the way through the run's samples. */
static double lowest_between(struct trend_series run, double first_share, double last_share)
{
    double lowest = INFINITY, last = (double)(run.count - 1);
    for (size_t i = (size_t)(first_share * last); i <= (size_t)(last_share * last); i++)
        lowest = TM_MIN(lowest, run.bytes[i]);
    return lowest;
}

/* The stages of a batch job also rise and fall. But each does other work, at a pace of its own, and may free its memory
 * bit by bit. The runs of a leaking program climb alike, and are cut off at their top. */
static bool are_stages(struct trend_series series, const struct restarts *restarts, int64_t least_ms)
{
    double slowest = INFINITY, fastest = 0, smallest = INFINITY, largest = 0;
    for (size_t i = 0; i <= restarts->count; i++) {
        struct trend_series run = run_of(series, restarts, i);
        if (duration_ms(run) < TM_MAX(least_ms, 1))
            continue;
        if (run.bytes[run.count - 1] < lowest_between(run, 0.5, 0.75) / 2)
            return true;
        double rate = (lowest_between(run, 0.75, 0.9) - lowest_between(run, 0.25, 0.4)) / (double)duration_ms(run);
        slowest = fmin(slowest, rate);
        fastest = fmax(fastest, rate);
        smallest = fmin(smallest, lowest_between(run, 0.75, 0.9));
        largest = fmax(largest, lowest_between(run, 0.75, 0.9));
    }
    /* Spikes and waves upset the rate of a short run, but hardly its size. */
    return fastest > MOST_RATE_RATIO * slowest && largest > 2 * smallest;
}

/* Lays the runs that lasted least_ms over one another, and judges the lowest at each age. What they share remains, and
 * the spikes and swings of each drop out. */
static struct trend judge_overlay(struct trend_series series, const struct restarts *restarts, int64_t least_ms,
                                  struct trend_options options)
{
    int64_t ages_ms[CURVE_CELLS], shared_ms = INT64_MAX;
    double lowest[CURVE_CELLS];
    for (size_t i = 0; i <= restarts->count; i++)
        if (duration_ms(run_of(series, restarts, i)) >= least_ms)
            shared_ms = TM_MIN(shared_ms, duration_ms(run_of(series, restarts, i)));
    for (size_t cell = 0; cell < CURVE_CELLS; cell++) {
        ages_ms[cell] = (int64_t)((double)shared_ms * (double)cell / (CURVE_CELLS - 1));
        lowest[cell] = INFINITY;
    }

    for (size_t i = 0; i <= restarts->count; i++) {
        struct trend_series run = run_of(series, restarts, i);
        if (duration_ms(run) < least_ms)
            continue;
        if (run.count < TREND_MIN_SAMPLES)
            return (struct trend){.shape = TREND_TOO_SHORT};
        lower_to(run, ages_ms, lowest);
    }
    return single_run_judge((struct trend_series){ages_ms, lowest, CURVE_CELLS}, options);
}

static void take_rate(const struct trend *overlay, double bytes_now, struct trend *trend)
{
    trend->bytes_per_second = overlay->bytes_per_second;
    trend->bytes_per_second_low = overlay->bytes_per_second_low;
    trend->bytes_per_second_high = overlay->bytes_per_second_high;
    trend->onset_ms = trend->run_start_ms;
    trend->floor_bytes = bytes_now;
    trend->onset_bytes = bytes_now - trend->bytes_per_second * (double)(trend->end_ms - trend->onset_ms) / 1000;
}

/* Growth that only brings a new process back to the old one's size may be all warm-up. */
static bool is_catching_up(struct trend_series series, const struct restarts *restarts, const struct trend *trend)
{
    double highest = 0;
    for (size_t i = 0; i < restarts->starts[restarts->count - 1]; i++)
        highest = TM_MAX(highest, series.bytes[i]);
    return trend->shape == TREND_GROWING && fmin(trend->floor_bytes, trend->peak_bytes) <= 1.05 * highest;
}

/* Weighs the latest run, judged in *trend, against the earlier ones. */
static void consult_earlier_runs(struct trend_series series, const struct restarts *restarts,
                                 struct trend_options options, struct trend *trend)
{
    int64_t age_ms = trend->end_ms - trend->run_start_ms, longest_ms = 0, second_ms = 0;
    for (size_t i = 0; i <= restarts->count; i++) {
        int64_t run_ms = duration_ms(run_of(series, restarts, i));
        second_ms = TM_MAX(second_ms, TM_MIN(run_ms, longest_ms));
        longest_ms = TM_MAX(longest_ms, run_ms);
    }
    struct trend overlay = {.shape = TREND_TOO_SHORT};
    int64_t least_ms = second_ms - second_ms / 4;
    if (second_ms >= longest_ms / 3 && !are_stages(series, restarts, least_ms))
        overlay = judge_overlay(series, restarts, least_ms, options);

    bool young = age_ms < second_ms / 2 || age_ms < longest_ms / 3, growing = trend->shape == TREND_GROWING;
    bool mended = !young && shapes[trend->shape].verdict == TREND_STEADY &&
                  trend->bytes_per_second_high < overlay.bytes_per_second / 2;
    if (overlay.shape == TREND_GROWING && (restarts->count == 1 ? growing : !mended)) {
        if (young || !growing)
            take_rate(&overlay, series.bytes[series.count - 1], trend);
        trend->shape = TREND_GROWING_EACH_RUN;
        /* A cache that no run lives long enough to fill looks the same, but a third time it is worth knowing. */
        trend->may_be_warmup = overlay.may_be_warmup && restarts->count == 1;
    } else if (age_ms < longest_ms / 8 || trend->shape == TREND_TOO_SHORT ||
               (age_ms / 2 < second_ms && is_catching_up(series, restarts, trend))) {
        trend->shape = TREND_JUST_RESTARTED;
        trend->may_be_warmup = false;
    }
}

struct trend trend_analyze(struct trend_series series, struct trend_options options)
{
    if (series.count == 0)
        return (struct trend){.verdict = TREND_INCONCLUSIVE, .shape = TREND_TOO_SHORT};
    if (series.count >= TREND_MIN_SAMPLES && duration_ms(series) > 0 &&
        largest_rise(series) <= options.min_growth_bytes)
        return level_trend(series);

    series = after_long_gap(series);
    struct restarts restarts = options.single_run ? (struct restarts){0} : restarts_find(series);
    struct trend trend = single_run_judge(run_of(series, &restarts, restarts.count), options);
    trend.restarts = (unsigned)restarts.count;
    if (restarts.count)
        consult_earlier_runs(series, &restarts, options, &trend);
    trend.verdict = shapes[trend.shape].verdict;
    return trend;
}

double trend_seconds_to_limit(const struct trend *trend, double headroom_bytes)
{
    if (trend->verdict != TREND_LEAK || trend->bytes_per_second <= 0)
        return INFINITY;
    return fmax(headroom_bytes, 0) / trend->bytes_per_second;
}

const char *trend_verdict_name(enum trend_verdict verdict)
{
    return verdict == TREND_LEAK ? "leak" : verdict == TREND_STEADY ? "steady" : "inconclusive";
}

const char *trend_shape_name(enum trend_shape shape)
{
    return shapes[shape].name;
}

const char *trend_shape_reason(enum trend_shape shape)
{
    return shapes[shape].reason;
}
