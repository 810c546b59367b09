#include "collector/ingest/fold_table.h"
#include "common/base/clock.h"
#include "common/prom/promtext.h"
#include "tests/unit/series_text.h"

#include <math.h>
#include <stdio.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define STALE tm_from_bits(TM_STALE_BITS)

struct world {
    struct tm_arena arena;
    struct fold_rule rule;
    struct fold_table table;
    int64_t now_ms;
};

static int set_up(void **state)
{
    struct world *world = *state = test_calloc(1, sizeof *world);
    world->now_ms = TM_DAYS(20000);
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    fold_table_free(&world->table);
    tm_arena_free(&world->arena);
    test_free(world);
    return 0;
}

static void given_rule(struct world *world, const char *text)
{
    fold_table_free(&world->table);
    world->table = (struct fold_table){0};
    assert_int_equal(fold_rule_parse(text, &world->arena, &world->rule, NULL), TM_OK);
}

static void add_at(struct world *world, const char *series, double value, int64_t time_ms)
{
    assert_true(fold_table_add(&world->table, &world->rule, series_from_text(series),
                               (struct tm_sample){time_ms, value}, world->now_ms));
}

static void add(struct world *world, const char *series, double value)
{
    add_at(world, series, value, ++world->now_ms);
}

static void assert_aggregates(struct world *world, const char *expected)
{
    struct tm_buffer text = {0};
    fold_table_aggregate(&world->table, world->now_ms);
    for (size_t i = 0; i < world->table.group_labels.count; i++)
        if (world->table.groups[i].has_value)
            promtext_write_sample(&text, world->table.group_labels.keys[i], world->table.groups[i].value,
                                  PROMTEXT_NO_TIME);
    fold_table_compact(&world->table, world->now_ms);
    assert_string_equal(tm_buffer_text(&text), expected);
    tm_buffer_free(&text);
}

static void each_operation_takes_the_newest_values(void **state)
{
    static const char *const cases[][2] = {
        {"sum without (slot) (m)", "m{host=\"a\"} 8\nm{host=\"b\"} 1\n"},
        {"min by (host) (m)", "m{host=\"a\"} 2\nm{host=\"b\"} 1\n"},
        {"MAX(m) BY (host,)", "m{host=\"a\"} 6\nm{host=\"b\"} 1\n"},
        {"avg by (\"slot\") (m)", "m{slot=\"1\"} 1.5\nm{slot=\"2\"} 6\n"},
        {"count(m)", "m 3\n"},
    };
    struct world *world = *state;
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        given_rule(world, cases[i][0]);
        add(world, "m{host=\"a\",slot=\"1\"}", 100);
        add(world, "m{host=\"a\",slot=\"1\"}", 2);
        add_at(world, "m{host=\"a\",slot=\"1\"}", 50, world->now_ms - 1000);
        add(world, "m{host=\"a\",slot=\"2\"}", 6);
        add(world, "m{host=\"b\",slot=\"1\"}", 1);
        assert_aggregates(world, cases[i][1]);
    }
}

static void a_bad_rule_is_refused(void **state)
{
    static const char *const rules[] = {"",
                                        "m",
                                        "topk(m)",
                                        "sum by (a) m",
                                        "sum(rate(m[1m]))",
                                        "sum(m) + 1",
                                        "sum({})",
                                        "sum by (a) (m) by (b)",
                                        "sum by (a b) (m)"};
    struct world *world = *state;
    for (size_t i = 0; i < TM_COUNT(rules); i++)
        assert_int_equal(fold_rule_parse(rules[i], &world->arena, &world->rule, NULL), TM_INVALID);
}

static void a_member_leaves_by_a_marker_or_by_silence(void **state)
{
    struct world *world = *state;
    given_rule(world, "sum(m)");
    add(world, "m{slot=\"1\"}", 1);
    add(world, "m{slot=\"2\"}", 2);
    add(world, "m{slot=\"2\"}", STALE);
    add_at(world, "m{slot=\"2\"}", 2, world->now_ms - 1);
    assert_aggregates(world, "m 1\n");
    world->now_ms += TM_MINUTES(5);
    assert_aggregates(world, "");
    assert_int_equal(world->table.member_labels.count + world->table.group_labels.count, 0);
}

static void a_counter_adds_increases_and_never_falls(void **state)
{
    struct world *world = *state;
    given_rule(world, "sum(m_total)");
    add(world, "m_total{slot=\"1\"}", 10);
    add(world, "m_total{slot=\"2\"}", 20);
    assert_aggregates(world, "m_total 30\n");
    add(world, "m_total{slot=\"2\"}", 25);
    add(world, "m_total{slot=\"2\"}", STALE);
    assert_aggregates(world, "m_total 35\n");
    add(world, "m_total{slot=\"1\"}", 3); /* it restarted */
    add(world, "m_total{slot=\"1\"}", NAN);
    add(world, "m_total{slot=\"1\"}", 4);
    assert_aggregates(world, "m_total 39\n");
}

static void a_counter_back_from_an_outage_adds_only_its_increase(void **state)
{
    struct world *world = *state;
    given_rule(world, "sum(m_total)");
    add(world, "m_total{slot=\"1\"}", 1000);
    world->now_ms += TM_MINUTES(30);
    assert_aggregates(world, "");
    add(world, "m_total{slot=\"1\"}", 1007);
    assert_aggregates(world, "m_total 1007\n");
}

static void churn_does_not_pile_up(void **state)
{
    struct world *world = *state;
    given_rule(world, "count(m)");
    for (int round = 0; round < 30; round++) {
        world->now_ms += TM_MINUTES(5);
        for (int slot = 0; slot < 100; slot++) {
            char series[32];
            snprintf(series, sizeof series, "m{slot=\"%d-%d\"}", round, slot);
            add(world, series, 1);
        }
        assert_aggregates(world, "m 100\n");
        assert_int_equal(world->table.member_labels.count, 100);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_operation_takes_the_newest_values, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_bad_rule_is_refused, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_member_leaves_by_a_marker_or_by_silence, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_counter_adds_increases_and_never_falls, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_counter_back_from_an_outage_adds_only_its_increase, set_up, tear_down),
        cmocka_unit_test_setup_teardown(churn_does_not_pile_up, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
