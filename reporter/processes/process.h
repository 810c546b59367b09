/* process.h: what is known of one process. A figure that is not known is PROC_ABSENT. */
#pragma once

#include "common/proc/descriptors.h"
#include "common/proc/jvm.h"
#include "reporter/processes/programs.h"

/* What only watched processes report. One allocation. */
struct process_inspection {
    uint64_t peak_resident_bytes;
    uint64_t peak_virtual_bytes;
    uint64_t thread_limit;
    bool is_root;                  /* whom the kernel does not hold to that limit */
    uint64_t surveyed_descriptors; /* how many there were at the survey; 0 before the first */
    struct descriptor_survey survey;
    const char *pids_cgroup; /* these two lie after `cgroup` */
    const char *pod;
    char cgroup[];
};

/* Only a JVM or Node has one. */
struct managed_heap {
    uint64_t used_bytes;
    uint64_t committed_bytes;
    uint64_t limit_bytes;
    struct jvm_counters counters;
    bool has_counters;
    uint8_t passes_collecting;
    uint64_t read_at_bytes; /* Node's anonymous memory when its heap was last read */
    uint32_t read_pass;
};

/* How much a figure has been setting new peaks. */
struct peak_growth {
    float envelope; /* its recent peak */
    float score;    /* rises of the envelope, fading with time */
};

/* Counts are kept in 32 bits, and this stands for PROC_ABSENT. */
#define COUNT_ABSENT UINT32_MAX

static inline uint32_t count_pack(uint64_t count)
{
    return count == PROC_ABSENT ? COUNT_ABSENT : (uint32_t)TM_MIN(count, COUNT_ABSENT - 1);
}

static inline uint64_t count_unpack(uint32_t count)
{
    return count == COUNT_ABSENT ? PROC_ABSENT : count;
}

/* The same for sizes, which the kernel gives in whole KiB. They stop at 4 TiB. */
static inline uint32_t kib_pack(uint64_t bytes)
{
    return count_pack(bytes == PROC_ABSENT ? bytes : bytes >> 10);
}

static inline uint64_t kib_unpack(uint32_t kib)
{
    return kib == COUNT_ABSENT ? PROC_ABSENT : (uint64_t)kib << 10;
}

/* There is one for each of up to tens of thousands of processes: keep it small. */
struct process {
    struct program *program;               /* NULL for a kernel thread, and for one that has ended or cannot be read */
    struct process_inspection *inspection; /* NULL unless it is watched */
    struct managed_heap *heap;
    int32_t pid;
    union {
        int32_t memory_pid; /* a thread that stands in for a main thread that has ended, else pid */
        int32_t parent;     /* of a zombie */
    };
    uint32_t family; /* the same for relatives by fork, which share pages */
    uint32_t comm_hash;
    uint32_t first_pass; /* 0 until it has been read */
    union {
        uint32_t rollup_pass;
        uint32_t ended_pass; /* of a zombie */
    };

    uint64_t start_ticks;
    uint64_t cpu_ticks;
    uint64_t faults;
    uint64_t virtual_bytes;
    uint64_t resident_bytes;
    uint64_t anonymous_bytes;
    uint64_t address_limit_bytes;
    uint32_t clock; /* the low bits of its CPU clock, which only have to differ; 0 makes the next pass read it */
    uint32_t swap_kib;
    uint32_t proportional_kib;
    uint32_t proportional_anonymous_kib;
    uint32_t private_kib;
    uint32_t mapped_shared_kib;
    uint32_t held_shared_kib;
    uint32_t unanonymous_kib; /* resident files and shared memory, when mapped_shared_kib was read */
    uint32_t descriptors;
    uint32_t descriptor_limit;
    uint32_t threads;
    uint32_t zombies;

    float moved_bytes; /* by faults and changes in size, since the rollup was read */
    struct peak_growth memory_growth;
    struct peak_growth holdings_growth;
    uint8_t watched; /* a bit for each reason */
    uint8_t runtime;
    uint8_t memory_rises;
    uint8_t holdings_rises;
    uint8_t address_space_gib; /* 0 for 64 bits */

    bool forked : 1;
    bool zombie : 1;
    bool gone : 1;
    bool read_now : 1; /* its files were read in this pass */
    bool runnable : 1; /* at that moment */
    bool busy : 1;     /* it wants a whole core */
    bool name_may_change : 1;
    bool descriptors_rose : 1;
    bool rollup_due : 1;
    bool denied : 1; /* one of its files may not be read */
};

/* A memfd that is also mapped is in both figures. */
static inline uint64_t process_shared_bytes(const struct process *process)
{
    if (process->mapped_shared_kib == COUNT_ABSENT && process->held_shared_kib)
        return kib_unpack(process->held_shared_kib);
    return kib_unpack(TM_MAX(process->mapped_shared_kib, process->held_shared_kib));
}
