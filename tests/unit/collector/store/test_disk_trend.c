#include "collector/store/upkeep/disk_trend.h"
#include "tests/unit/collector/store/stored.h"

#define GIB (INT64_C(1) << 30)

/* Reads the disk every ten seconds, while this much is written to it each day. */
static void watch(struct disk_trend *trend, struct disk_reading *now, int64_t duration_ms, int64_t bytes_a_day)
{
    for (int64_t end_ms = now->time_ms + duration_ms; now->time_ms < end_ms; now->time_ms += TM_SECONDS(10)) {
        disk_trend_add(trend, *now);
        now->room_bytes -= bytes_a_day / (TM_DAYS(1) / TM_SECONDS(10));
    }
}

static void days_are_foretold_only_after_hours(void **state)
{
    (void)state;
    struct disk_trend trend = {0};
    struct disk_reading now = {0, 2 * GIB};
    watch(&trend, &now, TM_MINUTES(10), GIB);
    assert_int_equal(disk_trend_full_in_ms(&trend), 0);
    watch(&trend, &now, TM_HOURS(2), GIB);
    assert_in_range(disk_trend_full_in_ms(&trend), TM_HOURS(45), TM_HOURS(47));
}

static void one_large_file_is_no_trend(void **state)
{
    (void)state;
    struct disk_trend trend = {0};
    struct disk_reading now = {0, 100 * GIB};
    watch(&trend, &now, TM_DAYS(1), GIB);
    now.room_bytes -= 80 * GIB;
    for (int hour = 0; hour < 24; hour++) {
        watch(&trend, &now, TM_HOURS(1), GIB);
        int64_t full_in_ms = disk_trend_full_in_ms(&trend);
        assert_true(full_in_ms == 0 || full_in_ms > TM_DAYS(17));
    }
}

static void a_disk_that_starts_to_fill_after_a_quiet_week_is_noticed(void **state)
{
    (void)state;
    struct disk_trend trend = {0};
    struct disk_reading now = {0, 10 * GIB};
    watch(&trend, &now, TM_DAYS(7), 0);
    watch(&trend, &now, TM_HOURS(3), 10 * GIB);
    assert_in_range(disk_trend_full_in_ms(&trend), TM_HOURS(20), TM_HOURS(22));
    now.room_bytes += 50 * GIB;
    watch(&trend, &now, TM_MINUTES(1), 0);
    assert_int_equal(disk_trend_full_in_ms(&trend), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(days_are_foretold_only_after_hours),
        cmocka_unit_test(one_large_file_is_no_trend),
        cmocka_unit_test(a_disk_that_starts_to_fill_after_a_quiet_week_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
