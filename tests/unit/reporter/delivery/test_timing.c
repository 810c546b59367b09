#include "common/base/gzip.h"
#include "reporter/delivery/pacing.h"
#include "reporter/delivery/skew.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static const int64_t NOON_MS = INT64_C(1700000000000);
static const int64_t HOUR_MS = 3600000;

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
    skew_observe(&skew, NOON_MS, now, now);
    assert_int_equal(skew_offset_ms(&skew, now), 0);

    skew_observe(&skew, NOON_MS + 50000, now, now);
    assert_in_range(skew_offset_ms(&skew, now), 49000, 51000);
    assert_int_equal(skew_stamp_ms(&skew, now), now.wall_ms);

    skew_observe(&skew, NOON_MS - 70000, now, now);
    assert_in_range(skew_stamp_ms(&skew, now), NOON_MS - 70000, NOON_MS - 69000);
}

static void corrected_stamps_stay_evenly_spaced(void **state)
{
    (void)state;
    struct skew skew = {0};
    int64_t last_ms = 0;
    for (int64_t ms = 0; ms < 30000; ms += 300) {
        struct instant now = {NOON_MS + ms, ms};
        skew_observe(&skew, (NOON_MS + HOUR_MS + ms + 123) / 1000 * 1000, now, now);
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
    skew_observe(&skew, NOON_MS, before, before);
    assert_int_equal(skew_stamp_ms(&skew, (struct instant){NOON_MS + HOUR_MS, 6000}), NOON_MS + 1000);
}

static void a_slow_reply_is_no_evidence_of_skew(void **state)
{
    (void)state;
    struct skew skew = {0};
    struct instant received = {NOON_MS + 15000, 20000};
    skew_observe(&skew, NOON_MS, (struct instant){NOON_MS, 5000}, received);
    assert_int_equal(skew_offset_ms(&skew, received), 0);
}

static void restamping_moves_samples_and_markers_only(void **state)
{
    (void)state;
    struct tm_buffer batch = {0};
    struct tm_buffer text = {0};
    assert_int_equal(tm_gzip(TM_SLICE("# HELP a up to 10\na{b=\"c 1\"} 5 1000\n# STALE d{} 2000\n"), &batch, NULL),
                     TM_OK);
    assert_int_equal(skew_restamp(&batch, -300, NULL), TM_OK);
    assert_int_equal(tm_gunzip(tm_buffer_slice(&batch), 1000, &text, NULL), TM_OK);
    assert_string_equal(tm_buffer_text(&text), "# HELP a up to 10\na{b=\"c 1\"} 5 700\n# STALE d{} 1700\n");
    tm_buffer_free(&batch);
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
        cmocka_unit_test(restamping_moves_samples_and_markers_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
