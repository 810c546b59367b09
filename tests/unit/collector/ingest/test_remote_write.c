#include "collector/ingest/remote_write.h"
#include "tests/unit/series_text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define NAME_M "\x0a\x0d\x0a\x08__name__\x12\x01m"
#define ONE_AT_2 "\x12\x0b\x09\0\0\0\0\0\0\xf0\x3f\x10\x02"
/* "", __name__, m, x, y */
#define SYMBOLS "\x22\0\x22\x08__name__\x22\x01m\x22\x01x\x22\x01y"

static enum tm_status describe(struct remote_write_item *item, struct tm_buffer *out, struct tm_error *err)
{
    if (item->has_metadata)
        promtext_write_metadata(out, item->metadata.name, item->metadata.type, item->metadata.help);
    if (!item->has_series)
        return TM_OK;
    struct tm_buffer labels = {0};
    struct tm_sample sample;
    enum tm_status status = remote_write_labels(item->spelling, &labels, err);
    while (status == TM_OK && (status = remote_write_next_sample(&item->samples, &sample, err)) == TM_OK)
        promtext_write_sample(out, tm_buffer_slice(&labels), sample.value, sample.time_ms);
    tm_buffer_free(&labels);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

/* A request as Prometheus text, or the error's message. */
static const char *as_text(struct tm_slice body, int version)
{
    static struct tm_buffer out;
    static struct tm_error err;
    struct remote_write_reader reader;
    struct remote_write_item item;
    tm_buffer_clear(&out);
    enum tm_status status = remote_write_open(&reader, body, version == 2, &err);
    while (status == TM_OK && (status = remote_write_next(&reader, &item, &err)) == TM_OK)
        status = describe(&item, &out, &err);
    if (reader.histograms + reader.exemplars)
        tm_buffer_printf(&out, "%d histograms, %d exemplars", (int)reader.histograms, (int)reader.exemplars);
    remote_write_close(&reader);
    return status == TM_NOT_FOUND ? tm_buffer_text(&out) : err.message;
}

#define assert_reads(version, body, expected) assert_string_equal(as_text(TM_SLICE(body), version), expected)
#define assert_fails(version, body, cause) assert_non_null(strstr(as_text(TM_SLICE(body), version), cause))

static void omitted_fields_are_zero(void **state)
{
    (void)state;
    assert_reads(1, "\x0a\x11" NAME_M "\x12\0", "m 0 0\n");
    assert_reads(1, "", "");
}

static void fields_may_come_in_any_order_among_unknown_ones(void **state)
{
    (void)state;
    assert_reads(1, "\x78\x01\x0a\x2b\x0a\x06\x12\x01y\x0a\x01x" ONE_AT_2 "\x7d\1\2\3\4" NAME_M "\x78\x01",
                 "m{x=\"y\"} 1 2\n");
}

static void histograms_and_exemplars_are_counted(void **state)
{
    (void)state;
    assert_reads(1, "\x0a\x15" NAME_M "\x1a\0\x22\0\x22\0", "2 histograms, 1 exemplars");
    assert_reads(2, SYMBOLS "\x2a\x0a\x0a\x02\1\2\x1a\0\x22\0\x22\0", "1 histograms, 2 exemplars");
}

static void version_1_has_metadata_apart_from_series(void **state)
{
    (void)state;
    assert_reads(1, "\x1a\x08\x08\x01\x12\x01m\x22\x01h", "# HELP m h\n# TYPE m counter\n");
}

static void version_2_describes_each_metric_once(void **state)
{
    (void)state;
    assert_reads(2,
                 "\x2a\x19\x0a\x04\3\4\1\2" ONE_AT_2 "\x2a\x04\x08\x02\x18\x04"
                 "\x2a\x17\x08\1\x08\2" ONE_AT_2 "\x2a\x04\x08\x02\x18\x04" SYMBOLS,
                 "# HELP m y\n# TYPE m gauge\nm{x=\"y\"} 1 2\nm 1 2\n");
}

static void faults_are_named(void **state)
{
    (void)state;
    assert_fails(1, "\x0a\x20" NAME_M, "cut short");
    assert_fails(1, "\x0a\x0d" ONE_AT_2, "no metric name");
    assert_fails(1, "\x0a\x1e" NAME_M NAME_M, "twice");
    assert_fails(1, "\x0a\x13" NAME_M "\x12\x02\x08\x01", "wire type");
    assert_fails(1, SYMBOLS "\x2a\x04\x0a\x02\1\2", "is remote write 2.0");
    assert_fails(2, "\x0a\x0f" NAME_M, "is remote write 1.0");
    assert_fails(2, SYMBOLS "\x2a\x04\x0a\x02\1\5", "symbol 5");
    assert_fails(2, SYMBOLS "\x2a\x05\x0a\x03\1\2\3", "without a value");
    assert_fails(2, "\x22\x01x", "first symbol");
}

static void a_small_request_cannot_expand_without_limit(void **state)
{
    (void)state;
    struct tm_buffer body = {0};
    tm_buffer_add_slice(&body, TM_SLICE(SYMBOLS));
    protobuf_begin(&body, PROTOBUF_TAG(4, PROTOBUF_BYTES), 16000);
    tm_buffer_printf(&body, "%16000s", "");
    for (int i = 0; i < 10000; i++)
        tm_buffer_add_slice(&body, TM_SLICE("\x2a\x06\x0a\x04\1\2\3\5"));

    struct remote_write_reader reader;
    struct remote_write_item item;
    enum tm_status status = remote_write_open(&reader, tm_buffer_slice(&body), true, NULL);
    while (status == TM_OK)
        status = remote_write_next(&reader, &item, NULL);
    assert_int_equal(status, TM_LIMIT);
    remote_write_close(&reader);
    tm_buffer_free(&body);
}

static void any_time_and_value_survive_a_round_trip(void **state)
{
    (void)state;
    struct tm_buffer body = {0};
    uint64_t bits = TM_STALE_BITS;
    for (int i = 0; i < 6400; i++, bits = bits * 6364136223846793005U + 1442695040888963407U) {
        struct tm_sample sent = {(int64_t)(bits >> i % 64), tm_from_bits(bits)};
        tm_buffer_clear(&body);
        remote_write_add_series(&body, series_from_text("m"), &sent, 1);

        struct remote_write_reader reader;
        struct remote_write_item item;
        struct tm_sample read;
        assert_int_equal(remote_write_open(&reader, tm_buffer_slice(&body), false, NULL), TM_OK);
        assert_int_equal(remote_write_next(&reader, &item, NULL), TM_OK);
        assert_int_equal(remote_write_next_sample(&item.samples, &read, NULL), TM_OK);
        assert_memory_equal(&read, &sent, sizeof sent);
        remote_write_close(&reader);
    }
    tm_buffer_free(&body);
}

static void labels_are_written_in_bytewise_order(void **state)
{
    (void)state;
    struct tm_buffer body = {0};
    remote_write_add_series(&body, series_from_text("m{x=\"y\",Z=\"y\"}"), NULL, 0);
    assert_true(tm_slice_equal(tm_buffer_slice(&body),
                               TM_SLICE("\x0a\x1f\x0a\x06\x0a\x01Z\x12\x01y" NAME_M "\x0a\x06\x0a\x01x\x12\x01y")));
    tm_buffer_free(&body);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(omitted_fields_are_zero),
        cmocka_unit_test(fields_may_come_in_any_order_among_unknown_ones),
        cmocka_unit_test(histograms_and_exemplars_are_counted),
        cmocka_unit_test(version_1_has_metadata_apart_from_series),
        cmocka_unit_test(version_2_describes_each_metric_once),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(a_small_request_cannot_expand_without_limit),
        cmocka_unit_test(any_time_and_value_survive_a_round_trip),
        cmocka_unit_test(labels_are_written_in_bytewise_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
