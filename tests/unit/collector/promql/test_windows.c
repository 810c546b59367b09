/* A range query takes shortcuts: its windows slide, and the store may give summaries in place of samples. Whatever
 * the samples and the steps, it must agree with one instant query for each step on samples that are not yet sealed. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/unit/collector/promql/query_world.h"

enum { SAMPLE_COUNT = 6000, INTERVAL_MS = 10000, CASE_COUNT = 400, STEP_COUNT = 12 };

struct trial {
    char expression[64];
    struct promql_request range;
    struct tm_buffer wanted;
};

static int64_t pick(unsigned *seed, int64_t below)
{
    return rand_r(seed) % below;
}

/* Runs of plain values, long enough to fill whole chunks, between runs of everything awkward. */
static void given_a_series(struct query_world *world, unsigned *seed)
{
    static const char *const awkward[] = {"NaN", "stale", "_", "+Inf", "-Inf", "0", "7"};
    struct tm_buffer values = {0};
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        if (i % 2000 >= 1800)
            tm_buffer_printf(&values, "%s ", i % 2000 >= 1920 ? "_" : awkward[pick(seed, TM_COUNT(awkward))]);
        else
            tm_buffer_printf(&values, "%" PRId64 " ", i + pick(seed, 20));
    }
    query_world_load(world, TM_SLICE("x"), tm_buffer_slice(&values), INTERVAL_MS);
    tm_buffer_free(&values);
}

static void make_trial(struct trial *trial, unsigned *seed)
{
    static const char *const functions[] = {"max_over_time",     "min_over_time", "last_over_time",
                                            "present_over_time", "sum_over_time", "avg_over_time",
                                            "increase",          "changes",       "resets"};
    /* Multiples of half an interval, so that edges often fall on a sample. */
    int64_t width_ms = (1 + pick(seed, 4 << pick(seed, 11))) * INTERVAL_MS / 2;
    trial->range.step_ms = (1 + pick(seed, 2 << pick(seed, 11))) * INTERVAL_MS / 2;
    trial->range.start_ms = pick(seed, 2 * SAMPLE_COUNT) * INTERVAL_MS / 2 - trial->range.step_ms;
    trial->range.end_ms = trial->range.start_ms + (STEP_COUNT - 1) * trial->range.step_ms;
    size_t function = (size_t)pick(seed, TM_COUNT(functions) + 1);
    if (function == TM_COUNT(functions))
        snprintf(trial->expression, sizeof trial->expression, "sum(x + timestamp(x))");
    else
        snprintf(trial->expression, sizeof trial->expression, "sum(%s(x[%" PRId64 "ms]))", functions[function],
                 width_ms);
}

static void ask_step_by_step(struct query_world *world, struct trial *trial)
{
    bool has_any = false;
    struct tm_buffer line = {0};
    tm_buffer_add_text(&trial->wanted, "{}");
    for (int64_t ms = trial->range.start_ms; ms <= trial->range.end_ms; ms += trial->range.step_ms) {
        struct promql_request instant = {.start_ms = ms, .end_ms = ms};
        tm_buffer_clear(&line);
        assert_int_equal(query_world_ask(world, tm_slice_of(trial->expression), instant, &line, NULL), TM_OK);
        struct tm_slice answer = tm_slice_trim(tm_buffer_slice(&line));
        has_any |= tm_slice_take_prefix(&answer, "{}");
        tm_buffer_add_slice(&trial->wanted, answer.len ? answer : TM_SLICE(" _"));
    }
    tm_buffer_add_char(&trial->wanted, '\n');
    if (!has_any)
        tm_buffer_clear(&trial->wanted);
    tm_buffer_free(&line);
}

static void a_range_query_agrees_with_its_instants(void **state)
{
    struct query_world *world = *state;
    unsigned seed = 1;
    struct trial trials[CASE_COUNT] = {0};
    given_a_series(world, &seed);
    for (size_t i = 0; i < CASE_COUNT; i++) {
        make_trial(&trials[i], &seed);
        ask_step_by_step(world, &trials[i]);
    }

    assert_int_equal(store_maintain(world->store, true, NULL), TM_OK);
    for (size_t i = 0; i < CASE_COUNT; i++) {
        struct tm_buffer got = {0};
        assert_int_equal(query_world_ask(world, tm_slice_of(trials[i].expression), trials[i].range, &got, NULL), TM_OK);
        assert_string_equal(tm_buffer_text(&got), tm_buffer_text(&trials[i].wanted));
        tm_buffer_free(&got);
        tm_buffer_free(&trials[i].wanted);
    }
}

/* Samples `from` up to `to` of a counter with gaps, idle stretches and a few restarts. The seed sets which. */
static void given_a_counter(struct query_world *world, const char *series, unsigned seed, int from, int to)
{
    struct tm_buffer values = {0};
    int64_t hundredths = 0;
    for (int i = 0, start = (int)seed * 100, marker = seed == 3 ? 1234 : -1; i < to; i++) {
        hundredths = pick(&seed, 1500) ? hundredths + (i / 800 == 2 ? 0 : pick(&seed, 40)) : 0;
        if (i < TM_MAX(from, start) || i % 97 < 3 || i % 700 > 660)
            tm_buffer_add_text(&values, "_ ");
        else
            tm_buffer_printf(&values, i == marker ? "stale " : "%.2f ", (double)hundredths / 100);
    }
    query_world_load(world, tm_slice_of(series), tm_buffer_slice(&values), INTERVAL_MS);
    tm_buffer_free(&values);
}

static void given_counters(struct query_world *world, const char *name, int from, int to)
{
    for (unsigned n = 0; n < 6; n++) {
        char series[32];
        snprintf(series, sizeof series, "%s{n=\"%u\"}", name, n);
        given_a_counter(world, series, n, from, to);
    }
}

static void ask_of(struct query_world *world, const char *name, int64_t width_ms, struct promql_request range,
                   struct tm_buffer *out)
{
    char expression[64];
    snprintf(expression, sizeof expression, "increase(%s[%" PRId64 "ms])", name, width_ms);
    tm_buffer_clear(out);
    assert_int_equal(query_world_ask(world, tm_slice_of(expression), range, out, NULL), TM_OK);
}

static void the_ends_of_windows_give_the_increase_that_all_samples_give(void **state)
{
    struct query_world *world = *state;
    for (int from = 0; from < 2 * SAMPLE_COUNT; from += 2500) {
        assert_int_equal(store_maintain(world->store, true, NULL), TM_OK);
        given_counters(world, "sealed", from, TM_MIN(from + 2500, 2 * SAMPLE_COUNT));
    }
    given_counters(world, "fresh", 0, 2 * SAMPLE_COUNT);

    unsigned seed = 1;
    struct tm_buffer got = {0};
    struct tm_buffer wanted = {0};
    for (size_t i = 0; i < CASE_COUNT; i++) {
        int64_t width_ms = (1 + pick(&seed, 8 << pick(&seed, 11))) * INTERVAL_MS / 2;
        struct promql_request range = {.start_ms = pick(&seed, 4 * SAMPLE_COUNT) * INTERVAL_MS / 2};
        range.step_ms = i % 5 ? (20 + pick(&seed, 8 << pick(&seed, 8))) * INTERVAL_MS / 2 : 0;
        range.end_ms = range.start_ms + pick(&seed, 40) * range.step_ms;
        ask_of(world, "sealed", width_ms, range, &got);
        ask_of(world, "fresh", width_ms, range, &wanted);
        assert_string_equal(tm_buffer_text(&got), tm_buffer_text(&wanted));
    }
    tm_buffer_free(&got);
    tm_buffer_free(&wanted);
}

/* Neighbours with the same times share their windows. These also have as many samples at other times, and start at 0.
 */
static void a_series_has_the_same_rate_among_others_as_alone(void **state)
{
    static const char *const values[] = {"100+3*40",   "0+7*40",           "50+1*20 0+2*20",   "_ 9+1*40",
                                         "_ 900+5*40", "1+1*20 _ 30+1*20", "4+2*21 _ 60+1*19", "4+9*21 _ 600+1*19"};
    struct query_world *world = *state;
    struct promql_request range = {.end_ms = INT64_C(45) * INTERVAL_MS, .step_ms = 3 * INTERVAL_MS / 2};
    struct tm_buffer alone = {0};
    struct tm_buffer together = {0};
    for (size_t n = 0; n < TM_COUNT(values); n++) {
        char text[64];
        snprintf(text, sizeof text, "x{n=\"%zu\"}", n);
        query_world_load(world, tm_slice_of(text), tm_slice_of(values[n]), INTERVAL_MS);
        snprintf(text, sizeof text, "rate(x{n=\"%zu\"}[45s])", n);
        struct tm_buffer line = {0};
        assert_int_equal(query_world_ask(world, tm_slice_of(text), range, &line, NULL), TM_OK);
        assert_true(line.len > 100);
        tm_buffer_add_slice(&alone, tm_buffer_slice(&line));
        tm_buffer_free(&line);
    }
    assert_int_equal(query_world_ask(world, TM_SLICE("rate(x[45s])"), range, &together, NULL), TM_OK);
    assert_string_equal(tm_buffer_text(&together), tm_buffer_text(&alone));
    tm_buffer_free(&alone);
    tm_buffer_free(&together);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_range_query_agrees_with_its_instants, query_world_setup,
                                        query_world_teardown),
        cmocka_unit_test_setup_teardown(a_series_has_the_same_rate_among_others_as_alone, query_world_setup,
                                        query_world_teardown),
        cmocka_unit_test_setup_teardown(the_ends_of_windows_give_the_increase_that_all_samples_give, query_world_setup,
                                        query_world_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
