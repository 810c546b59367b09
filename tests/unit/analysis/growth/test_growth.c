/* Each shape is played as a collector would see it, and judged again and again. The limit is 1. */
#include "analysis/growth/growth.h"

#include <math.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "common/base/clock.h"

#define START_MS INT64_C(1700000012345)

enum { LOOKS = 300, SAMPLES_A_LOOK = 10 };

typedef double shape(double hour);

struct story {
    int notifications; /* times that it became a warning, or critical */
    double first_hour; /* of those */
    struct growth first, last;
};

static struct story play_at(int64_t unit_ms, shape *size, double hours, struct growth_context context)
{
    unsigned short seed[3] = {4, 5, 6};
    struct story story = {0};
    struct growth_summary summary;
    growth_summary_init(&summary, unit_ms, START_MS);
    context.least = 0.001;
    for (int i = 1; i <= LOOKS * SAMPLES_A_LOOK; i++) {
        double hour = hours * i / (LOOKS * SAMPLES_A_LOOK), value = size(hour) * (1 + 0.004 * erand48(seed));
        int64_t now_ms = START_MS + (int64_t)(hour * 2 * (double)unit_ms);
        growth_summary_advance(&summary, now_ms);
        growth_summary_add(&summary, now_ms, value, value);
        if (i % SAMPLES_A_LOOK)
            continue;
        context.room = isinf(context.room) ? INFINITY : 1 - value;
        story.last = growth_judge(&summary, &context);
        if (story.last.severity > GROWTH_INFO && story.last.severity > context.told && story.notifications++ == 0) {
            story.first = story.last;
            story.first_hour = hour;
        }
        context.told_onset_ms = context.told ? context.told_onset_ms : story.last.since_ms;
        context.told = story.last.severity;
    }
    return story;
}

static struct story play_with(shape *size, double hours, struct growth_context context)
{
    return play_at(TM_MINUTES(30), size, hours, context);
}

static struct story play(shape *size, double hours)
{
    return play_with(size, hours, (struct growth_context){.restarts = GROWTH_RESTARTS_NONE});
}

static double day(double hour)
{
    return sin(2 * M_PI * hour / 24);
}

/* clang-format off */
static double sudden(double hour) { return 0.1 + 2.25 * hour; }
static double from_the_start(double hour) { return 0.3 * (1 - exp(-2 * hour)) + 0.007 * hour; }
static double after_a_week(double hour) { return 0.3 + 0.02 * day(hour) + 0.005 * fmax(hour - 168, 0); }
static double under_days(double hour) { return 0.3 + 0.05 * day(hour) + 0.008 * hour; }
static double in_steps(double hour) { return 0.2 + 0.05 * floor(hour / 3); }
static double under_teeth(double hour) { return 0.2 + 0.01 * hour + 0.1 * fmod(hour, 1); }
static double in_every_run(double hour) { return 0.2 + 0.8 * fmod(hour, 3) / 3; }
static double mended(double hour) { return hour < 12 ? in_every_run(hour) : 0.2; }
static double stopped(double hour) { return 0.2 + 0.05 * fmin(hour, 8); }
static double warming_for_hours(double hour) { return 0.7 - 0.6 * exp(-hour / 2); }
static double warming_for_days(double hour) { return 0.6 - 0.5 * exp(-hour / 48); }
static double ever_slower(double hour) { return 0.1 + 0.02 * sqrt(hour); }
static double small_cache(double hour) { return 0.01 + 0.06 * fmin(hour / 72, 1); }
static double drifting(double hour) { return 0.3 + 0.0002 * hour; }
static double daily(double hour) { return 0.4 + 0.05 * day(hour - 6); }
static double on_weekdays(double hour) { return 0.4 + 0.15 * fmax(day(hour), 0) * (fmod(hour, 168) > 48); }
static double one_step(double hour) { return hour < 100 ? 0.3 : 0.6; }
static double warming_in_every_run(double hour) { return 0.6 - 0.5 * exp(-fmod(hour, 12)); }
static double warming_and_leaking(double hour) { hour = fmod(hour, 0.8); return 0.7 - 0.3 * exp(-20 * hour) + 0.25 * hour; }
static double under_long_teeth(double hour) { return 0.05 + 0.01 * hour + 0.012 * fmod(hour, 13); }
/* clang-format on */

static void a_limit_twenty_minutes_away_is_critical_after_five(void **state)
{
    (void)state;
    struct story story = play(sudden, 0.39);
    assert_int_equal(story.first.severity, GROWTH_CRITICAL);
    assert_true(story.first_hour <= 5.0 / 60);
    assert_int_equal(story.notifications, 1);
}

static void a_leak_is_told_once_early_and_with_its_time_left(void **state)
{
    (void)state;
    const struct {
        shape *size;
        double onset, end, error;
    } leaks[] = {{from_the_start, 0, 100, 0.1},
                 {after_a_week, 168, 304, 0.5},
                 {under_days, 0, 81, 0.6},
                 {in_steps, 0, 48, 0.3},
                 {under_teeth, 0, 71, 0.2}};
    for (size_t i = 0; i < sizeof leaks / sizeof *leaks; i++) {
        struct story story = play(leaks[i].size, leaks[i].end - 8);
        assert_int_equal(story.notifications, 1);
        assert_int_equal(story.last.severity, GROWTH_WARNING);
        double left = leaks[i].end - story.first_hour;
        assert_true(left > 0.6 * (leaks[i].end - leaks[i].onset));
        assert_float_equal(story.first.seconds_to_limit / 3600, left, leaks[i].error * left);
    }
}

static void healthy_shapes_never_notify(void **state)
{
    (void)state;
    assert_int_equal(play(warming_for_hours, 30).notifications, 0);
    shape *slow[] = {warming_for_days, ever_slower, small_cache, drifting, daily, on_weekdays, one_step};
    for (size_t i = 0; i < sizeof slow / sizeof *slow; i++)
        assert_int_equal(play(slow[i], 400).notifications, 0);
    struct growth_context restarted = {.restarts = GROWTH_RESTARTS_SOME};
    assert_int_equal(play_with(warming_in_every_run, 100, restarted).notifications, 0);
}

static void growth_that_cannot_reach_the_limit_in_weeks_is_info(void **state)
{
    (void)state;
    assert_int_equal(play(drifting, 400).last.severity, GROWTH_INFO);
    assert_int_equal(play_with(drifting, 400, (struct growth_context){.room = INFINITY}).last.severity, GROWTH_WARNING);
}

static void kills_make_one_story_until_it_is_mended(void **state)
{
    (void)state;
    struct growth_context killed = {.restarts = GROWTH_RESTARTS_SOME, .was_killed = true};
    struct story story = play_with(in_every_run, 13, killed);
    assert_int_equal(story.notifications, 2); /* a warning, and then critical */
    assert_int_equal(story.last.shape, GROWTH_EVERY_RUN);
    assert_int_equal(story.last.runs, 5);
    assert_float_equal(story.last.per_second * 3600, 0.8 / 3, 0.02);
    assert_int_equal(play_with(mended, 14, killed).last.severity, GROWTH_NONE);
    assert_int_equal(play(in_every_run, 13).last.severity, GROWTH_NONE); /* within one process, they are teeth */
}

static void a_leak_that_has_stopped_ends(void **state)
{
    (void)state;
    assert_int_equal(play(stopped, 12).last.severity, GROWTH_WARNING);
    assert_int_equal(play(stopped, 17).last.severity, GROWTH_NONE);
}

static void what_is_usual_elsewhere_or_within_the_warmup_does_not_notify(void **state)
{
    (void)state;
    assert_int_equal(play_with(stopped, 17, (struct growth_context){.usual = 0.62}).notifications, 0);
    assert_int_equal(play_with(stopped, 17, (struct growth_context){.warmup_ms = TM_DAYS(1)}).notifications, 0);
}

static void every_length_scales_from_the_unit(void **state)
{
    (void)state;
    struct story slow = play(from_the_start, 90),
                 fast = play_at(TM_SECONDS(1), from_the_start, 90, (struct growth_context){0});
    assert_float_equal(fast.first_hour, slow.first_hour, 1);
    assert_float_equal(fast.first.seconds_to_limit * 1800, slow.first.seconds_to_limit,
                       0.1 * slow.first.seconds_to_limit);
}

static void leaking_runs_are_found_however_they_fall_into_blocks(void **state)
{
    (void)state;
    for (int64_t start_ms = START_MS; start_ms < START_MS + TM_HOURS(1); start_ms += TM_SECONDS(97)) {
        struct growth_summary summary;
        growth_summary_init(&summary, TM_MINUTES(30), start_ms + TM_MINUTES(260));
        for (int seconds = 0; seconds <= 260 * 60; seconds += 10) {
            double value = warming_and_leaking(seconds / 3600.0);
            growth_summary_add(&summary, start_ms + TM_SECONDS(seconds), value, value);
        }
        struct growth growth = growth_judge(&summary, &(struct growth_context){.least = 0.001, .room = INFINITY});
        assert_int_equal(growth.shape, GROWTH_EVERY_RUN);
        assert_int_equal(growth.severity, GROWTH_WARNING);
    }
}

static void a_heap_runs_out_when_its_troughs_meet_the_limit(void **state)
{
    (void)state;
    const struct {
        shape *size;
        double end;
    } heaps[] = {{under_teeth, 80}, {under_long_teeth, 95}};
    for (size_t i = 0; i < sizeof heaps / sizeof *heaps; i++) {
        struct story story =
            play_with(heaps[i].size, 70, (struct growth_context){.restarts = GROWTH_RESTARTS_NONE, .uncollected = 0.5});
        assert_int_equal(story.notifications, 1);
        assert_float_equal(story.first.seconds_to_limit / 3600 / (heaps[i].end - story.first_hour), 1, 0.1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_limit_twenty_minutes_away_is_critical_after_five),
        cmocka_unit_test(a_leak_is_told_once_early_and_with_its_time_left),
        cmocka_unit_test(healthy_shapes_never_notify),
        cmocka_unit_test(growth_that_cannot_reach_the_limit_in_weeks_is_info),
        cmocka_unit_test(kills_make_one_story_until_it_is_mended),
        cmocka_unit_test(a_leak_that_has_stopped_ends),
        cmocka_unit_test(what_is_usual_elsewhere_or_within_the_warmup_does_not_notify),
        cmocka_unit_test(every_length_scales_from_the_unit),
        cmocka_unit_test(leaking_runs_are_found_however_they_fall_into_blocks),
        cmocka_unit_test(a_heap_runs_out_when_its_troughs_meet_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
