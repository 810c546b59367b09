#include "common/text/units.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static int64_t duration(const char *text)
{
    int64_t ms;
    return tm_parse_duration(tm_slice_of(text), &ms, NULL) == TM_OK ? ms : -1;
}

static int64_t size(const char *text)
{
    uint64_t bytes;
    return tm_parse_size(tm_slice_of(text), &bytes, NULL) == TM_OK ? (int64_t)bytes : -1;
}

static int64_t time_ms(const char *text)
{
    int64_t ms;
    return tm_parse_time(tm_slice_of(text), &ms, NULL) == TM_OK ? ms : -1;
}

static void a_duration_needs_a_unit_unless_it_is_zero(void **state)
{
    (void)state;
    assert_int_equal(duration("250ms"), 250);
    assert_int_equal(duration("1h 30m"), 5400000);
    assert_int_equal(duration("1.5H"), 5400000);
    assert_int_equal(duration("0"), 0);
    static const char *const wrong[] = {"", "10", "-1s", "1M", "1h30", "inf", "1e30d", "0.1ms"};
    for (size_t i = 0; i < TM_COUNT(wrong); i++)
        assert_int_equal(duration(wrong[i]), -1);
}

static void sizes_are_binary_unless_they_say_otherwise(void **state)
{
    (void)state;
    assert_int_equal(size("4096"), 4096);
    assert_int_equal(size("64MiB"), 64 << 20);
    assert_int_equal(size("2k"), 2048);
    assert_int_equal(size("1.5 gb"), 1500000000);
    static const char *const wrong[] = {"", "MiB", "-1", "1 MiBs", "1,5G", "9000000PiB"};
    for (size_t i = 0; i < TM_COUNT(wrong); i++)
        assert_int_equal(size(wrong[i]), -1);
}

static void times_read_as_unix_seconds_or_rfc_3339(void **state)
{
    (void)state;
    assert_int_equal(time_ms("1709253000.123"), 1709253000123);
    assert_int_equal(time_ms("2024-03-01T00:30:00.123456Z"), 1709253000123);
    assert_int_equal(time_ms("2024-03-01 01:30+01:00"), 1709253000000);
    assert_int_equal(time_ms("2024-02-29"), 1709164800000);
    static const char *const wrong[] = {"", "NaN", "1e30", "2023-02-29", "2024-03-01T24:00:00Z", "2024-03-01T00:30Zx"};
    for (size_t i = 0; i < TM_COUNT(wrong); i++)
        assert_int_equal(time_ms(wrong[i]), -1);
}

static void people_get_about_three_digits(void **state)
{
    (void)state;
    static const char *const expected[] = {"1000 B",
                                           "1 MiB",
                                           "-57.6 KiB",
                                           "57.6 KiB/s",
                                           "70.3 KiB/h",
                                           "12.3k",
                                           "250ms",
                                           "1.5s",
                                           "11m 5s",
                                           "400d",
                                           "1969-12-31T23:59:59.999Z"};
    const struct tm_text texts[] = {
        tm_human_bytes(1000),      tm_human_bytes(1048575),         tm_human_bytes(-59000), tm_human_byte_rate(59000),
        tm_human_byte_rate(20),    tm_human_count(12345),           tm_human_duration(250), tm_human_duration(1500),
        tm_human_duration(665000), tm_human_duration(TM_DAYS(400)), tm_format_time(-1)};
    for (size_t i = 0; i < TM_COUNT(texts); i++)
        assert_string_equal(texts[i].text, expected[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_duration_needs_a_unit_unless_it_is_zero),
        cmocka_unit_test(sizes_are_binary_unless_they_say_otherwise),
        cmocka_unit_test(times_read_as_unix_seconds_or_rfc_3339),
        cmocka_unit_test(people_get_about_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
