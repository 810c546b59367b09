#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collector/findings/lifecycle.h"
#include "collector/findings/pace.h"
#include "common/base/clock.h"

#define HOLD_MS TM_MINUTES(10)
#define ABSENT SEVERITIES

struct life {
    struct finding record;
    bool is_open;
    int64_t now_ms;
};

/* A pass, one minute after the last. Returns its event, or "". */
static const char *pass_sees(struct life *life, enum severity severity)
{
    life->now_ms += TM_MINUTES(1);
    struct finding seen = {.id = {"1"}, .severity = severity, .since_ms = life->now_ms - TM_MINUTES(30)};
    life->record.event = NULL;
    life->record = severity == ABSENT
                       ? lifecycle_absent(life->record, life->now_ms, HOLD_MS)
                       : lifecycle_seen(life->is_open ? &life->record : NULL, seen, life->now_ms, HOLD_MS);
    life->is_open = life->record.resolved_ms == 0;
    return life->record.event ? life->record.event : "";
}

static struct life opened_as(enum severity severity)
{
    struct life life = {.now_ms = TM_DAYS(100)};
    assert_string_equal(pass_sees(&life, severity), "opened");
    return life;
}

static void resolves_only_after_the_whole_hold(void **state)
{
    (void)state;
    struct life life = opened_as(SEVERITY_WARNING);
    for (int minute = 0; minute < 10; minute++)
        assert_string_equal(pass_sees(&life, ABSENT), "");
    assert_string_equal(pass_sees(&life, ABSENT), "resolved");
}

static void it_remembers_when_it_last_grew_worse(void **state)
{
    (void)state;
    struct life life = opened_as(SEVERITY_INFO);
    pass_sees(&life, SEVERITY_INFO);
    assert_int_equal(life.record.worsened_ms, 0);
    pass_sees(&life, SEVERITY_CRITICAL);
    pass_sees(&life, SEVERITY_WARNING);
    assert_int_equal(life.record.worsened_ms, life.now_ms - TM_MINUTES(1));
}

static void what_comes_and_goes_stays_open_and_keeps_its_start(void **state)
{
    (void)state;
    struct life life = opened_as(SEVERITY_WARNING);
    struct finding first = life.record;
    for (int minute = 1; minute <= 100; minute++)
        assert_string_equal(pass_sees(&life, minute % 10 ? ABSENT : SEVERITY_WARNING), "");
    assert_int_equal(life.record.opened_ms, first.opened_ms);
    assert_true(life.record.since_ms <= first.opened_ms);
}

static void severity_rises_at_once_and_falls_after_the_hold(void **state)
{
    (void)state;
    struct life life = opened_as(SEVERITY_INFO);
    assert_string_equal(pass_sees(&life, SEVERITY_CRITICAL), "changed");
    for (int minute = 0; minute < 10; minute++)
        assert_string_equal(pass_sees(&life, SEVERITY_WARNING), "");
    assert_int_equal(life.record.severity, SEVERITY_CRITICAL);
    assert_string_equal(pass_sees(&life, SEVERITY_WARNING), "changed");
    assert_int_equal(life.record.severity, SEVERITY_WARNING);
}

static void a_clock_set_back_does_not_keep_it_open_for_ever(void **state)
{
    (void)state;
    struct life life = opened_as(SEVERITY_WARNING);
    pass_sees(&life, ABSENT);
    life.now_ms -= TM_DAYS(30);
    for (int minute = 0; minute < 10; minute++)
        assert_string_equal(pass_sees(&life, ABSENT), "");
    assert_string_equal(pass_sees(&life, ABSENT), "resolved");
}

static void an_id_never_changes(void **state)
{
    (void)state;
    assert_string_equal(finding_id_of(FINDING_LEAK, TM_SLICE("\4host\3db1")).text, "dc2ab5bc6a201b6a");
}

static double share_of_a_core(int64_t work_ms, int64_t interval_ms, int64_t hosts)
{
    struct pace pace = {0};
    int64_t now_ms = 0, worked_ms = 0;
    for (; now_ms < TM_DAYS(1); worked_ms += work_ms) {
        int64_t due_ms = pace_next_ms(&pace, now_ms, work_ms, pace_percent(hosts));
        now_ms = TM_MAX(due_ms, now_ms + TM_MAX(work_ms, interval_ms));
    }
    return (double)worked_ms / (double)now_ms;
}

static void dear_passes_are_spaced_to_four_percent_of_a_core(void **state)
{
    (void)state;
    assert_float_equal(share_of_a_core(TM_SECONDS(20), TM_MINUTES(1), 10), 0.04, 0.001);
    assert_float_equal(share_of_a_core(500, 100, 10), 0.04, 0.001);
    assert_float_equal(share_of_a_core(600, TM_MINUTES(1), 10), 0.01, 0.0001);
}

static void a_large_fleet_keeps_its_pass_a_minute_but_never_takes_over_half_a_core(void **state)
{
    (void)state;
    assert_float_equal(share_of_a_core(TM_SECONDS(12), TM_MINUTES(1), 5000), 0.2, 0.001);
    assert_float_equal(share_of_a_core(TM_SECONDS(100), TM_MINUTES(1), 100000), 0.5, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolves_only_after_the_whole_hold),
        cmocka_unit_test(it_remembers_when_it_last_grew_worse),
        cmocka_unit_test(what_comes_and_goes_stays_open_and_keeps_its_start),
        cmocka_unit_test(severity_rises_at_once_and_falls_after_the_hold),
        cmocka_unit_test(a_clock_set_back_does_not_keep_it_open_for_ever),
        cmocka_unit_test(an_id_never_changes),
        cmocka_unit_test(dear_passes_are_spaced_to_four_percent_of_a_core),
        cmocka_unit_test(a_large_fleet_keeps_its_pass_a_minute_but_never_takes_over_half_a_core),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
