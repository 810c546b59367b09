/* fake_host.h: a scratch folder with made-up proc and cgroup trees, and a sampler that reads them. */
#pragma once

#include "reporter/sampler.h"

#define KIB(n) ((n)*1024.0)

struct fake_host {
    char folder[64];
    char proc_root[80];
    char cgroup_root[80];
    struct reporter_config config; /* may be changed until the first pass */
    struct sampler *sampler;
    struct samples *samples;
    struct tm_buffer text; /* of the latest pass, with its staleness markers */
};

/* What is left zero gets a plain default. */
struct fake_process {
    int pid;
    const char *exe;
    const char *comm;
    const char *cmdline; /* with | for each NUL */
    const char *cgroup;
    const char *cwd; /* in the folder */
    int parent;
    unsigned threads;
    char state;
    unsigned flags;
    unsigned uid;
    unsigned start_ticks;
    unsigned cpu_ticks;
    unsigned faults;
    unsigned stack_start;
    unsigned anonymous_kib;
    unsigned shared_kib;
    unsigned swap_kib;
    unsigned virtual_kib;
    unsigned pss_kib; /* 0: no smaps_rollup */
    unsigned limit_kib;
};

#define PROCESS(number, ...) ((struct fake_process){.pid = (number), __VA_ARGS__})
#define FAKE_HOST_TEST(test) cmocka_unit_test_setup_teardown(test, fake_host_set_up, fake_host_tear_down)

int fake_host_set_up(void **state);
int fake_host_tear_down(void **state);

/* Paths are relative to the folder. */
void fake_file(struct fake_host *host, const char *path, const char *content);
void fake_bytes(struct fake_host *host, const char *path, struct tm_slice content);
void fake_link(struct fake_host *host, int pid, const char *name, const char *target); /* such as "fd/3" */
void fake_remove(struct fake_host *host, const char *path);
void fake_start(struct fake_host *host, struct fake_process process); /* or changes it */
void fake_exit(struct fake_host *host, int pid);

void fake_passes(struct fake_host *host, int count);
/* The sum and the number of the latest pass's samples of tidemark_NAME whose labels hold that text. */
double fake_sum(struct fake_host *host, const char *name, const char *labels);
size_t fake_count(struct fake_host *host, const char *name, const char *labels);

#define assert_sum(host, name, labels, expected)                  \
    do {                                                          \
        assert_int_not_equal(fake_count(host, name, labels), 0);  \
        assert_int_equal(fake_sum(host, name, labels), expected); \
    } while (0)
#define assert_absent(host, name, labels) assert_int_equal(fake_count(host, name, labels), 0)
