#include "tests/unit/reporter/fake_host.h"

#include "reporter/sources/cgroups.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    assert_sum(host, "host_memory_vmalloc_bytes", "", KIB(3));
    assert_absent(host, "host_memory_zfs_reclaimable_bytes", "");
    assert_absent(host, "host_swap_in_bytes_total", "");
}

static void what_an_old_kernel_lacks_is_estimated_and_said_to_be(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "proc/meminfo",
              "MemFree: 100 kB\nBuffers: 20 kB\nCached: 900 kB\nShmem: 500 kB\nSReclaimable: 3 kB\n");
    fake_start(host, PROCESS(10, .exe = "/x/app"));
    fake_file(host, "proc/10/status", "Uid:\t0\t0\nVmSize: 9000 kB\nVmRSS: 4000 kB\nVmSwap: 8 kB\n");
    fake_file(host, "proc/10/statm", "2250 1000 300 0 0 0 0\n");
    fake_passes(host, 1);
    assert_sum(host, "host_memory_available_bytes", "", KIB(523));
    assert_sum(host, "process_anonymous_bytes", "", 700.0 * getpagesize() + KIB(8));
    assert_true(sampler_census(host->sampler).estimates_available);
    assert_true(sampler_census(host->sampler).processes.estimates_anonymous);
}

static void the_host_reports_its_pools_caches_and_threads(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "proc/meminfo",
              "MemAvailable: 7 kB\nHugePages_Total: 8\nHugePages_Free: 3\nHugepagesize: 2048 kB\n");
    fake_file(host, "proc/spl/kstat/zfs/arcstats", "name type data\nc_min 4 200\nhdr_size 4 1\nsize 4 900\n");
    fake_file(host, "proc/loadavg", "0.1 0.2 0.3 2/345 6789\n");
    fake_file(host, "proc/sys/kernel/threads-max", "90000\n");
    fake_file(host, "proc/sys/kernel/pid_max", "32768\n");
    struct tm_buffer slabs = {0};
    tm_buffer_add_text(&slabs, "slabinfo - version: 2.1\n# name <active_objs>\n");
    for (int i = 1; i <= 30; i++)
        tm_buffer_printf(&slabs, "cache-%d 1 1 8 8 2 : tunables 0 0 0 : slabdata 1 %d 0\n", i * 7 % 31, i * 7 % 31);
    fake_file(host, "proc/slabinfo", tm_buffer_text(&slabs));
    tm_buffer_free(&slabs);
    fake_passes(host, 2);

    assert_sum(host, "host_memory_available_bytes", "", KIB(7));
    assert_sum(host, "host_memory_huge_pages_free_bytes", "", KIB(3 * 2048));
    assert_sum(host, "host_memory_zfs_reclaimable_bytes", "", 700);
    assert_sum(host, "host_threads", "", 345);
    assert_sum(host, "host_thread_limit", "", 32768);
    assert_int_equal(fake_count(host, "host_slab_cache_bytes", ""), 10);
    assert_sum(host, "host_slab_cache_bytes", "cache-21", 42.0 * getpagesize());
}

static void each_limit_is_on_the_cgroup_that_sets_it(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "proc/meminfo", "SwapTotal: 8 kB\nSwapFree: 4 kB\n");
    fake_file(host, "cgroup/cgroup.controllers", "memory pids\n");
    fake_file(host, "cgroup/a.slice/memory.current", "90000000\n");
    fake_file(host, "cgroup/a.slice/memory.max", "100000000\n");
    fake_file(host, "cgroup/a.slice/memory.high", "max\n");
    fake_file(host, "cgroup/a.slice/memory.events", "high 5\noom 1\noom_kill 3\n");
    fake_file(host, "cgroup/a.slice/pids.max", "max\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.current", "80000000\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.max", "max\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.high", "85000000\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.swap.current", "7\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.events", "high 5\noom 0\noom_kill 3\n");
    fake_file(host, "cgroup/a.slice/b.service/memory.stat",
              "anon 10000000\nfile 65000000\nsock 2000000\nshmem 5000000\nanon_thp 1\ninactive_file 20000000\n"
              "active_file 40000000\nslab_reclaimable 2000000\nslab_unreclaimable 1000000\n");
    fake_file(host, "cgroup/a.slice/b.service/pids.max", "100\n");
    fake_file(host, "cgroup/a.slice/b.service/pids.current", "42\n");
    fake_passes(host, 1);

    const char *parent = "cgroup=\"/a.slice\"}";
    const char *service = "unit=\"b.service\"";
    assert_sum(host, "cgroup_memory_max_bytes", parent, 100000000);
    assert_sum(host, "cgroup_oom_events_total", parent, 1);
    assert_absent(host, "cgroup_memory_high_events_total", parent);
    assert_absent(host, "cgroup_pids_max", parent);
    assert_absent(host, "cgroup_memory_max_bytes", service);
    assert_sum(host, "cgroup_memory_high_bytes", service, 85000000);
    assert_sum(host, "cgroup_memory_high_events_total", service, 5);
    assert_sum(host, "cgroup_memory_unreclaimable_bytes", service, 18000000);
    assert_sum(host, "cgroup_memory_anonymous_bytes", service, 10000007);
    assert_sum(host, "cgroup_memory_shared_bytes", service, 5000000);
    assert_sum(host, "cgroup_memory_kernel_bytes", service, 3000000);
    assert_sum(host, "cgroup_pids", service, 42);
    assert_sum(host, "cgroup_pids_max", service, 100);
}

static void v1_keeps_pids_and_services_in_trees_of_their_own(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "cgroup/memory/jobs/memory.usage_in_bytes", "90000000\n");
    fake_file(host, "cgroup/memory/jobs/memory.stat", "rss 1\ntotal_rss 7000000\ntotal_shmem 2000000\ntotal_swap 5\n");
    fake_file(host, "cgroup/pids/few/pids.max", "50\n");
    fake_file(host, "cgroup/pids/few/pids.current", "49\n");
    fake_start(host, PROCESS(10, .exe = "/x/app", .anonymous_kib = 8));
    fake_file(host, "proc/10/cgroup", "8:pids:/few\n4:memory:/jobs\n1:name=systemd:/system.slice/app.service\n0::/\n");
    fake_passes(host, 1);
    assert_sum(host, "cgroup_memory_unreclaimable_bytes", "/jobs", 9000000);
    assert_sum(host, "cgroup_memory_anonymous_bytes", "/jobs", 7000005);
    assert_sum(host, "cgroup_pids", "/few", 49);
    assert_sum(host, "process_info", "unit=\"app.service\",pid=\"10\",cgroup=\"/jobs\",pids_cgroup=\"/few\"", 1);
}

static void a_path_from_a_private_namespace_is_found_in_the_hosts_tree(void **state)
{
    struct fake_host *host = *state;
    fake_file(host, "cgroup/system.slice/db.service/memory.current", "1\n");
    fake_start(host, PROCESS(10, .exe = "/x/db", .anonymous_kib = 8, .cgroup = "/../db.service"));
    fake_start(host, PROCESS(11, .exe = "/x/lost", .anonymous_kib = 8, .cgroup = "/../../gone"));
    fake_passes(host, 1);
    assert_sum(host, "process_info", "cgroup=\"/system.slice/db.service\"", 1);
    assert_sum(host, "process_info", "cgroup=\"/../../gone\"", 1);
    assert_true(sampler_census(host->sampler).has_unmounted_cgroups);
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
        FAKE_HOST_TEST(the_host_reports_what_its_kernel_has),
        FAKE_HOST_TEST(what_an_old_kernel_lacks_is_estimated_and_said_to_be),
        FAKE_HOST_TEST(the_host_reports_its_pools_caches_and_threads),
        FAKE_HOST_TEST(each_limit_is_on_the_cgroup_that_sets_it),
        FAKE_HOST_TEST(v1_keeps_pids_and_services_in_trees_of_their_own),
        FAKE_HOST_TEST(a_path_from_a_private_namespace_is_found_in_the_hosts_tree),
        FAKE_HOST_TEST(v2_takes_the_tightest_limit_on_the_way_down),
        FAKE_HOST_TEST(v1_is_used_where_both_are_mounted),
        FAKE_HOST_TEST(a_containers_own_root_is_reported),
        FAKE_HOST_TEST(past_the_cap_the_deepest_cgroups_are_left_out_and_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
