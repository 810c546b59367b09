#include "common/base/error.h"
#include "common/base/printable.h"
#include "common/text/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

/* U+202E and U+2066, in bytes, since compilers warn of them in source text. */
#define RIGHT_TO_LEFT_OVERRIDE "\xe2\x80\xae"
#define LEFT_TO_RIGHT_ISOLATE "\xe2\x81\xa6"

static void assert_shown(const char *text, const char *expected)
{
    struct tm_buffer out = {0};
    tm_buffer_add_printable(&out, tm_slice_of(text));
    assert_string_equal(tm_buffer_text(&out), expected);
    tm_buffer_free(&out);

    char copy[64];
    snprintf(copy, sizeof copy, "%s", text);
    tm_make_printable(copy);
    assert_string_equal(copy, expected);
}

static void what_could_steer_a_display_is_replaced(void **state)
{
    (void)state;
    assert_shown("a\n\t\033[2J\x7f", "a???[2J?");
    assert_shown("\xc2\x9bz\xc2\x85", "?z?");
    assert_shown("x" RIGHT_TO_LEFT_OVERRIDE "y" LEFT_TO_RIGHT_ISOLATE "\u200f\u061c", "x?y???");
    assert_shown("\u2028\u2029", "??");
    assert_shown("\xff\xc0\xaf\xed\xa0\x80\xe2\x82", "????????");
}

static void the_scripts_of_the_world_stay(void **state)
{
    (void)state;
    const char *text = "caf\u00e9 \u65e5\u672c \u05e9\u05dc \u0645\u06cc\u200c\u062e \U0001F600";
    assert_shown(text, text);
}

static void messages_and_json_are_safe_too(void **state)
{
    (void)state;
    struct tm_error err;
    tm_error_set(&err, "no host %s", "a" RIGHT_TO_LEFT_OVERRIDE "b");
    assert_string_equal(err.message, "no host a?b");

    struct tm_buffer out = {0};
    tm_json_text(&(struct tm_json){.out = &out}, "\u00e9" RIGHT_TO_LEFT_OVERRIDE "\x7f\xc2\x9b");
    assert_string_equal(tm_buffer_text(&out), "\"\u00e9\\u202e\\u007f\\u009b\"");
    tm_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_could_steer_a_display_is_replaced),
        cmocka_unit_test(the_scripts_of_the_world_stay),
        cmocka_unit_test(messages_and_json_are_safe_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
