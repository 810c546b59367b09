#include "analysis/growth/growth.h"

#include <math.h>
#include <string.h>

#include "analysis/growth/troughs.h"
#include "common/base/slice.h"

/* Lengths, in units of --detect-after. The times are for its default. */
#define SHORTEST_RISE 0.14 /* 4 minutes */
#define IMMINENT_LEFT 0.8  /* 24 minutes */
#define SHORTEST_INFO 0.9  /* 27 minutes */
#define CRITICAL_LEFT 2.0  /* an hour */
#define CLEAR_RISE 8.0     /* 4 hours */
#define URGENT_LEFT 12.0   /* 6 hours */
#define LONG_RISE 18.0     /* 9 hours: longer than a working day's ramp, and than most caches take to fill */
#define DAILY_RISE 32.0    /* 16 hours: by then a daily cycle has turned */
#define DAY 48.0
#define HORIZON (21 * DAY)

/* How far ahead a rise is believed, as a multiple of how long it has lasted. */
#define REACH_SLOWING 0.5
#define REACH_UNPROVEN 3.0
#define REACH_PROVEN 8.0
#define REACH_SETTLED 12.0

/* A new high passes the old one by this many of the old swings. */
#define BEYOND_SWINGS 2.0

/* A level fits if it is under this share of the limit. */
#define FITTING_SHARE 0.8
/* A job is away for this share of a run's length or more, and its runs end up to this much higher than the last did. */
#define JOB_REST 0.25
#define JOB_SPREAD 1.1

struct judged_series {
    struct growth_block blocks[GROWTH_BLOCKS];
    struct growth_floor floor;
    struct growth_runs runs;
    double unit_ms;
    const struct growth_context *context;
};

/* How a rise stands to what came before it. */
struct past {
    bool is_new_high;
    bool outgrew_peaks; /* the floor has passed every earlier sample */
    double settled_ms;  /* for how long the subject had stood where the rise began */
};

static const struct growth_block *run_start_of(const struct judged_series *subject, const struct growth_rise *rise)
{
    return &subject->blocks[rise->first >= subject->runs.latest ? subject->runs.latest : 0];
}

static struct past past_of(const struct judged_series *subject, const struct growth_rise *rise)
{
    /* Earlier runs show what is normal, unless they leaked too. */
    const struct growth_block *blocks = subject->blocks;
    size_t first = subject->runs.leaking ? (size_t)(run_start_of(subject, rise) - blocks) : 0;
    struct growth_swings all = growth_swings_of(blocks + first, rise->first - first, rise->span_ms / 4);
    /* A dip or a restart is no swing upwards, and neither is growth that was kept. */
    double swing = fmin(all.highest - all.median, all.largest_fall), gain = rise->to - rise->from;

    size_t arrived = first;
    while (arrived < rise->first && blocks[arrived].low < rise->from - gain / 8)
        arrived++;
    return (struct past){
        .is_new_high = rise->to - all.highest > fmax(BEYOND_SWINGS * swing, gain / 2),
        .outgrew_peaks = rise->to >= growth_peak_of(blocks + first, rise->first - first),
        .settled_ms = rise->line.onset_ms - (double)blocks[arrived].start_ms,
    };
}

/* The curve's fade_ms, or infinity if it does not slow. Steps and bursts bend a floor by chance, so more is asked of a
 * rough one, once there has been time for several. */
static double fade_of_curve(const struct judged_series *subject, struct growth_curve curve, double lasted_ms)
{
    bool slows = curve.is_smooth || lasted_ms < LONG_RISE * subject->unit_ms ? curve.slows : curve.levels;
    return slows ? curve.fade_ms : INFINITY;
}

/* A short stretch of a warm-up looks straight, so growth that followed no level time is judged with what led to it. */
static double fade_of_rise(const struct judged_series *subject, const struct growth_rise *rise, struct past past)
{
    const struct growth_floor *floor = &subject->floor;
    double lasted_ms = floor->end_ms - rise->line.onset_ms, fade_ms = fade_of_curve(subject, rise->curve, lasted_ms);
    if (past.settled_ms >= lasted_ms / 2)
        return fade_ms;
    double start_ms = fmax((double)run_start_of(subject, rise)->start_ms, floor->end_ms - 3 * lasted_ms);
    return fmin(fade_ms, fade_of_curve(subject, growth_curve_fit(floor, start_ms), floor->end_ms - start_ms));
}

/* Whether growth that followed no level time has outlasted a warm-up. */
static bool outlasts_warmup(const struct judged_series *subject, const struct growth_rise *rise)
{
    const struct growth_floor *floor = &subject->floor;
    const struct growth_block *start = run_start_of(subject, rise);
    double age_ms = floor->end_ms - (double)start->start_ms, lasted_ms = floor->end_ms - rise->line.onset_ms;
    /* A cache fills from empty. Plain growth of what was large from the first is believed sooner. */
    bool is_plain = start->low >= rise->to / 2 && (rise->curve.is_smooth || rise->outgrew_peaks);
    double warmup_ms = subject->context->warmup_ms ? (double)subject->context->warmup_ms
                                                   : (is_plain ? CLEAR_RISE : LONG_RISE) * subject->unit_ms;
    return (is_plain ? lasted_ms : age_ms) >= warmup_ms && lasted_ms > age_ms * 0.6;
}

static enum growth_shape shape_of(const struct judged_series *subject, const struct growth_rise *rise, struct past past,
                                  bool slows)
{
    double lasted_ms = subject->floor.end_ms - rise->line.onset_ms, lasted = lasted_ms / subject->unit_ms;
    double gain = rise->to - rise->from;
    bool is_clear = gain > rise->scatter || (rise->is_even && (rise->curve.is_smooth || lasted > DAY));
    const struct growth_runs *runs = &subject->runs;

    if (runs->leaking && rise->first >= runs->latest && !slows && lasted_ms > runs->length_ms / 3 &&
        fmax(rise->line.per_ms / runs->per_ms, runs->per_ms / rise->line.per_ms) < 2)
        return GROWTH_EVERY_RUN;
    if (!is_clear)
        return GROWTH_MAY_BE_WARMUP;
    if (past.settled_ms >= DAY * subject->unit_ms && lasted >= LONG_RISE)
        return GROWTH_NEW_HIGH;
    if (!rise->is_even || slows)
        return GROWTH_MAY_BE_WARMUP;
    if (past.settled_ms >= lasted_ms / 2)
        return lasted >= CLEAR_RISE ? GROWTH_LASTING : GROWTH_MAY_BE_WARMUP;
    return outlasts_warmup(subject, rise) ? GROWTH_LASTING : GROWTH_MAY_BE_WARMUP;
}

/* It is the peaks that meet the limit. One that all but met it does not leave the floor no room at all.
 * A heap's peaks are garbage, which is collected sooner as the room shrinks. */
static double room_above_peaks(const struct judged_series *subject, double value, double onset_ms)
{
    const struct growth_floor *floor = &subject->floor;
    const struct growth_block *last = &subject->blocks[floor->count - 1];
    double room = subject->context->room + fmax(last->high - value, 0), excess = 0;
    if (subject->context->uncollected > 0)
        return fmax(room, 0);
    for (size_t i = growth_floor_block_at(floor, onset_ms) + 1; i + 1 < floor->count; i++)
        excess = fmax(excess, subject->blocks[i].high - fmax(subject->blocks[i].low, floor->held[i + 1]));
    return fmax(fmax(room - excess, room / 10), 0);
}

static struct growth describe(const struct judged_series *subject, struct growth_line line, enum growth_shape shape)
{
    double lasted_ms = subject->floor.end_ms - line.onset_ms;
    double value = fmin(line.onset_value + line.per_ms * lasted_ms, subject->blocks[subject->floor.count - 1].high);
    bool repeats = shape == GROWTH_EVERY_RUN;
    int64_t since_ms = repeats ? subject->blocks[subject->runs.oldest].start_ms : (int64_t)line.onset_ms;
    struct growth growth = {
        .severity = GROWTH_INFO,
        .shape = shape,
        .runs = 1 + (repeats ? subject->runs.leaking : 0),
        .since_ms = TM_MAX(since_ms, subject->blocks[0].end_ms - 1),
        .onset_ms = (int64_t)line.onset_ms,
        .end_ms = (int64_t)subject->floor.end_ms,
        .onset_value = fmax(line.onset_value, 0),
        .value = value,
        .per_second = line.per_ms * 1000,
        .per_second_low = (line.per_ms - line.margin_per_ms) * 1000,
        .per_second_high = (line.per_ms + line.margin_per_ms) * 1000,
        .seconds_to_limit = room_above_peaks(subject, value, line.onset_ms) / line.per_ms / 1000,
    };
    memcpy(growth.earlier, subject->runs.list, sizeof growth.earlier);
    return growth;
}

/* How far ahead it is believed. All lengths are in units. */
static double reach_of(enum growth_shape shape, double lasted, double fade, double left)
{
    if (shape == GROWTH_NEW_HIGH || (shape == GROWTH_EVERY_RUN && lasted >= CLEAR_RISE))
        return REACH_SETTLED * lasted;
    bool is_believed = (shape == GROWTH_LASTING && lasted > DAILY_RISE) || left < IMMINENT_LEFT;
    /* What slows must be set to pass the limit by far before it levels off. */
    return fmin((is_believed ? REACH_PROVEN : REACH_UNPROVEN) * lasted, fmax(REACH_SLOWING * lasted, fade / 2));
}

static bool fits(const struct judged_series *subject, const struct growth *growth, double level)
{
    return level < FITTING_SHARE * (growth->value + subject->context->room);
}

/* A service that is restarted comes back at once. What ends by itself with room to spare, and then stays away, is a
 * job. This is the level by which its runs end, or 0 if it is none. */
static double level_of_job(const struct judged_series *subject, const struct growth *growth)
{
    const struct growth_runs *runs = &subject->runs;
    if (!runs->leaking || subject->context->was_killed || runs->rest_ms < JOB_REST * runs->length_ms)
        return 0;
    double level = JOB_SPREAD * runs->list[0].peak;
    return fits(subject, growth, level) ? level : 0;
}

static enum growth_severity severity_of(const struct judged_series *subject, const struct growth *growth,
                                        double fade_ms)
{
    const struct growth_context *context = subject->context;
    double job_level = level_of_job(subject, growth), run_ms = (double)(growth->end_ms - growth->onset_ms);
    enum growth_shape shape = growth->shape;
    /* That a job's earlier runs grew is no sign that this one will go on. */
    if (job_level > 0 && shape == GROWTH_EVERY_RUN)
        shape = run_ms < LONG_RISE * subject->unit_ms ? GROWTH_MAY_BE_WARMUP : GROWTH_LASTING;
    bool repeats = shape == GROWTH_EVERY_RUN;
    double lasted_ms = run_ms + (repeats ? subject->runs.total_ms : 0);
    double lasted = lasted_ms / subject->unit_ms, left = growth->seconds_to_limit * 1000 / subject->unit_ms;
    bool is_proven =
        repeats ? lasted >= (growth->runs > 2 ? CRITICAL_LEFT : CLEAR_RISE) : shape != GROWTH_MAY_BE_WARMUP;

    bool is_in_reach = left < fmin(reach_of(shape, lasted, fade_ms / subject->unit_ms, left), HORIZON);
    /* It is on its way to where the same program stands elsewhere, and there is room for that. */
    bool is_usual =
        !repeats && shape != GROWTH_NEW_HIGH && growth->value < context->usual && fits(subject, growth, context->usual);

    if (is_usual || growth->value < job_level)
        return GROWTH_NONE;
    if (is_in_reach && left < CRITICAL_LEFT)
        return GROWTH_CRITICAL;
    if (lasted < SHORTEST_INFO && !is_in_reach)
        return GROWTH_NONE;
    if (fmax(growth->value, repeats ? growth->earlier[0].peak : 0) < context->uncollected ||
        (lasted_ms < (double)context->warmup_ms && left >= URGENT_LEFT))
        return GROWTH_INFO;
    return (isfinite(left) ? is_in_reach : is_proven) ? GROWTH_WARNING : GROWTH_INFO;
}

/* What has slowed since it started will not go on at its mean rate, but at that of its later half.
 * Neither will a heap, whose first growth was partly garbage. */
static void take_latest_rate(const struct judged_series *subject, struct growth *growth)
{
    double latest = 1000 * growth_line_fit(&subject->floor, (double)(growth->onset_ms + growth->end_ms) / 2).per_ms;
    double share = fmax(fmin(latest / growth->per_second, 1), 0.5);
    growth->per_second *= share;
    growth->per_second_low *= share;
    growth->seconds_to_limit /= share;
}

/* False, with no change, unless it is a heap whose troughs rise at a fair part of its pace. */
static bool take_rate_of_troughs(const struct judged_series *subject, struct growth *growth)
{
    const struct growth_floor *floor = &subject->floor;
    struct growth_line line;
    if (!(subject->context->uncollected > 0) ||
        !growth_troughs_fit(floor, subject->runs.latest, (double)growth->onset_ms, &line) ||
        1000 * line.per_ms < growth->per_second / 4)
        return false;
    double latest = subject->blocks[floor->count - 1].high;
    double live = fmin(line.onset_value + line.per_ms * (floor->end_ms - line.onset_ms), latest);
    growth->per_second = 1000 * line.per_ms;
    growth->per_second_low = fmin(growth->per_second_low, growth->per_second);
    growth->per_second_high = fmax(growth->per_second_high, growth->per_second);
    growth->seconds_to_limit = fmax(subject->context->room + latest - live, 0) / growth->per_second;
    return true;
}

static struct growth judge_rise(const struct judged_series *subject, const struct growth_rise *rise)
{
    struct past past = past_of(subject, rise);
    if (!past.is_new_high)
        return (struct growth){0};
    double fade_ms = fade_of_rise(subject, rise, past);
    struct growth growth = describe(subject, rise->line, shape_of(subject, rise, past, isfinite(fade_ms)));
    double lasted_ms = subject->floor.end_ms - rise->line.onset_ms;
    /* Old blocks are too long to show that a short rise has happened before, but their peaks do. */
    if (!past.outgrew_peaks && lasted_ms < LONG_RISE * subject->unit_ms && growth.shape != GROWTH_EVERY_RUN)
        return (struct growth){0};
    bool has_slowed = (isfinite(fade_ms) || subject->context->uncollected > 0) && past.settled_ms < lasted_ms / 2;
    if (!take_rate_of_troughs(subject, &growth) && has_slowed)
        take_latest_rate(subject, &growth);
    growth.severity = severity_of(subject, &growth, fade_ms);
    return growth;
}

/* Of the most severe rises, the longest that is surely no warm-up, or else the longest. */
static struct growth judge_rises(const struct judged_series *subject)
{
    const struct growth_floor *floor = &subject->floor;
    struct growth worst = {0};
    for (size_t first = 0; first < floor->count; first++) {
        struct growth_rise rise;
        if (floor->end_ms - (double)floor->blocks[first].start_ms < SHORTEST_RISE * subject->unit_ms ||
            !growth_rise_can_be_large(floor, first, subject->context->least))
            break;
        if (!growth_rise_measure(floor, first, subject->context->least, &rise))
            continue;
        struct growth growth = judge_rise(subject, &rise);
        bool is_surer = worst.shape == GROWTH_MAY_BE_WARMUP && growth.shape != GROWTH_MAY_BE_WARMUP;
        if (growth.severity > worst.severity || (growth.severity == worst.severity && is_surer))
            worst = growth;
    }
    return worst;
}

/* A run too young to show anything is taken to be like those before it, until it has had time to differ. */
static struct growth judge_young_run(const struct judged_series *subject)
{
    const struct growth_floor *floor = &subject->floor;
    const struct growth_runs *runs = &subject->runs;
    double start_ms = (double)subject->blocks[runs->latest].start_ms, age_ms = floor->end_ms - start_ms;
    double gain =
        growth_floor_at(floor, floor->end_ms - age_ms / 8) - growth_floor_at(floor, floor->end_ms - age_ms / 2);
    bool keeps_pace = age_ms < runs->length_ms && gain > runs->per_ms * age_ms * 3 / 8 / 2;
    if (runs->leaking < (subject->context->was_killed ? 1U : 2U) ||
        !(age_ms < fmin(runs->length_ms / 3, LONG_RISE * subject->unit_ms) || keeps_pace))
        return (struct growth){0};
    struct growth_line line = {start_ms, floor->held[floor->count - 1] - runs->per_ms * age_ms, runs->per_ms, 0};
    struct growth growth = describe(subject, line, GROWTH_EVERY_RUN);
    growth.severity = severity_of(subject, &growth, INFINITY);
    return growth;
}

/* What has been told stays until half of it is given back, or it has stood still for as long as it had grown. If it
 * swings, it may be in the falling half of a day, and so gets a day. */
static struct growth judge_told(const struct judged_series *subject)
{
    const struct growth_floor *floor = &subject->floor;
    double told_ms = (double)subject->context->told_onset_ms, day_ms = DAY * subject->unit_ms;
    double onset_ms = fmax(told_ms, (double)subject->blocks[0].start_ms), lasted_ms = floor->end_ms - onset_ms;
    bool is_another_process = onset_ms - told_ms > lasted_ms && lasted_ms < day_ms;
    if (lasted_ms <= 0 || is_another_process)
        return (struct growth){0};

    size_t first = growth_floor_block_at(floor, onset_ms);
    struct growth_swings swings = growth_swings_of(subject->blocks + first, floor->count - first, lasted_ms / 16);
    double level = growth_floor_at(floor, floor->end_ms - lasted_ms / 8),
           gain = level - growth_floor_at(floor, onset_ms);
    bool may_be_daily = lasted_ms > LONG_RISE * subject->unit_ms && swings.largest_fall > gain / 16;
    double late_gain = level - growth_floor_at(floor, floor->end_ms - fmax(lasted_ms / 2, may_be_daily ? day_ms : 0));
    /* One collection takes back a whole tooth, which is no standstill. */
    struct growth_line troughs;
    if (subject->context->uncollected > 0 && growth_troughs_fit(floor, subject->runs.latest, onset_ms, &troughs) &&
        troughs.onset_ms > floor->end_ms - lasted_ms / 4)
        late_gain = fmax(late_gain, troughs.per_ms * lasted_ms / 2);
    if (gain < fmax(subject->context->least / 2, level / 100) || swings.highest - level > gain ||
        late_gain <= gain / 16)
        return (struct growth){0};
    struct growth growth = describe(subject, growth_line_fit(floor, onset_ms),
                                    subject->context->told > GROWTH_INFO ? GROWTH_LASTING : GROWTH_MAY_BE_WARMUP);
    take_rate_of_troughs(subject, &growth);
    return growth;
}

/* A severity is kept until the limit is well past where it would be given. Restarts do not lower it. */
static enum growth_severity severity_kept(const struct judged_series *subject, const struct growth *growth)
{
    double left = growth->seconds_to_limit * 1000 / subject->unit_ms;
    enum growth_severity most = growth->shape == GROWTH_EVERY_RUN || left < URGENT_LEFT ? GROWTH_CRITICAL
                                : left < 2 * HORIZON || !isfinite(left)                 ? GROWTH_WARNING
                                                                                        : GROWTH_INFO;
    return TM_MAX(growth->severity, TM_MIN(subject->context->told, most));
}

struct growth growth_judge(const struct growth_summary *summary, const struct growth_context *context)
{
    struct judged_series subject;
    if (!growth_floor_load(summary, subject.blocks, &subject.floor))
        return (struct growth){0};
    subject.unit_ms = (double)summary->unit_ms;
    subject.context = context;
    subject.runs = growth_runs_find(subject.blocks, subject.floor.count, context->restarts, context->least);

    struct growth growth = judge_rises(&subject);
    if (growth.shape != GROWTH_EVERY_RUN) {
        struct growth repeated = judge_young_run(&subject);
        growth = repeated.severity >= growth.severity ? repeated : growth;
    }
    if (growth.severity == GROWTH_NONE && context->told != GROWTH_NONE)
        growth = judge_told(&subject);
    if (growth.severity != GROWTH_NONE)
        growth.severity = severity_kept(&subject, &growth);
    return growth;
}

struct growth growth_at_worst(const struct growth_summary *summary, struct growth_context context)
{
    context.room = 0;
    context.restarts = GROWTH_RESTARTS_SOME;
    context.was_killed = true;
    return growth_judge(summary, &context);
}

const char *growth_shape_reason(enum growth_shape shape)
{
    static const char *const reasons[] = {
        [GROWTH_MAY_BE_WARMUP] = "The floor under its swings is rising, but that may still be warm-up.",
        [GROWTH_LASTING] = "The floor under its swings keeps rising, and is not levelling off.",
        [GROWTH_NEW_HIGH] = "The floor had settled. Now it keeps rising, well past its earlier highs.",
        [GROWTH_EVERY_RUN] = "Each restart gives it back, and then it grows again.",
    };
    return reasons[shape];
}
