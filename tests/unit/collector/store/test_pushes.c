/* What becomes of a push's samples: coalescing, repeats and the limits in time. */
#include <math.h>

#include "tests/unit/collector/store/stored.h"

#define STALE tm_from_bits(TM_STALE_BITS)

static struct stored *with_windows_of_a_second(void **state)
{
    struct stored *stored = *state;
    stored->options.min_interval_ms = 1000;
    stored_open(stored);
    return stored;
}

static void a_window_keeps_its_lowest_highest_and_latest_across_pushes(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    struct store_outcome total = {0};
    for (int64_t time_ms = 5000; time_ms < 7000; time_ms++) {
        struct store_outcome outcome = PUSH(stored, 0, {time_ms, time_ms == 5400 ? 99 : time_ms == 6600 ? -99 : 1});
        total.stored += outcome.stored;
        total.coalesced += outcome.coalesced;
    }
    for (int life = 0; life < 2; life++) {
        EXPECT(stored, 0, {5000, 1}, {5400, 99}, {5999, 1}, {6000, 1}, {6600, -99}, {6999, 1});
        stored_crash(stored);
    }
    assert_int_equal(total.stored, 6);
    assert_int_equal(total.coalesced, 1994);
}

static void the_accounts_hold_when_a_window_keeps_fewer_than_before(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    const struct tm_sample samples[] = {{1, 5}, {2, 9}, {3, 7}, {4, 1}, {5, 2}, {6, 10}};
    uint64_t counted = 0;
    for (size_t i = 0; i < TM_COUNT(samples); i++) {
        struct store_outcome outcome = stored_push(stored, 0, &samples[i], 1);
        assert_int_equal(outcome.stored + outcome.coalesced, 1);
        counted += outcome.stored - outcome.displaced;
        assert_int_equal(counted, stored_count(stored, EVER));
    }
    EXPECT(stored, 0, {4, 1}, {6, 10});
}

static void nan_is_no_extreme_and_markers_always_stay(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    const struct tm_sample samples[] = {{1, NAN}, {2, 4}, {3, STALE}, {4, 4}, {5, STALE}, {6, NAN}, {7, NAN}};
    for (size_t i = 0; i < TM_COUNT(samples); i++)
        stored_push(stored, 0, &samples[i], 1);
    stored_push(stored, 1, samples, TM_COUNT(samples));
    for (size_t n = 0; n < 2; n++)
        EXPECT(stored, n, {2, 4}, {3, STALE}, {5, STALE}, {7, NAN});
}

static void a_closed_window_is_thinned_only_within_one_push(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    PUSH(stored, 0, {9000, 0});
    struct store_outcome outcome = PUSH(stored, 0, {1004, 2}, {1001, 1}, {9500, 0}, {1002, 2}, {1003, 3});
    assert_int_equal(outcome.coalesced, 1);
    PUSH(stored, 0, {1002, 2});
    EXPECT(stored, 0, {1001, 1}, {1002, 2}, {1003, 3}, {1004, 2}, {9000, 0}, {9500, 0});
}

static void windows_before_the_epoch_end_on_whole_seconds_too(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    PUSH(stored, 0, {-3, 1}, {-2, 1}, {-1, 1}, {0, 1}, {1, 1}, {2, 1});
    EXPECT(stored, 0, {-3, 1}, {-1, 1}, {0, 1}, {2, 1});
}

static void the_first_of_two_samples_at_one_time_stays(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    assert_int_equal(PUSH(stored, 0, {1000, 1}, {3000, 3}, {1000, 9}, {4000, STALE}).duplicate, 1);
    assert_int_equal(PUSH(stored, 0, {1000, 8}, {2000, 2}, {3000, STALE}, {4000, 8}).duplicate, 3);
    stored_maintain(stored, true);
    PUSH(stored, 0, {2000, 7});
    EXPECT(stored, 0, {1000, 1}, {2000, 2}, {3000, 3}, {4000, STALE});
}

static void times_past_retention_or_ten_minutes_ahead_are_counted_and_skipped(void **state)
{
    struct stored *stored = *state;
    stored->options.retention_ms = TM_HOURS(1);
    stored_open(stored);
    int64_t oldest_ms = STORED_NOW_MS - TM_HOURS(1);
    int64_t newest_ms = STORED_NOW_MS + TM_MINUTES(10);
    struct store_outcome outcome =
        PUSH(stored, 0, {oldest_ms - 1, 1}, {oldest_ms, 2}, {newest_ms, 3}, {newest_ms + 1, 4});
    assert_int_equal(outcome.too_old, 1);
    assert_int_equal(outcome.too_new, 1);
    EXPECT(stored, 0, {oldest_ms, 2}, {newest_ms, 3});
}

static void a_dropped_batch_leaves_neither_samples_nor_labels(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    struct store_batch *batch = store_batch_new(stored->store);
    stored_add(stored, batch, 0, 1000, 1);
    store_batch_free(batch);
    PUSH(stored, 7, {1000, 1});
    for (int life = 0; life < 2; life++) {
        struct tm_map hosts = {0};
        assert_ok(store_labels(stored->store, (struct selector){0}, EVER,
                               (struct label_harvest){TM_SLICE("host"), &hosts, 0}, &(size_t){0}, &err));
        assert_int_equal(hosts.count, 1);
        assert_true(tm_slice_is(hosts.keys[0], "h1"));
        tm_map_free(&hosts);
        stored_open(stored);
    }
}

static void a_scan_sees_the_store_as_it_was_when_it_opened(void **state)
{
    struct stored *stored = with_windows_of_a_second(state);
    PUSH(stored, 0, {1000, 1});
    stored_maintain(stored, true);
    PUSH(stored, 0, {2000, 2});
    struct store_scan *scan = NULL;
    assert_ok(store_scan_open(stored->store, (struct selector){0}, EVER, &scan, &err));
    for (int64_t i = 1; i <= 20; i++) {
        PUSH(stored, 0, {2000 + i * 500, 3});
        stored_maintain(stored, true);
    }
    assert_int_equal(stored_integer(stored, "SELECT count(*) FROM segment WHERE id = 1"), 0);

    struct tm_slice labels;
    struct tm_points points;
    assert_ok(store_scan_next(scan, &labels, &err));
    assert_ok(store_scan_points(scan, NULL, &points, &err));
    assert_int_equal(points.count, 2);
    store_scan_close(scan);
    stored_maintain(stored, false);
    assert_int_equal(stored_integer(stored, "SELECT count(*) FROM part WHERE id >> 24 = 1"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(a_window_keeps_its_lowest_highest_and_latest_across_pushes),
        stored_test(the_accounts_hold_when_a_window_keeps_fewer_than_before),
        stored_test(nan_is_no_extreme_and_markers_always_stay),
        stored_test(a_closed_window_is_thinned_only_within_one_push),
        stored_test(windows_before_the_epoch_end_on_whole_seconds_too),
        stored_test(the_first_of_two_samples_at_one_time_stays),
        stored_test(times_past_retention_or_ten_minutes_ahead_are_counted_and_skipped),
        stored_test(a_dropped_batch_leaves_neither_samples_nor_labels),
        stored_test(a_scan_sees_the_store_as_it_was_when_it_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
