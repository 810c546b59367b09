/* Neither a mistyped limit nor a wrong clock costs history. */
#include "tests/unit/collector/store/stored.h"

#define YEAR_2099_MS INT64_C(4070908800000)

/* A sample for each of the last days, in a segment. */
static void given_days(struct stored *stored, int64_t days)
{
    for (int64_t day = days; day-- > 0;)
        PUSH(stored, 0, {stored->clock.wall_ms - TM_DAYS(day), 1});
    stored_maintain(stored, true);
}

static void restart_with(struct stored *stored, int64_t retention_ms)
{
    stored->options.retention_ms = retention_ms;
    stored_open(stored);
    stored_maintain(stored, false);
}

static void run_for(struct stored *stored, int64_t duration_ms)
{
    tm_clock_advance(&stored->clock, duration_ms);
    stored_maintain(stored, false);
}

static int64_t samples_in_file(struct stored *stored)
{
    return stored_integer(stored, "SELECT sum(samples) FROM segment");
}

static void the_old_retention_brings_everything_back(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, TM_DAYS(90));
    given_days(stored, 60);
    stored_crash(stored);
    restart_with(stored, TM_MINUTES(90));
    assert_int_equal(stored_count(stored, EVER), 1);
    assert_int_equal(store_health(stored->store).trim_in_ms, TM_DAYS(1));
    run_for(stored, TM_HOURS(23));
    restart_with(stored, TM_DAYS(90));
    assert_int_equal(store_health(stored->store).trim_in_ms, 0);
    run_for(stored, TM_DAYS(2));
    assert_int_equal(stored_count(stored, EVER), 60);
}

static void the_grace_counts_running_time_across_restarts(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, TM_DAYS(90));
    given_days(stored, 60);
    restart_with(stored, TM_DAYS(10));
    run_for(stored, TM_HOURS(20));
    stored_close(stored);
    stored->clock.wall_ms += TM_DAYS(3);
    restart_with(stored, TM_DAYS(10));
    run_for(stored, TM_HOURS(4) - 1);
    assert_int_equal(samples_in_file(stored), 60);
    run_for(stored, 1);
    assert_int_equal(samples_in_file(stored), 9);
}

static void a_seal_or_a_purge_during_the_grace_keeps_what_is_hidden(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, TM_DAYS(90));
    PUSH(stored, 0, {STORED_NOW_MS - TM_DAYS(5), 1});
    PUSH(stored, 5, {STORED_NOW_MS - TM_DAYS(5), 1});
    stored->options.retention_ms = TM_DAYS(1);
    stored_crash(stored);
    stored_maintain(stored, true);
    assert_ok(store_purge(stored->store, TM_SLICE("h1"), NULL, 0, &err));
    stored_maintain(stored, true);
    restart_with(stored, TM_DAYS(90));
    EXPECT(stored, 0, {STORED_NOW_MS - TM_DAYS(5), 1});
    assert_int_equal(stored_count(stored, EVER), 1);
}

static void a_default_gives_way_to_what_the_file_remembers(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, TM_DAYS(365));
    given_days(stored, 200);
    stored->options.is_default_retention = true;
    restart_with(stored, TM_DAYS(90));
    run_for(stored, TM_DAYS(2));
    assert_int_equal(stored_count(stored, EVER), 200);
}

static void a_file_that_remembers_nothing_gets_a_grace_if_it_holds_more(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, 0);
    given_days(stored, 95);
    for (int64_t days = 90; days >= 60; days -= 30) {
        stored_execute(stored, "DELETE FROM setting WHERE name LIKE '%retention_ms'");
        stored->options.retention_ms = TM_DAYS(days);
        stored_crash(stored);
        stored_maintain(stored, false);
        assert_int_equal(store_health(stored->store).trim_in_ms, days == 60 ? TM_DAYS(1) : 0);
    }
    assert_int_equal(samples_in_file(stored), 95);
}

static void a_smaller_size_waits_too_unless_told_to_trim_now(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, 0);
    given_days(stored, 100);
    stored->options.max_bytes = 1;
    restart_with(stored, 0);
    assert_int_equal(samples_in_file(stored), 100);
    assert_true(store_health(stored->store).trim_bytes > 0);
    stored->options.trim_now = true;
    restart_with(stored, 0);
    assert_int_equal(samples_in_file(stored), 0);
}

static void a_file_made_in_2099_is_guarded_once_the_clock_is_right(void **state)
{
    struct stored *stored = *state;
    stored->clock.wall_ms = YEAR_2099_MS;
    restart_with(stored, TM_DAYS(90));
    run_for(stored, TM_HOURS(1));
    stored->clock.wall_ms = STORED_NOW_MS;
    restart_with(stored, TM_DAYS(90));
    assert_int_equal(PUSH(stored, 1, {YEAR_2099_MS, 1}).too_new, 1);
    given_days(stored, 60);
    stored->clock.wall_ms = YEAR_2099_MS;
    restart_with(stored, TM_DAYS(90));
    run_for(stored, TM_HOURS(1));
    assert_int_equal(stored_count(stored, EVER), 60);
}

static void a_boot_with_last_years_date_does_not_hold_up_expiry(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, TM_DAYS(10));
    run_for(stored, TM_DAYS(3));
    stored->clock.wall_ms -= TM_DAYS(365);
    run_for(stored, TM_MINUTES(5));
    stored->clock.wall_ms += TM_DAYS(365);
    run_for(stored, TM_MINUTES(5));
    assert_int_equal(PUSH(stored, 0, {stored->clock.wall_ms - TM_DAYS(11), 1}).too_old, 1);
}

static void the_believed_time_goes_on_through_a_jump_until_that_has_lasted(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, 0);
    stored->clock.wall_ms = 0;
    run_for(stored, TM_HOURS(1));
    assert_int_equal(store_now_ms(stored->store), STORED_NOW_MS + TM_HOURS(1));
    stored->clock.wall_ms = YEAR_2099_MS;
    restart_with(stored, 0);
    run_for(stored, TM_HOURS(1));
    assert_int_equal(store_now_ms(stored->store), STORED_NOW_MS + TM_HOURS(2));
    run_for(stored, TM_DAYS(1));
    run_for(stored, 1);
    assert_int_equal(store_now_ms(stored->store), stored->clock.wall_ms);
}

static void a_week_switched_off_is_no_jump(void **state)
{
    struct stored *stored = *state;
    restart_with(stored, 0);
    stored_close(stored);
    stored->clock.wall_ms += TM_DAYS(7);
    restart_with(stored, 0);
    assert_int_equal(store_now_ms(stored->store), STORED_NOW_MS + TM_DAYS(7));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(the_old_retention_brings_everything_back),
        stored_test(the_grace_counts_running_time_across_restarts),
        stored_test(a_seal_or_a_purge_during_the_grace_keeps_what_is_hidden),
        stored_test(a_default_gives_way_to_what_the_file_remembers),
        stored_test(a_file_that_remembers_nothing_gets_a_grace_if_it_holds_more),
        stored_test(a_smaller_size_waits_too_unless_told_to_trim_now),
        stored_test(a_file_made_in_2099_is_guarded_once_the_clock_is_right),
        stored_test(a_boot_with_last_years_date_does_not_hold_up_expiry),
        stored_test(the_believed_time_goes_on_through_a_jump_until_that_has_lasted),
        stored_test(a_week_switched_off_is_no_jump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
