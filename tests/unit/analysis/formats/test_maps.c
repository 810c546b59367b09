#include "analysis/formats/maps.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static double kibibytes(const char *text, const char *mapping, enum maps_measure measure)
{
    struct maps maps = {0};
    assert_true(maps_recognises(tm_slice_of(text)));
    assert_int_equal(maps_read(tm_slice_of(text), &maps, NULL), TM_OK);
    size_t number = tm_map_find(&maps.names, tm_slice_of(mapping));
    double size = number == TM_MAP_NONE || !maps.has[measure] ? -1 : maps.sizes[number].bytes[measure] / 1024;
    maps_free(&maps);
    return size;
}

static void every_form_gives_the_writable_private_size(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "17: app\n00007f0000001000     12K rw--- my lib.so\n00007f0000004000 8K rw-s- my lib.so\n total 20K\n",
        "Address Kbytes RSS Dirty Mode Mapping\n00007f0000001000 12 8 4 rw--- my lib.so\n",
        "00007f0000001000 12 rw--- 0000000000002000 0fe:00000 my lib.so\n",
        "   12 rw--- my lib.so\n  100 r-x-- my lib.so\n",
        "Address Perm Offset Device Inode Size Rss Mapping\n7f0000001000 rw-p 00002000 fe:00 9 12 8 my lib.so\n",
        "7f0000001000-7f0000004000 rw-p 00002000 fe:00 9    /lib/my lib.so (deleted)\nSize: 12 kB\n",
    };
    for (size_t i = 0; i < TM_COUNT(texts); i++)
        assert_int_equal(kibibytes(texts[i], "my lib.so", MAPS_WRITABLE), 12);
}

static void only_smaps_tells_private_pages_from_shared(void **state)
{
    (void)state;
    const char *smaps = "1000-4000 rw-p 0 00:00 0\nShared_Dirty: 4 kB\nPrivate_Dirty: 8 kB\n";
    const char *pmap = "0000000000001000 12 12 12 rw---   [ anon ]\n";
    assert_int_equal(kibibytes(smaps, "[anon]", MAPS_PRIVATE), 8);
    assert_int_equal(kibibytes(smaps, "[anon]", MAPS_DIRTY), 12);
    assert_int_equal(kibibytes(pmap, "[anon]", MAPS_DIRTY), 12);
    assert_true(kibibytes(pmap, "[anon]", MAPS_PRIVATE) < 0);
}

static void an_excerpt_keeps_its_stated_total(void **state)
{
    (void)state;
    const char *text = " 16 rw--- app\nmapped: 900K    writeable/private: 100K    shared: 0K\n";
    assert_int_equal(kibibytes(text, "[not listed]", MAPS_WRITABLE), 84);
}

static void two_processes_in_one_file_are_refused(void **state)
{
    (void)state;
    struct maps maps = {0};
    struct tm_error err;
    assert_int_equal(maps_read(TM_SLICE("1: a\n4K rw--- a\n2: b\n4K rw--- b\n"), &maps, &err), TM_INVALID);
    assert_non_null(strstr(err.message, "line 3: a second process"));
    maps_free(&maps);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_writable_private_size),
        cmocka_unit_test(only_smaps_tells_private_pages_from_shared),
        cmocka_unit_test(an_excerpt_keeps_its_stated_total),
        cmocka_unit_test(two_processes_in_one_file_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
