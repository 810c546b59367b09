#include "collector/ingest/live_set.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define NOW TM_DAYS(20000)

static enum live_verdict admit(struct live_set *set, uint64_t series, int64_t time_ms, int64_t now_ms)
{
    return live_set_admit(set, series << 1, (struct tm_sample){time_ms, 1}, now_ms);
}

static enum live_verdict end(struct live_set *set, uint64_t series, int64_t time_ms, int64_t now_ms)
{
    return live_set_admit(set, series << 1, (struct tm_sample){time_ms, tm_from_bits(TM_STALE_BITS)}, now_ms);
}

static void at_the_limit_only_known_series_go_on(void **state)
{
    (void)state;
    struct live_set *set = live_set_new(2);
    assert_int_equal(admit(set, 1, NOW, NOW), LIVE_JOINED);
    assert_int_equal(admit(set, 2, NOW, NOW), LIVE_JOINED);
    assert_int_equal(admit(set, 3, NOW, NOW), LIVE_REFUSED);
    assert_int_equal(end(set, 3, NOW + 1, NOW), LIVE_REFUSED);
    assert_int_equal(admit(set, 1, NOW + 1, NOW), LIVE_ALLOWED);
    live_set_free(set);
}

static void a_series_makes_room_five_minutes_after_its_newest_sample(void **state)
{
    (void)state;
    struct live_set *set = live_set_new(1);
    admit(set, 1, NOW - TM_MINUTES(1), NOW);
    assert_int_equal(admit(set, 2, NOW, NOW + TM_MINUTES(4) - 1), LIVE_REFUSED);
    assert_int_equal(admit(set, 2, NOW, NOW + TM_MINUTES(4)), LIVE_JOINED);
    live_set_free(set);
}

static void a_marker_makes_room_unless_it_is_late(void **state)
{
    (void)state;
    struct live_set *set = live_set_new(1);
    admit(set, 1, NOW, NOW);
    end(set, 1, NOW - 1, NOW);
    assert_int_equal(admit(set, 2, NOW, NOW), LIVE_REFUSED);
    end(set, 1, NOW + 1, NOW);
    assert_int_equal(admit(set, 2, NOW, NOW), LIVE_JOINED);
    live_set_free(set);
}

static void backfill_makes_no_series_live(void **state)
{
    (void)state;
    struct live_set *set = live_set_new(1);
    admit(set, 1, NOW, NOW);
    assert_int_equal(admit(set, 2, NOW - TM_MINUTES(5), NOW), LIVE_ALLOWED);
    assert_int_equal(live_set_count(set), 1);
    live_set_free(set);
}

static void churn_agrees_with_a_plain_array(void **state)
{
    (void)state;
    enum { SERIES = 3000, LIMIT = 700 };
    int64_t newest[SERIES] = {0};
    struct live_set *set = live_set_new(LIMIT);
    uint64_t random = 1;
    for (int64_t now = NOW; now < NOW + TM_HOURS(2); now += TM_MINUTES(1)) {
        size_t live = 0;
        for (size_t i = 0; i < SERIES; i++)
            live += newest[i] > now - TM_MINUTES(5);
        live_set_sweep(set, now);
        assert_int_equal(live_set_count(set), live);

        for (int64_t step = 0; step < (now / TM_MINUTES(10) % 2 ? 400 : 5); step++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            size_t series = (random >> 33) % SERIES;
            bool was_live = newest[series] > now - TM_MINUTES(5);
            if (was_live && random >> 63) {
                end(set, series, now + step, now);
                newest[series] = 0;
                live--;
                continue;
            }
            enum live_verdict expected = was_live ? LIVE_ALLOWED : live < LIMIT ? LIVE_JOINED : LIVE_REFUSED;
            assert_int_equal(admit(set, series, now + step, now), expected);
            live += expected == LIVE_JOINED;
            newest[series] = expected == LIVE_REFUSED ? 0 : now + step;
        }
    }
    live_set_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_the_limit_only_known_series_go_on),
        cmocka_unit_test(a_series_makes_room_five_minutes_after_its_newest_sample),
        cmocka_unit_test(a_marker_makes_room_unless_it_is_late),
        cmocka_unit_test(backfill_makes_no_series_live),
        cmocka_unit_test(churn_agrees_with_a_plain_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
