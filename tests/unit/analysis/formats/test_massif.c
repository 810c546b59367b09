#include "analysis/formats/formats.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void expect_the_one_snapshot(const char *text, enum recording_axis axis)
{
    struct recording_set set = {0};
    assert_int_equal(formats_read(tm_slice_of(text), &(struct format_options){0}, &set, NULL), TM_OK);
    struct recording got = set.items[0];
    assert_int_equal(got.source.axis, axis);
    assert_string_equal(got.program, "app");
    assert_int_equal(got.count, 1);
    assert_int_equal(got.times[0], 1500);
    assert_int_equal(got.bytes[0], 3200); /* without the stacks */
    assert_int_equal(got.site_sample_count, 2);
    assert_string_equal(got.site_names.keys[0].ptr, "grow (in libx.so.1) from work (app.c:7)");
    assert_int_equal(got.site_samples[0].bytes, 2000);
    assert_string_equal(got.site_names.keys[1].ptr, "ns::load() (app.c:3)");
    recording_set_free(&set);
}

static void massif_and_ms_print_give_the_same_sizes_and_sites(void **state)
{
    (void)state;
    expect_the_one_snapshot(
        "cmd: ./bin/app -v\ntime_unit: ms\n"
        "snapshot=0\ntime=1500\nmem_heap_B=3000\nmem_heap_extra_B=200\nmem_stacks_B=10\nheap_tree=peak\n"
        "n3: 3000 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n"
        " n1: 2000 0x4C1: grow (in /lib/libx.so.1)\n"
        "  n1: 2000 0x4C2: ??? (in /lib/libx.so.1)\n"
        "   n1: 2000 0x101: work (app.c:7)\n"
        "    n0: 2000 0x102: main (app.c:20)\n"
        " n0: 900 0x103: ns::load() (app.c:3)\n"
        " n0: 100 in 3 places, all below massif's threshold (1.00%)\n"
        "snapshot=1\ntime=1600\nmem_heap_B=31",
        AXIS_ELAPSED_MS);
    expect_the_one_snapshot("Command:   ./bin/app -v\n"
                            "   0 +--------->ki\n"
                            "  n   time(i)   total(B)   useful-heap(B) extra-heap(B)  stacks(B)\n"
                            "------\n"
                            "  0   1,500   3,210   3,000   200   10\n"
                            "93.46% (3,000B) (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n"
                            "->62.31% (2,000B) 0x4C1: grow (in /lib/libx.so.1)\n"
                            "| ->62.31% (2,000B) 0x4C2: ??? (in /lib/libx.so.1)\n"
                            "|   ->62.31% (2,000B) 0x101: work (app.c:7)\n"
                            "|\n"
                            "->28.04% (900B) 0x103: ns::load() (app.c:3)\n",
                            AXIS_INSTRUCTIONS);
}

static void two_runs_in_one_file_are_refused(void **state)
{
    (void)state;
    struct recording_set set = {0};
    struct tm_error err;
    assert_int_equal(
        formats_read(TM_SLICE("n time(ms) total(B)\n1 20 5\n1 10 5\n"), &(struct format_options){0}, &set, &err),
        TM_INVALID);
    assert_non_null(strstr(err.message, "line 3: time runs backwards"));
    recording_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(massif_and_ms_print_give_the_same_sizes_and_sites),
        cmocka_unit_test(two_runs_in_one_file_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
