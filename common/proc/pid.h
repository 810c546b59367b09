/* pid.h: the files of /proc/PID, as proc(5) describes them. No I/O; slices point into the text.
 * A figure that a file lacks is PROC_ABSENT. */
#pragma once

#include "common/proc/fields.h"

struct proc_stat {
    struct tm_slice comm; /* any bytes, cut to 15 */
    char state;
    bool kernel_thread;
    bool forked; /* and has not called exec since */
    uint64_t parent;
    uint64_t threads;
    uint64_t faults;    /* minor and major */
    uint64_t cpu_ticks; /* user and system */
    uint64_t start_ticks;
    uint64_t virtual_bytes;
    uint64_t stack_start;
    uint64_t layout; /* a digest of where code and stack lie: fork keeps it, exec changes it */
};

struct proc_status {
    uint64_t uid; /* effective */
    uint64_t resident_bytes;
    uint64_t anonymous_bytes; /* RssAnon plus VmSwap */
    uint64_t shared_bytes;
    uint64_t swap_bytes;
    uint64_t virtual_bytes;
    uint64_t peak_resident_bytes;
    uint64_t peak_virtual_bytes;
};

struct proc_statm {
    uint64_t virtual_pages;
    uint64_t resident_pages;
    uint64_t anonymous_pages; /* those in memory: statm knows nothing of swap */
};

/* Soft limits. PROC_ABSENT where there is none. */
struct proc_limits {
    uint64_t address_bytes;
    uint64_t descriptors;
    uint64_t threads; /* of all its user's processes */
};

bool proc_parse_stat(struct tm_slice text, struct proc_stat *out);
bool proc_parse_statm(struct tm_slice text, struct proc_statm *out);
struct proc_status proc_parse_status(struct tm_slice text);
/* The pid that a process has in its own namespace, from `status`, or else `pid`. */
int32_t proc_parse_own_pid(struct tm_slice text, int32_t pid);
struct proc_limits proc_parse_limits(struct tm_slice text);
/* From `cgroup`, the path in the v1 hierarchy with this controller, or else in v2's. Empty when there is neither. */
struct tm_slice proc_parse_cgroup(struct tm_slice text, const char *controller);
