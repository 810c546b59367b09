#include "analysis/formats/formats.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define MARCH_1 INT64_C(1709251200000) /* 2024, UTC */

/* Two samples: the first's time, the time to the second, and the second's size. */
struct reading {
    const char *text;
    int64_t start_ms, step_ms;
    double bytes;
    struct format_options options;
};

static void expect_readings(const struct reading *cases, size_t count)
{
    for (const struct reading *test = cases; test < cases + count; test++) {
        struct recording_set set = {0};
        struct tm_error err;
        if (formats_read(tm_slice_of(test->text), &test->options, &set, &err) != TM_OK)
            fail_msg("%s\n%s", test->text, err.message);
        struct recording got = set.count == 1 ? set.items[0] : (struct recording){0};
        if (got.count != 2)
            fail_msg("%s\ngave %zu samples", test->text, got.count);
        else if (got.times[0] != test->start_ms || got.times[1] - got.times[0] != test->step_ms ||
                 got.bytes[1] != test->bytes)
            fail_msg("%s\ngave %lld, %lld, %f", test->text, (long long)got.times[0], (long long)got.times[1],
                     got.bytes[1]);
        recording_set_free(&set);
    }
}

static void any_separator_header_or_title_reads_alike(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "time,bytes\n0,5\n10,7\n",
        "0,5\r\n\r\n10,7",
        "0;5\n10;7\n;\n",
        "0\t5\n10\t7\n",
        "   0    5\n  10    7\n",
        "| time | rss |\n|---|---|\n| 0 | 5 |\n| 10 | 7 |\n",
        "# time rss\n# run 2 of 3\n0 5\n10 7\n",
        "Memory of run 2, Monday\n\nTime Memory used\n0 5\n10 7\n",
        "sep=;\nRows;2\nTime;RSS\n0;5\n10;7\nTotal;12\n",
        "\"rss\",\"name\",\"time\"\n\"5\",\"a,\nb\",\"0\"\n\"7\",\"c\",\"10\"\n",
        ",time,pid,cpu %,rss\n0,0,99,1.5,5\n1,10,99,2.5,7\n",
        "time,rss\n10,7\n5,n/a\ntime,rss\n0,5\n",
    };
    for (size_t i = 0; i < TM_COUNT(texts); i++)
        expect_readings(&(struct reading){texts[i], 0, 10000, 7, {0}}, 1);
}

static void numbers_may_have_thousands_decimal_commas_and_units(void **state)
{
    (void)state;
    static const struct reading cases[] = {
        {"0 1,000,000\n1 1,234,567\n", 0, 1000, 1234567, {0}},
        {"time(ms) total(B)\n10,960 400,000\n11,960 500,000\n", 10960, 1000, 500000, {0}},
        {"t,bytes\n0,\"1,000\"\n1,\"2,000\"\n", 0, 1000, 2000, {0}},
        {"t;bytes\n0;1.000\n1;2.000\n", 0, 1000, 2000, {0}},
        {"Zeit;Speicher (MiB)\n0,5;1.000,5\n1,5;2,5\n", 500, 1000, 2621440, {0}},
        {"0,5 1,5\n1,5 2,5\n", 500, 1000, 2.5, {0}},
        {"t,rss\n0,1 000\n1,1 234 567\n", 0, 1000, 1234567, {0}},
        {"t;rss\n0;1\n1;1'234.5\n", 0, 1000, 1234.5, {0}},
        {"elapsed_min,heapUsedKiB\n1,1\n2,2\n", 60000, 60000, 2048, {0}},
        {"time [h]  RSS (MB)\n1  1\n2  2\n", 3600000, 3600000, 2e6, {0}},
        {"time,rss\nms,KiB\n1,1\n2,2\n", 1, 1, 2048, {0}},
        {"0s 900 KiB\n5s 1.5 MiB\n", 0, 5000, 1572864, {0}},
        {"0,1\n1,1.5E+09\n", 0, 1000, 1.5e9, {0}},
    };
    expect_readings(cases, TM_COUNT(cases));
}

static void times_may_be_unix_elapsed_or_dates(void **state)
{
    (void)state;
    static const struct reading cases[] = {
        {"1709251200,1\n1709251201.5,2\n", MARCH_1, 1500, 2, {0}},
        {"1709251200000,1\n1709251200250,2\n", MARCH_1, 250, 2, {0}},
        {"1709251200000000000,1\n1709251201000000000,2\n", MARCH_1, 1000, 2, {0}},
        {"2024-03-01T01:00:00+01:00,1\n2024-03-01T00:00:01.5Z,2\n", MARCH_1, 1500, 2, {0}},
        {"2024-03-01 00:00:00 1\n2024-03-01 00:01:00 2\n", MARCH_1, 60000, 2, {0}},
        {"2024-03-01 00:00:00,1\n2024-03-01 00:01:00,2\n", MARCH_1, 60000, 2, {0}},
        {"01.03.2024 00:00;1\n02.03.2024 00:00;2\n", MARCH_1, 86400000, 2, {0}},
        {"3/1/2024 12:00 AM,1\n3/13/2024 1:00 PM,2\n", MARCH_1, 301 * INT64_C(3600000), 2, {0}},
        {"Fri Mar  1 00:00:00 UTC 2024 1\nFri Mar  1 00:00:05 UTC 2024 2\n", MARCH_1, 5000, 2, {0}},
        {"date,time,rss\n2024-03-01,00:00:00,1\n2024-03-01,00:00:05,2\n", MARCH_1, 5000, 2, {0}},
        {"23:59:59 1\n00:00:01 2\n", 86399000, 2000, 2, {0}},
        {"Date,RSS\n45352,1\n45352.5,2\n", MARCH_1, 43200000, 2, {0}},
    };
    expect_readings(cases, TM_COUNT(cases));
}

static void what_reads_two_ways_names_the_flag_that_settles_it(void **state)
{
    (void)state;
    static const struct {
        const char *flag;
        struct reading settled;
    } cases[] = {
        {"--value-column", {"time,rss,vsz\n0,1,5\n1,2,6\n", 0, 1000, 6, {.value_column = "VSZ"}}},
        {"--time-column", {"9,0,5\n9,1,6\n", 0, 1000, 6, {.time_column = "2", .value_column = "3"}}},
        {"--decimal", {"t;MB\n0;1,000\n1;1,500\n", 0, 1000, 1.5e6, {.decimal = DECIMAL_COMMA}}},
        {"--date-order", {"01/03/2024,1\n02/03/2024,2\n", MARCH_1, 86400000, 2, {.date_order = DATE_DAY_FIRST}}},
        {"--time-unit", {"00:10,1\n00:20,2\n", 10000, 10000, 2, {.time_unit = "s"}}},
        {"--time-unit", {"45352,1\n45352.5,2\n", MARCH_1, 43200000, 2, {.time_unit = "serial"}}},
        {"--time-column", {"5 1709251200\n6 1709251201\n", MARCH_1, 1000, 6, {.time_column = "2"}}},
        {"--value-column", {"time,cpu\n0,1\n1,2\n", 0, 1000, 2, {.value_column = "cpu"}}},
        {"--step", {"rss\n1\n2\n", 0, 5000, 2048, {.step_ms = 5000, .unit = "KiB"}}},
    };
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        struct recording_set set = {0};
        struct tm_error err;
        assert_int_equal(formats_read(tm_slice_of(cases[i].settled.text), &(struct format_options){0}, &set, &err),
                         TM_INVALID);
        assert_non_null(strstr(err.message, cases[i].flag));
        recording_set_free(&set);
        expect_readings(&cases[i].settled, 1);
    }
}

static void rows_of_one_time_belong_to_several_processes(void **state)
{
    (void)state;
    const char *text = "t,name,rss\n0,a,1\n0,b,5\n1,a,2\n1,b,6\n";
    struct recording_set set = {0};
    assert_int_equal(formats_read(tm_slice_of(text), &(struct format_options){0}, &set, NULL), TM_OK);
    assert_int_equal(set.count, 2);
    assert_string_equal(set.items[0].program, "a");
    assert_int_equal(set.items[0].bytes[1], 2);
    recording_set_free(&set);
    expect_readings(&(struct reading){text, 0, 1000, 6, {.where = "name=b"}}, 1);
}

static void a_fault_is_named_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "empty"},
        {"time,rss\n", "no row"},
        {"time,rss\n0,1\n\n1,about 2\n2,3\n", "line 4, column 2: \"about 2\" is not a size"},
        {"2024-02-28,1\n2024-02-30,2\n", "line 2, column 1: \"2024-02-30\" is not a time"},
        {"time,rss\n0,1,000\n1,2,000\n", "line 2 has more cells than the header"},
        {"0,1\n1,2\n2,\"3\n3,4\n", "after line 2 is never closed"},
    };
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        struct recording_set set = {0};
        struct tm_error err;
        assert_int_equal(formats_read(tm_slice_of(cases[i][0]), &(struct format_options){0}, &set, &err), TM_INVALID);
        if (!strstr(err.message, cases[i][1]))
            fail_msg("%s", err.message);
        recording_set_free(&set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_separator_header_or_title_reads_alike),
        cmocka_unit_test(numbers_may_have_thousands_decimal_commas_and_units),
        cmocka_unit_test(times_may_be_unix_elapsed_or_dates),
        cmocka_unit_test(what_reads_two_ways_names_the_flag_that_settles_it),
        cmocka_unit_test(rows_of_one_time_belong_to_several_processes),
        cmocka_unit_test(a_fault_is_named_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
