/* process_table.h: what is known of every process, brought up to date at a cost that follows what has changed.
 *
 * Most processes sleep, and asking for a CPU clock costs a tenth of reading a file. So a pass reads the files of those
 * whose clock has moved. A sleeper changes too, through reclaim and swap, so each pass also rereads a slice of all. */
#pragma once

#include "common/proc/pid.h"
#include "reporter/processes/programs.h"
#include "reporter/sources/host.h"

enum {
    REFRESH_PASSES = 25, /* every figure is reread this often, whether or not anything seems to have changed */
    FAMILY_BITS = 4096,
};

/* What only watched processes report. One allocation. */
struct inspection {
    uint64_t peak_resident_bytes;
    uint64_t peak_virtual_bytes;
    char cgroup[];
};

/* There is one for each of up to tens of thousands of processes: keep it small. */
struct process {
    struct program *program;       /* NULL for a kernel thread, and for one that has ended or cannot be read */
    struct inspection *inspection; /* NULL unless it is watched */
    int32_t pid;
    int32_t memory_pid; /* a thread that stands in for a main thread that has ended, else pid */
    uint32_t family;    /* the same for relatives by fork, which share pages */
    uint32_t comm_hash;
    uint32_t first_pass; /* 0 until it has been read */
    uint32_t rollup_pass;

    uint64_t start_ticks;
    uint64_t clock_ns;
    uint64_t cpu_ticks;
    uint64_t faults;
    uint64_t virtual_bytes;
    uint64_t resident_bytes;
    uint64_t anonymous_bytes;
    uint64_t swap_bytes;
    uint64_t address_limit_bytes;
    uint64_t proportional_bytes;
    uint64_t private_bytes;

    float moved_bytes;    /* by faults and changes in size, since the rollup was read */
    float envelope_bytes; /* anonymous memory's recent peak */
    float growth;         /* rises of the envelope, fading with time */
    uint8_t rises;
    uint8_t watched; /* a bit for each reason */

    bool forked : 1;
    bool read_now : 1; /* its files were read in this pass */
    bool runnable : 1; /* at that moment */
    bool busy : 1;     /* it wants a whole core */
    bool ran_since_named : 1;
    bool rollup_due : 1;
    bool denied : 1; /* one of its files may not be read */
};

/* A set of families that may also hold a few others, which only costs a needless read. */
struct family_set {
    uint64_t bits[FAMILY_BITS / 64];
};

static inline void family_set_add(struct family_set *set, uint32_t family)
{
    set->bits[family % FAMILY_BITS / 64] |= UINT64_C(1) << family % 64;
}

static inline bool family_set_has(const struct family_set *set, uint32_t family)
{
    return set->bits[family % FAMILY_BITS / 64] >> family % 64 & 1;
}

struct process_table {
    struct proc_root *root;
    struct identifier *identifier;
    struct programs programs;

    struct process *items; /* by rising pid */
    size_t count;
    size_t capacity;
    struct pid_list listed;
    uint64_t listed_at_forks;

    uint32_t pass; /* from 1 */
    int64_t pass_ms;
    int64_t elapsed_ms; /* since the pass before */
    bool swap_in_use;
    struct family_set bereaved; /* those that a forked member has left since the rollups were read */
    struct family_set orphaned; /* those that another member has left */
};

/* Borrows root and rules. False without memory; free it either way. */
bool process_table_init(struct process_table *table, struct proc_root *root, const struct program_rules *rules,
                        size_t max_programs);
void process_table_free(struct process_table *table);

/* Begins a pass. now_ms is monotonic. */
enum tm_status process_table_scan(struct process_table *table, const struct host_facts *host, int64_t now_ms,
                                  struct tm_error *err);
/* Takes a process out of its program, as when it turns out to have ended. */
void process_table_drop(struct process_table *table, struct process *process);

/* Reads a process's files, if it ran or its turn has come. The scan calls it for each. */
void process_update(struct process_table *table, struct process *process);
/* Makes or renews its inspection, and rereads its address limit. */
void process_inspect(struct process_table *table, struct process *process);
