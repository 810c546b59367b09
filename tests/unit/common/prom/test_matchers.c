#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#include "common/prom/label_escape.h"
#include "common/prom/matchers.h"
#include "common/prom/series.h"
#include "common/text/regex.h"

static struct selector parsed(struct tm_arena *arena, const char *text)
{
    struct selector selector = {0};
    assert_int_equal(selector_parse(tm_slice_of(text), arena, &selector, NULL), TM_OK);
    return selector;
}

static struct selector with_regex(struct tm_arena *arena, struct tm_slice pattern)
{
    struct tm_buffer text = {0};
    tm_buffer_add_text(&text, "{a=~");
    selector_write_string(&text, pattern);
    tm_buffer_add_text(&text, "}");
    struct selector selector = parsed(arena, tm_buffer_text(&text));
    tm_buffer_free(&text);
    return selector;
}

static bool accepts(struct selector selector, const char *value)
{
    bool matches = false;
    assert_int_equal(matcher_test(selector.matchers, tm_slice_of(value), &matches, NULL), TM_OK);
    return matches;
}

static void a_selector_is_written_as_it_was_read(void **state)
{
    (void)state;
    struct tm_arena arena = {0};
    struct tm_buffer text = {0};
    selector_write(&text, parsed(&arena, " up { a = 'q\"\\\\\\n\\xff' , # why\r\n \"b.c\" !~ `x|y`, } "));
    assert_string_equal(tm_buffer_text(&text), "{__name__=\"up\",a=\"q\\\"\\\\\\x0a\\xff\",\"b.c\"!~\"x|y\"}");
    assert_true(tm_slice_is(parsed(&arena, tm_buffer_text(&text)).matchers[1].value, "q\"\\\n\xff"));
    tm_buffer_free(&text);
    tm_arena_free(&arena);
}

static void an_error_gives_the_line_and_the_column(void **state)
{
    (void)state;
    struct tm_arena arena = {0};
    struct selector selector;
    struct tm_error err;
    assert_int_equal(selector_parse(TM_SLICE("up{\n  a=\"b\"} or down"), &arena, &selector, &err), TM_INVALID);
    assert_string_equal(err.message, "2:10: parse error: unexpected \"or\", expected the end of the selector");
    tm_arena_free(&arena);
}

static void the_shortcuts_agree_with_the_regex_engine(void **state)
{
    (void)state;
    static const char *const patterns[] = {"",     "a",    "a|ab|", "(a|b)", "(?:a\\.b|ab)", "(a)|b",  "a.*",
                                           "a.+",  ".*",   ".+",    "a|b.*", "(a.*)",        "a\\.*",  "a\\|b",
                                           "a.*b", "a.*?", "é.+",   "(a)b",  "(a|b)*",       "a\\\\.*"};
    static const char *const values[] = {"", "a", "b", "ab", "a.b", "a..", "a|b", "a\nb", "ba", "é", "éé", "a\\"};
    struct tm_arena arena = {0};
    for (size_t p = 0; p < TM_COUNT(patterns); p++) {
        const struct tm_regex *regex = NULL;
        assert_int_equal(tm_regex_compile(tm_slice_of(patterns[p]), &arena, &regex, NULL), TM_OK);
        struct selector selector = with_regex(&arena, tm_slice_of(patterns[p]));
        for (size_t v = 0; v < TM_COUNT(values); v++) {
            bool wanted = false;
            assert_int_equal(tm_regex_test(regex, tm_slice_of(values[v]), &wanted, NULL), TM_OK);
            if (accepts(selector, values[v]) != wanted)
                fail_msg("%s on %s", patterns[p], values[v]);
        }
    }
    tm_arena_free(&arena);
}

static void a_list_of_ten_thousand_hosts_can_be_matched(void **state)
{
    (void)state;
    struct tm_arena arena = {0};
    struct tm_buffer pattern = {0};
    for (int i = 10000; i > 0; i--)
        tm_buffer_printf(&pattern, "host-%05d\\.example%s", i, i > 1 ? "|" : "");
    struct selector selector = with_regex(&arena, tm_buffer_slice(&pattern));

    assert_true(accepts(selector, "host-04711.example"));
    assert_false(accepts(selector, "host-04711-example"));
    tm_buffer_free(&pattern);
    tm_arena_free(&arena);
}

static void the_longest_value_can_be_searched_but_not_over_and_over(void **state)
{
    (void)state;
    struct tm_arena arena = {0};
    char *value = memset(tm_arena_alloc(&arena, SERIES_MAX_VALUE_BYTES + 1, 1), 'a', SERIES_MAX_VALUE_BYTES);
    value[0] = 'b';
    assert_true(accepts(with_regex(&arena, TM_SLICE(".*(b|c)a.*")), value));

    bool matches = false;
    struct selector cubic = with_regex(&arena, TM_SLICE(".*.*a*[xy]"));
    assert_int_equal(matcher_test(cubic.matchers, tm_slice_of(value), &matches, NULL), TM_LIMIT);
    tm_arena_free(&arena);
}

static void a_regex_stops_matching_at_its_deadline(void **state)
{
    (void)state;
    struct tm_arena arena = {0};
    struct tm_deadline passed = {.at_ms = 1};
    struct selector selector;
    bool matches = false;
    assert_int_equal(selector_parse_until(TM_SLICE("{a=~'[a-z]+'}"), &passed, &arena, &selector, NULL), TM_OK);
    assert_int_equal(matcher_test(selector.matchers, TM_SLICE("a"), &matches, NULL), TM_TIMEOUT);
    tm_arena_free(&arena);
}

static void assert_converts(void (*convert)(struct tm_slice, struct tm_buffer *), const char *from, const char *to)
{
    struct tm_buffer text = {0};
    convert(tm_slice_of(from), &text);
    assert_string_equal(tm_buffer_text(&text), to);
    tm_buffer_free(&text);
}

static void any_label_name_fits_in_a_path(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"a_b", "a_b"},
                                           {"c.d_e", "U__c_2e_d__e"},
                                           {"größe", "U__gr_f6__df_e"},
                                           {"🌊", "U___1f30a_"},
                                           {"U__a", "U__U____a"}};
    for (size_t i = 0; i < TM_COUNT(pairs); i++) {
        assert_converts(label_name_escape, pairs[i][0], pairs[i][1]);
        assert_converts(label_name_unescape, pairs[i][1], pairs[i][0]);
    }
    assert_converts(label_name_unescape, "U__a_2e", "U__a_2e");
    assert_converts(label_name_unescape, "U__a_d800_", "U__a_d800_");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_selector_is_written_as_it_was_read),
        cmocka_unit_test(an_error_gives_the_line_and_the_column),
        cmocka_unit_test(the_shortcuts_agree_with_the_regex_engine),
        cmocka_unit_test(a_list_of_ten_thousand_hosts_can_be_matched),
        cmocka_unit_test(the_longest_value_can_be_searched_but_not_over_and_over),
        cmocka_unit_test(a_regex_stops_matching_at_its_deadline),
        cmocka_unit_test(any_label_name_fits_in_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
