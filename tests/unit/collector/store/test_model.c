/* Random pushes through seals, merges, expiry, purges, crashes and reopenings, against plain arrays. */
#include <math.h>
#include <stdlib.h>

#include "tests/unit/collector/store/stored.h"

enum { SERIES = 30, SEEDS = 4, STEPS = 120, RETENTION_MS = 6 * 60 * 60 * 1000 };

struct world {
    struct stored *stored;
    uint64_t random;
    struct sample_list model[SERIES];
    double level[SERIES];
};

static int64_t below(struct world *world, int64_t bound)
{
    return (int64_t)(next_random(&world->random) % (uint64_t)bound);
}

static double next_value(struct world *world, size_t n)
{
    const double odd[] = {NAN,   INFINITY, -INFINITY, -0.0, 5e-324, 1.7976931348623157e308, tm_from_bits(TM_STALE_BITS),
                          0x1p53};
    if (n % 4 == 0 && below(world, 40) == 0)
        return odd[below(world, TM_COUNT(odd))];
    double *level = &world->level[n];
    switch (n % 7) {
    case 0:
        return tm_from_bits(next_random(&world->random));
    case 1:
        return (*level += (double)(below(world, 101) - 50)) * 4096;
    case 2:
        return (*level += (double)below(world, 30)) / 100;
    case 3:
        return (*level += below(world, 50) == 0) * 3000;
    case 4:
        return n % 2 ? (double)((1000 + below(world, 9000)) << (below(world, 8) ? 0 : below(world, 20))) / 1e9
                     : 0.1 * (double)below(world, 1000);
    case 5:
        return ldexp((double)(below(world, 1 << 20) - (1 << 19)), (int)below(world, 44));
    default:
        return 7;
    }
}

static int64_t cutoff_ms(const struct world *world)
{
    return world->stored->options.retention_ms ? world->stored->clock.wall_ms - RETENTION_MS : INT64_MIN;
}

static void add(struct world *world, struct store_batch *batch, size_t n, int64_t time_ms)
{
    double value = next_value(world, n);
    stored_add(world->stored, batch, n, time_ms, value);
    struct sample_list *model = &world->model[n];
    size_t place = model->count;
    while (place > 0 && model->times_ms[place - 1] >= time_ms)
        place--;
    if (time_ms < cutoff_ms(world) || time_ms > world->stored->clock.wall_ms + STORE_MAX_FUTURE_MS ||
        (place < model->count && model->times_ms[place] == time_ms))
        return;
    assert_true(sample_list_reserve(model, 1));
    memmove(model->times_ms + place + 1, model->times_ms + place, (model->count - place) * sizeof(int64_t));
    memmove(model->values + place + 1, model->values + place, (model->count++ - place) * sizeof(double));
    model->times_ms[place] = time_ms;
    model->values[place] = value;
}

static void push_rounds(struct world *world)
{
    struct store_batch *batch = store_batch_new(world->stored->store);
    size_t first = (size_t)below(world, SERIES / 2);
    for (int64_t rounds = 1 + below(world, below(world, 12) ? 30 : 900); rounds > 0; rounds--) {
        int64_t time_ms = world->stored->clock.wall_ms / 1000 * 1000 + 20000 - rounds * 1000 + below(world, 2) * 3;
        for (size_t n = first; n < first + SERIES / 2; n++)
            if (n % 9 || below(world, 10))
                add(world, batch, n, time_ms);
    }
    assert_ok(store_batch_commit(batch, NULL, &err));
}

static void push_strays(struct world *world)
{
    const int64_t wild[] = {0, -1, INT64_MIN, INT64_MAX, 1};
    struct store_batch *batch = store_batch_new(world->stored->store);
    for (int64_t count = below(world, 40); count > 0; count--) {
        int64_t time_ms =
            (world->stored->clock.wall_ms / 1000 + 700 - below(world, below(world, 2) ? 1000 : 30000)) * 1000;
        add(world, batch, (size_t)below(world, SERIES / 3) * 3, below(world, 50) ? time_ms : wild[below(world, 5)]);
    }
    assert_ok(store_batch_commit(batch, NULL, &err));
}

static struct tm_points within(struct tm_points all, int64_t from_ms, int64_t to_ms)
{
    size_t first = 0;
    while (first < all.count && all.times_ms[first] < from_ms)
        first++;
    size_t end = first;
    while (end < all.count && all.times_ms[end] <= to_ms)
        end++;
    return first == end ? (struct tm_points){0}
                        : (struct tm_points){all.times_ms + first, all.values + first, end - first};
}

static struct tm_points expected(const struct world *world, size_t n, struct store_range range)
{
    const struct sample_list *model = &world->model[n];
    return within((struct tm_points){model->times_ms, model->values, model->count},
                  TM_MAX(range.from_ms, cutoff_ms(world)), range.to_ms);
}

static void check_samples(struct world *world, size_t n, struct store_range range)
{
    struct tm_points wanted = expected(world, n, range);
    struct tm_points got = stored_read(world->stored, n, range, NULL);
    assert_int_equal(got.count, wanted.count);
    if (got.count) {
        assert_memory_equal(got.times_ms, wanted.times_ms, got.count * sizeof(int64_t));
        assert_memory_equal(got.values, wanted.values, got.count * sizeof(double));
    }
}

static struct tm_sample reduce(struct tm_points points, enum store_hint_kind kind)
{
    if (kind == STORE_HINT_LAST && points.count)
        return (struct tm_sample){points.times_ms[points.count - 1], points.values[points.count - 1]};
    double extreme = NAN;
    for (size_t i = 0; i < points.count; i++)
        if (isnan(extreme) || (kind == STORE_HINT_MIN ? points.values[i] < extreme : points.values[i] > extreme))
            extreme = points.values[i];
    return (struct tm_sample){points.count > 0, isnan(extreme) ? NAN : extreme + 0.0};
}

static void check_summaries(struct world *world, size_t n)
{
    int64_t windows = 1 + below(world, 4);
    struct store_hint hint = {.kind = 1 + below(world, 3),
                              .step_ms = windows > 1 ? 1000 * (1 + below(world, 5000)) : 0,
                              .width_ms = 1000 * (1 + below(world, 9000))};
    int64_t last_end_ms =
        (world->stored->clock.wall_ms / 1000 + 100 - below(world, below(world, 2) ? 200 : 9000)) * 1000;
    hint.first_end_ms = last_end_ms - (windows - 1) * hint.step_ms;
    struct store_range range = {hint.first_end_ms - hint.width_ms + 1, last_end_ms};
    struct tm_points got = stored_read(world->stored, n, range, &hint);
    for (int64_t i = 0; i < windows; i++) {
        int64_t end_ms = hint.first_end_ms + i * hint.step_ms;
        struct store_range window = {end_ms - hint.width_ms + 1, end_ms};
        struct tm_sample wanted = reduce(expected(world, n, window), hint.kind);
        struct tm_sample found = reduce(within(got, window.from_ms, window.to_ms), hint.kind);
        assert_memory_equal(&found, &wanted, sizeof found);
    }
}

static void check_everything(struct world *world)
{
    size_t total = 0;
    for (size_t n = 0; n < SERIES; n++) {
        check_samples(world, n, EVER);
        total += expected(world, n, EVER).count;
    }
    assert_int_equal(stored_count(world->stored, EVER), total);
}

static void purge_host(struct world *world)
{
    size_t first = (size_t)below(world, SERIES / 5) * 5;
    struct tm_slice host = labels_get(stored_labels(world->stored, first), TM_SLICE("host"));
    assert_ok(store_purge(world->stored->store, host, NULL, 0, &err));
    for (size_t n = first; n < first + 5; n++)
        world->model[n].count = 0;
}

static void take_step(struct world *world)
{
    struct stored *stored = world->stored;
    tm_clock_advance(&stored->clock, 1000 * below(world, 600));
    stored_maintain(stored, below(world, 3) == 0);
    if (below(world, 4))
        push_rounds(world);
    else
        push_strays(world);
    int64_t event = below(world, 40);
    if (event == 0)
        stored_open(stored);
    else if (event == 1)
        purge_host(world);
    if (event == 2 || (event == 1 && below(world, 2))) {
        stored_crash(stored);
        /* The file's trusted time is up to a minute old, and catches up at twice the pace. */
        tm_clock_advance(&stored->clock, TM_MINUTES(2));
        stored_maintain(stored, false);
    }
    for (int i = 0; i < 3; i++) {
        int64_t from_ms = stored->clock.wall_ms - 1000 * below(world, 20000);
        check_samples(world, (size_t)below(world, SERIES),
                      (struct store_range){from_ms, from_ms + 1000 * below(world, 9000)});
        check_summaries(world, (size_t)below(world, SERIES));
    }
}

static void every_read_agrees_with_the_model(void **state)
{
    struct stored *stored = *state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world world = {.stored = stored, .random = seed};
        stored->options.retention_ms = seed % 2 ? RETENTION_MS : 0;
        stored_open(stored);
        for (int step = 1; step <= STEPS; step++) {
            take_step(&world);
            if (step % 40 == 0)
                check_everything(&world);
        }
        /* Far fewer segments than seals: merges took part. */
        assert_in_range(stored_integer(stored, "SELECT count(*) FROM segment"), 1, STEPS / 5);
        assert_int_equal(stored_faults(stored), 0);
        stored_open(stored);
        check_everything(&world);
        stored_close(stored);
        stored_remove_files(stored);
        for (size_t n = 0; n < SERIES; n++)
            sample_list_free(&world.model[n]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {stored_test(every_read_agrees_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
