#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/prom/labels.h"
#include "common/text/json.h"

#define LABEL(name, value) ((struct label){TM_SLICE(name), TM_SLICE(value)})

static void assert_labels(const struct tm_buffer *packed, const char *expected)
{
    struct tm_buffer text = {0};
    assert_true(labels_valid(tm_buffer_slice(packed)));
    tm_json_labels(&(struct tm_json){.out = &text}, tm_buffer_slice(packed));
    assert_string_equal(tm_buffer_text(&text), expected);
    tm_buffer_free(&text);
}

static void the_name_comes_first_and_an_empty_label_is_none(void **state)
{
    (void)state;
    struct label labels[] = {LABEL("b", "2"), LABEL("gone", ""), LABEL("A", "1"), LABEL("__name__", "m")};
    struct tm_buffer packed = {0};
    assert_int_equal(labels_pack(labels, TM_COUNT(labels), &packed, NULL), TM_OK);
    assert_labels(&packed, "{\"__name__\":\"m\",\"A\":\"1\",\"b\":\"2\"}");
    tm_buffer_free(&packed);
}

static void a_label_given_twice_is_named(void **state)
{
    (void)state;
    struct label labels[] = {LABEL("a", "1"), LABEL("b", "2"), LABEL("a", "")};
    struct tm_buffer packed = {0};
    struct tm_error err;
    assert_int_equal(labels_pack(labels, TM_COUNT(labels), &packed, &err), TM_INVALID);
    assert_string_equal(err.message, "label \"a\" is given twice");
}

static void setting_inserts_replaces_and_removes(void **state)
{
    (void)state;
    const struct {
        struct label label;
        const char *expected;
    } cases[] = {{LABEL("b", "9"), "{\"a\":\"1\",\"b\":\"9\",\"c\":\"3\"}"},
                 {LABEL("c", "9"), "{\"a\":\"1\",\"c\":\"9\"}"},
                 {LABEL("a", ""), "{\"c\":\"3\"}"}};
    for (size_t i = 0; i < TM_COUNT(cases); i++) {
        struct tm_buffer packed = {0};
        labels_set(TM_SLICE("\1a\0011\1c\0013"), cases[i].label, &packed);
        assert_labels(&packed, cases[i].expected);
        tm_buffer_free(&packed);
    }
}

static void people_get_values_in_alphabetical_order_whatever_their_length(void **state)
{
    (void)state;
    assert_true(labels_compare(TM_SLICE("\1h\2xx"), TM_SLICE("\1h\1y")) < 0);
    assert_true(labels_compare(TM_SLICE("\1h\1y\1i\1y"), TM_SLICE("\1h\1y")) > 0);
}

static void json_escapes_controls_and_replaces_broken_utf8(void **state)
{
    (void)state;
    struct tm_buffer packed = {0};
    labels_add(&packed, LABEL("v", "\"\\\n\0\xC3\xB6\xC0\xAF\xED\xA0"));
    assert_labels(&packed, "{\"v\":\"\\\"\\\\\\n\\u0000\xC3\xB6\\ufffd\\ufffd\\ufffd\\ufffd\"}");
    tm_buffer_free(&packed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_name_comes_first_and_an_empty_label_is_none),
        cmocka_unit_test(a_label_given_twice_is_named),
        cmocka_unit_test(setting_inserts_replaces_and_removes),
        cmocka_unit_test(people_get_values_in_alphabetical_order_whatever_their_length),
        cmocka_unit_test(json_escapes_controls_and_replaces_broken_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
