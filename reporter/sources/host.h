/* host.h: the series of the whole host, from meminfo, vmstat, stat and pressure/memory. */
#pragma once

#include "common/proc/root.h"
#include "reporter/samples.h"

/* What the scan of processes needs to know. Each may be PROC_ABSENT. */
struct host_facts {
    uint64_t forks;
    uint64_t swap_used_bytes;
    uint64_t boot_time_seconds;
};

struct host_facts host_sample(struct proc_root *root, struct samples *samples);
