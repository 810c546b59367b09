#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

enum { FORKED = 0x40, KERNEL_THREAD = 0x200000 };

static void a_program_is_the_sum_of_its_members(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/opt/app-1.2/app", .anonymous_kib = 1000, .swap_kib = 24, .pss_kib = 600,
                             .start_ticks = 100));
    fake_start(host, PROCESS(9, .exe = "/opt/app-1.2/app", .anonymous_kib = 500, .pss_kib = 200, .flags = FORKED,
                             .start_ticks = 300));
    fake_start(host, PROCESS(11, .exe = "/opt/app-1.2/app", .uid = 54321, .anonymous_kib = 7));
    fake_passes(host, 1);

    const char *labels = "host=\"h\",user=\"root\",program=\"app\",version=\"1.2\"}";
    assert_sum(host, "program_processes", labels, 2);
    assert_sum(host, "program_forked_processes", labels, 1);
    assert_sum(host, "program_resident_bytes", labels, KIB(1700));
    assert_sum(host, "program_anonymous_bytes", labels, KIB(1524));
    assert_sum(host, "program_largest_anonymous_bytes", labels, KIB(1024));
    assert_sum(host, "program_swap_bytes", labels, KIB(24));
    assert_sum(host, "program_proportional_bytes", labels, KIB(800));
    assert_sum(host, "program_private_bytes", labels, KIB(400));
    assert_sum(host, "program_oldest_start_time_seconds", labels, 1700000001);
    assert_sum(host, "program_newest_start_time_seconds", labels, 1700000003);
    assert_sum(host, "program_anonymous_bytes", "user=\"54321\"", KIB(7));
}

static void one_members_missing_figure_makes_the_sum_absent(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .pss_kib = 600));
    fake_start(host, PROCESS(11, .exe = "/x/app"));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "app", 2);
    assert_absent(host, "program_proportional_bytes", "app");
    assert_absent(host, "process_address_limit_bytes", "");
}

static void any_name_is_reported(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .comm = "a) R 1 (b\n\"\\"));
    fake_start(host, PROCESS(11, .exe = "/x/bad\xff"));
    fake_start(host, PROCESS(12, .exe = "/x/bad\xfe"));
    fake_start(host, PROCESS(13, .exe = "/x/a name longer than fifteen bytes (deleted)"));
    fake_start(host, PROCESS(14, .comm = ""));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"a) R 1 (b\\n\\\"\\\\\"", 1);
    assert_sum(host, "program_processes", "program=\"bad\xef\xbf\xbd\"", 2);
    assert_sum(host, "program_processes", "program=\"a name longer than fifteen bytes\"", 1);
    assert_sum(host, "program_processes", "program=\"[unnamed]\"", 1);
}

static void what_is_not_a_running_program_is_passed_over(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(2, .comm = "kthreadd", .flags = KERNEL_THREAD));
    fake_start(host, PROCESS(3, .exe = "/x/zombie", .state = 'Z'));
    fake_start(host, PROCESS(4, .exe = "/x/app"));
    fake_file(host, "proc/5/stat", "5 (torn) S 1");
    fake_file(host, "proc/6/vanished", "");
    fake_file(host, "proc/7x/stat", "");
    fake_passes(host, 2);
    assert_sum(host, "program_processes", "", 1);
    assert_sum(host, "host_processes", "", 1);
    assert_sum(host, "reporter_unreadable_processes", "", 1);
}

static void counters_keep_the_work_of_members_that_exit(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .cpu_ticks = 500, .faults = 50));
    fake_start(host, PROCESS(11, .exe = "/x/app", .cpu_ticks = 200, .faults = 20));
    fake_passes(host, 1);
    assert_sum(host, "program_starts_total", "app", 0);

    fake_exit(host, 10);
    fake_start(host, PROCESS(11, .exe = "/x/app", .cpu_ticks = 300, .faults = 21));
    fake_passes(host, 1);
    assert_sum(host, "program_cpu_seconds_total", "app", 8);
    assert_sum(host, "program_page_faults_total", "app", 71);
    assert_sum(host, "program_exits_total", "app", 1);
}

static void a_vanished_program_goes_stale_and_resumes_its_counters(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .cpu_ticks = 500));
    fake_passes(host, 1);
    fake_exit(host, 10);
    fake_passes(host, 1);
    assert_absent(host, "program_processes", "");
    assert_non_null(strstr(tm_buffer_text(&host->text),
                           "# STALE tidemark_program_processes{host=\"h\",user=\"root\",program=\"app\"} 1000\n"));

    fake_start(host, PROCESS(20, .exe = "/x/app", .cpu_ticks = 100));
    fake_passes(host, 1);
    assert_null(strstr(tm_buffer_text(&host->text), "# STALE"));
    assert_sum(host, "program_cpu_seconds_total", "app", 6);
    assert_sum(host, "program_starts_total", "app", 1);
}

static void a_reused_pid_is_a_new_process(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .start_ticks = 1, .cpu_ticks = 500));
    fake_passes(host, 1);
    fake_start(host, PROCESS(10, .exe = "/x/app", .start_ticks = 2, .cpu_ticks = 100));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "app", 1);
    assert_sum(host, "program_cpu_seconds_total", "app", 6);
    assert_sum(host, "program_starts_total", "app", 1);
}

static void exec_moves_a_process_and_only_its_later_work(void **state)
{
    struct fake_host *host = *state;
    fake_start(host,
               PROCESS(10, .exe = "/x/python3", .cmdline = "python3|old.py|", .cpu_ticks = 500, .stack_start = 1));
    fake_passes(host, 1);
    fake_start(host,
               PROCESS(10, .exe = "/x/python3", .cmdline = "python3|new.py|", .cpu_ticks = 700, .stack_start = 2));
    fake_passes(host, 1);
    assert_absent(host, "program_processes", "old.py");
    assert_sum(host, "program_cpu_seconds_total", "new.py", 2);
}

static void the_first_matching_rule_names_a_process(void **state)
{
    struct fake_host *host = *state;
    struct rule_text rules[] = {
        {"shop", {[RULE_CMDLINE] = "--release ([0-9]+)-([a-z]+)", [RULE_USER] = "root"}, "r$1.$2"},
        {"never", {[RULE_USER] = "roo"}, NULL},
        {"batch", {[RULE_CGROUP] = "^/batch/"}, NULL},
        {"tools", {[RULE_EXE] = "^/tools/"}, "fixed"},
    };
    host->config.rules = (struct flag_items){rules, TM_COUNT(rules)};
    fake_start(host, PROCESS(10, .exe = "/tools/a", .cmdline = "a|--release|12-rc|"));
    fake_start(host, PROCESS(11, .exe = "/tools/b-2.0/b", .cgroup = "/batch/7"));
    fake_start(host, PROCESS(12, .exe = "/tools/c", .cmdline = "c|--release|12-rc|", .uid = 54321));
    fake_start(host, PROCESS(13, .exe = "/x/d"));
    fake_passes(host, 1);
    assert_sum(host, "program_processes", "program=\"shop\",version=\"r12.rc\"", 1);
    assert_sum(host, "program_processes", "program=\"batch\",version=\"2.0\"", 1);
    assert_sum(host, "program_processes", "program=\"tools\",version=\"fixed\"", 1);
    assert_sum(host, "program_processes", "program=\"d\"", 1);
}

static void programs_past_the_cap_are_summed_as_other(void **state)
{
    struct fake_host *host = *state;
    host->config.max_series = 500;
    for (int pid = 1; pid <= 60; pid++) {
        char exe[32];
        snprintf(exe, sizeof exe, "/x/app%d", pid);
        fake_start(host, PROCESS(pid, .exe = exe, .anonymous_kib = 10));
    }
    fake_start(host, PROCESS(99, .exe = "/x/large", .anonymous_kib = 100000));
    fake_passes(host, 2);
    assert_true(samples_count(host->samples) <= 500);
    assert_int_equal(samples_omitted(host->samples), 0);
    assert_sum(host, "program_anonymous_bytes", "", KIB(100600));
    assert_sum(host, "program_processes", "host=\"h\",program=\"[other]\"}", 51);
    assert_sum(host, "program_processes", "program=\"large\"", 1);
}

static void a_relatives_write_renews_the_whole_familys_pss(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .stack_start = 7, .anonymous_kib = 9000, .pss_kib = 4500));
    fake_start(host,
               PROCESS(11, .exe = "/x/app", .stack_start = 7, .anonymous_kib = 9000, .pss_kib = 4500, .flags = FORKED));
    fake_passes(host, 1);
    fake_start(host,
               PROCESS(10, .exe = "/x/app", .stack_start = 7, .anonymous_kib = 9000, .pss_kib = 6500, .faults = 1000));
    fake_file(host, "proc/11/smaps_rollup", "Pss: 6500 kB\nPrivate_Dirty: 4000 kB\n");
    fake_passes(host, 1);
    assert_sum(host, "program_proportional_bytes", "app", KIB(13000));

    fake_exit(host, 11);
    fake_file(host, "proc/10/smaps_rollup", "Pss: 9000 kB\nPrivate_Dirty: 9000 kB\n");
    fake_passes(host, 1);
    assert_sum(host, "program_proportional_bytes", "app", KIB(9000));
}

static void a_figure_that_moves_unseen_is_renewed_within_30_passes(void **state)
{
    struct fake_host *host = *state;
    fake_start(host, PROCESS(10, .exe = "/x/app", .pss_kib = 100));
    fake_file(host, "proc/10/smaps", "1-2 rw-p 0 0:0 0 [heap]\nPrivate_Dirty: 4 kB\n");
    fake_passes(host, 1);
    fake_file(host, "proc/10/smaps_rollup", "Pss: 50 kB\nPrivate_Dirty: 8 kB\n");
    fake_file(host, "proc/10/smaps", "1-2 rw-p 0 0:0 0 [heap]\nPrivate_Dirty: 8 kB\n");
    fake_passes(host, 29);
    assert_sum(host, "program_proportional_bytes", "app", KIB(50));
    assert_sum(host, "mapping_private_bytes", "[heap]", KIB(8));
}

static void with_no_budget_the_dear_figures_are_absent(void **state)
{
    struct fake_host *host = *state;
    host->config.detail_budget_percent = 0;
    fake_start(host, PROCESS(10, .exe = "/x/app", .pss_kib = 100, .anonymous_kib = 8));
    fake_passes(host, 2);
    assert_sum(host, "program_anonymous_bytes", "app", KIB(8));
    assert_absent(host, "program_proportional_bytes", "");
}

static void mappings_are_the_mean_for_one_process(void **state)
{
    struct fake_host *host = *state;
    for (int pid = 10; pid < 20; pid++) {
        char path[32];
        char smaps[256];
        snprintf(path, sizeof path, "proc/%d/smaps", pid);
        snprintf(smaps, sizeof smaps,
                 "1-2 r--p 0 8:1 5 /lib/a b.so (deleted)\nPrivate_Dirty: 4 kB\n"
                 "2-3 rw-p 0 8:1 5 /lib/a b.so (deleted)\nAnonymous: 9 kB\nPrivate_Dirty: 8 kB\n"
                 "3-4 r-xp 0 8:1 6 /lib/clean.so\nPrivate_Dirty: 0 kB\n"
                 "4-5 rw-p 0 0:0 0\nPrivate_Dirty: %d kB\n",
                 pid == 13 ? 1100 : 100);
        fake_start(host, PROCESS(pid, .exe = "/x/app", .anonymous_kib = pid == 13 ? 1100 : 100));
        fake_file(host, path, smaps);
    }
    fake_passes(host, 1);
    assert_int_equal(fake_count(host, "mapping_private_bytes", ""), 2);
    assert_sum(host, "mapping_private_bytes", "mapping=\"a b.so\"", KIB(12));
    assert_sum(host, "mapping_private_bytes", "mapping=\"[anon]\"", KIB(200));
}

static void start_crowd(struct fake_host *host)
{
    for (int pid = 100; pid < 130; pid++)
        fake_start(host, PROCESS(pid, .exe = "/x/crowd", .anonymous_kib = 100000 + pid));
}

static void the_largest_processes_do_not_flap(void **state)
{
    struct fake_host *host = *state;
    start_crowd(host);
    fake_passes(host, 1);
    assert_int_equal(fake_count(host, "process_info", ""), 20);
    assert_absent(host, "process_info", "pid=\"100\"");

    fake_start(host, PROCESS(100, .exe = "/x/crowd", .anonymous_kib = 120000));
    fake_passes(host, 2);
    assert_absent(host, "process_info", "pid=\"100\"");

    fake_start(host, PROCESS(100, .exe = "/x/crowd", .anonymous_kib = 200000));
    fake_passes(host, 1);
    assert_sum(host, "process_anonymous_bytes", "pid=\"100\"", KIB(200000));
    assert_int_equal(fake_count(host, "process_info", ""), 20);
}

static void a_small_process_that_keeps_growing_gets_in(void **state)
{
    struct fake_host *host = *state;
    start_crowd(host);
    for (unsigned pass = 0; pass < 4; pass++) {
        fake_start(host, PROCESS(7, .exe = "/x/leak", .anonymous_kib = 100 + 4 * pass, .cgroup = "/leak.service"));
        fake_passes(host, 1);
    }
    assert_sum(host, "process_info", "pid=\"7\",cgroup=\"/leak.service\"", 1);
    assert_sum(host, "process_peak_resident_bytes", "pid=\"7\"", KIB(220));
}

static void a_process_near_its_limit_or_busy_under_one_gets_in(void **state)
{
    struct fake_host *host = *state;
    start_crowd(host);
    for (unsigned pass = 0; pass < 2; pass++) {
        fake_start(host, PROCESS(7, .exe = "/x/near", .virtual_kib = 890, .limit_kib = 900));
        fake_start(host, PROCESS(8, .exe = "/x/far", .virtual_kib = 100, .limit_kib = 900));
        fake_start(host,
                   PROCESS(9, .exe = "/x/busy", .virtual_kib = 100, .limit_kib = 900, .state = 'R', .cpu_ticks = pass));
        fake_passes(host, 1);
    }
    assert_sum(host, "process_address_limit_bytes", "near", KIB(900));
    assert_sum(host, "process_peak_virtual_bytes", "near", KIB(894));
    assert_sum(host, "process_runnable", "busy", 1);
    assert_absent(host, "process_info", "far");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_HOST_TEST(a_program_is_the_sum_of_its_members),
        FAKE_HOST_TEST(one_members_missing_figure_makes_the_sum_absent),
        FAKE_HOST_TEST(any_name_is_reported),
        FAKE_HOST_TEST(what_is_not_a_running_program_is_passed_over),
        FAKE_HOST_TEST(counters_keep_the_work_of_members_that_exit),
        FAKE_HOST_TEST(a_vanished_program_goes_stale_and_resumes_its_counters),
        FAKE_HOST_TEST(a_reused_pid_is_a_new_process),
        FAKE_HOST_TEST(exec_moves_a_process_and_only_its_later_work),
        FAKE_HOST_TEST(the_first_matching_rule_names_a_process),
        FAKE_HOST_TEST(programs_past_the_cap_are_summed_as_other),
        FAKE_HOST_TEST(a_relatives_write_renews_the_whole_familys_pss),
        FAKE_HOST_TEST(a_figure_that_moves_unseen_is_renewed_within_30_passes),
        FAKE_HOST_TEST(with_no_budget_the_dear_figures_are_absent),
        FAKE_HOST_TEST(mappings_are_the_mean_for_one_process),
        FAKE_HOST_TEST(the_largest_processes_do_not_flap),
        FAKE_HOST_TEST(a_small_process_that_keeps_growing_gets_in),
        FAKE_HOST_TEST(a_process_near_its_limit_or_busy_under_one_gets_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
