#include "reporter/processes/heaps.h"

#include <stdlib.h>

#include "common/proc/node.h"
#include "reporter/processes/membership.h"

enum {
    STARTING_PASSES = 6,       /* a JVM writes its counters a moment after it starts */
    MAX_PASSES_COLLECTING = 6, /* a JVM that is short of heap never stops */
    MIN_PASSES_BETWEEN_WALKS = 6,
    NODE_YOUNG_BYTES = 256 << 20, /* at most */
};

static void update_jvm(struct process_table *table, struct process *process, bool thorough)
{
    struct managed_heap *heap = process->heap;
    if (!heap->has_counters && (thorough || table->pass - process->first_pass < STARTING_PASSES))
        heap->has_counters = jvm_find_counters(table->root, process->memory_pid, &heap->counters);

    struct jvm_heap read;
    if (!heap->has_counters || !jvm_read_heap(table->root, process->memory_pid, &heap->counters, &read))
        read = (struct jvm_heap){.used_bytes = PROC_ABSENT, .committed_bytes = PROC_ABSENT, .limit_bytes = PROC_ABSENT};
    /* ZGC counts its garbage from the start of a collection to its end, so the earlier figure stands meanwhile. */
    heap->passes_collecting = read.collecting ? (uint8_t)TM_MIN(heap->passes_collecting + 1, MAX_PASSES_COLLECTING) : 0;
    if (!read.collecting || heap->passes_collecting == MAX_PASSES_COLLECTING)
        heap->used_bytes = read.used_bytes;
    heap->committed_bytes = read.committed_bytes;
    heap->limit_bytes = read.limit_bytes;
}

static void read_node_limit(struct process_table *table, struct process *process)
{
    struct whereabouts where;
    if (!membership_locate(table, process, &where))
        return;
    uint64_t allowed_bytes = cgroup_hierarchy_own_limit(table->hierarchy, where.memory.text);
    process->heap->limit_bytes =
        node_read_heap_limit(table->root, process->memory_pid, TM_MIN(allowed_bytes, table->host.total_bytes));
}

void heaps_update(struct process_table *table, struct process *process, bool thorough)
{
    if (process->runtime != RUNTIME_JVM && process->runtime != RUNTIME_NODE)
        return;
    if (!process->heap && (process->heap = malloc(sizeof *process->heap)))
        *process->heap = (struct managed_heap){PROC_ABSENT, PROC_ABSENT, PROC_ABSENT, .has_counters = false};
    if (!process->heap)
        return;

    /* Node's limit is read once: it never changes, and a title may overwrite the options that gave it. */
    if (process->runtime == RUNTIME_JVM)
        update_jvm(table, process, thorough);
    else if (thorough && process->heap->limit_bytes == PROC_ABSENT)
        read_node_limit(table, process);
}

void heaps_walk(struct process_table *table, struct process *process)
{
    struct managed_heap *heap = process->heap;
    if (!heap || process->runtime != RUNTIME_NODE)
        return;
    uint64_t bytes = proc_or_zero(process->anonymous_bytes);
    uint64_t change_bytes = TM_MAX(bytes, heap->read_at_bytes) - TM_MIN(bytes, heap->read_at_bytes);
    if (change_bytes < bytes / 100 && table->pass - heap->read_pass < MIN_PASSES_BETWEEN_WALKS)
        return;
    heap->used_bytes = node_read_heap(table->root, process->memory_pid);
    heap->read_at_bytes = bytes;
    heap->read_pass = table->pass;
}

uint64_t heaps_used_bytes(const struct process *process)
{
    return process->heap ? process->heap->used_bytes : PROC_ABSENT;
}

uint64_t heaps_limit_bytes(const struct process *process)
{
    const struct managed_heap *heap = process->heap;
    if (!heap)
        return PROC_ABSENT;
    /* Node that lives far past its limit has another: each worker thread has a heap, and a title can hide an option. */
    uint64_t bytes = heap->used_bytes != PROC_ABSENT ? heap->used_bytes : proc_or_zero(process->anonymous_bytes);
    return bytes > proc_add(heap->limit_bytes, NODE_YOUNG_BYTES) ? PROC_ABSENT : heap->limit_bytes;
}
