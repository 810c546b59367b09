/* A scan gives just the series that its selector matches, in order, whichever index finds them. */
#include "collector/store/read/series_merge.h"
#include "tests/unit/collector/store/stored.h"

enum { ROUNDS = 4, SERIES_A_ROUND = 2500 };

static const char *const selectors[] = {
    "m0",
    "m0{odd=\"yes\"}",
    "m1{odd=\"yes\"}",
    "m0{odd=\"yes\",odd=\"yes\"}",
    "m0{odd=\"yes\",host=~\"h1.*\"}",
    "m0{odd=\"no\"}",
    "m0{odd=\"\"}",
    "m1{odd!=\"\",host=\"h7\"}",
    "{odd=\"yes\"}",
    "{__name__=\"m0\",__name__=\"m2\",odd=\"yes\"}",
    "{__name__=\"m2\",__name__=\"m0\",odd=\"yes\"}",
    "m2{odd=\"yes\"}",
    "m9{odd=\"yes\"}",
};

/* Of the series below `series_count`, those in the range are the first `run` of each `stride`. */
struct population {
    struct store_range range;
    size_t series_count, stride, run;
};

static void expect_matches(struct stored *stored, const char *text, struct population population)
{
    struct tm_arena arena = {0};
    struct selector selector;
    struct tm_map hosts = {0}, listed = {0};
    size_t expected = 0, found = 0;
    bool matches = false;
    assert_ok(selector_parse(tm_slice_of(text), &arena, &selector, &err));
    for (size_t n = 0; n < population.series_count; n++) {
        assert_ok(selector_test(selector, stored_labels(stored, n), &matches, &err));
        matches &= n % population.stride < population.run;
        expected += matches;
        if (matches)
            tm_map_add(&hosts, labels_get(stored_labels(stored, n), TM_SLICE("host")));
    }

    struct store_scan *scan = NULL;
    assert_ok(store_scan_open(stored->store, selector, population.range, &scan, &err));
    for (struct tm_slice labels, previous = TM_SLICE(""); store_scan_next(scan, &labels, NULL) == TM_OK; found++) {
        assert_ok(selector_test(selector, labels, &matches, &err));
        assert_true(matches);
        assert_true(tm_slice_compare(previous, labels) < 0);
        previous = tm_arena_copy(&arena, labels);
    }
    store_scan_close(scan);
    assert_int_equal(found, expected);

    for (size_t enough = 20, damaged = 0;; enough = 0) {
        struct label_harvest harvest = {TM_SLICE("host"), &listed, enough};
        assert_ok(store_labels(stored->store, selector, population.range, harvest, &damaged, &err));
        assert_int_equal(listed.count, enough ? TM_MIN(enough, hosts.count) : hosts.count);
        tm_map_free(&listed);
        if (!enough)
            break;
    }
    tm_map_free(&hosts);
    tm_arena_free(&arena);
}

static void selections_hold_as_the_head_grows_and_once_it_is_sealed(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    for (size_t round = 1; round <= ROUNDS; round++) {
        struct store_batch *batch = store_batch_new(stored->store);
        for (size_t n = 0; n < round * SERIES_A_ROUND; n++)
            stored_add(stored, batch, n, (int64_t)round, 1);
        assert_ok(store_batch_commit(batch, NULL, &err));
        if (round == ROUNDS)
            stored_maintain(stored, true);
        for (size_t i = 0; i < TM_COUNT(selectors); i++)
            expect_matches(stored, selectors[i], (struct population){EVER, round * SERIES_A_ROUND, 1, 1});
    }
}

static void push_population(struct stored *stored, struct population population)
{
    struct store_batch *batch = store_batch_new(stored->store);
    for (size_t n = 0; n < population.series_count; n++)
        if (n % population.stride < population.run)
            stored_add(stored, batch, n, population.range.from_ms, 1);
    assert_ok(store_batch_commit(batch, NULL, &err));
}

static void a_few_live_series_are_found_among_many_that_ended(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    const struct population populations[] = {
        {{1, 1}, 20000, 1, 1}, {{2, 9}, 20000, 70, 3}, {{10, 19}, 20000, 9000, 70}, {{20, 29}, 20003, 10000, 9}};
    for (size_t round = 0; round <= TM_COUNT(populations); round++) {
        if (round < TM_COUNT(populations))
            push_population(stored, populations[round]);
        else
            stored_maintain(stored, true);
        for (size_t i = 0; i < TM_COUNT(selectors); i++)
            expect_matches(stored, selectors[i], populations[TM_MIN(round, TM_COUNT(populations) - 1)]);
    }
}

static void a_push_that_wakes_ended_series_as_a_scan_opens_is_seen_whole(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    push_population(stored, (struct population){{1, 1}, 5000, 1, 1});
    push_population(stored, (struct population){{2, 2}, 5000, 5000, 1});
    struct series_merge merge;
    struct view *view = state_acquire_view(stored->store);
    assert_ok(series_merge_open(&merge, stored->store, view, (struct selector){0}, (struct store_range){2, 3}, &err));
    push_population(stored, (struct population){{3, 3}, 5000, 1000, 1});
    assert_ok(series_merges_capture((struct series_merge *[]){&merge}, 1, &err));
    size_t found = 0;
    for (struct tm_slice labels; series_merge_next(&merge, &labels, NULL) == TM_OK;)
        found++;
    assert_int_equal(found, 5);
    series_merge_close(&merge);
    view_release(view);
}

static void a_range_in_a_gap_is_empty_and_one_that_touches_a_sample_is_not(void **state)
{
    struct stored *stored = *state;
    stored_open(stored);
    PUSH(stored, 0, {10, 1}, {20, 1}, {30, 1});
    PUSH(stored, 1, {10, 1}, {25, 1}, {30, 1});
    stored_maintain(stored, true);
    for (int64_t from_ms = 9; from_ms <= 31; from_ms++) {
        for (int64_t to_ms = from_ms; to_ms <= 31; to_ms++) {
            size_t expected = 0;
            for (const int64_t *time_ms = (int64_t[]){10, 10, 20, 25, 30, 30, 0}; *time_ms; time_ms++)
                expected += *time_ms >= from_ms && *time_ms <= to_ms;
            assert_int_equal(stored_count(stored, (struct store_range){from_ms, to_ms}), expected);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        stored_test(selections_hold_as_the_head_grows_and_once_it_is_sealed),
        stored_test(a_few_live_series_are_found_among_many_that_ended),
        stored_test(a_push_that_wakes_ended_series_as_a_scan_opens_is_seen_whole),
        stored_test(a_range_in_a_gap_is_empty_and_one_that_touches_a_sample_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
