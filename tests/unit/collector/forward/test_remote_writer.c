#include "collector/forward/remote_writer.h"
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
    struct remote_writer writer;
    struct tm_clock clock;
    struct inflater inflater;
    int script[8];
    size_t script_at;
    int64_t retry_after_ms;
    int64_t oldest_ms;
    int refusal_status; /* 0: 400 */
    const char *refusal_text;
    bool drops_connections;

    size_t requests;
    int64_t paused_ms;
    int times_taken[SAMPLES];
    struct tm_error trouble;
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
            if (sample.time_ms < world->oldest_ms) {
                reply->status = world->refusal_status ? world->refusal_status : 400;
                reply->body = tm_slice_of(world->refusal_text);
            } else {
                world->times_taken[sample.time_ms]++;
            }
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

static void note_trouble(void *context, const struct tm_error *cause)
{
    struct world *world = context;
    world->trouble = cause ? *cause : (struct tm_error){""};
}

static int set_up(void **state)
{
    struct world *world = *state = test_calloc(1, sizeof *world);
    world->writer.link = (struct remote_link){"target", post, pause_for, note_trouble, world, &world->clock};
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    remote_writer_free(&world->writer);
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
    assert_true(remote_writer_send(&world->writer, &(struct holdback_queue){.samples = samples, .count = count}, kind));
}

static void whatever_does_not_blame_the_samples_is_tried_again(void **state)
{
    struct world *world = *state;
    memcpy(world->script, (int[]){UNREACHABLE, 500, 429, 401, 404, 301}, 6 * sizeof(int));
    send_times(world, 0, 1, HOLDBACK_CURRENT);
    assert_int_equal(world->times_taken[0], 1);
    assert_int_equal(world->writer.failed_requests, 6);
    assert_in_range(world->paused_ms, 6300 / 2, 6300);
    assert_false(world->writer.is_down);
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
    assert_int_equal(world->writer.refused_samples, 3);
    assert_int_equal(world->writer.sent_samples, SAMPLES - 3);
}

static void refused_late_samples_cost_few_requests(void **state)
{
    struct world *world = *state;
    world->oldest_ms = SAMPLES;
    send_times(world, 0, SAMPLES, HOLDBACK_LATE);
    assert_int_equal(world->writer.refused_samples, SAMPLES);
    assert_in_range(world->requests, 1, 50);
}

static void one_sample_that_is_too_old_costs_no_other(void **state)
{
    struct world *world = *state;
    world->oldest_ms = 1;
    world->refusal_status = 500;
    world->refusal_text = "too old sample\n";
    send_times(world, 0, SAMPLES, HOLDBACK_LATE);
    assert_int_equal(world->writer.refused_samples, 1);
    assert_int_equal(world->writer.sent_samples, SAMPLES - 1);
    assert_int_equal(world->paused_ms, 0);
}

static void a_server_error_is_blamed_on_samples_only_while_others_are_taken(void **state)
{
    struct world *world = *state;
    send_times(world, 9, 1, HOLDBACK_CURRENT);
    memcpy(world->script, (int[]){500, 500, 500, 500, 500, 500, 500}, 7 * sizeof(int));
    send_times(world, 8, 1, HOLDBACK_CURRENT);
    assert_int_equal(world->times_taken[8], 1);

    world->oldest_ms = 1;
    world->refusal_status = 500;
    send_times(world, 0, 4, HOLDBACK_CURRENT);
    assert_int_equal(world->writer.refused_samples, 1);
    assert_int_equal(world->writer.sent_samples, 5);
}

static void an_address_that_refuses_even_nothing_costs_no_sample(void **state)
{
    struct world *world = *state;
    memcpy(world->script, (int[]){400, 400, 422, 422}, 4 * sizeof(int));
    send_times(world, 0, 2, HOLDBACK_CURRENT);
    assert_int_equal(world->writer.sent_samples, 2);
    assert_int_equal(world->writer.failed_requests, 2);
    assert_string_equal(world->trouble.message, "");
}

static void a_target_that_keeps_what_it_can_is_not_asked_again(void **state)
{
    struct world *world = *state;
    world->oldest_ms = SAMPLES;
    world->refusal_text = "user=a: per-user series limit of 5 exceeded (err-mimir-max-series-per-user)";
    send_times(world, 0, SAMPLES, HOLDBACK_CURRENT);
    assert_int_equal(world->requests, 1);
    assert_int_equal(world->writer.partial_samples, SAMPLES);
    assert_non_null(strstr(world->trouble.message, "series limit"));
}

static void refusals_in_unknown_words_cost_a_bounded_number_of_requests(void **state)
{
    struct world *world = *state;
    world->oldest_ms = SAMPLES;
    send_times(world, 0, SAMPLES, HOLDBACK_CURRENT);
    assert_in_range(world->requests, 1, 130);
    assert_int_equal(world->writer.refused_samples, SAMPLES);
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
    assert_int_equal(world->writer.sent_samples, 4);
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
        cmocka_unit_test_setup_teardown(one_sample_that_is_too_old_costs_no_other, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_server_error_is_blamed_on_samples_only_while_others_are_taken, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_address_that_refuses_even_nothing_costs_no_sample, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_target_that_keeps_what_it_can_is_not_asked_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(refusals_in_unknown_words_cost_a_bounded_number_of_requests, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_target_that_vanished_gets_its_last_twenty_seconds_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_lost_connection_is_a_crash_unless_it_is_a_habit, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
