#include "common/base/map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

enum { KEYS = 100 };

static struct tm_slice key_of(size_t number, char text[static 8])
{
    snprintf(text, 8, "%03u", (unsigned)(number % 1000));
    return tm_slice_of(text);
}

static void expect_even_keys(const struct tm_map *map, size_t count)
{
    char text[8];
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(tm_map_find(map, key_of(2 * i + 2, text)), i);
        assert_int_equal(tm_map_find(map, key_of(2 * i + 3, text)), TM_MAP_NONE);
    }
}

static void keys_keep_their_numbers_wherever_their_order_breaks(void **state)
{
    (void)state;
    char text[8];
    for (size_t count = 1; count <= KEYS; count++) {
        struct tm_map map = {.expects_order = true};
        for (size_t i = 0; i < 2 * count; i++)
            assert_int_equal(tm_map_add(&map, key_of(i / 2 * 2 + 2, text)), i / 2);
        expect_even_keys(&map, count);
        assert_int_equal(tm_map_add(&map, key_of(0, text)), count);
        assert_int_equal(tm_map_add(&map, key_of(2, text)), 0);
        assert_int_equal(tm_map_add(&map, key_of(999, text)), count + 1);
        assert_int_equal(map.count, count + 2);
        expect_even_keys(&map, count);
        tm_map_free(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keys_keep_their_numbers_wherever_their_order_breaks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
