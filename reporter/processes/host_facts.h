/* host_facts.h: what the scan of processes needs to know of the host, and how often slow figures are renewed. */
#pragma once

#include <stdint.h>

/* Every figure is reread this often, whether or not anything seems to have changed. */
enum { REFRESH_PASSES = 25 };

/* Each may be PROC_ABSENT. */
struct host_facts {
    uint64_t forks;
    uint64_t newest_pid;
    uint64_t total_bytes;
    uint64_t shared_bytes;
    uint64_t slab_bytes;
    uint64_t swap_used_bytes;
    uint64_t boot_time_seconds;
};
