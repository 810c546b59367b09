/* Whole passes over a real store, on a clock that the test moves. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/findings/backtest.h"
#include "collector/findings/examination.h"
#include "collector/findings/findings_state.h"
#include "collector/findings/records.h"
#include "collector/findings/rows.h"
#include "collector/history/history.h"
#include "collector/store/batch.h"

#define PATH_TEMPLATE "/tmp/tidemark-test-XXXXXX"

struct world {
    char folder[sizeof PATH_TEMPLATE], path[64];
    struct tm_clock clock;
    struct findings_options options;
    struct store *store;
    struct findings *findings;
    struct tm_error err;
};

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);
    assert_non_null(mkdtemp(memcpy(world->folder, PATH_TEMPLATE, sizeof PATH_TEMPLATE)));
    snprintf(world->path, sizeof world->path, "%s/db", world->folder);
    world->clock.wall_ms = TM_DAYS(21000);
    struct findings_options *options = &world->options;
    *options = (struct findings_options){.clock = &world->clock, .detect_after_ms = TM_MINUTES(30)};
    assert_int_equal(db_open(&(struct db_options){.path = world->path}, &options->db, &world->err), TM_OK);
    struct store_options store = {.clock = &world->clock, .no_upkeep = true};
    assert_int_equal(store_open(options->db, &store, &world->store, &world->err), TM_OK);
    assert_int_equal(history_open(world->store, &(struct history_options){0}, &options->history, &world->err), TM_OK);
    return findings_open(options, &world->findings, &world->err);
}

static int tear_down(void **state)
{
    struct world *world = *state;
    findings_close(world->findings);
    history_close(world->options.history);
    store_close(world->store);
    db_close(world->options.db);
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < TM_COUNT(suffixes); i++) {
        snprintf(world->path, sizeof world->path, "%s/db%s", world->folder, suffixes[i]);
        unlink(world->path);
    }
    rmdir(world->folder);
    free(world);
    return 0;
}

static void given_sample(struct world *world, const char *metric, double value)
{
    struct label labels[] = {{TM_SLICE(LABEL_METRIC_NAME), tm_slice_of(metric)}, {TM_SLICE("host"), TM_SLICE("db1")}};
    struct tm_buffer packed = {0};
    assert_int_equal(labels_pack(labels, TM_COUNT(labels), &packed, &world->err), TM_OK);
    struct store_batch *batch = store_batch_new(world->store);
    store_batch_add_labelled(batch, tm_buffer_slice(&packed), world->clock.wall_ms, value);
    assert_int_equal(store_batch_commit(batch, NULL, &world->err), TM_OK);
    tm_buffer_free(&packed);
}

static size_t open_after(struct world *world, int64_t wait_ms, enum finding_kind kind)
{
    struct tm_arena arena = {0};
    struct finding_list open;
    tm_clock_advance(&world->clock, wait_ms);
    if (findings_detect(world->findings, &world->err) != TM_OK)
        fail_msg("%s", world->err.message);
    assert_int_equal(findings_list(world->findings, FINDINGS_OPEN, &arena, &open, &world->err), TM_OK);
    size_t count = 0;
    for (size_t i = 0; i < open.count; i++)
        count += open.items[i].kind == kind;
    tm_arena_free(&arena);
    return count;
}

static void restart_after(struct world *world, int64_t away_ms)
{
    findings_close(world->findings);
    tm_clock_advance(&world->clock, away_ms);
    assert_int_equal(findings_open(&world->options, &world->findings, &world->err), TM_OK);
}

static void a_host_is_silent_after_five_minutes_and_until_it_returns(void **state)
{
    struct world *world = *state;
    given_sample(world, "tidemark_reporter_interval_seconds", 10);
    assert_int_equal(open_after(world, TM_MINUTES(5) - 1, FINDING_HOST_SILENT), 0);
    assert_int_equal(open_after(world, 1, FINDING_HOST_SILENT), 1);
    for (int week = 0; week < 3; week++)
        assert_int_equal(open_after(world, TM_DAYS(7), FINDING_HOST_SILENT), 1);

    for (int minute = 0; minute <= 10; minute++) {
        given_sample(world, "tidemark_reporter_interval_seconds", 10);
        assert_int_equal(open_after(world, TM_MINUTES(1), FINDING_HOST_SILENT), minute < 10);
    }
}

static void a_slow_reporter_may_miss_two_reports(void **state)
{
    struct world *world = *state;
    given_sample(world, "tidemark_reporter_interval_seconds", 600);
    assert_int_equal(open_after(world, TM_MINUTES(29), FINDING_HOST_SILENT), 0);
    assert_int_equal(open_after(world, TM_MINUTES(1), FINDING_HOST_SILENT), 1);
}

static void a_host_is_not_blamed_for_the_collectors_absence(void **state)
{
    struct world *world = *state;
    given_sample(world, "tidemark_reporter_interval_seconds", 10);
    assert_int_equal(open_after(world, TM_SECONDS(5), FINDING_HOST_SILENT), 0);
    restart_after(world, TM_HOURS(2));
    assert_int_equal(open_after(world, TM_MINUTES(1), FINDING_HOST_SILENT), 0);
    assert_int_equal(open_after(world, TM_MINUTES(4), FINDING_HOST_SILENT), 1);
}

static void a_kill_between_two_distant_passes_is_found(void **state)
{
    struct world *world = *state;
    given_sample(world, "tidemark_host_oom_kills_total", 0);
    assert_int_equal(open_after(world, TM_MINUTES(1), FINDING_OOM_KILL), 0);
    given_sample(world, "tidemark_host_oom_kills_total", 1);
    assert_int_equal(open_after(world, TM_HOURS(3), FINDING_OOM_KILL), 1);
}

static void the_thread_detects_while_rules_change_and_hosts_retire(void **state)
{
    struct world *world = *state;
    struct detect_section rule = {.name = "quiet", .match = "{host=\"other\"}", .off = true};
    given_sample(world, "tidemark_reporter_interval_seconds", 10);
    world->options.detect_interval_ms = 1;
    restart_after(world, TM_HOURS(1));
    for (int i = 0; i < 20; i++) {
        assert_int_equal(findings_set_rules(world->findings, (struct flag_items){&rule, 1}, &world->err), TM_OK);
        assert_int_equal(findings_retire_host(world->findings, TM_SLICE("other"), &world->err), TM_OK);
        assert_int_equal(open_after(world, 1, FINDING_HOST_SILENT), 1);
    }
    assert_int_equal(findings_retire_host(world->findings, TM_SLICE("db1"), &world->err), TM_OK);
    assert_int_equal(open_after(world, 1, FINDING_HOST_SILENT), 0);
}

static struct finding blank_finding(void)
{
    return (struct finding){.labels = TM_SLICE(""),
                            .first_labels = TM_SLICE(""),
                            .summary = "",
                            .outlook = "",
                            .advice = "",
                            .command = "",
                            .evidence = "{}",
                            .chart = "{}",
                            .examination = {.member = "", .sentence = ""},
                            .event = "changed"};
}

static void each_finding_keeps_its_newest_events_in_order(void **state)
{
    struct world *world = *state;
    struct finding finding = blank_finding();
    for (finding.updated_ms = 1; finding.updated_ms <= RECORDS_MAX_EVENTS + 10; finding.updated_ms++) {
        finding.id.text[0] = finding.updated_ms == 3 ? 'a' : 'b';
        assert_int_equal(records_save_findings(world->options.db, (struct finding_list){&finding, 1}, NULL), TM_OK);
    }
    struct tm_arena arena = {0};
    struct finding_event *events = NULL;
    size_t count = 0;
    assert_int_equal(records_load_events(world->options.db, TM_SLICE("a"), &arena, &events, &count, NULL), TM_OK);
    assert_int_equal(count, 1);
    assert_int_equal(records_load_events(world->options.db, TM_SLICE("b"), &arena, &events, &count, NULL), TM_OK);
    assert_int_equal(count, RECORDS_MAX_EVENTS);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(events[i].time_ms, 11 + i);
    tm_arena_free(&arena);
}

static bool is_asked_after(struct world *world, int64_t wait_ms)
{
    struct tm_buffer line = {0};
    tm_clock_advance(&world->clock, wait_ms);
    bool is_asked = examination_ask(world->findings, TM_SLICE("db1"), &line);
    tm_buffer_free(&line);
    return is_asked;
}

static void a_leak_is_examined_again_after_a_failure_and_not_after_an_answer(void **state)
{
    struct world *world = *state;
    struct tm_buffer labels = {0};
    labels_add(&labels, (struct label){TM_SLICE("host"), TM_SLICE("db1")});
    labels_add(&labels, (struct label){TM_SLICE("program"), TM_SLICE("app")});
    struct finding leak = blank_finding();
    leak.id.text[0] = 'a';
    leak.kind = FINDING_LEAK;
    leak.labels = tm_buffer_slice(&labels);
    leak.sightings = 1;
    assert_int_equal(records_save_findings(world->options.db, (struct finding_list){&leak, 1}, NULL), TM_OK);
    tm_buffer_free(&labels);
    restart_after(world, 1);

    struct tm_slice failure = TM_SLICE("{\"finding\":\"a\",\"pid\":7,\"error\":\"it has ended\"}");
    assert_true(is_asked_after(world, 1));
    assert_int_equal(examination_answer(world->findings, TM_SLICE("db1"), failure, NULL), TM_OK);
    assert_false(is_asked_after(world, TM_MINUTES(14)));
    assert_true(is_asked_after(world, TM_MINUTES(1)));
    struct tm_slice answer = TM_SLICE("{\"finding\":\"a\",\"pid\":8,\"why\":{}}");
    assert_int_equal(examination_answer(world->findings, TM_SLICE("db1"), answer, NULL), TM_OK);
    assert_false(is_asked_after(world, TM_HOURS(1)));
}

/* A host that fills up twice over a day, kills a process, and falls silent for a while. */
static void given_report_at(struct world *world, int64_t minute)
{
    if (minute > 600 && minute < 660)
        return;
    given_sample(world, "tidemark_reporter_interval_seconds", 300);
    given_sample(world, "tidemark_host_memory_total_bytes", 1e9);
    given_sample(world, "tidemark_host_memory_available_bytes", minute % 400 > 300 ? 1e7 : 5e8);
    given_sample(world, "tidemark_host_oom_kills_total", minute > 380);
}

static void a_backtest_says_just_what_was_told_live(void **state)
{
    struct world *world = *state;
    struct tm_buffer live = {0}, replayed = {0};
    struct tm_json live_json = {.out = &live}, replayed_json = {.out = &replayed};
    atomic_bool never = false;
    struct backtest_request request = {
        .start_ms = world->clock.wall_ms + TM_SECONDS(1), .step_ms = TM_MINUTES(5), .cancel = &never};
    size_t told = 0;
    world->findings->has_receivers = true;
    for (int64_t minute = 0; minute < 1000; minute += 5) {
        given_report_at(world, minute);
        open_after(world, TM_SECONDS(1), FINDING_LEAK);
        struct notice_list notices = world->findings->ledger.notices;
        for (size_t i = 0; i < notices.count; i++) {
            const char *body = notices.items[i].news.bodies[CHANNEL_WEBHOOK];
            told += body != NULL;
            if (body)
                tm_json_raw(&live_json, tm_slice_of(body));
        }
        request.end_ms = world->clock.wall_ms;
        tm_clock_advance(&world->clock, TM_MINUTES(5) - TM_SECONDS(1));
    }
    assert_true(told >= 7);

    struct backtest *backtest = NULL;
    assert_int_equal(backtest_open(world->findings, &request, &backtest, NULL), TM_OK);
    while (!backtest_is_done(backtest))
        assert_int_equal(backtest_step(backtest, &replayed_json, NULL), TM_OK);
    assert_string_equal(tm_buffer_text(&replayed), tm_buffer_text(&live));
    backtest_close(backtest);
    tm_buffer_free(&live);
    tm_buffer_free(&replayed);
}

static int64_t guarded_now_ms(void *store)
{
    return store_now_ms(store);
}

static void given_guard_and_mute(struct world *world)
{
    world->options.guarded = (struct guarded_clock){guarded_now_ms, world->store};
    restart_after(world, 0);
    struct mute mute = {
        .match = TM_SLICE("{}"), .comment = TM_SLICE(""), .until_ms = world->clock.wall_ms + TM_HOURS(1)};
    assert_int_equal(mutes_add(world->options.db, &mute, NULL), TM_OK);
}

static void a_clock_that_jumps_alone_ends_no_mute_and_no_finding(void **state)
{
    struct world *world = *state;
    given_guard_and_mute(world);
    given_sample(world, "tidemark_host_oom_kills_total", 0);
    tm_clock_advance(&world->clock, TM_MINUTES(1));
    given_sample(world, "tidemark_host_oom_kills_total", 1);
    assert_int_equal(open_after(world, 1, FINDING_OOM_KILL), 1);
    world->clock.wall_ms += TM_DAYS(70 * 365);
    for (int i = 0; i < 2; i++)
        assert_int_equal(open_after(world, TM_MINUTES(11), FINDING_OOM_KILL), 1);

    struct tm_arena arena = {0};
    struct finding_list heard;
    assert_int_equal(findings_list(world->findings, FINDINGS_HEARD, &arena, &heard, NULL), TM_OK);
    assert_int_equal(heard.count, 0);
    tm_arena_free(&arena);
}

static void passes_follow_a_jump_that_the_hosts_make_too(void **state)
{
    struct world *world = *state;
    given_guard_and_mute(world);
    world->clock.wall_ms += TM_HOURS(5);
    for (int kills = 0; kills < 2; kills++) {
        tm_clock_advance(&world->clock, TM_MINUTES(1));
        given_sample(world, "tidemark_host_memory_total_bytes", 1e9);
        given_sample(world, "tidemark_host_oom_kills_total", kills);
    }
    assert_int_equal(open_after(world, 1, FINDING_OOM_KILL), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_host_is_silent_after_five_minutes_and_until_it_returns, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_slow_reporter_may_miss_two_reports, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_host_is_not_blamed_for_the_collectors_absence, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_kill_between_two_distant_passes_is_found, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_thread_detects_while_rules_change_and_hosts_retire, set_up, tear_down),
        cmocka_unit_test_setup_teardown(each_finding_keeps_its_newest_events_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_backtest_says_just_what_was_told_live, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_leak_is_examined_again_after_a_failure_and_not_after_an_answer, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_clock_that_jumps_alone_ends_no_mute_and_no_finding, set_up, tear_down),
        cmocka_unit_test_setup_teardown(passes_follow_a_jump_that_the_hosts_make_too, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
