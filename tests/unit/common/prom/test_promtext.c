#include "common/prom/promtext.h"
#include "common/prom/series.h"
#include "tests/unit/series_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* What a body says, written again in the classic format; or the error. */
static const char *reread(struct tm_slice body, enum promtext_format format)
{
    static struct tm_buffer out;
    struct tm_buffer labels = {0};
    struct promtext_reader reader = promtext_reader_of(body, format);
    struct promtext_line line;
    struct tm_error err;
    enum tm_status status;
    tm_buffer_clear(&out);
    while ((status = promtext_next(&reader, &line, &err)) == TM_OK) {
        if (line.kind != PROMTEXT_SAMPLE && line.kind != PROMTEXT_STALE) {
            tm_buffer_printf(&out, "%.*s: ", TM_SLICE_ARG(line.name));
            promtext_unescape(line.kind == PROMTEXT_TYPE ? tm_slice_of(promtext_type_name(line.type)) : line.text,
                              &out);
            tm_buffer_add_char(&out, '\n');
            continue;
        }
        tm_buffer_clear(&labels);
        if ((status = promtext_labels(line.series, &labels, &err)) != TM_OK)
            break;
        int64_t time_ms = line.has_time ? line.time_ms : PROMTEXT_NO_TIME;
        if (line.kind == PROMTEXT_STALE)
            promtext_write_stale(&out, tm_buffer_slice(&labels), time_ms);
        else
            promtext_write_sample(&out, tm_buffer_slice(&labels), line.value, time_ms);
    }
    tm_buffer_free(&labels);
    if (status != TM_NOT_FOUND) {
        tm_buffer_clear(&out);
        tm_buffer_printf(&out, "error: %s", err.message);
    }
    return tm_buffer_text(&out);
}

#define assert_reads(body, expected) assert_string_equal(reread(tm_slice_of(body), PROMTEXT_CLASSIC), expected)
#define assert_reads_openmetrics(body, expected) \
    assert_string_equal(reread(tm_slice_of(body), PROMTEXT_OPENMETRICS), expected)

static void assert_fails(const char *body, const char *cause)
{
    const char *result = reread(tm_slice_of(body), PROMTEXT_CLASSIC);
    if (!tm_slice_starts_with(tm_slice_of(result), "error: ") || !strstr(result, cause))
        fail_msg("%.80s gave \"%.200s\", not an error with \"%s\"", body, result, cause);
}

static void labels_are_sorted_and_empty_ones_dropped(void **state)
{
    (void)state;
    assert_reads("m{z=\"1\",empty=\"\",a=\"2\",} 3 4", "m{a=\"2\",z=\"1\"} 3 4\n");
    assert_reads("m{} 1\n{__name__=\"m\"} 2", "m 1\nm 2\n");
}

static void hand_made_bodies_read_like_clean_ones(void **state)
{
    (void)state;
    assert_reads("\xEF\xBB\xBF\r\n  m { a = \"b\" , c=\"d\" }\t1  2 \r\n\r\n# note\r\n#\r\nn{a=\"b\"}+2.50",
                 "m{a=\"b\",c=\"d\"} 1 2\nn{a=\"b\"} 2.5\n");
}

static void only_three_escapes_mean_anything(void **state)
{
    (void)state;
    struct tm_slice labels = series_from_text("m{a=\"\\\\ \\\" \\n \\z\",b=\"\\\\\"}");
    assert_true(tm_slice_is(labels_get(labels, TM_SLICE("a")), "\\ \" \n \\z"));
    assert_true(tm_slice_is(labels_get(labels, TM_SLICE("b")), "\\"));
}

static void braces_and_hashes_in_a_value_are_text(void **state)
{
    (void)state;
    assert_reads("m{a=\"} 1 # {\"} 2", "m{a=\"} 1 # {\"} 2\n");
    assert_reads("m{a=\"} 1\"} 2", "m{a=\"} 1\"} 2\n");
}

static void any_utf8_name_works_in_quotes(void **state)
{
    (void)state;
    assert_reads("{\"c.d\"=\"x\",\"a.b\"} 1", "{\"a.b\",\"c.d\"=\"x\"} 1\n");
    assert_reads("{\"plain\",\"a\"=\"é\"} 1", "plain{a=\"é\"} 1\n");
}

static void special_values_and_times_are_read(void **state)
{
    (void)state;
    assert_reads("m NaN 0\nm +Inf -5\nm -inf\nm -0\nm 5e-324", "m NaN 0\nm +Inf -5\nm -Inf\nm -0\nm 5e-324\n");
}

static void a_repeated_timestamp_is_the_same_time(void **state)
{
    (void)state;
    assert_reads("a 1 12\nb 2 12\nc 3\nd 4 12\ne 5 123\nf 6 1\n", "a 1 12\nb 2 12\nc 3\nd 4 12\ne 5 123\nf 6 1\n");
}

static void openmetrics_times_are_seconds_and_exemplars_are_dropped(void **state)
{
    (void)state;
    assert_reads_openmetrics("m 1 1.001\nm{a=\"b\"} 2 1.5e3 # {id=\"}\"} 0.5 7\nm 3 # {} 1\nm 4 1e30\n# EOF\n",
                             "m 1 1001\nm{a=\"b\"} 2 1500000\nm 3\nm 4 4000000000000000000\n");
}

static void the_content_type_decides_the_format_and_else_a_final_eof(void **state)
{
    (void)state;
    struct tm_slice with_eof = TM_SLICE("m 1 2\r\n# EOF\r\n");
    assert_int_equal(promtext_format_of(TM_SLICE("Application/OpenMetrics-Text; version=1.0.0"), TM_SLICE("m 1")),
                     PROMTEXT_OPENMETRICS);
    assert_int_equal(promtext_format_of(TM_SLICE("text/plain"), with_eof), PROMTEXT_CLASSIC);
    assert_int_equal(promtext_format_of(TM_SLICE("application/x-www-form-urlencoded"), with_eof), PROMTEXT_OPENMETRICS);
    assert_int_equal(promtext_format_of(TM_SLICE(""), TM_SLICE("m 1 2\n")), PROMTEXT_CLASSIC);
}

static void stale_lines_are_markers_but_prose_is_a_comment(void **state)
{
    (void)state;
    assert_reads("# STALE m{a=\"b\"} 5\n# STALE m 6\n# STALE m{}", "# STALE m{a=\"b\"} 5\n# STALE m 6\n# STALE m\n");
    assert_reads("# STALE entries follow\n# STALE\n# STALE data", "");
    assert_reads_openmetrics("# STALE m 6000", "# STALE m 6000\n");
    assert_fails("# STALE m{a=\"b\"} soon", "timestamp");
}

static void metadata_is_read(void **state)
{
    (void)state;
    assert_reads("# HELP m Two\\nlines.\n# TYPE m Counter\n# UNIT m bytes\n# TYPE \"a.b\" untyped\n# HELP m",
                 "m: Two\nlines.\nm: counter\nm: bytes\na.b: unknown\nm: \n");
}

static void errors_name_the_line_and_the_cause(void **state)
{
    (void)state;
    assert_fails("m 1\n\nm one", "line 3: expected a number as the value, found 'one'");
    assert_fails("m", "found the end of the line");
    assert_fails("m 1,5", "found '1,5'");
    assert_fails("m 1e999", "a number");
    assert_fails("m 1 1.5", "whole milliseconds");
    assert_fails("m 1 99999999999999999999", "whole milliseconds");
    assert_fails("m 1 2 3", "expected the end of the line, found '3'");
    assert_fails("m 1 # note", "expected the end of the line");
    assert_fails("m-1 2", "after the metric name");
    assert_fails("a.b{c=\"d\"} 2", "after the metric name");
    assert_fails("1m 1", "a metric name");
    assert_fails("m{a=b} 1", "double quotes");
    assert_fails("m{a=\"b} 1", "quote is not closed");
    assert_fails("m{a=\"b\" 1", "',' or '}'");
    assert_fails("m{a=\"b\"}} 1", "found '}'");
    assert_fails("m{a} 1", "'='");
    assert_fails("m{a=\"1\",a=\"2\"} 1", "twice");
    assert_fails("{a=\"b\"} 1", "no metric name");
    assert_fails("m{a=\"\xFF\"} 1", "not valid UTF-8");
    assert_fails("# TYPE m meter", "metric type");
    assert_fails("\xFF\xFEm", "UTF-16");
    assert_fails("# HELP m x\rm 1\r", "CR alone");
}

static void labels_are_limited_in_number_and_length(void **state)
{
    (void)state;
    struct tm_buffer body = {0};
    tm_buffer_add_text(&body, "m{");
    for (int i = 1; i < SERIES_MAX_LABELS; i++)
        tm_buffer_printf(&body, "l%03d=\"v\"%s", i, i + 1 < SERIES_MAX_LABELS ? "," : "} 1\n");
    assert_reads(tm_buffer_text(&body), tm_buffer_text(&body));
    body.len -= strlen("} 1\n");
    tm_buffer_add_text(&body, ",more=\"v\"} 1");
    assert_fails(tm_buffer_text(&body), "limit of 128 labels");

    tm_buffer_clear(&body);
    tm_buffer_printf(&body, "m{a=\"%*s\"} 1\n", SERIES_MAX_VALUE_BYTES, "");
    assert_reads(tm_buffer_text(&body), tm_buffer_text(&body));
    tm_buffer_clear(&body);
    tm_buffer_printf(&body, "m{a=\"%*s\"} 1\n", SERIES_MAX_VALUE_BYTES + 1, "");
    assert_fails(tm_buffer_text(&body), "limit of 16384 bytes");
    tm_buffer_free(&body);
}

static void written_text_is_always_valid(void **state)
{
    (void)state;
    struct tm_buffer out = {0};
    promtext_write_label(&out, (struct label){TM_SLICE("a:b"), TM_SLICE("x\xFF\n\"")});
    promtext_write_metadata(&out, TM_SLICE("m"), PROMTEXT_INFO, TM_SLICE("\"a\"\nb"));
    assert_string_equal(tm_buffer_text(&out), "\"a:b\"=\"x\xEF\xBF\xBD\\n\\\"\"# HELP m \"a\"\\nb\n# TYPE m untyped\n");
    tm_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_are_sorted_and_empty_ones_dropped),
        cmocka_unit_test(hand_made_bodies_read_like_clean_ones),
        cmocka_unit_test(only_three_escapes_mean_anything),
        cmocka_unit_test(braces_and_hashes_in_a_value_are_text),
        cmocka_unit_test(any_utf8_name_works_in_quotes),
        cmocka_unit_test(special_values_and_times_are_read),
        cmocka_unit_test(a_repeated_timestamp_is_the_same_time),
        cmocka_unit_test(openmetrics_times_are_seconds_and_exemplars_are_dropped),
        cmocka_unit_test(the_content_type_decides_the_format_and_else_a_final_eof),
        cmocka_unit_test(stale_lines_are_markers_but_prose_is_a_comment),
        cmocka_unit_test(metadata_is_read),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(labels_are_limited_in_number_and_length),
        cmocka_unit_test(written_text_is_always_valid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
