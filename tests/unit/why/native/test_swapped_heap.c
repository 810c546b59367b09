/* Two files stand for a process's memory and its pagemap, so that pages can be swapped out without any swap. */
#include "why/native/glibc_heap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum { PAGE = 4096, HEAP = 16 * PAGE, PAGES = 30, CHUNK = 256, PER_PAGE = PAGE / CHUNK };
enum { SWAPPED = 62, RESIDENT = 63 };

static void put(int file, uint64_t offset, uint64_t word)
{
    assert_int_equal(pwrite(file, &word, sizeof word, (off_t)offset), sizeof word);
}

/* A heap full of chunks in use, of which the middle third is swapped out. */
static int set_up(void **state)
{
    static struct live_mapping heap = {HEAP, HEAP + PAGES * PAGE, .writable = true, .path = "[heap]"};
    static struct live_process process = {.page_bytes = PAGE, .mappings = &heap, .mapping_count = 1};
    process.memory = memfd_create("memory", 0);
    process.pagemap = memfd_create("pagemap", 0);
    for (uint64_t chunk = heap.start; chunk <= heap.end; chunk += CHUNK)
        put(process.memory, chunk + 8, CHUNK | 1);
    for (uint64_t page = 0; page < PAGES; page++)
        put(process.pagemap, (HEAP / PAGE + page) * 8, UINT64_C(1) << (page / 10 == 1 ? SWAPPED : RESIDENT));
    *state = &process;
    return 0;
}

static void a_census_passes_over_swapped_pages_and_goes_on_after_them(void **state)
{
    struct tally *tallies = calloc(2, sizeof *tallies);
    glibc_heap_census(*state, &tallies[0], &tallies[1]);
    assert_int_equal(tallies[0].kind_count, 1);
    /* Only the next header tells whether a chunk is in use, so the last of each stretch is not counted. */
    assert_int_equal(tallies[0].kinds[0]->counts[0], 2 * (10 * PER_PAGE - 1));
    tally_free(&tallies[0]);
    tally_free(&tallies[1]);
    free(tallies);
}

static void a_swapped_block_is_neither_read_nor_taken_for_freed(void **state)
{
    uint64_t swapped = HEAP + 10 * PAGE, word = 0;
    assert_int_equal(glibc_heap_used_bytes(*state, swapped + 16), GLIBC_HEAP_SWAPPED);
    assert_int_equal(glibc_heap_used_bytes(*state, swapped - CHUNK + 16), CHUNK);
    assert_false(live_read(*state, swapped - 4, &word, sizeof word));
    assert_true(live_fetch(*state, swapped - 4, &word, sizeof word));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_census_passes_over_swapped_pages_and_goes_on_after_them),
        cmocka_unit_test(a_swapped_block_is_neither_read_nor_taken_for_freed),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
