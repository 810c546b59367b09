#include "collector/ingest/sources.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Returns how long the source must wait, or 0 when the push was taken. */
static int64_t push(struct sources *sources, const char *name, uint64_t samples)
{
    int64_t wait_ms = 0;
    if (sources_admit(sources, tm_slice_of(name), &wait_ms, NULL) != TM_OK)
        return wait_ms;
    struct source *source = sources_acquire(sources, tm_slice_of(name));
    sources_charge(sources, source, samples);
    sources_release(sources, source, &(struct accounts){.stored = samples});
    return 0;
}

static void assert_received(struct sources *sources, const char *expected)
{
    struct tm_arena arena = {0};
    struct tm_buffer text = {0};
    struct source_view *views = NULL;
    size_t count = 0;
    assert_int_equal(sources_list(sources, &arena, &views, &count, NULL), TM_OK);
    for (size_t i = 0; i < count; i++)
        tm_buffer_printf(&text, "%s=%d ", views[i].name.ptr, (int)accounts_received(&views[i].accounts));
    assert_string_equal(tm_buffer_text(&text), expected);
    tm_buffer_free(&text);
    tm_arena_free(&arena);
}

static void a_flood_gets_its_rate_and_others_are_untouched(void **state)
{
    (void)state;
    struct tm_clock clock = {.wall_ms = TM_DAYS(1)};
    struct sources *sources = sources_new((struct source_limits){.samples_per_second = 1000}, &clock);
    uint64_t taken = 0;
    for (int step = 0; step < 1000; step++, tm_clock_advance(&clock, 10)) {
        taken += push(sources, "flood", 100) ? 0 : 100;
        assert_int_equal(push(sources, "quiet", 10), 0);
    }
    assert_in_range(taken, 10000 + 900, 10000 + 1100);
    sources_free(sources);
}

static void a_huge_push_gets_its_turn_and_is_paid_off(void **state)
{
    (void)state;
    struct tm_clock clock = {.wall_ms = TM_DAYS(1)};
    struct sources *sources = sources_new((struct source_limits){.samples_per_second = 1000}, &clock);
    assert_int_equal(push(sources, "a", 6000), 0);
    assert_int_equal(push(sources, "a", 1), 5001);
    tm_clock_advance(&clock, 5000);
    assert_int_equal(push(sources, "a", 1), 1);
    tm_clock_advance(&clock, 1);
    assert_int_equal(push(sources, "a", 6000), 0);
    sources_free(sources);
}

static void silence_saves_up_only_one_second(void **state)
{
    (void)state;
    struct tm_clock clock = {.wall_ms = TM_DAYS(1)};
    struct sources *sources = sources_new((struct source_limits){.samples_per_second = 1000}, &clock);
    push(sources, "a", 1);
    tm_clock_advance(&clock, TM_HOURS(1));
    assert_int_equal(push(sources, "a", 1000), 0);
    assert_int_not_equal(push(sources, "a", 1), 0);
    sources_free(sources);
}

static void a_full_table_still_accounts_for_every_sample(void **state)
{
    (void)state;
    struct tm_clock clock = {.wall_ms = TM_DAYS(1)};
    struct sources *sources = sources_new((struct source_limits){.live_series = 5, .max_sources = 2}, &clock);
    push(sources, "a", 1);
    push(sources, "b", 2);
    assert_received(sources, "a=1 b=2 ");
    push(sources, "c", 4);
    assert_received(sources, "[other]=4 a=1 b=2 ");

    tm_clock_advance(&clock, TM_MINUTES(5));
    push(sources, "b", 8);
    push(sources, "c", 16);
    assert_received(sources, "[other]=5 b=10 c=16 ");
    sources_free(sources);
}

static void a_name_must_be_fit_for_a_label(void **state)
{
    (void)state;
    char long_name[SOURCE_MAX_NAME_BYTES + 1];
    memset(long_name, 'x', sizeof long_name);
    int64_t wait_ms = 0;
    struct sources *sources = sources_new((struct source_limits){0}, NULL);
    assert_int_equal(sources_admit(sources, TM_SLICE("\xFF"), &wait_ms, NULL), TM_INVALID);
    assert_int_equal(sources_admit(sources, (struct tm_slice){long_name, sizeof long_name}, &wait_ms, NULL),
                     TM_INVALID);
    assert_int_equal(sources_admit(sources, (struct tm_slice){long_name, sizeof long_name - 1}, &wait_ms, NULL), TM_OK);
    sources_free(sources);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_gets_its_rate_and_others_are_untouched),
        cmocka_unit_test(a_huge_push_gets_its_turn_and_is_paid_off),
        cmocka_unit_test(silence_saves_up_only_one_second),
        cmocka_unit_test(a_full_table_still_accounts_for_every_sample),
        cmocka_unit_test(a_name_must_be_fit_for_a_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
