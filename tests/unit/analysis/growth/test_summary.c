#include "analysis/growth/summary.h"

#include <math.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "common/base/clock.h"

#define UNIT_MS TM_MINUTES(30)
#define START_MS INT64_C(1700000012345)

enum { SAMPLES = 5000 };

static void assert_same(const struct growth_summary *a, const struct growth_summary *b)
{
    struct growth_block first[GROWTH_BLOCKS], second[GROWTH_BLOCKS];
    size_t count = growth_summary_blocks(a, first);
    assert_true(count > 0);
    assert_int_equal(growth_summary_blocks(b, second), count);
    assert_memory_equal(first, second, count * sizeof *first);
}

static void levels_cover_three_weeks_without_gap_or_overlap(void **state)
{
    (void)state;
    for (int64_t now_ms = START_MS; now_ms < START_MS + TM_DAYS(3); now_ms += 1234567) {
        struct growth_level newer = growth_level_at(UNIT_MS, now_ms, 0);
        assert_in_range(now_ms, newer.end_ms - newer.block_ms + 1, newer.end_ms);
        assert_in_range(newer.count, 1, GROWTH_LEVEL_REACH);
        for (int i = 1; i < GROWTH_LEVELS; i++) {
            struct growth_level level = growth_level_at(UNIT_MS, now_ms, i);
            assert_int_equal(level.end_ms, newer.end_ms - (int64_t)newer.count * newer.block_ms);
            assert_in_range(level.count, 1, GROWTH_LEVEL_REACH / 2);
            newer = level;
        }
        assert_in_range(now_ms - newer.end_ms + (int64_t)newer.count * newer.block_ms, TM_DAYS(20), TM_DAYS(22));
    }
}

static void one_that_was_advanced_equals_one_that_is_rebuilt(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    int64_t times_ms[SAMPLES], now_ms = START_MS;
    double values[SAMPLES];
    struct growth_summary advanced, rebuilt;
    growth_summary_init(&advanced, UNIT_MS, now_ms);
    for (size_t i = 0; i < SAMPLES; i++) {
        /* From a second to some hours apart, for two months. */
        times_ms[i] = now_ms += (int64_t)(1000 * exp(9 * erand48(seed)));
        values[i] = 1e9 * erand48(seed);
        growth_summary_advance(&advanced, now_ms);
        growth_summary_add(&advanced, now_ms, values[i], values[i]);
        if (i % 500 != 499)
            continue;
        growth_summary_init(&rebuilt, UNIT_MS, now_ms);
        for (size_t j = i + 1; j-- > 0;)
            growth_summary_add(&rebuilt, times_ms[j], values[j], values[j]);
        assert_same(&advanced, &rebuilt);
    }
}

static void the_future_the_far_past_and_nan_are_ignored(void **state)
{
    (void)state;
    struct growth_summary summary, expected;
    growth_summary_init(&summary, UNIT_MS, START_MS);
    growth_summary_add(&summary, START_MS, 5, 7);
    expected = summary;
    growth_summary_add(&summary, START_MS + TM_MINUTES(1), 1, 1);
    growth_summary_add(&summary, START_MS - TM_DAYS(23), 1, 1);
    growth_summary_add(&summary, START_MS, NAN, INFINITY);
    growth_summary_advance(&summary, START_MS - TM_DAYS(1));
    assert_same(&summary, &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_cover_three_weeks_without_gap_or_overlap),
        cmocka_unit_test(one_that_was_advanced_equals_one_that_is_rebuilt),
        cmocka_unit_test(the_future_the_far_past_and_nan_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
