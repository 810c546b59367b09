#include "reporter/sources/erlang.h"
#include "reporter/sources/htcondor.h"
#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void answer(struct fake_host *host, struct erlang_history *history, int rex_reductions, int other_reductions)
{
    char text[256];
    snprintf(
        text, sizeof text,
        "{ok, \"node 614062 77 48;memory total 9000000000;process 726578 900 %d 0;process 3C302E392E303E 5 %d 3\"}",
        rex_reductions, other_reductions);
    struct samples *samples = samples_new(host->config.common_labels, 100);
    assert_int_equal(erlang_read_answer(tm_slice_of(text), history, samples, NULL), TM_OK);
    tm_buffer_clear(&host->text);
    samples_write(samples, PROMTEXT_NO_TIME, &host->text);
    samples_free(samples);
}

static void an_erlang_process_that_only_answers_the_probe_looks_idle(void **state)
{
    struct fake_host *host = *state;
    struct erlang_history history = {0};
    answer(host, &history, 1000, 1000);
    assert_sum(host, "erlang_memory_bytes", "node=\"a@b\",kind=\"total\"", 9000000000);
    assert_sum(host, "erlang_process_messages", "process=\"<0.9.0>\"", 3);

    answer(host, &history, 1052, 1002);
    answer(host, &history, 1104, 1004);
    assert_sum(host, "erlang_process_reductions_total", "rex", 1000);
    assert_sum(host, "erlang_process_reductions_total", "<0.9.0>", 1000);

    answer(host, &history, 2000, 1050);
    assert_sum(host, "erlang_process_reductions_total", "rex", 2000);
    assert_sum(host, "erlang_process_reductions_total", "<0.9.0>", 1050);
}

static void an_erlang_error_is_quoted(void **state)
{
    (void)state;
    struct erlang_history history = {0};
    struct tm_error err;
    assert_int_equal(erlang_read_answer(TM_SLICE("{error, \"*** eval: undef\nmore\"}"), &history, NULL, &err),
                     TM_INVALID);
    assert_string_equal(err.message, "the node answered: {error, \"*** eval: undef");
}

static void htcondor_updates_come_from_the_true_counters(void **state)
{
    struct fake_host *host = *state;
    struct samples *samples = samples_new(host->config.common_labels, 100);
    htcondor_add_collector_ad(
        samples, TM_SLICE("cm"),
        TM_SLICE("RecentUpdatesTotal_Slot = 5\r\nUpdatesTotal = 3034\r\nUpdatesTotal_Slot = 3007\r\n"
                 "UpdatesTotal_Job_Router=27\nUpdatesLost_Slot = 2\nUpdatesLostMax = 9\n"
                 "ActiveQueryWorkersPeak = 8\nactivequeryworkers = 1\nPendingQueries = undefined"));
    samples_write(samples, PROMTEXT_NO_TIME, &host->text);
    samples_free(samples);

    assert_sum(host, "updates_total", "", 3034);
    assert_sum(host, "updates_total", "daemon=\"condor_collector\",pool=\"cm\",type=\"Job_Router\"", 27);
    assert_sum(host, "htcondor_updates_lost_total", "", 2);
    assert_sum(host, "htcondor_query_workers", "", 1);
    assert_absent(host, "htcondor_pending_queries", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_erlang_process_that_only_answers_the_probe_looks_idle, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(an_erlang_error_is_quoted, fake_host_set_up, fake_host_tear_down),
        cmocka_unit_test_setup_teardown(htcondor_updates_come_from_the_true_counters, fake_host_set_up,
                                        fake_host_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
