#include "common/prom/sample.h"
#include "common/text/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static uint64_t random_bits(unsigned short seed[3])
{
    return (uint64_t)jrand48(seed) << 32 | (uint32_t)jrand48(seed);
}

/* Any bits, everyday magnitudes, short decimals and powers of two, in turn. */
static double random_double(unsigned short seed[3], int round)
{
    uint64_t bits = random_bits(seed);
    switch (round % 4) {
    case 0:
        return tm_from_bits(bits);
    case 1:
        return ldexp((double)(bits >> 11), (int)(bits % 110) - 95);
    case 2:
        return (double)(bits % 10000000) / pow(10, (double)(bits >> 60));
    default:
        return ldexp(1, (int)(bits % 2098) - 1074);
    }
}

static int significant_digits(const char *text)
{
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9') {
            count += zeros + 1;
            zeros = 0;
        } else if (*text == '0' && count) {
            zeros++;
        }
    }
    return count;
}

static void doubles_are_spelt_as_prometheus_spells_them(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {{0, "0"},
                 {-0.0, "-0"},
                 {42, "42"},
                 {-1.5, "-1.5"},
                 {0.1 + 0.2, "0.30000000000000004"},
                 {1e-6, "0.000001"},
                 {1e-7, "1e-07"},
                 {1e20, "100000000000000000000"},
                 {1e21, "1e+21"},
                 {1e23, "1e+23"},
                 {5e-324, "5e-324"},
                 {0x1.fffffffffffffp1023, "1.7976931348623157e+308"},
                 {0x1p63, "9223372036854776000"},
                 {NAN, "NaN"},
                 {INFINITY, "+Inf"},
                 {-INFINITY, "-Inf"}};
    char text[TM_PLAIN_NUMBER_SIZE];
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        assert_int_equal(tm_format_double(cases[i].value, text), strlen(cases[i].text));
        assert_string_equal(text, cases[i].text);
    }
    tm_format_double_plain(1.5e-9, text);
    assert_string_equal(text, "0.0000000015");
    assert_int_equal(tm_format_double_plain(-5e-324, text), 327);
}

static void any_double_gets_the_fewest_digits_that_read_back(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 60000; round++) {
        double value = random_double(seed, round), back;
        char text[TM_NUMBER_SIZE], other[64];
        if (!isfinite(value) || value == 0)
            continue;
        tm_format_double(value, text);
        assert_true(strtod(text, NULL) == value);
        assert_true(tm_parse_double(tm_slice_of(text), &back) && back == value);

        int digits = significant_digits(text);
        snprintf(other, sizeof other, "%.*e", digits - 2, value);
        assert_true(digits == 1 || strtod(other, NULL) != value);
        snprintf(other, sizeof other, "%.*e", digits - 1, value);
        assert_true(strtod(other, NULL) != value || strtold(other, NULL) == strtold(text, NULL));
    }
}

static void parsing_rounds_as_the_c_library_does(void **state)
{
    (void)state;
    unsigned short seed[3] = {4, 5, 6};
    for (int round = 0; round < 100000; round++) {
        char text[80];
        uint64_t shape = random_bits(seed), digits = random_bits(seed) >> (shape % 64);
        double value;
        snprintf(text, sizeof text, "%llu.%de%d", (unsigned long long)digits, (int)(shape >> 8 & 7),
                 (int)(shape >> 16 & 63) - 35);
        assert_true(tm_parse_double(tm_slice_of(text), &value));
        assert_true(value == strtod(text, NULL));
    }
}

static void halfway_cases_round_to_even(void **state)
{
    (void)state;
    double value;
    assert_true(tm_parse_double(TM_SLICE("9007199254740993"), &value) && value == 0x1p53);
    assert_true(tm_parse_double(TM_SLICE("9007199254740993.0"), &value) && value == 0x1p53);
    assert_true(tm_parse_double(TM_SLICE("9007199254740993.01"), &value) && value == 0x1p53 + 2);
}

static void a_take_stops_where_the_number_does(void **state)
{
    (void)state;
    static const struct {
        const char *text, *rest;
        double value;
    } cases[] = {{"1e", "e", 1},       {"1e+x", "e+x", 1}, {".5 ", " ", 0.5},
                 {"5.", "", 5},        {"0x10", "x10", 0}, {"-iNFinity}", "}", -INFINITY},
                 {"+1E3,", ",", 1000}, {"1e-999", "", 0}};
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        struct tm_slice rest = tm_slice_of(cases[i].text);
        double value;
        assert_true(tm_slice_take_double(&rest, &value));
        assert_true(value == cases[i].value && tm_slice_is(rest, cases[i].rest));
    }
}

static void what_is_no_number_consumes_nothing(void **state)
{
    (void)state;
    static const char *const texts[] = {"", ".", "-", "e5", " 1", "1e999", "-nan", "in"};
    for (size_t i = 0; i < TM_COUNT(texts); i++) {
        struct tm_slice rest = tm_slice_of(texts[i]);
        double value;
        assert_false(tm_slice_take_double(&rest, &value));
        assert_true(tm_slice_is(rest, texts[i]));
    }
}

static void integers_and_seconds_are_exact_at_their_extremes(void **state)
{
    (void)state;
    char text[TM_NUMBER_SIZE];
    tm_format_u64(UINT64_MAX, text);
    assert_string_equal(text, "18446744073709551615");
    tm_format_i64(INT64_MIN, text);
    assert_string_equal(text, "-9223372036854775808");
    assert_int_equal(tm_format_seconds(1700000000050, text), 14);
    assert_string_equal(text, "1700000000.050");
    tm_format_seconds(-1, text);
    assert_string_equal(text, "-0.001");
}

static void integers_of_every_length_are_written_as_printf_does(void **state)
{
    (void)state;
    uint64_t power = 1;
    for (int digits = 1; digits <= 20; digits++, power *= 10) {
        for (uint64_t factor = 1; factor < 10000; factor++) {
            for (uint64_t less = 0; less < 2; less++) {
                char text[TM_NUMBER_SIZE], expected[TM_NUMBER_SIZE];
                uint64_t value = factor * power - less;
                assert_int_equal(tm_format_u64(value, text),
                                 snprintf(expected, sizeof expected, "%llu", (unsigned long long)value));
                assert_string_equal(text, expected);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(doubles_are_spelt_as_prometheus_spells_them),
        cmocka_unit_test(any_double_gets_the_fewest_digits_that_read_back),
        cmocka_unit_test(parsing_rounds_as_the_c_library_does),
        cmocka_unit_test(halfway_cases_round_to_even),
        cmocka_unit_test(a_take_stops_where_the_number_does),
        cmocka_unit_test(what_is_no_number_consumes_nothing),
        cmocka_unit_test(integers_of_every_length_are_written_as_printf_does),
        cmocka_unit_test(integers_and_seconds_are_exact_at_their_extremes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
