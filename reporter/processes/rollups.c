#include "reporter/processes/rollups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/proc/smaps.h"
#include "reporter/processes/heaps.h"

enum { NOTICEABLE_BYTES = 256 << 10, NOTICEABLE_PERCENT = 1 };

struct queued_rollup {
    uint32_t rollup_pass;
    uint32_t family;
    uint32_t index;
};

static bool has_moved(const struct process *process)
{
    return process->moved_bytes >= NOTICEABLE_BYTES &&
           process->moved_bytes * 100 >= (float)process->resident_bytes * NOTICEABLE_PERCENT;
}

static size_t mark_due(struct process_table *table)
{
    struct family_set changed = table->lost_an_original;
    struct family_set with_forks = {0};
    for (struct process *process = table->items; process < table->items + table->count; process++) {
        if (!process->program)
            continue;
        if (has_moved(process))
            process->rollup_due = process->program->mappings.outdated = true;
        if (process->rollup_due)
            family_set_add(&changed, process->family);
        if (process->forked)
            family_set_add(&with_forks, process->family);
    }

    size_t count = 0;
    for (struct process *process = table->items; process < table->items + table->count; process++) {
        if (!process->program)
            continue;
        uint32_t family = process->family;
        bool relative_changed = family_set_has(&table->lost_a_fork, family) ||
                                (family_set_has(&changed, family) && family_set_has(&with_forks, family));
        /* The kernel hides the layout of those that we may not read, which makes one false family of them all. */
        bool its_turn = ((process->denied ? (uint32_t)process->pid : family) + table->pass) % REFRESH_PASSES == 0;
        process->rollup_due |= its_turn || (relative_changed && !process->denied);
        count += process->rollup_due;
    }
    table->lost_a_fork = table->lost_an_original = (struct family_set){0};
    return count;
}

static bool has_ended(const struct process_table *table, const struct process *process, int cause)
{
    return cause == ESRCH ||
           (cause == ENOENT && faccessat(table->root->dir, proc_path_of(process->pid, "").text, F_OK, 0) != 0);
}

static void read_rollup(struct process_table *table, struct process *process, const struct budget *budget)
{
    struct tm_slice text = TM_SLICE("");
    bool failed = budget_allows_walk(budget, process->resident_bytes) &&
                  !proc_read_pid(table->root, process->memory_pid, "smaps_rollup", &text);
    int cause = failed ? errno : 0;
    if (cause == ENOMEM)
        return;
    if (has_ended(table, process, cause)) {
        process_table_drop(table, process);
        process->clock = 0;
        return;
    }

    struct proc_rollup rollup;
    proc_parse_rollup(text, &rollup);
    process->proportional_kib = kib_pack(rollup.proportional_bytes);
    process->proportional_anonymous_kib = kib_pack(rollup.proportional_anonymous_bytes);
    process->private_kib = kib_pack(rollup.private_bytes);
    process->denied = cause == EACCES || cause == EPERM;
    process->rollup_pass = table->pass;
    process->rollup_due = false;
    process->moved_bytes = 0;
    if (budget_allows_walk(budget, process->resident_bytes))
        heaps_walk(table, process);
}

static int compare_queued(const void *left, const void *right)
{
    const struct queued_rollup *a = left;
    const struct queued_rollup *b = right;
    if (a->rollup_pass != b->rollup_pass)
        return a->rollup_pass < b->rollup_pass ? -1 : 1;
    return (a->family > b->family) - (a->family < b->family);
}

void rollups_refresh(struct process_table *table, struct budget *budget)
{
    size_t count = mark_due(table);
    struct queued_rollup *queue = malloc((count + 1) * sizeof *queue);
    if (!queue)
        return;
    count = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct process *process = &table->items[i];
        /* A newcomer has waited since it was first seen, and so cannot starve the others. */
        if (process->program && process->rollup_due)
            queue[count++] = (struct queued_rollup){TM_MAX(process->rollup_pass, process->first_pass - 1),
                                                    process->family, (uint32_t)i};
    }
    qsort(queue, count, sizeof *queue, compare_queued);

    budget_begin(budget, table->elapsed_ms);
    for (size_t i = 0; i < count; i++) {
        bool same_family = i > 0 && queue[i].family == queue[i - 1].family;
        if (same_family ? budget_is_overdrawn(budget) : budget_is_spent(budget))
            break;
        read_rollup(table, &table->items[queue[i].index], budget);
    }
    budget_end(budget);
    free(queue);
}
