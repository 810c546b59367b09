#include "common/base/varint.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void expect_same_both_ways(uint64_t value)
{
    char plain[TM_VARINT_MAX_BYTES], erratic[2 * TM_VARINT_MAX_BYTES];
    memset(erratic, 0xFF, sizeof erratic);
    size_t length = (size_t)(tm_varint_put(plain, value) - plain);
    assert_int_equal(tm_varint_put_erratic(erratic, value) - erratic, length);
    assert_memory_equal(erratic, plain, length);

    for (size_t given = 0; given <= sizeof erratic; given++) {
        struct tm_slice rest = {erratic, given};
        uint64_t read = 0;
        assert_int_equal(tm_slice_take_erratic_varint(&rest, &read), given >= length);
        assert_int_equal(rest.len, given >= length ? given - length : given);
        assert_int_equal(read, given >= length ? value : 0);
    }
}

static void the_erratic_forms_agree_with_the_plain_at_every_length(void **state)
{
    (void)state;
    for (unsigned bits = 0; bits < 64; bits++) {
        expect_same_both_ways(UINT64_C(1) << bits);
        expect_same_both_ways(UINT64_MAX >> bits);
        expect_same_both_ways(UINT64_C(0x9E3779B97F4A7C15) >> bits);
    }
    expect_same_both_ways(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_erratic_forms_agree_with_the_plain_at_every_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
