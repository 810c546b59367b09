/* Samples that the store has already, and samples from the future. */
#include "tests/unit/collector/store/stored.h"

static struct store_outcome push_round(struct stored *stored, size_t series, int64_t time_ms)
{
    struct store_batch *batch = store_batch_new(stored->store);
    for (size_t n = 0; n < series; n++)
        stored_add(stored, batch, n, time_ms, 1);
    struct store_outcome outcome;
    assert_ok(store_batch_commit(batch, &outcome, &err));
    return outcome;
}

static void a_push_that_is_sent_again_after_a_seal_counts_as_duplicates(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_round(stored, 100, 1000);
    stored_open(stored);
    assert_int_equal(push_round(stored, 100, 2000).stored, 100);
    struct store_outcome outcome = push_round(stored, 110, 1000);
    assert_int_equal(outcome.duplicate, 100);
    assert_int_equal(outcome.stored, 10);
    assert_int_equal(stored_count(stored, EVER), 210);
}

static void a_purged_sample_is_no_repeat(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_round(stored, 5, 1000);
    stored_open(stored);
    assert_ok(store_purge(stored->store, TM_SLICE("h0"), NULL, 0, &err));
    assert_int_equal(push_round(stored, 5, 1000).stored, 5);
    assert_int_equal(stored_count(stored, EVER), 5);
}

static void an_exact_count_finds_repeats_anywhere_in_a_push(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    for (int64_t life = 0; life < 3; life++) {
        struct store_batch *batch = store_batch_new(stored->store);
        store_batch_count_exactly(batch);
        /* Each time it reaches one further at both ends. The first repeats are sealed, and then some are not. */
        for (int64_t time = 10 - life; time < 5010 + life; time++)
            stored_add(stored, batch, 0, time * 1000, (double)time / 7);
        struct store_outcome outcome;
        assert_ok(store_batch_commit(batch, &outcome, &err));
        assert_int_equal(outcome.stored, life ? 2 : 5000);
        assert_int_equal(outcome.duplicate, life ? 4998 + 2 * life : 0);
        stored_maintain(stored, life == 1);
    }
}

static void samples_from_the_future_do_not_stop_coalescing(void **state)
{
    struct stored *stored = *state;
    stored->options.min_interval_ms = 1000;
    stored_open(stored);
    for (size_t ahead = 1; ahead <= 2; ahead++) {
        PUSH(stored, ahead, {STORED_NOW_MS - 5000, 1});
        for (size_t i = 0; i < ahead; i++)
            PUSH(stored, ahead, {STORED_NOW_MS + TM_MINUTES(8 + i), 9});
        for (int64_t i = 0; i < 100; i++)
            PUSH(stored, ahead, {STORED_NOW_MS + i, (double)i});
        assert_int_equal(PUSH(stored, ahead, {STORED_NOW_MS + TM_MINUTES(8), 7}).duplicate, 1);
    }
    for (int life = 0; life < 2; life++) {
        EXPECT(stored, 1, {STORED_NOW_MS - 5000, 1}, {STORED_NOW_MS, 0}, {STORED_NOW_MS + 99, 99},
               {STORED_NOW_MS + TM_MINUTES(8), 9});
        assert_int_equal(stored_read(stored, 2, EVER, NULL).count, 5);
        stored_crash(stored);
    }
}

static void a_sample_from_the_future_stays_the_first_in_a_long_series(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    struct store_batch *batch = store_batch_new(stored->store);
    for (int64_t second = -2000; second <= 60; second++)
        stored_add(stored, batch, 0, STORED_NOW_MS + second * 1000, 1 / ((double)second + 0.3));
    assert_ok(store_batch_commit(batch, NULL, &err));
    PUSH(stored, 0, {STORED_NOW_MS, 5}, {STORED_NOW_MS + 1000, 5});
    struct tm_points points = stored_read(stored, 0, (struct store_range){STORED_NOW_MS, STORED_NOW_MS + 1000}, NULL);
    assert_int_equal(points.count, 2);
    assert_true(points.values[0] == 1 / 0.3 && points.values[1] == 1 / 1.3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(a_push_that_is_sent_again_after_a_seal_counts_as_duplicates),
        stored_test(a_purged_sample_is_no_repeat),
        stored_test(an_exact_count_finds_repeats_anywhere_in_a_push),
        stored_test(samples_from_the_future_do_not_stop_coalescing),
        stored_test(a_sample_from_the_future_stays_the_first_in_a_long_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
