/* A leak is growth of the floor, in the later half of a run, that passes four tests. It is
 *   large      against the process's size,
 *   clear      of the falls that the floor also takes,
 *   repeated   rather than a step or two, and
 *   lasting    as fast lately as it was before.
 * Every length is a share of the run, so minutes and weeks are judged alike. */
#include "analysis/trend/single_run.h"

#include "analysis/trend/curve.h"
#include "common/base/slice.h"

#include <math.h>

/* Shares of the process's size. Less than the first is no growth; healthy heaps creep by up to the second. */
#define LEAST_GROWTH 0.01
#define CREEP 0.05
/* Growth must be this many times the floor's largest fall. */
#define CLEARANCE 3.0

struct run_curves {
    struct curve cells; /* the samples */
    struct curve floor; /* without teeth and spikes */
    struct curve level; /* the floor without its cycle; the fields below count its cells */
    size_t period;
    size_t last, quarter;
    size_t late; /* where the later half begins */
};

static void prepare(struct trend_series series, struct run_curves *run)
{
    curve_from_series(series, &run->cells);
    curve_floor(&run->cells, run->cells.count / 8, &run->floor);
    run->period = curve_period(&run->floor);
    curve_average(&run->floor, TM_MAX(run->period, (size_t)1), &run->level);
    run->last = run->level.count - 1;
    run->quarter = TM_MAX((run->last + 1) / 4, (size_t)1);
    run->late = run->last - 2 * run->quarter;
}

static double rise(const struct curve *curve, size_t first, size_t last)
{
    return curve->bytes[last] - curve->bytes[first];
}

/* The floor's rise over a few cells, beyond what it does on both sides of them, or a cycle away. */
static double step_at(const struct run_curves *run, size_t cell, size_t width)
{
    const struct curve *floor = &run->floor;
    double before = cell >= width ? rise(floor, cell - width, cell) : 0;
    double after = cell + 2 * width < floor->count ? rise(floor, cell + width, cell + 2 * width) : before;
    double usual = fmin(before, after);
    size_t twin = cell >= run->period ? cell - run->period : cell + run->period;
    if (run->period && twin + width < floor->count)
        usual = fmax(usual, rise(floor, twin, twin + width));
    return rise(floor, cell, cell + width) - fmax(usual, 0);
}

/* The sum of the floor's `count` largest jumps from the cell `first` on. Whatever
 * happened in a gap may have been one jump. */
static double largest_steps(const struct run_curves *run, size_t first, int count)
{
    size_t width = TM_MAX(run->floor.count / 48, run->floor.longest_gap) + 1, taken = SIZE_MAX;
    double sum = 0;
    for (; count > 0; count--) {
        double largest = 0;
        size_t where = taken;
        for (size_t i = first; i + width < run->floor.count; i++) {
            double step = step_at(run, i, width);
            if (step > largest && (i + width <= taken || i >= taken + width)) {
                largest = step;
                where = i;
            }
        }
        sum += largest;
        taken = where;
    }
    return sum;
}

/* The latest quarter's growth over that of the slowest quarter before it. Bursts pause now and then, but only warm-up
 * is slower at the end than it has ever been. */
static double pace(const struct run_curves *run)
{
    double slowest = INFINITY;
    for (size_t end = run->quarter; end + run->quarter <= run->last; end++)
        slowest = fmin(slowest, rise(&run->level, end - run->quarter, end));
    return slowest > 0 ? rise(&run->level, run->last - run->quarter, run->last) / slowest : INFINITY;
}

/* The floor lags by an eighth of the run. True if the samples have since stood still, for an eighth, and for twice as
 * long as they ever did while growing. */
static bool has_stopped(const struct run_curves *run, size_t onset, double slope)
{
    const struct curve *cells = &run->cells;
    size_t longest_pause = 0, high = onset;
    for (size_t i = onset + 1; i < cells->count; i++) {
        if (cells->bytes[i] <= cells->bytes[high] + slope)
            continue;
        longest_pause = TM_MAX(longest_pause, i - high);
        high = i;
    }
    size_t pause = cells->count - 1 - high;
    return pause >= cells->count / 8 && pause > 2 * longest_pause &&
           curve_largest_fall(cells, onset, cells->count - 1) < slope * (double)pause / 2;
}

/* Where the present growth began: at a knee, if the floor was level before; else as far back as it keeps to the line.
 */
static size_t find_onset(const struct run_curves *run)
{
    const struct curve *level = &run->level;
    size_t first = run->quarter, knee = 0;
    double least_error = curve_fit(level, first, run->last).squared_error / 4;
    for (size_t i = first + 1; i + run->quarter / 2 < run->last; i++) {
        double error = curve_fit_knee(level, first, i, run->last).squared_error;
        if (error < least_error) {
            least_error = error;
            knee = i;
        }
    }
    if (knee)
        return knee;

    struct curve_line line = curve_fit(level, first, run->last);
    double scatter = sqrt(line.squared_error / (double)(run->last - first + 1));
    double tolerance = 3 * scatter + fabs(line.slope);
    while (first > 0 && fabs(level->bytes[first - 1] - curve_line_at(line, (double)first - 1)) <= tolerance)
        first--;
    return first;
}

static double late_growth(const struct run_curves *run)
{
    return rise(&run->level, run->late, run->last);
}

static double whole_growth(const struct run_curves *run)
{
    return run->level.bytes[run->last] - run->cells.bytes[0];
}

/* A process that is small between large jobs is not measured by its smallest. */
static double size_of(const struct run_curves *run)
{
    return fmax(fabs(run->level.bytes[run->last]), curve_highest(&run->cells, run->late, run->cells.count - 1) / 2);
}

/* What the later half's rate adds up to since the onset, unless the floor rose less. */
static double growth_since(const struct run_curves *run, size_t onset)
{
    size_t first = TM_MIN(onset, run->late);
    return fmin(rise(&run->level, first, run->last),
                late_growth(run) * (double)(run->last - first) / (double)(run->last - run->late));
}

/* After a large warm-up, a few percent more are only the heap settling. */
static bool is_large(const struct run_curves *run, size_t onset, double min_growth_bytes)
{
    double growth = growth_since(run, onset);
    return late_growth(run) > LEAST_GROWTH * size_of(run) && growth >= min_growth_bytes &&
           growth >= fmin(CREEP * size_of(run), whole_growth(run) / 10);
}

/* A heap that shrank and fills up again is not leaking until it passes where it stood before. */
static bool is_clear(const struct run_curves *run, double fall)
{
    double new_ground = run->level.bytes[run->last] - curve_highest(&run->level, 0, run->late);
    return late_growth(run) >= CLEARANCE * fall && new_ground >= late_growth(run) / 2;
}

/* Two steps are not yet a habit. Growth that has only just begun must be all the smoother. */
static bool is_repeated(const struct run_curves *run, bool just_begun)
{
    double averaged_away = late_growth(run) * (double)run->period / (double)(run->last - run->late);
    double growth = rise(&run->level, run->quarter, run->last) + averaged_away;
    return largest_steps(run, run->quarter, 2) < (just_begun ? 0.5 : 0.8) * growth;
}

static enum trend_shape classify_steady(const struct run_curves *run, double fall, double min_growth_bytes)
{
    if (whole_growth(run) <= fmax(fmax(CREEP * size_of(run), min_growth_bytes), CLEARANCE * fall))
        return TREND_LEVEL;
    bool stepped = largest_steps(run, run->quarter / 2, 1) > whole_growth(run) / 2;
    return stepped ? TREND_SINGLE_STEP : TREND_LEVELLED_OFF;
}

static enum trend_shape classify(const struct run_curves *run, size_t onset, double min_growth_bytes)
{
    double growth = late_growth(run), latest = rise(&run->level, run->last - run->quarter, run->last);
    double fall = curve_largest_fall(&run->level, run->quarter, run->last);

    if (!is_large(run, onset, min_growth_bytes) || growth <= fall)
        return classify_steady(run, fall, min_growth_bytes);
    if (largest_steps(run, run->late, 1) > 0.75 * growth)
        return run->floor.longest_gap > run->quarter / 2 ? TREND_UNCLEAR : TREND_SINGLE_STEP;
    if (latest <= growth / 10)
        return TREND_LEVELLED_OFF;
    if (pace(run) < 0.5 || has_stopped(run, onset, growth / (double)(run->last - run->late)))
        return TREND_SLOWING;
    if (!is_clear(run, fall) || !is_repeated(run, latest > 0.75 * growth))
        return TREND_UNCLEAR;
    return TREND_GROWING;
}

/* Neighbouring cells are not independent, so the interval comes from the slopes of four separate parts. */
static double slope_margin(const struct curve *level, size_t first, size_t last, double slope)
{
    enum { PARTS = 4 };
    const double student_t = 3.18; /* 95%, three degrees of freedom */
    if (last - first < PARTS)
        return fabs(slope);
    double squares = 0;
    for (size_t part = 0; part < PARTS; part++) {
        size_t from = first + (last - first) * part / PARTS, to = first + (last - first) * (part + 1) / PARTS;
        double deviation = rise(level, from, to) / (double)(to - from) - slope;
        squares += deviation * deviation;
    }
    return student_t * sqrt(squares / (PARTS - 1) / PARTS);
}

static void describe_line(const struct run_curves *run, size_t first, struct trend *trend)
{
    const struct curve *level = &run->level;
    struct curve_line line = curve_fit(level, first, run->last);
    double cells_per_second = 1000 / level->cell_ms, margin = slope_margin(level, first, run->last, line.slope);
    trend->bytes_per_second = line.slope * cells_per_second;
    trend->bytes_per_second_low = (line.slope - margin) * cells_per_second;
    trend->bytes_per_second_high = (line.slope + margin) * cells_per_second;

    if (first > 0)
        trend->onset_ms = (int64_t)(level->start_ms + (double)first * level->cell_ms);
    trend->onset_bytes = curve_line_at(line, ((double)trend->onset_ms - level->start_ms) / level->cell_ms);
    trend->floor_bytes = curve_line_at(line, ((double)trend->end_ms - level->start_ms) / level->cell_ms);
}

/* Growth that did not follow a level stretch may be the start-up itself, while it bends. */
static bool may_be_warmup(const struct run_curves *run)
{
    double latest = rise(&run->level, run->last - run->quarter, run->last);
    double before = rise(&run->level, run->late, run->last - run->quarter);
    double earlier = rise(&run->level, run->late - run->quarter, run->late);
    if (pace(run) > 4)
        return false;
    return latest < 0.85 * before && before < 0.85 * earlier;
}

struct trend single_run_judge(struct trend_series series, struct trend_options options)
{
    size_t last = series.count - 1;
    struct trend trend = {.shape = TREND_TOO_SHORT,
                          .run_start_ms = series.times_ms[0],
                          .onset_ms = series.times_ms[0],
                          .end_ms = series.times_ms[last],
                          .onset_bytes = series.bytes[last],
                          .floor_bytes = series.bytes[last],
                          .peak_bytes = series.bytes[last]};
    for (size_t i = last - last / 4; i < last; i++)
        trend.peak_bytes = TM_MAX(trend.peak_bytes, series.bytes[i]);

    if (series.count < TREND_MIN_SAMPLES || (double)trend.end_ms <= (double)trend.run_start_ms)
        return trend;

    struct run_curves run;
    prepare(series, &run);
    size_t onset = find_onset(&run);
    trend.shape = classify(&run, onset, options.min_growth_bytes);
    describe_line(&run, trend.shape == TREND_GROWING ? onset : run.late, &trend);
    trend.may_be_warmup = trend.shape == TREND_GROWING && may_be_warmup(&run);
    return trend;
}
