#include "collector/store/cursor/index_cache.h"

#include <stdio.h>

#include "tests/unit/collector/store/stored.h"

static bool has(struct index_cache *cache, int id)
{
    struct tm_buffer out = {0};
    tm_buffer_add_text(&out, "what was there");
    char wanted[16];
    snprintf(wanted, sizeof wanted, "%d", id);
    bool found = index_cache_get(cache, id, &out);
    if (found)
        assert_string_equal(tm_buffer_text(&out), wanted);
    tm_buffer_free(&out);
    return found;
}

static void it_is_bounded_and_keeps_what_is_in_use(void **state)
{
    (void)state;
    struct index_cache *cache = index_cache_new();
    for (int id = 1; id <= 1000; id++) {
        char content[16];
        snprintf(content, sizeof content, "%d", id);
        index_cache_put(cache, id, tm_slice_of(content));
        assert_true(has(cache, 1));
    }
    for (int id = 2; id <= 1000; id++)
        assert_int_equal(has(cache, id), id > 1000 - 127);

    static const char large[16 * 1024 + 1];
    index_cache_put(cache, 2000, (struct tm_slice){large, sizeof large});
    assert_false(has(cache, 2000));
    index_cache_free(cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_is_bounded_and_keeps_what_is_in_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
