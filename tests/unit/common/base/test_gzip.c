#include "common/base/gzip.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { PLAIN_BYTES = 100000 };

static struct tm_buffer two_members(void)
{
    static const char zeros[PLAIN_BYTES];
    struct tm_buffer packed = {0};
    assert_int_equal(tm_gzip((struct tm_slice){zeros, sizeof zeros}, &packed, NULL), TM_OK);
    assert_int_equal(tm_gzip(TM_SLICE("end"), &packed, NULL), TM_OK);
    return packed;
}

static void all_members_are_inflated_up_to_the_limit_exactly(void **state)
{
    (void)state;
    struct tm_buffer packed = two_members();
    struct tm_buffer plain = {0};
    assert_int_equal(tm_gunzip(tm_buffer_slice(&packed), PLAIN_BYTES + 2, &plain, NULL), TM_LIMIT);
    assert_int_equal(plain.len, 0);
    assert_int_equal(tm_gunzip(tm_buffer_slice(&packed), PLAIN_BYTES + 3, &plain, NULL), TM_OK);
    assert_string_equal(tm_buffer_text(&plain) + PLAIN_BYTES, "end");
    tm_buffer_free(&packed);
    tm_buffer_free(&plain);
}

static void a_body_that_is_cut_short_gives_nothing(void **state)
{
    (void)state;
    struct tm_buffer packed = two_members();
    struct tm_buffer plain = {0};
    const size_t lengths[] = {0, 5, packed.len - 1};
    for (size_t i = 0; i < TM_COUNT(lengths); i++) {
        assert_int_equal(tm_gunzip((struct tm_slice){packed.data, lengths[i]}, 1 << 20, &plain, NULL), TM_INVALID);
        assert_int_equal(plain.len, 0);
    }
    tm_buffer_free(&packed);
    tm_buffer_free(&plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_members_are_inflated_up_to_the_limit_exactly),
        cmocka_unit_test(a_body_that_is_cut_short_gives_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
