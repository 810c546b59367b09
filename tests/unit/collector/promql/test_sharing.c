#include "common/base/pool.h"
#include "tests/unit/collector/promql/query_world.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "collector/store/batch.h"
#include "common/prom/promtext.h"

enum { SERIES = 560, ROUNDS = 240, INTERVAL_MS = 10000, CORES = 4 };

/* Values of very different sizes, so that any other order of a sum would round otherwise. Some series come and go. */
static void load(struct query_world *world, int from, int to)
{
    struct store_batch *batch = store_batch_new(world->store);
    for (int i = 0; i < SERIES; i++) {
        char text[64];
        struct tm_buffer labels = {0};
        snprintf(text, sizeof text, "m{group=\"%d\",n=\"%d\"}", i % 7, i);
        assert_int_equal(promtext_labels(tm_slice_of(text), &labels, NULL), TM_OK);
        struct store_series *series = store_batch_intern(batch, 0, TM_SLICE(""), tm_buffer_slice(&labels), 0);
        for (int round = from; round < to && (i + from) % 11; round++) {
            double value = (i + round) % 97 ? ldexp(round % 200 * 1.1, i % 50) : tm_from_bits(TM_STALE_BITS);
            store_batch_add(batch, series, (int64_t)round * INTERVAL_MS, value);
        }
        tm_buffer_free(&labels);
    }
    assert_int_equal(store_batch_commit(batch, NULL, NULL), TM_OK);
}

static int set_up(void **state)
{
    query_world_setup(state);
    struct query_world *world = *state;
    for (int part = 0; part < 3; part++) {
        load(world, part * ROUNDS / 3, (part + 1) * ROUNDS / 3);
        if (part < 2)
            assert_int_equal(store_maintain(world->store, true, NULL), TM_OK);
    }
    return 0;
}

struct recording {
    struct tm_buffer bytes;
    size_t series_left; /* until it fails; 0: no end */
};

static enum tm_status record(void *context, struct tm_slice labels, struct tm_points points, struct tm_error *err)
{
    struct recording *recording = context;
    tm_buffer_add_slice(&recording->bytes, labels);
    tm_buffer_add(&recording->bytes, points.times_ms, points.count * sizeof *points.times_ms);
    tm_buffer_add(&recording->bytes, points.values, points.count * sizeof *points.values);
    return --recording->series_left ? TM_OK : tm_fail(err, TM_LIMIT, "enough");
}

static enum tm_status ask(struct query_world *world, const char *expression, struct pool *helpers,
                          struct recording *out)
{
    const struct promql_request request = {.end_ms = (int64_t)ROUNDS * INTERVAL_MS,
                                           .step_ms = 15000,
                                           .lookback_ms = TM_LOOKBACK_MS,
                                           .helpers = helpers,
                                           .receive = record,
                                           .context = out};
    struct tm_error err;
    return promql_run(world->store, tm_slice_of(expression), &request, &(struct promql_outcome){0}, &err);
}

static void assert_same(struct query_world *world, const char *expression, size_t most_series, enum tm_status status)
{
    struct pool *pool = NULL;
    assert_int_equal(pool_open(&(struct pool_options){"helper", CORES, 0, CORES, NULL}, &pool, NULL), TM_OK);
    struct recording alone = {.series_left = most_series}, shared = alone;
    assert_int_equal(ask(world, expression, NULL, &alone), status);
    assert_int_equal(ask(world, expression, pool, &shared), status);
    assert_true(pool_load(pool).borrowings > 0 && alone.bytes.len > 0);
    assert_true(tm_slice_equal(tm_buffer_slice(&alone.bytes), tm_buffer_slice(&shared.bytes)));
    pool_close(pool);
    tm_buffer_free(&alone.bytes);
    tm_buffer_free(&shared.bytes);
}

static void several_cores_give_the_answer_of_one_bit_for_bit(void **state)
{
    static const char *const expressions[] = {
        "m",
        "sum by (group) (rate(m[5m]))",
        "stddev(avg_over_time(m{n=~\".*[1-8]\"}[2m] offset 1m))",
        "topk(3, quantile_over_time(0.9, m[1m]))",
        "sum(predict_linear(m[3m], time()) / on (n) timestamp(m))",
    };
    for (size_t i = 0; i < TM_COUNT(expressions); i++)
        assert_same(*state, expressions[i], 0, TM_OK);
}

static void a_failure_further_up_ends_the_work_at_the_same_series(void **state)
{
    assert_same(*state, "m", 400, TM_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(several_cores_give_the_answer_of_one_bit_for_bit),
        cmocka_unit_test(a_failure_further_up_ends_the_work_at_the_same_series),
    };
    return cmocka_run_group_tests(tests, set_up, query_world_teardown);
}
