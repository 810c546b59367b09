/* A scan gives just the series that its selector matches, in order, whichever index finds them. */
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

static void expect_matches(struct stored *stored, const char *text, size_t series_count)
{
    struct tm_arena arena = {0};
    struct selector selector;
    struct tm_map hosts = {0}, listed = {0};
    size_t expected = 0, found = 0;
    bool matches = false;
    assert_ok(selector_parse(tm_slice_of(text), &arena, &selector, &err));
    for (size_t n = 0; n < series_count; n++) {
        assert_ok(selector_test(selector, stored_labels(stored, n), &matches, &err));
        expected += matches;
        if (matches)
            tm_map_add(&hosts, labels_get(stored_labels(stored, n), TM_SLICE("host")));
    }

    struct store_scan *scan = NULL;
    assert_ok(store_scan_open(stored->store, selector, EVER, &scan, &err));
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
        assert_ok(store_labels(stored->store, selector, EVER, harvest, &damaged, &err));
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
            expect_matches(stored, selectors[i], round * SERIES_A_ROUND);
    }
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
        stored_test(a_range_in_a_gap_is_empty_and_one_that_touches_a_sample_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
