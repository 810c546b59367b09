/* Retention, the size limit, purges, the index, damage and feeds. */
#include <stdio.h>

#include "collector/store/feed.h"
#include "tests/unit/collector/store/stored.h"

/* Noise, which takes some eight bytes a sample. */
static void push_noise(struct stored *stored, size_t first_series, size_t series, int64_t from_ms, int64_t step_ms,
                       int64_t rounds)
{
    uint64_t random = (uint64_t)from_ms;
    struct store_batch *batch = store_batch_new(stored->store);
    for (int64_t round = 0; round < rounds; round++)
        for (size_t n = first_series; n < first_series + series; n++)
            stored_add(stored, batch, n, from_ms + round * step_ms, tm_from_bits(next_random(&random) >> 2));
    assert_ok(store_batch_commit(batch, NULL, &err));
}

static size_t count_values(struct stored *stored, const char *name, struct store_range range)
{
    struct tm_map found = {0};
    assert_ok(store_labels(stored->store, (struct selector){0}, range,
                           (struct label_harvest){tm_slice_of(name), &found, 0}, &(size_t){0}, &err));
    size_t count = found.count;
    tm_map_free(&found);
    return count;
}

static void retention_shrinks_the_file_and_forgets_series(void **state)
{
    struct stored *stored = *state;
    stored->options.retention_ms = TM_DAYS(10);
    stored_open(stored);
    push_noise(stored, 0, 100, STORED_NOW_MS - TM_DAYS(9), 1000, 1000);
    push_noise(stored, 100, 5, STORED_NOW_MS - TM_DAYS(1), 1000, 100);
    stored_open(stored);
    int64_t before = stored_file_bytes(stored);

    tm_clock_advance(&stored->clock, TM_DAYS(3));
    stored_maintain(stored, false);
    assert_true(stored_file_bytes(stored) < before / 5);
    assert_int_equal(stored_count(stored, EVER), 500);
    assert_int_equal(count_values(stored, "host", EVER), 1);
}

static void a_clock_step_expires_nothing_and_refuses_nothing(void **state)
{
    struct stored *stored = *state;
    stored->options.retention_ms = TM_DAYS(1);
    stored_open(stored);
    PUSH(stored, 0, {STORED_NOW_MS, 1});
    const int64_t steps_ms[] = {TM_DAYS(3650), -TM_DAYS(3650)};
    for (size_t i = 0; i < TM_COUNT(steps_ms); i++) {
        stored->clock.wall_ms = STORED_NOW_MS + steps_ms[i];
        tm_clock_advance(&stored->clock, TM_HOURS(1));
        stored_maintain(stored, true);
        stored_open(stored);
        stored_maintain(stored, false);
        assert_int_equal(PUSH(stored, 1 + i, {STORED_NOW_MS + TM_HOURS(1), 1}).stored, 1);
        assert_int_equal(stored_count(stored, EVER), 2 + i);
    }
}

static void the_size_limit_drops_the_oldest_first(void **state)
{
    struct stored *stored = *state;
    stored->options.max_bytes = 1 << 20;
    stored_open(stored);
    for (int64_t hour = 0; hour < 60; hour++) {
        push_noise(stored, 0, 50, TM_HOURS(hour), TM_MINUTES(1) / 2, 120);
        stored_maintain(stored, false);
        assert_true(stored_file_bytes(stored) <= stored->options.max_bytes);
    }
    struct tm_points kept = stored_read(stored, 0, EVER, NULL);
    assert_in_range(kept.count, 10 * 120, 22 * 120);
    assert_int_equal(kept.times_ms[0], TM_HOURS(60) - (int64_t)kept.count * TM_MINUTES(1) / 2);
}

static void the_size_limit_takes_no_more_where_a_backfill_lies_beside_new_samples(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 50, STORED_NOW_MS - TM_DAYS(5), 1000, 3000);
    push_noise(stored, 0, 60, STORED_NOW_MS, 1000, 1);
    stored->options.max_bytes = 1 << 20;
    stored->options.trim_now = true;
    stored_open(stored);
    stored_maintain(stored, false);
    assert_in_range(stored_file_bytes(stored), 800 << 10, 1 << 20);
}

static void the_size_limit_does_not_take_all_for_a_burst_of_one_moment(void **state)
{
    struct stored *stored = *state;
    stored->options.max_bytes = 256 << 10;
    stored_open(stored);
    push_noise(stored, 0, 10, STORED_NOW_MS - TM_DAYS(1), 1000, 1000);
    push_noise(stored, 10, 40000, STORED_NOW_MS - 1000, 1000, 1);
    stored_maintain(stored, true);
    assert_int_equal(stored_count(stored, (struct store_range){STORED_NOW_MS - 1000, STORED_NOW_MS}), 40000);

    push_noise(stored, 0, 40, STORED_NOW_MS, 1000, 500);
    stored_maintain(stored, true);
    assert_true(stored_file_bytes(stored) <= 2 * stored->options.max_bytes);
    assert_true(stored_count(stored, EVER) >= 10000 && stored_count(stored, EVER) <= 20000);
}

static void a_purge_frees_its_space_and_spares_later_pushes(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 5, 0, 1000, 20000);
    push_noise(stored, 5, 5, 0, 1000, 10);
    stored_open(stored);
    int64_t before = stored_file_bytes(stored);

    assert_ok(store_purge(stored->store, TM_SLICE("h0"), NULL, 0, &err));
    assert_int_equal(count_values(stored, "host", EVER), 1);
    PUSH(stored, 0, {0, 42});
    stored_maintain(stored, true);
    EXPECT(stored, 0, {0, 42});
    assert_int_equal(stored_count(stored, EVER), 51);
    assert_true(stored_file_bytes(stored) < before / 5);
    assert_int_equal(stored_integer(stored, "SELECT count(*) FROM purge"), 0);
}

static void series_that_have_ended_do_not_pile_up_in_memory(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    for (size_t hour = 0; hour < 3; hour++) {
        push_noise(stored, hour * 20000, 20000, TM_HOURS(hour), 1000, 1);
        stored_maintain(stored, false);
        assert_int_equal(stored_integer(stored, "SELECT count(*) FROM segment"), hour == 2);
    }
    assert_int_equal(count_values(stored, "n", EVER), 60000);
    assert_int_equal(count_values(stored, "", EVER), 4);
    assert_int_equal(count_values(stored, "host", (struct store_range){TM_HOURS(1), TM_HOURS(1)}), 4000);
    for (size_t n = 0; n < 60000; n += 997)
        assert_int_equal(stored_read(stored, n, EVER, NULL).count, 1);
}

static size_t count_matches(struct stored *stored, const char *text)
{
    struct tm_arena arena = {0};
    struct selector selector;
    struct tm_map found = {0};
    assert_ok(selector_parse(tm_slice_of(text), &arena, &selector, &err));
    assert_ok(store_labels(stored->store, selector, EVER, (struct label_harvest){TM_SLICE("n"), &found, 0},
                           &(size_t){0}, &err));
    size_t count = found.count;
    tm_map_free(&found);
    tm_arena_free(&arena);
    return count;
}

static void selectors_match_alike_in_the_head_and_in_blocks(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 3000, 0, 1000, 1);
    for (int life = 0; life < 2; life++) {
        assert_int_equal(count_matches(stored, "m1"), 1000);
        assert_int_equal(count_matches(stored, "m1{odd=\"\"}"), 500);
        assert_int_equal(count_matches(stored, "{odd!=\"\",host=~\"h1.\",host!=\"h10\"}"), 23);
        assert_int_equal(count_matches(stored, "{n=~\"1|2999\",odd=~\"yes|\"}"), 2);
        assert_int_equal(count_matches(stored, "m0{host!~\"h.?.\"}"), 833);
        assert_int_equal(count_matches(stored, "m0{absent=\"x\"}"), 0);
        stored_open(stored);
    }
}

static void a_metric_stays_in_label_order_as_series_join_it(void **state)
{
    struct stored *stored = *state;
    struct matcher name = {.name = TM_SLICE(LABEL_METRIC_NAME), .value = TM_SLICE("m1")};
    stored_open(stored);
    for (size_t round = 1; round <= 3; round++) {
        push_noise(stored, 0, 300 * round, (int64_t)round, 1000, 1);
        struct store_scan *scan = NULL;
        assert_ok(store_scan_open(stored->store, (struct selector){&name, 1}, EVER, &scan, &err));
        struct tm_map seen = {0};
        for (struct tm_slice labels; store_scan_next(scan, &labels, NULL) == TM_OK; tm_map_add(&seen, labels))
            assert_true(seen.count == 0 || tm_slice_compare(seen.keys[seen.count - 1], labels) < 0);
        assert_int_equal(seen.count, 100 * round);
        tm_map_free(&seen);
        store_scan_close(scan);
    }
}

static void a_heads_labels_are_those_of_its_series_with_samples_in_the_range(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    PUSH(stored, 0, {1000, 1});
    PUSH(stored, 1, {2000, 1});
    PUSH(stored, 5, {2000, 1});
    assert_int_equal(PUSH(stored, 10, {INT64_MAX, 1}).too_new, 1);
    assert_int_equal(count_values(stored, "host", EVER), 2);
    assert_int_equal(count_values(stored, "host", (struct store_range){0, 1000}), 1);
    assert_int_equal(count_values(stored, "", (struct store_range){0, 1000}), 3);
    assert_ok(store_purge(stored->store, TM_SLICE("h0"), NULL, 0, &err));
    assert_int_equal(count_values(stored, "n", EVER), 1);
}

static void a_lone_block_needs_no_index(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 100, 0, 1000, 2);
    stored_maintain(stored, true);
    assert_int_equal(stored_integer(stored, "SELECT count(*) FROM part"), 3); /* with its span and description */
    assert_int_equal(count_values(stored, "host", EVER), 20);
    assert_int_equal(count_values(stored, "", EVER), 4);
    assert_int_equal(stored_faults(stored), 0);
}

static void only_a_large_metric_has_its_last_block_to_itself(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 3 * 300, 0, 1000, 1);
    stored_maintain(stored, true);
    push_noise(stored, 0, 3 * 1100, 1000, 1000, 1);
    stored_maintain(stored, true);
    assert_int_equal(stored_integer(stored, "SELECT min(blocks) FROM segment"), 2);
    assert_int_equal(stored_integer(stored, "SELECT max(blocks) FROM segment"), 3 * 3);
}

/* The block is damaged, so that a scan would say if it had read it. */
static void one_late_series_does_not_make_queries_read_old_blocks(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 1024, 0, 1000, 2);
    PUSH(stored, 5000, {TM_DAYS(1), 1});
    stored_open(stored);
    stored_execute(stored, "UPDATE part SET data = zeroblob(100) WHERE id & 255 = 0");

    struct tm_arena arena = {0};
    struct selector selector;
    assert_ok(selector_parse(TM_SLICE("{n=\"0\"}"), &arena, &selector, &err));
    for (int64_t from_ms = 0; from_ms <= TM_HOURS(1); from_ms += TM_HOURS(1)) {
        struct store_scan *scan = NULL;
        assert_ok(store_scan_open(stored->store, selector, (struct store_range){from_ms, TM_DAYS(2)}, &scan, &err));
        assert_int_equal(store_scan_next(scan, &(struct tm_slice){0}, NULL), TM_NOT_FOUND);
        assert_int_equal(store_scan_damaged(scan), from_ms == 0);
        store_scan_close(scan);
    }
    tm_arena_free(&arena);
}

static void damage_is_found_and_costs_only_its_block(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 1024, 0, 1000, 2);
    stored_open(stored);
    assert_int_equal(stored_faults(stored), 0);

    stored_execute(stored, "UPDATE part SET data = zeroblob(100) WHERE id & 255 >= 2");
    assert_int_equal(stored_read(stored, 0, (struct store_range){0, 0}, NULL).count, 1);
    assert_int_equal(count_values(stored, "n", EVER), 1024);
    int64_t index_faults = stored_faults(stored);
    assert_true(index_faults >= 2);

    stored_execute(stored, "UPDATE part SET data = (SELECT data FROM part WHERE id & 255 = 1) WHERE id & 255 = 0");
    assert_int_equal(stored_count(stored, EVER), 512 * 2);
    assert_int_equal(stored_faults(stored), index_faults + 1);
}

static void a_damaged_journal_row_costs_only_its_own_samples(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    for (size_t push = 0; push < 6; push++)
        PUSH(stored, push % 3, {(int64_t)push, 1});
    stored_execute(stored, "UPDATE journal SET data = zeroblob(20) WHERE number = 2");
    assert_int_equal(stored_faults(stored), 1);
    stored_crash(stored);
    EXPECT(stored, 0, {0, 1}, {3, 1});
    EXPECT(stored, 1, {4, 1});
    EXPECT(stored, 2, {2, 1}, {5, 1});
}

static struct store_feed *open_feed(struct stored *stored)
{
    struct store_feed *feed = NULL;
    assert_ok(store_feed_open(stored->store, "parent", &feed, &err));
    return feed;
}

static int64_t expect_row(struct stored *stored, struct store_feed *feed, size_t n, int64_t time_ms)
{
    struct store_feed_row row;
    assert_ok(store_feed_next(feed, &row, &err));
    assert_int_equal(row.count, 1);
    assert_true(tm_slice_equal(row.samples[0].labels, stored_labels(stored, n)));
    assert_int_equal(row.samples[0].time_ms, time_ms);
    return row.number;
}

static void a_feed_resumes_after_its_cursor_through_seals_and_restarts(void **state)
{
    struct stored *stored = *state;
    stored->options.feeds = (const char *[]){"parent"};
    stored->options.feed_count = 1;
    stored->options.feed_buffer_bytes = 1 << 20;
    for (int64_t life = 0; life < 2; life++) {
        stored_open(stored);
        for (int64_t i = 0; i < 3; i++)
            PUSH(stored, 4, {life * 10 + i, 1});
        struct store_feed *feed = open_feed(stored);
        assert_ok(store_feed_confirm(feed, expect_row(stored, feed, 4, life * 10), &err));
        store_feed_close(feed);

        stored_open(stored);
        feed = open_feed(stored);
        expect_row(stored, feed, 4, life * 10 + 1);
        assert_ok(store_feed_confirm(feed, expect_row(stored, feed, 4, life * 10 + 2), &err));
        assert_int_equal(store_feed_next(feed, &(struct store_feed_row){0}, NULL), TM_NOT_FOUND);
        assert_int_equal(store_feed_state(feed).waiting_bytes, 0);
        store_feed_close(feed);
        stored_maintain(stored, false);
        assert_int_equal(stored_integer(stored, "SELECT count(*) FROM journal"), 0);
    }
}

static void a_feed_knows_the_series_of_a_damaged_row(void **state)
{
    struct stored *stored = *state;
    stored->options.feeds = (const char *[]){"parent"};
    stored->options.feed_count = 1;
    stored->options.feed_buffer_bytes = 1 << 20;
    stored_open(stored);
    PUSH(stored, 4, {1, 1});
    PUSH(stored, 4, {2, 1});
    stored_execute(stored, "UPDATE journal SET data = zeroblob(20) WHERE number = 1");
    struct store_feed *feed = open_feed(stored);
    assert_ok(store_feed_next(feed, &(struct store_feed_row){0}, &err));
    expect_row(stored, feed, 4, 2);
    store_feed_close(feed);
}

static void a_new_name_takes_over_the_backlog_of_one_that_is_gone(void **state)
{
    struct stored *stored = *state;
    stored->options.feeds = (const char *[]){"mistyped"};
    stored->options.feed_count = 1;
    stored->options.feed_buffer_bytes = 1 << 20;
    stored_open(stored);
    PUSH(stored, 4, {7, 1});
    stored_close(stored);
    stored->options.feeds = (const char *[]){"parent"};
    stored_open(stored);
    struct store_feed *feed = open_feed(stored);
    expect_row(stored, feed, 4, 7);
    store_feed_close(feed);
}

static void a_loss_stays_on_record_until_its_time_has_expired(void **state)
{
    struct stored *stored = *state;
    stored->options.retention_ms = TM_DAYS(10);
    stored_open(stored);
    PUSH(stored, 0, {STORED_NOW_MS, 1});
    stored_execute(stored, "UPDATE journal SET data = zeroblob(20)");
    stored_crash(stored);
    for (int life = 0; life < 2; life++) {
        assert_int_equal(store_health(stored->store).damaged_places, 1);
        stored_maintain(stored, true);
        assert_int_equal(stored_integer(stored, "SELECT count(*) FROM journal"), 0);
        assert_int_equal(stored_faults(stored), 1);
        stored_open(stored);
    }
    tm_clock_advance(&stored->clock, TM_DAYS(11));
    stored_maintain(stored, false);
    assert_int_equal(store_health(stored->store).damaged_places, 0);
    assert_int_equal(stored_faults(stored), 0);
}

static void a_damaged_block_is_remembered_until_it_can_be_read(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    PUSH(stored, 0, {0, 1});
    stored_open(stored);
    stored_execute(stored, "UPDATE part SET id = id + 9 WHERE id & 255 = 0");
    assert_int_equal(stored_count(stored, EVER), 0);
    stored_open(stored);
    stored_maintain(stored, false);
    assert_int_equal(store_health(stored->store).damaged_places, 1);
    stored_execute(stored, "UPDATE part SET id = id - 9 WHERE id & 255 = 9");
    stored_maintain(stored, false);
    assert_int_equal(store_health(stored->store).damaged_places, 0);
}

static void a_full_feed_buffer_loses_the_oldest_rows_and_counts_them(void **state)
{
    struct stored *stored = *state;
    stored->options.feeds = (const char *[]){"parent"};
    stored->options.feed_count = 1;
    stored->options.feed_buffer_bytes = 200;
    stored_open(stored);
    struct store_feed *feed = open_feed(stored);
    for (int64_t i = 0; i < 100; i++)
        PUSH(stored, 4, {i, 1});
    stored_maintain(stored, true);

    struct store_feed_state after = store_feed_state(feed);
    assert_in_range(after.waiting_bytes, 150, 200);
    assert_in_range(after.lost_rows, 80, 95);
    expect_row(stored, feed, 4, after.lost_rows);
    store_feed_close(feed);
}

static void a_backlog_for_a_feed_does_not_push_history_out(void **state)
{
    struct stored *stored = *state;
    stored->options.feeds = (const char *[]){"parent"};
    stored->options.feed_count = 1;
    stored->options.feed_buffer_bytes = 1 << 30;
    stored->options.max_bytes = 256 << 10;
    stored_open(stored);
    /* Rows of just over half a page waste the other half. */
    for (int64_t push = 0; push < 300; push++) {
        struct store_batch *batch = store_batch_new(stored->store);
        for (int64_t i = 0; i < 1040; i++)
            stored_add(stored, batch, 0, push * 1040 + i, 1);
        assert_ok(store_batch_commit(batch, NULL, &err));
    }
    stored_maintain(stored, true);
    assert_true(stored_integer(stored, "PRAGMA page_count") * 4096 > 4 * stored->options.max_bytes);
    assert_int_equal(stored_count(stored, EVER), 300 * 1040);
}

static void a_rewrite_gives_a_block_up_only_at_the_second_try(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_noise(stored, 0, 1024, 0, 1000, 2);
    stored_open(stored);
    stored_execute(stored, "UPDATE part SET data = zeroblob(100) WHERE id & 255 = 1");
    assert_ok(store_purge(stored->store, TM_SLICE("h0"), NULL, 0, &err));
    assert_int_equal(store_maintain(stored->store, false, NULL), TM_CORRUPT);
    assert_int_equal(stored_faults(stored), 1);
    stored_maintain(stored, false);
    assert_int_equal(stored_count(stored, EVER), (512 - 4) * 2);
    assert_int_equal(stored_integer(stored, "SELECT count(*) FROM loss"), 1);
    assert_int_equal(stored_faults(stored), 1);
}

static void retention_acts_in_a_file_that_was_created_in_1970(void **state)
{
    struct stored *stored = *state;
    stored->options.retention_ms = TM_DAYS(1);
    stored->clock.wall_ms = TM_MINUTES(1);
    stored_open(stored);
    stored->clock.wall_ms = STORED_NOW_MS;
    stored_maintain(stored, false);
    assert_int_equal(PUSH(stored, 0, {STORED_NOW_MS - TM_DAYS(2), 1}).too_old, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(retention_shrinks_the_file_and_forgets_series),
        stored_test(a_clock_step_expires_nothing_and_refuses_nothing),
        stored_test(the_size_limit_drops_the_oldest_first),
        stored_test(the_size_limit_takes_no_more_where_a_backfill_lies_beside_new_samples),
        stored_test(the_size_limit_does_not_take_all_for_a_burst_of_one_moment),
        stored_test(a_purge_frees_its_space_and_spares_later_pushes),
        stored_test(series_that_have_ended_do_not_pile_up_in_memory),
        stored_test(selectors_match_alike_in_the_head_and_in_blocks),
        stored_test(a_metric_stays_in_label_order_as_series_join_it),
        stored_test(a_heads_labels_are_those_of_its_series_with_samples_in_the_range),
        stored_test(a_lone_block_needs_no_index),
        stored_test(only_a_large_metric_has_its_last_block_to_itself),
        stored_test(one_late_series_does_not_make_queries_read_old_blocks),
        stored_test(damage_is_found_and_costs_only_its_block),
        stored_test(a_damaged_journal_row_costs_only_its_own_samples),
        stored_test(a_feed_resumes_after_its_cursor_through_seals_and_restarts),
        stored_test(a_backlog_for_a_feed_does_not_push_history_out),
        stored_test(a_rewrite_gives_a_block_up_only_at_the_second_try),
        stored_test(retention_acts_in_a_file_that_was_created_in_1970),
        stored_test(a_feed_knows_the_series_of_a_damaged_row),
        stored_test(a_new_name_takes_over_the_backlog_of_one_that_is_gone),
        stored_test(a_loss_stays_on_record_until_its_time_has_expired),
        stored_test(a_damaged_block_is_remembered_until_it_can_be_read),
        stored_test(a_full_feed_buffer_loses_the_oldest_rows_and_counts_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
