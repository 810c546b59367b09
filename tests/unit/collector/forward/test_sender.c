#include "collector/forward/sender.h"
#include "collector/ingest/inflate.h"
#include "collector/ingest/remote_write.h"
#include "tests/unit/series_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { SAMPLES = 1000, UNREACHABLE = -1 };

/* A target that gives scripted answers, and then refuses whole any request with a time below `oldest_ms`. */
struct world {
    struct sender sender;
    struct tm_clock clock;
    struct inflater inflater;
    int script[8];
    size_t script_at;
    int64_t retry_after_ms;
    int64_t oldest_ms;
    bool drops_connections;

    size_t requests;
    int64_t paused_ms;
    int times_taken[SAMPLES];
};

static enum tm_status post(void *context, struct tm_slice body, struct tm_fetch_reply *reply, struct tm_error *err)
{
    struct world *world = context;
    world->requests++;
    *reply =
        (struct tm_fetch_reply){.status = world->script[world->script_at], .retry_after_ms = world->retry_after_ms};
    if (reply->status) {
        world->script_at++;
        return reply->status == UNREACHABLE ? tm_fail(err, TM_IO, "connection refused") : TM_OK;
    }

    struct remote_write_reader reader;
    struct remote_write_item item;
    struct tm_sample sample;
    assert_int_equal(inflate_body(&world->inflater, INFLATE_SNAPPY, body, 1 << 20, &body, err), TM_OK);
    assert_int_equal(remote_write_open(&reader, body, false, err), TM_OK);
    reply->status = 204;
    reply->connection_was_lost = world->drops_connections;
    while (remote_write_next(&reader, &item, err) == TM_OK) {
        while (reply->status == 204 && remote_write_next_sample(&item.samples, &sample, err) == TM_OK) {
            if (sample.time_ms < world->oldest_ms)
                reply->status = 400;
            else
                world->times_taken[sample.time_ms]++;
        }
    }
    remote_write_close(&reader);
    return TM_OK;
}

static bool pause_for(void *context, int64_t pause_ms)
{
    struct world *world = context;
    world->paused_ms += pause_ms;
    return true;
}

static int set_up(void **state)
{
    struct world *world = *state = test_calloc(1, sizeof *world);
    world->sender.link = (struct sender_link){"target", post, pause_for, world, &world->clock};
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    sender_free(&world->sender);
    inflater_free(&world->inflater);
    test_free(world);
    return 0;
}

/* Queues the times in falling order. */
static void send_times(struct world *world, int64_t from_ms, size_t count, enum holdback_kind kind)
{
    struct store_feed_sample samples[SAMPLES];
    struct tm_slice labels = series_from_text("m");
    for (size_t i = 0; i < count; i++)
        samples[count - 1 - i] = (struct store_feed_sample){labels, from_ms + (int64_t)i, 1};
    assert_true(sender_send(&world->sender, &(struct holdback_queue){.samples = samples, .count = count}, kind));
}

static void whatever_does_not_blame_the_samples_is_tried_again(void **state)
{
    struct world *world = *state;
    memcpy(world->script, (int[]){UNREACHABLE, 500, 429, 401, 404, 301}, 6 * sizeof(int));
    send_times(world, 0, 1, HOLDBACK_CURRENT);
    assert_int_equal(world->times_taken[0], 1);
    assert_int_equal(world->sender.failed_requests, 6);
    assert_in_range(world->paused_ms, 6300 / 2, 6300);
    assert_false(world->sender.is_down);
}

static void retry_after_is_obeyed(void **state)
{
    struct world *world = *state;
    world->script[0] = 503;
    world->retry_after_ms = 42000;
    send_times(world, 0, 1, HOLDBACK_CURRENT);
    assert_int_equal(world->paused_ms, 42000);
}

static void a_refusal_costs_only_the_samples_at_fault(void **state)
{
    struct world *world = *state;
    world->oldest_ms = 3;
    send_times(world, 0, SAMPLES, HOLDBACK_CURRENT);
    for (int i = 0; i < SAMPLES; i++)
        assert_int_equal(world->times_taken[i], i >= 3);
    assert_int_equal(world->sender.refused_samples, 3);
    assert_int_equal(world->sender.sent_samples, SAMPLES - 3);
}

static void refused_late_samples_cost_few_requests(void **state)
{
    struct world *world = *state;
    world->oldest_ms = SAMPLES;
    send_times(world, 0, SAMPLES, HOLDBACK_LATE);
    assert_int_equal(world->sender.refused_samples, SAMPLES);
    assert_int_equal(world->requests, 31);
}

static void a_target_that_vanished_gets_its_last_twenty_seconds_again(void **state)
{
    struct world *world = *state;
    send_times(world, 0, 1, HOLDBACK_CURRENT);
    tm_clock_advance(&world->clock, 20001);
    send_times(world, 1, 1, HOLDBACK_CURRENT);
    world->script[0] = 503;
    send_times(world, 2, 1, HOLDBACK_CURRENT);
    assert_memory_equal(world->times_taken, ((int[]){1, 1, 1}), 3 * sizeof(int));

    tm_clock_advance(&world->clock, TM_HOURS(1));
    world->script[1] = world->script[2] = UNREACHABLE;
    send_times(world, 3, 1, HOLDBACK_CURRENT);
    assert_memory_equal(world->times_taken, ((int[]){1, 2, 2, 1}), 4 * sizeof(int));
    assert_int_equal(world->sender.sent_samples, 4);
}

static void a_lost_connection_is_a_crash_unless_it_is_a_habit(void **state)
{
    struct world *world = *state;
    send_times(world, 0, 1, HOLDBACK_CURRENT);
    world->drops_connections = true;
    for (int64_t time_ms = 1; time_ms < 4; time_ms++)
        send_times(world, time_ms, 1, HOLDBACK_CURRENT);
    assert_memory_equal(world->times_taken, ((int[]){2, 1, 1, 1}), 4 * sizeof(int));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(whatever_does_not_blame_the_samples_is_tried_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(retry_after_is_obeyed, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_refusal_costs_only_the_samples_at_fault, set_up, tear_down),
        cmocka_unit_test_setup_teardown(refused_late_samples_cost_few_requests, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_target_that_vanished_gets_its_last_twenty_seconds_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_lost_connection_is_a_crash_unless_it_is_a_habit, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
