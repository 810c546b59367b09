/* What people are told, for what passes see. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <stdlib.h>

#include "collector/findings/ledger.h"
#include "common/base/clock.h"

struct world {
    struct ledger ledger;
    struct audience audience;
    struct mute mute;
    struct tm_arena arena;
    struct tm_buffer told; /* the webhook's events so far, separated by blanks */
    int64_t now_ms;
};

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);
    world->now_ms = TM_DAYS(20000);
    world->audience.collector = "edge";
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    ledger_release(&world->ledger);
    tm_arena_free(&world->arena);
    tm_buffer_free(&world->told);
    free(world);
    return 0;
}

/* From such as leak{host="a",program="p"}. It is a warning, or critical after a '!'. */
static struct finding finding_of(struct world *world, const char *text)
{
    bool is_critical = *text == '!';
    text += is_critical;
    struct finding finding = {.severity = is_critical ? SEVERITY_CRITICAL : SEVERITY_WARNING,
                              .summary = "It grows.",
                              .outlook = "It runs out soon.",
                              .advice = "",
                              .evidence = "{\"seconds_to_limit\":60,\"bytes_per_second\":0.1}",
                              .chart = "{}",
                              .seconds_to_limit = 60,
                              .updated_ms = world->now_ms};
    struct selector selector;
    struct label labels[8];
    struct tm_buffer packed = {0};
    assert_int_equal(selector_parse(tm_slice_of(text), &world->arena, &selector, NULL), TM_OK);
    assert_true(finding_kind_parse(selector_metric(selector), &finding.kind));
    for (size_t i = 0; i < selector.count; i++)
        labels[i] = (struct label){selector.matchers[i].name, selector.matchers[i].value};
    assert_int_equal(labels_pack(labels, selector.count, &packed, NULL), TM_OK);
    finding.labels = tm_arena_copy(&world->arena, labels_without_name(tm_buffer_slice(&packed)));
    finding.id = finding_id_of(finding.kind, finding.labels);
    tm_buffer_free(&packed);
    return finding;
}

/* That many passes, a minute apart, each of which sees the findings in a list that ends with NULL. */
static void passes_see(struct world *world, int passes, const char *const *texts)
{
    for (; passes > 0; passes--) {
        struct finding seen[4];
        struct ledger after;
        struct ledger_pass pass = {.now_ms = world->now_ms += TM_MINUTES(1),
                                   .interval_ms = TM_MINUTES(1),
                                   .after_ms = TM_MINUTES(30),
                                   .seen.items = seen,
                                   .mutes = {&world->mute, world->mute.id != 0},
                                   .audience = &world->audience};
        for (; texts[pass.seen.count]; pass.seen.count++)
            seen[pass.seen.count] = finding_of(world, texts[pass.seen.count]);
        assert_int_equal(ledger_advance(&world->ledger, &pass, &after, NULL), TM_OK);
        ledger_release(&world->ledger);
        world->ledger = after;
        for (size_t i = 0; i < after.notices.count; i++) {
            const char *text = after.notices.items[i].news.bodies[CHANNEL_WEBHOOK];
            json_t *body = text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
            assert_true(body || !text);
            if (body)
                tm_buffer_printf(&world->told, "%s%s", world->told.len ? " " : "",
                                 json_string_value(json_object_get(body, "event")));
            json_decref(body);
        }
    }
}

#define SEE(passes, ...) passes_see(world, (passes), (const char *const[]){__VA_ARGS__, NULL})
#define ASSERT_TOLD(events) assert_string_equal(tm_buffer_text(&world->told), (events))
#define APP "leak{host='a',program='app'}"
#define SILENT_A "host_silent{host='a'}"
#define SILENT_B "host_silent{host='b'}"

static void given_mute(struct world *world, const char *match)
{
    world->mute.id = 1;
    assert_int_equal(selector_parse(tm_slice_of(match), &world->arena, &world->mute.selector, NULL), TM_OK);
}

static void only_two_passes_running_notify(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 20; i++) {
        SEE(1, APP);
        SEE(i % 2 ? 1 : 15, NULL);
    }
    ASSERT_TOLD("");
    SEE(2, APP);
    ASSERT_TOLD("opened");
}

static void a_cause_that_comes_and_goes_becomes_one_alert(void **state)
{
    struct world *world = *state;
    for (int day = 0; day < 10; day++) {
        SEE(3 * 60, APP);
        SEE(21 * 60, NULL);
    }
    ASSERT_TOLD("opened resolved opened");
    SEE(4 * 60, NULL);
    ASSERT_TOLD("opened resolved opened resolved");
    SEE(2 * 24 * 60, NULL);
    assert_int_equal(world->ledger.findings.count + world->ledger.notices.count, 0);
}

static void a_further_host_is_news_only_for_trouble_of_whole_hosts(void **state)
{
    struct world *world = *state;
    SEE(5, APP);
    SEE(5, APP, "leak{host='b',program='app'}");
    ASSERT_TOLD("opened");
    SEE(5, APP, SILENT_A);
    SEE(5, APP, SILENT_A, SILENT_B);
    ASSERT_TOLD("opened opened spread");
}

static void the_next_outage_is_told_while_the_first_is_muted(void **state)
{
    struct world *world = *state;
    SEE(5, SILENT_A);
    given_mute(world, "{host='a'}");
    SEE(5, SILENT_A);
    SEE(1, SILENT_A, SILENT_B);
    assert_int_equal(world->ledger.notices.items[0].state, NOTICE_MUTED);
    SEE(5, SILENT_A, SILENT_B);
    ASSERT_TOLD("opened opened");
}

static void a_host_that_was_told_as_back_is_named_when_it_fails_again(void **state)
{
    struct world *world = *state;
    SEE(20, SILENT_A);
    SEE(12 * 60, NULL);
    SEE(20, SILENT_B);
    SEE(6 * 60, NULL);
    ASSERT_TOLD("opened resolved opened");
    SEE(2, SILENT_A);
    ASSERT_TOLD("opened resolved opened spread");
    assert_non_null(strstr(world->ledger.notices.items[0].news.bodies[CHANNEL_WEBHOOK], "\"hosts\":[\"a\"]"));
    for (int i = 0; i < 5; i++) {
        SEE(30, NULL);
        SEE(30, SILENT_A, SILENT_B);
    }
    world->now_ms -= TM_DAYS(1);
    SEE(30, SILENT_A, SILENT_B);
    ASSERT_TOLD("opened resolved opened spread");
}

static void a_host_that_fails_under_a_mute_is_named_when_that_ends(void **state)
{
    struct world *world = *state;
    given_mute(world, "{host='b'}");
    SEE(5, SILENT_A);
    SEE(60, SILENT_A, SILENT_B);
    ASSERT_TOLD("opened");
    world->mute.id = 0;
    SEE(5, SILENT_A, SILENT_B);
    ASSERT_TOLD("opened spread");
}

static void a_cause_escalates_again_once_it_has_long_been_milder(void **state)
{
    struct world *world = *state;
    SEE(5, APP);
    for (int i = 0; i < 5; i++) {
        SEE(20, "!" APP);
        SEE(90, APP);
    }
    ASSERT_TOLD("opened escalated");
    SEE(60, APP);
    assert_non_null(strstr(world->ledger.notices.items[0].alert, "\"severity\":\"warning\""));
    SEE(5, APP, "!leak{host='b',program='app'}");
    ASSERT_TOLD("opened escalated escalated");
}

static void a_finding_carries_on_when_it_gains_a_unit(void **state)
{
    struct world *world = *state;
    SEE(5, APP);
    const struct finding before = world->ledger.findings.items[0];
    SEE(30, "leak{host='a',program='app',unit='app.service',container='c',namespace='n',workload='w'}");
    ASSERT_TOLD("opened");
    assert_int_equal(world->ledger.findings.count, 1);
    const struct finding *after = &world->ledger.findings.items[0];
    assert_string_equal(after->id.text, before.id.text);
    assert_int_equal(after->opened_ms, before.opened_ms);
    assert_true(tm_slice_is(labels_get(after->labels, TM_SLICE("unit")), "app.service"));
    given_mute(world, "{program='app',unit=''}");
    assert_true(mute_holds(&world->mute, after));
}

static void no_two_findings_share_an_id_and_a_host_is_no_container(void **state)
{
    struct world *world = *state;
    SEE(3, APP, "leak{host='a'}");
    SEE(3, "leak{host='a',program='app',unit='x'}", "leak{host='a',container='c'}");
    SEE(3, APP, "leak{host='a',program='app',unit='x'}", "leak{host='a',program='app',unit='y'}");
    struct finding_list all = world->ledger.findings;
    assert_int_equal(all.count, 5);
    finding_list_sort_unique(&all);
    assert_int_equal(all.count, 5);
}

static void what_has_resolved_has_no_countdown(void **state)
{
    struct world *world = *state;
    SEE(2, APP);
    SEE(11, NULL);
    ASSERT_TOLD("opened resolved");
    const char *body = world->ledger.notices.items[0].news.bodies[CHANNEL_WEBHOOK];
    assert_non_null(strstr(body, "\"evidence\":{\"bytes_per_second\":0.1}"));
    assert_null(strstr(body, "seconds_to_limit"));
    assert_null(strstr(body, "runs out"));
}

static void an_end_that_could_not_be_saved_waits_until_it_can(void **state)
{
    struct world *world = *state;
    SEE(1, APP);
    for (int minute = 0; minute < 60; minute++) {
        world->ledger.is_unsaved = true;
        SEE(1, NULL);
    }
    assert_int_equal(world->ledger.findings.count, 1);
    assert_string_equal(world->ledger.findings.items[0].event, "resolved");
    SEE(1, NULL);
    assert_int_equal(world->ledger.findings.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_two_passes_running_notify, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cause_that_comes_and_goes_becomes_one_alert, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_further_host_is_news_only_for_trouble_of_whole_hosts, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_next_outage_is_told_while_the_first_is_muted, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_host_that_was_told_as_back_is_named_when_it_fails_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_host_that_fails_under_a_mute_is_named_when_that_ends, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_cause_escalates_again_once_it_has_long_been_milder, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_finding_carries_on_when_it_gains_a_unit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_two_findings_share_an_id_and_a_host_is_no_container, set_up, tear_down),
        cmocka_unit_test_setup_teardown(what_has_resolved_has_no_countdown, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_end_that_could_not_be_saved_waits_until_it_can, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
