#include "collector/forward/holdback.h"
#include "tests/unit/series_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define START TM_DAYS(20000)
#define STALE tm_from_bits(TM_STALE_BITS)

struct world {
    struct holdback holdback;
    struct store_feed_row row;
};

static int set_up(void **state)
{
    struct world *world = *state = test_calloc(1, sizeof *world);
    world->holdback.interval_ms = 1000;
    world->row.committed_ms = START;
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    holdback_free(&world->holdback);
    test_free(world);
    return 0;
}

/* Each sample is a row of its own. Times count from START. */
static void add(struct world *world, const char *series, int64_t time_ms, double value)
{
    world->row.number++;
    struct store_feed_sample sample = {series_from_text(series), START + time_ms, value};
    assert_true(holdback_add(&world->holdback, &world->row, &sample));
}

/* The queues at a time, as "backfill| current| late". */
static void assert_sends(struct world *world, int64_t now_ms, const char *expected)
{
    struct tm_buffer text = {0};
    assert_true(holdback_release(&world->holdback, START + now_ms, false));
    for (size_t kind = 0; kind < HOLDBACK_KINDS; kind++) {
        const struct holdback_queue *queue = &world->holdback.queues[kind];
        tm_buffer_add_text(&text, kind ? "|" : "");
        for (size_t i = 0; i < queue->count; i++)
            tm_buffer_printf(&text, " %s@%d", series_to_text(queue->samples[i].labels),
                             (int)(queue->samples[i].time_ms - START));
    }
    holdback_clear_queues(&world->holdback, START + now_ms);
    assert_string_equal(tm_buffer_text(&text), expected);
    tm_buffer_free(&text);
}

static void a_window_goes_thinned_when_the_next_starts(void **state)
{
    struct world *world = *state;
    static const double values[] = {5, 1, 9, 4, 6};
    for (int i = 0; i < 5; i++)
        add(world, "m", (int64_t)i * 100, values[i]);
    assert_sends(world, 500, "||");
    add(world, "m", 1000, 5);
    assert_sends(world, 1000, "| m@100 m@200 m@400|");
}

static void a_window_goes_a_second_after_its_end(void **state)
{
    struct world *world = *state;
    add(world, "m", 0, 1);
    assert_sends(world, 1999, "||");
    assert_int_equal(holdback_first_row(&world->holdback), 1);
    assert_sends(world, 2000, "| m@0|");
    assert_int_equal(holdback_first_row(&world->holdback), INT64_MAX);
}

static void a_sender_whose_clock_is_ahead_does_not_hold_the_cursor(void **state)
{
    struct world *world = *state;
    add(world, "m", TM_MINUTES(9), 1);
    assert_sends(world, 2000, "| m@540000|");
}

static void a_window_that_gains_a_sample_after_it_went_sends_only_that(void **state)
{
    struct world *world = *state;
    add(world, "m", 100, 1);
    assert_sends(world, 2000, "| m@100|");
    add(world, "m", 100, 7);
    add(world, "m", 200, 2);
    assert_sends(world, 4000, "| m@200|");
}

static void old_and_late_samples_travel_apart(void **state)
{
    struct world *world = *state;
    add(world, "m", -TM_HOURS(1), 1);
    add(world, "m", 0, 1);
    add(world, "m", -5000, 1);
    assert_sends(world, 2000, " m@-3600000| m@0| m@-5000");
}

static void a_marker_follows_the_samples_before_it(void **state)
{
    struct world *world = *state;
    add(world, "m", 100, 1);
    add(world, "m", 200, STALE);
    add(world, "m", 300, 2);
    assert_sends(world, 300, "| m@100 m@200|");
    assert_sends(world, 2000, "| m@300|");
}

static void without_coalescing_nothing_waits(void **state)
{
    struct world *world = *state;
    world->holdback.interval_ms = 0;
    add(world, "m", 2, 1);
    add(world, "m", 2, 1);
    add(world, "m", 1, 1);
    add(world, "m", 3, 1);
    assert_sends(world, 0, "| m@2 m@3| m@1");
}

static void quiet_series_are_forgotten_and_held_ones_are_not(void **state)
{
    struct world *world = *state;
    add(world, "gone", 0, 1);
    assert_sends(world, 2000, "| gone@0|");
    world->row.committed_ms += TM_MINUTES(11);
    add(world, "m", TM_MINUTES(11), 1);
    assert_sends(world, TM_MINUTES(11), "||");
    assert_int_equal(world->holdback.labels.count, 1);
    assert_sends(world, TM_MINUTES(12), "| m@660000|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_window_goes_thinned_when_the_next_starts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_window_goes_a_second_after_its_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_sender_whose_clock_is_ahead_does_not_hold_the_cursor, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_window_that_gains_a_sample_after_it_went_sends_only_that, set_up, tear_down),
        cmocka_unit_test_setup_teardown(old_and_late_samples_travel_apart, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_marker_follows_the_samples_before_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(without_coalescing_nothing_waits, set_up, tear_down),
        cmocka_unit_test_setup_teardown(quiet_series_are_forgotten_and_held_ones_are_not, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
