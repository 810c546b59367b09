#include "tests/unit/reporter/fake_host.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define MIB(n) (KIB(n) * 1024)

/* They take all places that go by size. */
static void start_crowd(struct fake_host *host)
{
    for (int pid = 100; pid < 130; pid++)
        fake_start(host, PROCESS(pid, .exe = "/x/crowd", .anonymous_kib = 100000, .threads = 500));
}

static void open_descriptors(struct fake_host *host, int pid, int first, int count, const char *target)
{
    for (int fd = first; fd < first + count; fd++) {
        char name[16];
        snprintf(name, sizeof name, "fd/%d", fd);
        fake_link(host, pid, name, target);
    }
}

static void a_small_process_gets_in_by_whatever_it_gathers(void **state)
{
    struct fake_host *host = *state;
    start_crowd(host);
    for (unsigned pass = 0; pass < 4; pass++) {
        fake_start(host, PROCESS(5, .exe = "/x/still"));
        fake_start(host, PROCESS(6, .exe = "/x/threads", .threads = 2 + pass, .uid = 54321));
        fake_file(host, "proc/6/limits", "Max processes   300   400   processes\n");
        fake_start(host, PROCESS(7, .exe = "/x/shared", .shared_kib = 1024 * pass, .pss_kib = 400));
        fake_start(host, PROCESS(8, .exe = "/x/files"));
        open_descriptors(host, 8, (int)pass, 1, "/var/log/x");
        fake_start(host, PROCESS(9, .exe = "/x/parent", .uid = 54321));
        fake_start(host, PROCESS(20 + (int)pass, .comm = "child", .state = 'Z', .parent = 9));
        fake_passes(host, 1);
    }
    fake_passes(host, 1);
    assert_absent(host, "process_info", "still");
    assert_sum(host, "process_threads", "\"threads\"", 5);
    assert_sum(host, "process_thread_limit", "\"threads\"", 300);
    assert_sum(host, "user_threads", "54321", 5 + 1 + 4);
    assert_sum(host, "process_shared_bytes", "\"shared\"", MIB(3));
    assert_sum(host, "program_largest_shared_bytes", "", MIB(3));
    assert_sum(host, "program_proportional_anonymous_bytes", "\"shared\"", KIB(100));
    assert_sum(host, "process_descriptors", "files", 4);
    assert_sum(host, "program_most_descriptors", "files", 4);
    assert_sum(host, "process_zombies", "parent", 4);
    assert_sum(host, "program_zombies", "", 4);
}

static void a_process_near_its_descriptor_limit_shows_their_types(void **state)
{
    struct fake_host *host = *state;
    start_crowd(host);
    fake_start(host, PROCESS(7, .exe = "/x/app"));
    fake_file(host, "proc/7/limits", "Max processes  9  9  processes\nMax open files   100   4096   files\n");
    open_descriptors(host, 7, 0, 3, "/dev/null");
    open_descriptors(host, 7, 3, 60, "socket:[4711]");
    open_descriptors(host, 7, 63, 7, "/home/secret (deleted)");
    fake_passes(host, 1);
    assert_sum(host, "process_descriptor_limit", "app", 100);
    assert_sum(host, "process_descriptors_by_type", "", 70);
    assert_sum(host, "process_descriptors_by_type", "type=\"socket\"", 60);
    assert_sum(host, "process_descriptors_by_type", "type=\"deleted\"", 7);
    assert_absent(host, "process_thread_limit", "app");
}

static void a_32_bit_process_is_limited_by_its_address_space(void **state)
{
    struct fake_host *host = *state;
    char exe[128];
    snprintf(exe, sizeof exe, "%s/old", host->folder);
    fake_file(host, "old", "\177ELF\1 and the rest of a header");
    start_crowd(host);
    fake_start(host, PROCESS(7, .exe = exe, .virtual_kib = 3 << 20, .stack_start = 0xffe00000));
    fake_start(host, PROCESS(8, .exe = exe, .virtual_kib = 2 << 20, .stack_start = 0xbfe00000));
    fake_passes(host, 1);
    assert_sum(host, "process_address_limit_bytes", "pid=\"7\"", MIB(4096));
    assert_sum(host, "process_address_limit_bytes", "pid=\"8\"", MIB(3072));
}

static void nodes_limit_is_the_one_that_node_obeys(void **state)
{
    struct fake_host *host = *state;
    static const struct {
        const char *cmdline;
        const char *options;
        const char *cgroup;
        int limit_mib;
    } examples[] = {
        {"node|-r|x|--max_old_space_size=128|a.js|", "--max-old-space-size=999", "/", 128},
        {"node|a.js|--max-old-space-size=128|", "--trace-warnings --max-old-space-size=700", "/", 700},
        {"node|a.js|", "", "/", 2048},
        {"node|a.js|", "", "/small", 512},
    };
    fake_file(host, "proc/meminfo", "MemTotal: 8388608 kB\n");
    fake_file(host, "cgroup/small/memory.max", "1073741824\n");
    char text[128];
    for (int i = 0; i < (int)TM_COUNT(examples); i++) {
        char path[32];
        fake_start(host,
                   PROCESS(i + 1, .exe = "/bin/node", .cmdline = examples[i].cmdline, .cgroup = examples[i].cgroup));
        snprintf(path, sizeof path, "proc/%d/environ", i + 1);
        int len = snprintf(text, sizeof text, "KEY=secret%cNODE_OPTIONS=%s", 0, examples[i].options);
        fake_bytes(host, path, (struct tm_slice){text, (size_t)len + 1});
    }
    fake_start(host, PROCESS(9, .exe = "/bin/node", .cmdline = "node|hidden.js|", .anonymous_kib = 8));
    fake_passes(host, 1);
    for (int i = 0; i < (int)TM_COUNT(examples); i++) {
        snprintf(text, sizeof text, "pid=\"%d\"", i + 1);
        assert_sum(host, "process_heap_limit_bytes", text, MIB(examples[i].limit_mib));
    }
    assert_sum(host, "process_info", "runtime=\"node\"", 5);
    assert_absent(host, "process_heap_limit_bytes", "hidden.js");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_HOST_TEST(a_small_process_gets_in_by_whatever_it_gathers),
        FAKE_HOST_TEST(a_process_near_its_descriptor_limit_shows_their_types),
        FAKE_HOST_TEST(a_32_bit_process_is_limited_by_its_address_space),
        FAKE_HOST_TEST(nodes_limit_is_the_one_that_node_obeys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
