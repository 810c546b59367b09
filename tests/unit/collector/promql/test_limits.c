/* What a query may cost. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/unit/collector/promql/query_world.h"

struct reply {
    enum tm_status status;
    struct tm_error err;
    char text[64];
};

static struct reply ask(void **state, const char *expression, struct promql_request request)
{
    struct reply reply = {0};
    struct tm_buffer lines = {0};
    reply.status = query_world_ask(*state, tm_slice_of(expression), request, &lines, &reply.err);
    snprintf(reply.text, sizeof reply.text, "%s", tm_buffer_text(&lines));
    tm_buffer_free(&lines);
    return reply;
}

static struct reply ask_repeated(void **state, const char *before, const char *core, const char *after, int times)
{
    struct tm_buffer expression = {0};
    for (int i = 0; i < 2 * times + 1; i++)
        tm_buffer_add_text(&expression, i < times ? before : i == times ? core : after);
    struct reply reply = ask(state, tm_buffer_text(&expression), (struct promql_request){0});
    tm_buffer_free(&expression);
    return reply;
}

static void assert_refused(struct reply reply, enum tm_status status, const char *message)
{
    assert_int_equal(reply.status, status);
    assert_non_null(strstr(reply.err.message, message));
}

static void given_hosts(void **state, int count)
{
    for (int i = 0; i < count; i++) {
        char series[64];
        snprintf(series, sizeof series, "up{host=\"%d\"}", i);
        query_world_load(*state, tm_slice_of(series), TM_SLICE("1"), 1);
    }
}

static void nesting_works_up_to_its_limit(void **state)
{
    assert_string_equal(ask_repeated(state, "abs(", "vector(1)", ")", PROMQL_MAX_DEPTH - 2).text, "{} 1\n");
    assert_string_equal(ask_repeated(state, "", "1", "+1", PROMQL_MAX_DEPTH - 1).text, "{} 512\n");
}

static void deeper_nesting_of_any_kind_is_refused(void **state)
{
    assert_refused(ask_repeated(state, "(", "1", ")", 100000), TM_INVALID, "limit of 512 levels");
    assert_refused(ask_repeated(state, "-", "1", "", 100000), TM_INVALID, "limit of 512 levels");
    assert_refused(ask_repeated(state, "", "1", "+1", 100000), TM_INVALID, "limit of 512 levels");
    assert_refused(ask_repeated(state, "", "1", "^1", 100000), TM_INVALID, "limit of 512 levels");
}

static void a_longer_expression_is_refused(void **state)
{
    assert_string_equal(ask_repeated(state, " ", "1", "", PROMQL_MAX_LENGTH - 1).text, "{} 1\n");
    assert_refused(ask_repeated(state, " ", "1", "", PROMQL_MAX_LENGTH), TM_INVALID, "limit of 262144 bytes");
}

static void a_subquery_with_too_many_steps_is_refused(void **state)
{
    assert_refused(ask(state, "sum_over_time(vector(1)[1y:1ms])", (struct promql_request){0}), TM_LIMIT,
                   "5000000 steps");
}

static void labels_cannot_be_doubled_without_end(void **state)
{
    given_hosts(state, 1);
    assert_refused(ask_repeated(state, "label_join(", "up", ", 'host', '', 'host', 'host')", 40), TM_LIMIT,
                   "labels longer");
    assert_refused(ask_repeated(state, "label_replace(", "up", ", 'host', '$1$1', 'host', '(.*)')", 40), TM_LIMIT,
                   "labels longer");
}

static void a_regex_that_backtracks_without_end_is_stopped(void **state)
{
    query_world_load(*state, TM_SLICE("up{host=\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!\"}"),
                     TM_SLICE("1"), 1);
    assert_refused(ask(state, "up{host=~'(a|aa)+'}", (struct promql_request){0}), TM_LIMIT, "limit of 1000000 steps");
}

/* Forty series of a million steps are 320 MB. */
static void memory_is_needed_for_what_is_kept_and_not_for_what_is_summed(void **state)
{
    given_hosts(state, 40);
    assert_string_equal(ask(state, "last_over_time(count(up @ 0)[1000s:1ms])", (struct promql_request){0}).text,
                        "{} 40\n");
    assert_refused(ask(state, "last_over_time(quantile(0.5, up @ 0)[1000s:1ms])", (struct promql_request){0}), TM_LIMIT,
                   "limit of 256 MiB");
}

/* It would read some 10^10 values. */
static const char endless[] = "quantile_over_time(0.5, vector(time())[1000s:1ms])";

static void the_deadline_stops_the_work_itself(void **state)
{
    struct promql_request request = {.end_ms = 10000, .step_ms = 1, .deadline = tm_deadline_in(100, NULL)};
    assert_refused(ask(state, endless, request), TM_TIMEOUT, "timed out");
}

static void so_does_cancelling(void **state)
{
    atomic_bool cancel = true;
    struct promql_request request = {.end_ms = 10000, .step_ms = 1, .deadline = tm_deadline_in(0, &cancel)};
    assert_refused(ask(state, endless, request), TM_CANCELLED, "cancelled");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, query_world_setup, query_world_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(nesting_works_up_to_its_limit),
        TEST(deeper_nesting_of_any_kind_is_refused),
        TEST(a_longer_expression_is_refused),
        TEST(a_subquery_with_too_many_steps_is_refused),
        TEST(labels_cannot_be_doubled_without_end),
        TEST(a_regex_that_backtracks_without_end_is_stopped),
        TEST(memory_is_needed_for_what_is_kept_and_not_for_what_is_summed),
        TEST(the_deadline_stops_the_work_itself),
        TEST(so_does_cancelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
