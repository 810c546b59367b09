/* process_table.h: what is known of every process, brought up to date at a cost that follows what has changed.
 *
 * Most processes sleep, and asking for a CPU clock costs a tenth of reading a file. So a pass reads the files of those
 * whose clock has moved. A sleeper changes too, through reclaim and swap, so each pass also rereads a slice of all:
 * each process has its turn once in REFRESH_PASSES. */
#pragma once

#include "common/proc/pid.h"
#include "reporter/cgroups/hierarchy.h"
#include "reporter/cgroups/placement.h"
#include "reporter/processes/host_facts.h"
#include "reporter/processes/process.h"

enum { FAMILY_BITS = 4096 };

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

/* All are borrowed. */
struct process_sources {
    struct proc_root *root;
    const struct program_rules *rules;
    struct cgroup_hierarchy *hierarchy;
    struct placements *placements;
};

struct process_table {
    struct proc_root *root;
    struct cgroup_hierarchy *hierarchy;
    struct placements *placements;
    struct identifier *identifier;
    struct programs programs;

    struct process *items; /* by rising pid */
    size_t count;
    size_t capacity;
    uint64_t older_newest_pid; /* two passes ago */

    uint32_t pass; /* from 1 */
    int64_t pass_ms;
    int64_t elapsed_ms; /* since the pass before */
    struct host_facts host;
    bool estimates_anonymous; /* the kernel has no RssAnon */

    /* Families whose sharing of pages has changed since the rollups were read. */
    struct family_set lost_a_fork;
    struct family_set lost_an_original;

    /* When the host's shared memory has risen, a pass looks for who holds it. */
    uint32_t shared_search_pass;
    uint64_t shared_floor_bytes;
};

/* False without memory; free it either way. */
bool process_table_init(struct process_table *table, const struct process_sources *sources, size_t max_programs);
void process_table_free(struct process_table *table);

/* Begins a pass: brings the list of processes up to date, but reads none. now_ms is monotonic. */
enum tm_status process_table_begin_pass(struct process_table *table, const struct host_facts *host, int64_t now_ms,
                                        struct tm_error *err);
/* Takes a process out of its program, as when it turns out to have ended. */
void process_table_drop(struct process_table *table, struct process *process);
/* NULL if there is none. */
struct process *process_table_find(const struct process_table *table, int32_t pid);

static inline bool process_table_has_turn(const struct process_table *table, const struct process *process)
{
    return process->program && ((uint32_t)process->pid + table->pass) % REFRESH_PASSES == 0;
}
