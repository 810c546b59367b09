#include "reporter/probes/relay.h"
#include "reporter/samples.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static struct samples *new_set(size_t max_series)
{
    return samples_new(TM_SLICE("\4host\1h"), max_series);
}

static void assert_written(const struct samples *samples, int64_t time_ms, const char *expected)
{
    struct tm_buffer text = {0};
    samples_write(samples, time_ms, &text);
    assert_string_equal(tm_buffer_text(&text), expected);
    tm_buffer_free(&text);
}

static void relay(struct samples *samples, const char *text)
{
    assert_int_equal(relay_text(tm_slice_of(text), TM_SLICE(""), samples, NULL), TM_OK);
}

static void relayed_text_is_grouped_relabelled_and_stamped(void **state)
{
    (void)state;
    struct samples *samples = new_set(100);
    struct tm_error err;
    const char *text = "\xef\xbb\xbf# HELP a One\\nline.\r\n# TYPE a gauge\r\na{x=\"1\",host=\"h\"} 1 5\r\n\r\n"
                       "{\"b.c\",host=\"db\"} NaN\na{x=\"2\"} 2\na{x=\"1\"} 3";
    assert_int_equal(relay_text(tm_slice_of(text), TM_SLICE(""), samples, &err), TM_INVALID);
    assert_non_null(strstr(err.message, "a{x=\"1\"} is given twice"));
    assert_written(samples, 9,
                   "# HELP a One\\nline.\n# TYPE a gauge\na{host=\"h\",x=\"1\"} 1 9\na{host=\"h\",x=\"2\"} 2 9\n"
                   "{\"b.c\",host=\"h\",exported_host=\"db\"} NaN 9\n");
    samples_free(samples);
}

static void text_with_a_bad_line_adds_nothing(void **state)
{
    (void)state;
    struct samples *samples = new_set(100);
    struct tm_error err;
    assert_int_equal(relay_text(TM_SLICE("a 1\nb{x=1} 2\n"), TM_SLICE(""), samples, &err), TM_INVALID);
    assert_non_null(strstr(err.message, "line 2"));
    assert_int_equal(relay_text(TM_SLICE("a{host=\"x\",exported_host=\"y\"} 1"), TM_SLICE(""), samples, &err),
                     TM_INVALID);
    assert_int_equal(samples_count(samples), 0);
    samples_free(samples);
}

static void series_past_the_cap_are_counted(void **state)
{
    (void)state;
    struct samples *samples = new_set(2);
    relay(samples, "a 1\nb 2\nc 3\nd 4\n");
    assert_written(samples, PROMTEXT_NO_TIME, "a{host=\"h\"} 1\nb{host=\"h\"} 2\n");
    assert_int_equal(samples_omitted(samples), 2);
    samples_free(samples);
}

static void a_merged_sample_keeps_its_time_and_stays_live_once_sent(void **state)
{
    (void)state;
    struct samples *probe = new_set(100);
    struct samples *first = new_set(100);
    struct samples *second = new_set(100);
    relay(probe, "a 1\n");
    relay(first, "gone 1\n");
    samples_merge(first, probe, 7);
    samples_merge(second, probe, SAMPLES_ALREADY_SENT);
    assert_written(first, 9, "gone{host=\"h\"} 1 9\na{host=\"h\"} 1 7\n");
    assert_written(second, 19, "");

    struct tm_buffer stale = {0};
    samples_write_stale(first, second, 19, &stale);
    assert_string_equal(tm_buffer_text(&stale), "# STALE gone{host=\"h\"} 19\n");
    tm_buffer_free(&stale);
    samples_free(probe);
    samples_free(first);
    samples_free(second);
}

static void parts_add_up_to_the_whole(void **state)
{
    (void)state;
    struct samples *samples = samples_new(TM_SLICE("\4host\1h"), 100);
    for (size_t i = 0; i < 9; i++) {
        SAMPLES_LABEL(samples, label_of("n", (struct tm_slice){&"012345678"[i], 1}));
        samples_add(samples, i % 2 ? METRIC_HOST_CPUS : METRIC_HOST_FORKS, 1);
    }
    struct tm_buffer whole = {0};
    struct tm_buffer joined = {0};
    samples_write(samples, 5, &whole);
    size_t parts = 1;
    for (struct samples_cursor at = {0}; samples_write_part(samples, 5, joined.len + 1, &at, &joined);)
        parts++;
    assert_string_equal(tm_buffer_text(&joined), tm_buffer_text(&whole));
    assert_true(parts >= 9);
    tm_buffer_free(&whole);
    tm_buffer_free(&joined);
    samples_free(samples);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_add_up_to_the_whole),
        cmocka_unit_test(relayed_text_is_grouped_relabelled_and_stamped),
        cmocka_unit_test(text_with_a_bad_line_adds_nothing),
        cmocka_unit_test(series_past_the_cap_are_counted),
        cmocka_unit_test(a_merged_sample_keeps_its_time_and_stays_live_once_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
