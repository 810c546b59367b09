#include "why/process/slope.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const double seconds[] = {0, 1, 2, 3, 4, 5, 6, 7};

#define RISE(...) slope_of(seconds, (const double[]){__VA_ARGS__}, 8)

static void a_line_rises_steadily_at_its_slope(void **state)
{
    (void)state;
    struct slope rise = RISE(100, 110, 120, 130, 140, 150, 160, 170);
    assert_true(rise.steady);
    assert_float_equal(rise.per_second, 10, 1e-6);
    assert_float_equal(rise.total, 70, 1e-6);
}

static void a_step_a_warm_up_and_noise_do_not(void **state)
{
    (void)state;
    assert_false(RISE(0, 0, 0, 0, 90, 90, 90, 90).steady);
    assert_false(RISE(0, 30, 55, 75, 88, 90, 90, 90).steady);
    assert_false(RISE(10, 80, 0, 70, 40, 20, 90, 70).steady);
    assert_false(RISE(5, 5, 5, 5, 5, 5, 5, 5).steady);
}

static void a_leak_shows_behind_a_warm_up(void **state)
{
    (void)state;
    const double times[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, values[] = {0, 302, 604, 906, 908, 910, 912, 914, 916, 918};
    struct slope rise = slope_of(times, values, 10);
    assert_true(rise.steady);
    assert_float_equal(rise.per_second, 2, 1e-6);
}

static void passing_peaks_do_not_hide_a_rising_floor(void **state)
{
    (void)state;
    double times[100], values[100];
    for (int i = 0; i < 100; i++) {
        times[i] = i;
        values[i] = 3 * i + (i % 7 < 3 ? 100000 : 0);
    }
    struct slope rise = slope_of_floors(times, values, 100);
    assert_true(rise.steady);
    assert_float_equal(rise.per_second, 3, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_rises_steadily_at_its_slope),
        cmocka_unit_test(a_step_a_warm_up_and_noise_do_not),
        cmocka_unit_test(a_leak_shows_behind_a_warm_up),
        cmocka_unit_test(passing_peaks_do_not_hide_a_rising_floor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
