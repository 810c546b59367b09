#include "common/base/gzip.h"
#include "reporter/delivery/pacing.h"
#include "reporter/delivery/restamp.h"
#include "reporter/delivery/timekeeper.h"
#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static const int64_t NOON_MS = INT64_C(1700000000000);
static const int64_t HOUR_MS = 3600000;

static void observe(struct skew *skew, int64_t date_ms, struct instant sent, struct instant received)
{
    skew_observe(skew, &(struct dated_reply){date_ms, sent, received, false});
}

static void a_fleet_spreads_its_replay_after_an_outage(void **state)
{
    (void)state;
    int in_second[11] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        struct pacing pacing = {.interval_ms = 10000, .random = seed};
        pacing_failed(&pacing, 0, 0);
        assert_int_equal(pacing.fresh_at_ms, 0);
        pacing_answered(&pacing, false, 0);
        in_second[pacing.replay_at_ms / 1000]++;
        pacing_answered(&pacing, true, 50000);
        assert_in_range(pacing.replay_at_ms, 50100, 50300);
    }
    for (int second = 0; second < 10; second++)
        assert_in_range(in_second[second], 50, 150);
}

static void failures_back_replay_off_to_about_a_minute(void **state)
{
    (void)state;
    struct pacing pacing = {.interval_ms = 10000};
    pacing_failed(&pacing, 0, 0);
    assert_in_range(pacing.replay_at_ms, 500, 1500);
    for (int i = 0; i < 100; i++)
        pacing_failed(&pacing, 0, 0);
    assert_in_range(pacing.replay_at_ms, 30000, 90000);
}

static void retry_after_holds_back_fresh_batches_too(void **state)
{
    (void)state;
    struct pacing pacing = {.interval_ms = 1000};
    pacing_failed(&pacing, 20000, 0);
    assert_in_range(pacing.fresh_at_ms, 20000, 25000);
    assert_true(pacing.replay_at_ms >= pacing.fresh_at_ms);
}

static void our_clock_stamps_until_it_is_over_a_minute_off(void **state)
{
    (void)state;
    struct instant now = {NOON_MS + 700, 5000};
    struct skew skew = {0};
    observe(&skew, NOON_MS, now, now);
    assert_int_equal(skew_offset_ms(&skew, now), 0);

    observe(&skew, NOON_MS + 50000, now, now);
    assert_in_range(skew_offset_ms(&skew, now), 49000, 51000);
    assert_int_equal(skew_stamp_ms(&skew, now), now.wall_ms);

    skew = (struct skew){0};
    observe(&skew, NOON_MS - 70000, now, now);
    assert_in_range(skew_stamp_ms(&skew, now), NOON_MS - 70000, NOON_MS - 69000);
}

static void corrected_stamps_stay_evenly_spaced(void **state)
{
    (void)state;
    struct skew skew = {0};
    int64_t last_ms = 0;
    for (int64_t ms = 0; ms < 30000; ms += 300) {
        struct instant now = {NOON_MS + ms, ms};
        observe(&skew, (NOON_MS + HOUR_MS + ms + 123) / 1000 * 1000, now, now);
        if (last_ms)
            assert_int_equal(skew_stamp_ms(&skew, now), last_ms + 300);
        last_ms = skew_stamp_ms(&skew, now);
    }
}

static void a_step_of_our_clock_misplaces_no_sample(void **state)
{
    (void)state;
    struct skew skew = {0};
    struct instant before = {NOON_MS, 5000};
    observe(&skew, NOON_MS, before, before);
    assert_int_equal(skew_stamp_ms(&skew, (struct instant){NOON_MS + HOUR_MS, 6000}), NOON_MS + 1000);
}

static void a_slow_reply_is_no_evidence_of_skew(void **state)
{
    (void)state;
    struct skew skew = {0};
    struct instant received = {NOON_MS + 15000, 20000};
    observe(&skew, NOON_MS, (struct instant){NOON_MS, 5000}, received);
    assert_int_equal(skew_offset_ms(&skew, received), 0);
}

static void whose_clock_is_trusted(void **state)
{
    (void)state;
    const int64_t in_1970 = 5000, in_2099 = NOON_MS + TM_DAYS(76 * 365), hour_on = NOON_MS + HOUR_MS;
    const struct {
        int64_t agreed_ms; /* the time by both clocks until now; 0 at first contact */
        int64_t ours_ms, theirs_ms;
        bool synchronised, follows;
    } cases[] = {
        {0, NOON_MS, hour_on, false, true},
        {0, NOON_MS, hour_on, true, true},
        {0, NOON_MS, NOON_MS + TM_DAYS(30), false, true},
        {0, NOON_MS, NOON_MS + TM_DAYS(30), true, false},
        {0, NOON_MS, in_1970, false, false},
        {0, NOON_MS, in_2099, false, false},
        {0, in_1970, NOON_MS, false, true},
        {0, in_2099, NOON_MS, false, true},
        {NOON_MS, NOON_MS, hour_on, false, false},
        {NOON_MS, NOON_MS, NOON_MS - HOUR_MS, true, false},
        {NOON_MS, hour_on, hour_on, false, true},
        {NOON_MS, in_2099, in_2099, false, false},
        {in_1970, in_1970, NOON_MS, false, true},
        {in_2099, in_2099, NOON_MS, false, true},
    };
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        struct instant now = {cases[i].ours_ms, 1000};
        struct skew skew = {.known = cases[i].agreed_ms != 0, .base_ms = cases[i].agreed_ms - now.boot_ms};
        skew_observe(&skew, &(struct dated_reply){cases[i].theirs_ms, now, now, cases[i].synchronised});
        int64_t own_ms = cases[i].agreed_ms ? cases[i].agreed_ms : cases[i].ours_ms;
        int64_t expected_ms = cases[i].follows ? cases[i].theirs_ms : own_ms;
        if (skew.disputed == cases[i].follows || llabs(skew_stamp_ms(&skew, now) - expected_ms) > 1000)
            fail_msg("case %zu", i);
    }
}

static void hear(struct timekeeper *keeper, int64_t date_ms)
{
    struct dated_reply reply = skew_date_reply(keeper->clock, date_ms, skew_now(keeper->clock));
    timekeeper_observe(keeper, &reply);
}

static void a_jump_that_lasts_is_followed_and_what_waited_is_corrected(void **state)
{
    (void)state;
    struct tm_clock clock = {NOON_MS, 5000};
    struct spool *spool = NULL;
    assert_int_equal(spool_open(NULL, 1000, &spool, NULL), TM_OK);
    struct timekeeper keeper = timekeeper_of(&clock, spool);
    hear(&keeper, NOON_MS);
    assert_int_equal(timekeeper_stamp(&keeper).unchecked_base_ms, 0);

    struct batch waited = {0};
    for (int minute = 0; minute < 60; minute++, tm_clock_advance(&clock, TM_MINUTES(1))) {
        hear(&keeper, clock.wall_ms + HOUR_MS);
        assert_int_equal(timekeeper_stamp(&keeper).time_ms, clock.wall_ms);
        waited.unchecked_base_ms = timekeeper_stamp(&keeper).unchecked_base_ms;
    }
    hear(&keeper, clock.wall_ms + HOUR_MS);
    assert_in_range(timekeeper_stamp(&keeper).time_ms - clock.wall_ms, HOUR_MS, HOUR_MS + 1000);
    assert_in_range(timekeeper_correction_ms(&keeper, &waited), HOUR_MS, HOUR_MS + 1000);
    spool_close(spool);
}

static void a_boot_that_learned_the_time_is_corrected_exactly(void **state)
{
    struct fake_host *host = *state;
    struct tm_clock clock = {NOON_MS, 5000};
    struct spool *spool = NULL;
    assert_int_equal(spool_open(host->folder, 1000, &spool, NULL), TM_OK);
    boot_times_note(&(struct boot_times){0}, (struct boot_time){7, NOON_MS - HOUR_MS}, spool_folder(spool));
    for (int run = 0; run < 2; run++) {
        struct timekeeper keeper = timekeeper_of(&clock, spool);
        hear(&keeper, NOON_MS);
        const struct batch old = {.unchecked_base_ms = 1, .earlier_boot = 7};
        assert_int_equal(timekeeper_correction_ms(&keeper, &old), NOON_MS - HOUR_MS - 1);
    }
    spool_close(spool);
}

static void a_boot_that_never_learned_the_time_is_placed_by_its_last_stamp(void **state)
{
    (void)state;
    const int64_t booted_ms = NOON_MS - 9000;
    const struct run_times hour_slow = {NOON_MS - HOUR_MS, NOON_MS, booted_ms};
    const struct run_times never_set = {9000, NOON_MS, booted_ms};
    assert_int_equal(restamp_earlier_boot_ms(NOON_MS - 2 * HOUR_MS, hour_slow), HOUR_MS);
    assert_int_equal(restamp_earlier_boot_ms(NOON_MS - 2 * HOUR_MS, never_set), 0);
    assert_int_equal(restamp_earlier_boot_ms(5 * HOUR_MS, never_set), booted_ms - 5 * HOUR_MS);
}

static void restamping_moves_samples_and_markers_only(void **state)
{
    (void)state;
    struct tm_buffer batch = {0};
    struct tm_buffer text = {0};
    assert_int_equal(tm_gzip(TM_SLICE("# HELP a up to 10\na{b=\"c 1\"} 5 1000\n# STALE d{} 2000\n"), &batch, NULL),
                     TM_OK);
    struct tm_buffer moved = {0};
    int64_t time_ms = 0;
    assert_int_equal(restamp_time_of(tm_buffer_slice(&batch), &time_ms, NULL), TM_OK);
    assert_int_equal(time_ms, 1000);
    assert_int_equal(restamp_batch(tm_buffer_slice(&batch), -300, &moved, NULL), TM_OK);
    assert_int_equal(tm_gunzip(tm_buffer_slice(&moved), 1000, &text, NULL), TM_OK);
    assert_string_equal(tm_buffer_text(&text), "# HELP a up to 10\na{b=\"c 1\"} 5 700\n# STALE d{} 1700\n");
    tm_buffer_free(&batch);
    tm_buffer_free(&moved);
    tm_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fleet_spreads_its_replay_after_an_outage),
        cmocka_unit_test(failures_back_replay_off_to_about_a_minute),
        cmocka_unit_test(retry_after_holds_back_fresh_batches_too),
        cmocka_unit_test(our_clock_stamps_until_it_is_over_a_minute_off),
        cmocka_unit_test(corrected_stamps_stay_evenly_spaced),
        cmocka_unit_test(a_step_of_our_clock_misplaces_no_sample),
        cmocka_unit_test(a_slow_reply_is_no_evidence_of_skew),
        cmocka_unit_test(whose_clock_is_trusted),
        cmocka_unit_test(a_jump_that_lasts_is_followed_and_what_waited_is_corrected),
        cmocka_unit_test_setup_teardown(a_boot_that_learned_the_time_is_corrected_exactly, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test(a_boot_that_never_learned_the_time_is_placed_by_its_last_stamp),
        cmocka_unit_test(restamping_moves_samples_and_markers_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
