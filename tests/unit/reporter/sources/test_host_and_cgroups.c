#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static void the_host_reports_what_its_kernel_has(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "proc/meminfo",
              "MemTotal: 8000 kB\nMemFree: 100 kB\nSwapCached: 1 kB\nCached: 900 kB\nSwapTotal: 500 kB\n"
              "SwapFree: 200 kB\nSUnreclaim: 10 kB\nKernelStack: 2 kB\nPageTables: 5 kB\nVmallocUsed: 3 kB\n"
              "HugePages_Total: 2\nHugepagesize: 2048 kB\n");
    fake_file(host, "proc/vmstat", "pgfault_other 1\npgfault 1234\noom_kill 3\n");
    fake_file(host, "proc/pressure/memory", "some avg10=0.00 total=7000000\nfull avg10=0.00 total=2000000\n");
    fake_passes(host, 1);

    assert_sum(host, "host_memory_total_bytes", "", KIB(8000));
    assert_sum(host, "host_memory_cached_bytes", "", KIB(900));
    assert_sum(host, "host_swap_used_bytes", "", KIB(300));
    assert_sum(host, "host_memory_kernel_bytes", "", KIB(18));
    assert_sum(host, "host_memory_huge_pages_bytes", "", KIB(4096));
    assert_sum(host, "host_page_faults_total", "", 1234);
    assert_sum(host, "host_oom_kills_total", "", 3);
    assert_sum(host, "host_forks_total", "", 42);
    assert_sum(host, "host_cpus", "", 2);
    assert_sum(host, "host_memory_pressure_seconds_total", "kind=\"full\"", 2);
    assert_absent(host, "host_memory_available_bytes", "");
    assert_absent(host, "host_swap_in_bytes_total", "");
}

static void v2_takes_the_tightest_limit_on_the_way_down(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "cgroup/cgroup.controllers", "memory\n");
    fake_file(host, "cgroup/a.slice/memory.current", "900\n");
    fake_file(host, "cgroup/a.slice/memory.max", "1000\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.current", "800\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.max", "5000\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.stat", "active_file 1\ninactive_file 300\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n");
    fake_file(host, "cgroup/free.service/memory.current", "10\n");
    fake_file(host, "cgroup/free.service/memory.max", "max\n");
    fake_file(host, "cgroup/free.service/memory.stat", "inactive_file 12\n");
    fake_file(host, "cgroup/boot.mount/memory.current", "10\n");
    fake_passes(host, 1);

    const char *service = "cgroup=\"/a.slice/b.service\"";
    assert_int_equal(fake_count(host, "cgroup_memory_usage_bytes", ""), 3);
    assert_sum(host, "cgroup_memory_usage_bytes", service, 800);
    assert_sum(host, "cgroup_memory_working_set_bytes", service, 500);
    assert_sum(host, "cgroup_memory_limit_bytes", service, 1000);
    assert_sum(host, "cgroup_oom_kills_total", service, 2);
    assert_absent(host, "cgroup_memory_limit_bytes", "free");
    assert_sum(host, "cgroup_memory_working_set_bytes", "free", 0);
}

static void v1_is_used_where_both_are_mounted(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "cgroup/unified/x/cgroup.procs", "");
    fake_file(host, "cgroup/memory/memory.usage_in_bytes", "99999\n");
    fake_file(host, "cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    fake_file(host, "cgroup/memory/docker/memory.usage_in_bytes", "900\n");
    fake_file(host, "cgroup/memory/docker/memory.limit_in_bytes", "9223372036854771712\n");
    fake_file(host, "cgroup/memory/docker/c/memory.usage_in_bytes", "800\n");
    fake_file(host, "cgroup/memory/docker/c/memory.limit_in_bytes", "4096\n");
    fake_file(host, "cgroup/memory/docker/c/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
    fake_file(host, "cgroup/memory/docker/c/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 4\n");
    fake_passes(host, 1);

    assert_sum(host, "cgroup_memory_usage_bytes", "", 1700);
    assert_sum(host, "cgroup_memory_limit_bytes", "", 4096);
    assert_sum(host, "cgroup_memory_working_set_bytes", "cgroup=\"/docker/c\"", 700);
    assert_sum(host, "cgroup_oom_kills_total", "cgroup=\"/docker/c\"", 4);
}

static void a_containers_own_root_is_reported(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "cgroup/memory.current", "700\n");
    fake_file(host, "cgroup/memory.max", "1000\n");
    fake_passes(host, 1);
    assert_sum(host, "cgroup_memory_limit_bytes", "cgroup=\"/\"", 1000);
}

static void past_the_cap_the_deepest_cgroups_are_left_out_and_counted(void **state)
{
    struct fake_host *host = *state;
    host->config.max_series = 500;
    fake_file(host, "cgroup/a/memory.current", "1\n");
    fake_file(host, "cgroup/z/memory.current", "1\n");
    for (int i = 0; i < 100; i++) {
        char path[64];
        snprintf(path, sizeof path, "cgroup/a/%d/memory.current", i);
        fake_file(host, path, "1\n");
    }
    fake_passes(host, 1);
    assert_sum(host, "cgroup_memory_usage_bytes", "", 12);
    assert_sum(host, "cgroup_memory_usage_bytes", "cgroup=\"/z\"", 1);
    assert_int_equal(samples_omitted(host->samples), 90 * CGROUP_SERIES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_host_reports_what_its_kernel_has, fake_host_set_up, fake_host_tear_down),
        cmocka_unit_test_setup_teardown(v2_takes_the_tightest_limit_on_the_way_down, fake_host_set_up,
                                        fake_host_tear_down),
        cmocka_unit_test_setup_teardown(v1_is_used_where_both_are_mounted, fake_host_set_up, fake_host_tear_down),
        cmocka_unit_test_setup_teardown(a_containers_own_root_is_reported, fake_host_set_up, fake_host_tear_down),
        cmocka_unit_test_setup_teardown(past_the_cap_the_deepest_cgroups_are_left_out_and_counted, fake_host_set_up,
                                        fake_host_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
