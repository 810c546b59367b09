#include "analysis/trend/trend.h"
#include "tests/unit/analysis/trend/traces.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define MB 1e6

enum { SECONDS = 1200, SEEDS = 200 };

/* Megabytes at a second. */
typedef double shape(double second);

static struct trend judge_with(shape *megabytes, int seconds, struct trend_options options)
{
    int64_t times_ms[SECONDS];
    double bytes[SECONDS];
    for (int i = 0; i < seconds; i++) {
        times_ms[i] = (int64_t)i * 1000;
        bytes[i] = megabytes(i) * MB;
    }
    return trend_analyze((struct trend_series){times_ms, bytes, (size_t)seconds}, options);
}

static struct trend judge(shape *megabytes)
{
    return judge_with(megabytes, SECONDS, (struct trend_options){0});
}

static double leak(double second)
{
    return 100 + 0.05 * second;
}

static double teeth(double second)
{
    return 100 + fmod(second, 60);
}

static double leak_under_teeth(double second)
{
    return teeth(second) + 0.05 * second;
}

static double leak_from_halfway(double second)
{
    return 100 + 0.05 * fmax(second - 600, 0);
}

static double days(double second)
{
    return 100 - 30 * cos(second / 350 * 2 * M_PI);
}

static double leak_under_days(double second)
{
    return days(second) + 0.05 * second;
}

static double warmup(double second)
{
    return 100 - 90 * exp(-second / 100);
}

static double cache(double second)
{
    return 10 + 0.2 * fmin(second, 400);
}

static double step(double second)
{
    return second < 800 ? 100 : 200;
}

static double two_steps(double second)
{
    return step(second) + (second < 600 ? 0 : 100);
}

static double leak_with_restarts(double second)
{
    return 10 + 0.2 * fmod(second, 380);
}

static double leak_then_fix(double second)
{
    return second < 600 ? leak(second) : warmup(4 * (second - 600));
}

static void a_leak_has_a_rate_an_interval_and_a_time_to_its_limit(void **state)
{
    (void)state;
    struct trend trend = judge(leak);
    assert_int_equal(trend.verdict, TREND_LEAK);
    assert_float_equal(trend.bytes_per_second, 0.05 * MB, 0.0005 * MB);
    assert_true(trend.bytes_per_second_low <= 0.05 * MB && 0.05 * MB <= trend.bytes_per_second_high);
    assert_int_equal(trend.onset_ms, 0);
    assert_float_equal(trend.floor_bytes, 160 * MB, 1 * MB);
    assert_float_equal(trend_seconds_to_limit(&trend, 50 * MB), 1000, 10);
}

static void teeth_and_cycles_neither_hide_nor_fake_a_leak(void **state)
{
    (void)state;
    assert_int_equal(judge(teeth).verdict, TREND_STEADY);
    assert_int_equal(judge(days).verdict, TREND_STEADY);
    shape *leaks[] = {leak_under_teeth, leak_under_days};
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(judge(leaks[i]).verdict, TREND_LEAK);
        assert_float_equal(judge(leaks[i]).bytes_per_second, 0.05 * MB, 0.003 * MB);
    }
}

static void a_late_leak_is_dated_and_is_no_warmup(void **state)
{
    (void)state;
    struct trend trend = judge(leak_from_halfway);
    assert_int_equal(trend.verdict, TREND_LEAK);
    assert_in_range(trend.onset_ms, 570000, 630000);
    assert_false(trend.may_be_warmup);
}

static void growth_that_ends_is_steady(void **state)
{
    (void)state;
    assert_int_equal(judge(warmup).shape, TREND_LEVELLED_OFF);
    assert_int_equal(judge(cache).shape, TREND_LEVELLED_OFF);
    assert_int_equal(judge(step).shape, TREND_SINGLE_STEP);
    assert_int_not_equal(judge(two_steps).verdict, TREND_LEAK);
}

static void no_moment_of_a_warmup_that_shows_its_bend_is_a_certain_leak(void **state)
{
    (void)state;
    for (int seconds = 100; seconds <= SECONDS; seconds += 3) {
        struct trend warming = judge_with(warmup, seconds, (struct trend_options){0});
        assert_true(warming.verdict != TREND_LEAK || warming.may_be_warmup);
    }
    assert_false(judge(leak).may_be_warmup);
}

static void restarts_do_not_hide_a_leak_but_a_fix_ends_it(void **state)
{
    (void)state;
    struct trend trend = judge(leak_with_restarts);
    assert_int_equal(trend.shape, TREND_GROWING_EACH_RUN);
    assert_int_equal(trend.restarts, 3);
    assert_float_equal(trend.bytes_per_second, 0.2 * MB, 0.004 * MB);
    assert_int_equal(judge(leak_then_fix).verdict, TREND_STEADY);
}

static void within_one_process_the_same_shape_is_a_sawtooth(void **state)
{
    (void)state;
    assert_int_not_equal(judge_with(leak_with_restarts, SECONDS, (struct trend_options){.single_run = true}).verdict,
                         TREND_LEAK);
}

static void too_little_history_or_growth_is_no_leak(void **state)
{
    (void)state;
    assert_int_equal(judge_with(leak, 0, (struct trend_options){0}).shape, TREND_TOO_SHORT);
    assert_int_equal(judge_with(leak, TREND_MIN_SAMPLES - 1, (struct trend_options){0}).shape, TREND_TOO_SHORT);
    assert_int_equal(judge_with(leak, SECONDS, (struct trend_options){.min_growth_bytes = 70 * MB}).verdict,
                     TREND_STEADY);
}

static void a_few_samples_show_a_plain_leak(void **state)
{
    (void)state;
    for (int count = TREND_MIN_SAMPLES; count < 200; count++)
        assert_int_equal(judge_with(cache, count, (struct trend_options){0}).verdict, TREND_LEAK);
}

/* The bounds are the figures in docs/leak-analysis.md, less two traces for another libm. */
static void generated_traces_are_judged_well(void **state)
{
    (void)state;
    int healthy = 0, false_alarms = 0, leaks = 0, found = 0, close = 0, covered = 0;
    struct trace trace;
    for (enum trace_kind kind = 0; kind < TRACE_KINDS; kind++) {
        for (unsigned seed = 1000; seed < 1000 + SEEDS; seed++) {
            trace_generate(kind, seed, &trace);
            struct trend trend = trend_analyze(trace.series, (struct trend_options){0});
            double rate = trace.bytes_per_second;
            healthy += rate == 0;
            leaks += rate > 0;
            if (trend.verdict != TREND_LEAK)
                continue;
            false_alarms += rate == 0;
            found += rate > 0;
            close += fabs(trend.bytes_per_second - rate) < 0.08 * rate;
            covered += rate > 0 && trend.bytes_per_second_low <= rate && rate <= trend.bytes_per_second_high;
        }
    }
    print_message("false alarms %d/%d, leaks found %d/%d, rate within 8%% %d, inside its interval %d\n", false_alarms,
                  healthy, found, leaks, close, covered);
    assert_true(false_alarms <= 2);
    assert_true(found >= 939);
    assert_true(close >= 825);
    assert_true(covered >= 929);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_leak_has_a_rate_an_interval_and_a_time_to_its_limit),
        cmocka_unit_test(teeth_and_cycles_neither_hide_nor_fake_a_leak),
        cmocka_unit_test(a_late_leak_is_dated_and_is_no_warmup),
        cmocka_unit_test(growth_that_ends_is_steady),
        cmocka_unit_test(no_moment_of_a_warmup_that_shows_its_bend_is_a_certain_leak),
        cmocka_unit_test(restarts_do_not_hide_a_leak_but_a_fix_ends_it),
        cmocka_unit_test(within_one_process_the_same_shape_is_a_sawtooth),
        cmocka_unit_test(too_little_history_or_growth_is_no_leak),
        cmocka_unit_test(a_few_samples_show_a_plain_leak),
        cmocka_unit_test(generated_traces_are_judged_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
