#include "collector/trend/trend.h"

#include "collector/trend/restarts.h"
#include "collector/trend/run.h"
#include "common/slice.h"

#include <math.h>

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

/* A young run is mostly warm-up, so it takes the rate of the run before. */
static void inherit_rate(const struct trend *earlier, double bytes_now, struct trend *trend)
{
    trend->bytes_per_second = earlier->bytes_per_second;
    trend->bytes_per_second_low = earlier->bytes_per_second_low;
    trend->bytes_per_second_high = earlier->bytes_per_second_high;
    trend->onset_ms = trend->run_start_ms;
    trend->floor_bytes = bytes_now;
    trend->onset_bytes = bytes_now - trend->bytes_per_second * (double)(trend->end_ms - trend->onset_ms) / 1000;
}

/* Weighs the latest run, judged in *trend, against the earlier ones. */
static void consult_earlier_runs(struct trend_series series, const size_t *starts, struct trend_options options,
                                 struct trend *trend)
{
    struct trend leaking = {0};
    unsigned leaks = 0;
    int64_t longest_ms = 0;
    for (size_t i = 0; i < trend->restarts; i++) {
        struct trend_series run = part_of(series, i ? starts[i - 1] : 0, starts[i]);
        struct trend earlier = run_judge(run, options);
        longest_ms = TM_MAX(longest_ms, duration_ms(run));
        if (earlier.shape == TREND_GROWING) {
            leaking = earlier;
            leaks++;
        }
    }

    bool usual = 2 * leaks > trend->restarts, growing = trend->shape == TREND_GROWING;
    int64_t age_ms = trend->end_ms - trend->run_start_ms;
    bool young = age_ms < longest_ms / 2, settled = shapes[trend->shape].verdict == TREND_STEADY && !young;
    if (usual && (growing || (leaks >= 2 && !settled))) {
        if (!growing || young)
            inherit_rate(&leaking, series.bytes[series.count - 1], trend);
        trend->shape = TREND_GROWING_EACH_RUN;
        /* A cache that no run lives long enough to fill looks the same, but twice over it is worth knowing. */
        trend->may_be_warmup = trend->may_be_warmup && leaks < 2;
    } else if (age_ms < longest_ms / 8 || trend->shape == TREND_TOO_SHORT) {
        trend->shape = TREND_JUST_RESTARTED;
        trend->may_be_warmup = false;
    } else if (growing && leaks == 0 && age_ms / 2 < longest_ms) {
        /* Earlier runs grew too at this age, or this one would stand above them. */
        double highest = 0;
        for (size_t i = 0; i < starts[trend->restarts - 1]; i++)
            highest = TM_MAX(highest, series.bytes[i]);
        if (fmin(trend->floor_bytes, trend->peak_bytes) <= 1.05 * highest) {
            trend->shape = TREND_JUST_RESTARTED;
            trend->may_be_warmup = false;
        }
    }
}

struct trend trend_analyze(struct trend_series series, struct trend_options options)
{
    if (series.count == 0)
        return (struct trend){.verdict = TREND_INCONCLUSIVE, .shape = TREND_TOO_SHORT};
    if (series.count >= TREND_MIN_SAMPLES && duration_ms(series) >= TM_MAX(options.min_duration_ms, 1) &&
        largest_rise(series) <= options.min_growth_bytes)
        return level_trend(series);

    series = after_long_gap(series);
    size_t starts[RESTARTS_MAX];
    size_t restarts = options.single_run ? 0 : restarts_find(series, starts);
    struct trend trend = run_judge(part_of(series, restarts ? starts[restarts - 1] : 0, series.count), options);
    trend.restarts = (unsigned)restarts;
    if (restarts)
        consult_earlier_runs(series, starts, options, &trend);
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
