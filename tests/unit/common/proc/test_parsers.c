#include "common/proc/pid.h"
#include "common/proc/smaps.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void stat_is_read_whatever_the_name(void **state)
{
    (void)state;
    struct proc_stat stat;
    assert_true(proc_parse_stat(
        TM_SLICE("7 (a) R (b) S 3 7 7 0 -1 4194368 10 99 2 99 30 4 99 99 -100 -20 5 0 600 8192 1"), &stat));
    assert_true(tm_slice_is(stat.comm, "a) R (b"));
    assert_int_equal(stat.state, 'S');
    assert_true(stat.forked);
    assert_int_equal(stat.parent, 3);
    assert_int_equal(stat.faults, 12);
    assert_int_equal(stat.cpu_ticks, 34);
    assert_int_equal(stat.threads, 5);
    assert_int_equal(stat.start_ticks, 600);
    assert_int_equal(stat.virtual_bytes, 8192);
    assert_false(proc_parse_stat(TM_SLICE("7 (a) S 3 7"), &stat));
    assert_false(proc_parse_stat(TM_SLICE(")("), &stat));
}

static void a_figure_that_overflows_is_absent(void **state)
{
    (void)state;
    assert_int_equal(proc_parse_field(TM_SLICE("A: 18446744073709551614 kB\n"), "A"), PROC_ABSENT);
    assert_int_equal(proc_parse_status(TM_SLICE("VmRSS: 4 kB\n")).anonymous_bytes, PROC_ABSENT);
}

static void the_soft_address_limit_is_read(void **state)
{
    (void)state;
    assert_int_equal(
        proc_parse_limits(TM_SLICE("Max data size 1 1\nMax address space   900  1000 bytes")).address_bytes, 900);
    assert_int_equal(proc_parse_limits(TM_SLICE("Max address space   unlimited  1000 bytes")).address_bytes,
                     PROC_ABSENT);
}

static void the_cgroup_is_the_one_that_accounts_for_memory(void **state)
{
    (void)state;
    assert_true(tm_slice_is(proc_parse_cgroup(TM_SLICE("0::/two\n5:cpu,memory:/one:x\n"), "memory"), "/one:x"));
    assert_true(tm_slice_is(proc_parse_cgroup(TM_SLICE("1:name=memory:/named\n0::/two\n"), "memory"), "/two"));
}

static void mappings_without_a_file_share_three_names(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"7f-8f rw-p 00000000 00:00 0 ", "[anon]"},
        {"7f-8f rw-p 00000000 00:00 0    [anon:glibc/arena 7]", "[anon]"},
        {"7f-8f rw-s 00000000 00:01 9    /dev/zero (deleted)", "[anon]"},
        {"7f-8f rw-p 00000000 00:00 0    [stack:123]", "[stack]"},
        {"7f-8f rw-p 00000000 00:00 0    [heap]", "[heap]"},
    };
    struct tm_slice name;
    for (size_t i = 0; i < TM_COUNT(examples); i++) {
        assert_true(proc_parse_mapping_header(tm_slice_of(examples[i][0]), &name));
        assert_true(tm_slice_is(name, examples[i][1]));
    }
    assert_false(proc_parse_mapping_header(TM_SLICE("Anonymous: 4 kB"), &name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stat_is_read_whatever_the_name),
        cmocka_unit_test(a_figure_that_overflows_is_absent),
        cmocka_unit_test(the_soft_address_limit_is_read),
        cmocka_unit_test(the_cgroup_is_the_one_that_accounts_for_memory),
        cmocka_unit_test(mappings_without_a_file_share_three_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
