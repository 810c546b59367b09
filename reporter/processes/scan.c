#include "reporter/processes/scan.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "reporter/processes/heaps.h"
#include "reporter/processes/holdings.h"
#include "reporter/processes/inspection.h"
#include "reporter/processes/membership.h"

enum {
    YOUNG_PASSES = 3, /* a new process may still change its user, title or limits */
    NOTICEABLE_KIB = 256,
};

/* Forgets the clock, so that the next pass tries again. For want of memory, the old figures stay. */
static void give_up(struct process_table *table, struct process *process, int cause)
{
    process->clock = 0;
    if (cause == ENOMEM)
        return;
    process->zombie = false;
    process->gone = cause == ENOENT || cause == ESRCH;
    process->denied = !process->gone;
    process_table_drop(table, process);
}

/* 0 for a real zombie. */
static int32_t find_memory_pid(struct process_table *table, int32_t pid, const struct proc_stat *stat)
{
    if (stat->state != 'Z' && stat->state != 'X')
        return pid;
    return stat->threads > 1 ? proc_other_thread(table->root->dir, proc_path_of(pid, "task").text, pid) : 0;
}

/* statm costs a third of status. It says as much while nothing is swapped out and the rest of what is resident stands
 * still, since it does not tell files from shared memory. */
static bool read_sizes_cheaply(struct process_table *table, const struct process *process, struct proc_status *out)
{
    struct proc_root *root = table->root;
    struct tm_slice text;
    struct proc_statm statm;
    if (!root->native || table->host.swap_used_bytes || !proc_read_pid(root, process->memory_pid, "statm", &text) ||
        !proc_parse_statm(text, &statm) || !statm.resident_pages)
        return false;
    *out = (struct proc_status){.resident_bytes = statm.resident_pages * root->page_bytes,
                                .anonymous_bytes = statm.anonymous_pages * root->page_bytes,
                                .shared_bytes = kib_unpack(process->mapped_shared_kib),
                                .virtual_bytes = statm.virtual_pages * root->page_bytes};
    return llabs((int64_t)kib_pack(out->resident_bytes - out->anonymous_bytes) - process->unanonymous_kib) <
           NOTICEABLE_KIB;
}

/* Before Linux 4.5, and under gVisor. */
static void estimate_anonymous(struct process_table *table, int32_t pid, struct proc_status *sizes)
{
    struct tm_slice text;
    struct proc_statm statm;
    bool known = proc_read_pid(table->root, pid, "statm", &text) && proc_parse_statm(text, &statm);
    sizes->anonymous_bytes =
        proc_add(known ? proc_multiply(statm.anonymous_pages, table->root->page_bytes) : sizes->resident_bytes,
                 proc_or_zero(sizes->swap_bytes));
    table->estimates_anonymous = true;
}

static bool read_sizes(struct process_table *table, struct process *process, bool in_full, struct proc_status *out)
{
    if (!in_full && !process->inspection && read_sizes_cheaply(table, process, out))
        return true;
    struct tm_slice text;
    if (!proc_read_pid(table->root, process->memory_pid, "status", &text))
        return false;
    *out = proc_parse_status(text);
    if (out->uid == PROC_ABSENT || out->resident_bytes == PROC_ABSENT) {
        /* A process gives up its memory a moment before it ends. */
        errno = out->uid == PROC_ABSENT ? EINVAL : ESRCH;
        return false;
    }
    if (out->anonymous_bytes == PROC_ABSENT)
        estimate_anonymous(table, process->memory_pid, out);
    if (process->inspection)
        inspection_note_status(process->inspection, out);
    process->unanonymous_kib = kib_pack(proc_subtract(out->resident_bytes, out->anonymous_bytes));
    return true;
}

/* Adds to the program only what is new, so that its counters never fall. */
static void count_work(struct process *process, const struct proc_stat *stat)
{
    if (!process->program)
        return;
    process->program->cpu_ticks += stat->cpu_ticks - TM_MIN(stat->cpu_ticks, process->cpu_ticks);
    process->program->faults += stat->faults - TM_MIN(stat->faults, process->faults);
    process->cpu_ticks = TM_MAX(process->cpu_ticks, stat->cpu_ticks);
    process->faults = TM_MAX(process->faults, stat->faults);
}

/* Among more spinners than cores each gets little time, but all are always runnable. */
static bool is_busy(const struct process_table *table, const struct process *process, const struct proc_stat *stat)
{
    double cpu_ms =
        ((double)stat->cpu_ticks - (double)process->cpu_ticks) * 1000 / (double)table->root->ticks_per_second;
    return process->program && cpu_ms > 0 &&
           (cpu_ms * 2 >= (double)table->elapsed_ms || (process->runnable && stat->state == 'R'));
}

static void begin(struct process_table *table, struct process *process, const struct proc_stat *stat)
{
    process_table_drop(table, process);
    *process = (struct process){
        .pid = process->pid,
        .clock = process->clock,
        .first_pass = table->pass,
        .start_ticks = stat->start_ticks,
        .address_limit_bytes = PROC_ABSENT,
        .proportional_kib = COUNT_ABSENT,
        .proportional_anonymous_kib = COUNT_ABSENT,
        .private_kib = COUNT_ABSENT,
        .descriptors = COUNT_ABSENT,
        .descriptor_limit = COUNT_ABSENT,
    };
}

/* Whether it called exec, or renamed itself. */
static bool note_image(struct process_table *table, struct process *process, const struct proc_stat *stat)
{
    uint32_t family = (uint32_t)tm_hash((struct tm_slice){(const char *)&stat->layout, sizeof stat->layout}, 0);
    uint32_t comm_hash = (uint32_t)tm_hash(stat->comm, 0);
    bool replaced = family != process->family || stat->forked != process->forked;
    bool changed = replaced || comm_hash != process->comm_hash;
    if (replaced && process->program) {
        family_set_add(process->forked ? &table->lost_a_fork : &table->lost_an_original, process->family);
        process->rollup_due = true;
        free(process->heap);
        process->heap = NULL;
    }
    process->family = family;
    process->comm_hash = comm_hash;
    process->forked = stat->forked;
    return changed;
}

static void note_sizes(struct process *process, const struct proc_status *sizes)
{
    process->moved_bytes += fabsf((float)sizes->resident_bytes - (float)process->resident_bytes);
    process->virtual_bytes = sizes->virtual_bytes;
    process->resident_bytes = sizes->resident_bytes;
    process->anonymous_bytes = sizes->anonymous_bytes;
    process->swap_kib = kib_pack(sizes->swap_bytes);
    process->mapped_shared_kib = kib_pack(sizes->shared_bytes);
    process->read_now = true;
}

/* A name can also change with no exec: through setuid, a move to another cgroup, or a place coming free. */
static bool may_be_renamed(const struct process_table *table, const struct process *process)
{
    return process->name_may_change || programs_is_overflow(&table->programs, process->program) ||
           identifier_reads_cgroups(table->identifier);
}

static void read_live(struct process_table *table, struct process *process, const struct proc_stat *stat, bool its_turn)
{
    process->busy = is_busy(table, process, stat);
    process->runnable = stat->state == 'R';
    process->threads = count_pack(stat->threads);
    bool young = process->first_pass > 1 && table->pass - process->first_pass < YOUNG_PASSES;
    bool settled = !note_image(table, process, stat) && process->program && !young;
    bool needs_name = !settled || (its_turn && may_be_renamed(table, process));

    struct proc_status sizes;
    if (!read_sizes(table, process, needs_name, &sizes)) {
        if (needs_name)
            process->comm_hash = 0;
        give_up(table, process, errno);
        return;
    }
    note_sizes(process, &sizes);
    /* Copy-on-write moves no size: it shows only as faults. */
    process->moved_bytes += (float)proc_subtract(stat->faults, process->faults) * (float)table->root->page_bytes;
    if (needs_name && !membership_renew(table, process, stat, sizes.uid, settled))
        process->clock = process->comm_hash = 0; /* so that the next pass tries again */
    if (process->program) {
        holdings_update(table, process, needs_name || its_turn);
        heaps_update(table, process, needs_name || its_turn);
    }
    count_work(process, stat);
}

/* Only what others can do to it has changed. */
static void read_sleeper(struct process_table *table, struct process *process)
{
    struct proc_status sizes;
    if (!read_sizes(table, process, false, &sizes)) {
        give_up(table, process, errno);
        return;
    }
    note_sizes(process, &sizes);
    holdings_read_limits(table, process);
}

/* A kernel thread, or a zombie. */
static void note_lifeless(struct process_table *table, struct process *process, const struct proc_stat *stat)
{
    count_work(process, stat);
    process_table_drop(table, process);
    process->denied = false;
    if (!process->zombie)
        process->ended_pass = table->pass;
    process->zombie = !stat->kernel_thread;
    process->parent = (int32_t)stat->parent;
}

static void update(struct process_table *table, struct process *process)
{
    /* The clock comes first: what the process does while we read its files then shows in the next pass. */
    uint32_t clock = (uint32_t)proc_or_zero(proc_cpu_clock_ns(table->root, process->pid));
    bool ran = !clock || clock != process->clock;
    bool its_turn = process_table_has_turn(table, process);
    /* A zombie gets a new parent when its own ends. A new container's name comes late. */
    bool is_stale = (its_turn && may_be_renamed(table, process)) ||
                    (process->zombie && (table->pass + (uint32_t)process->pid) % REFRESH_PASSES == 0) ||
                    (process->name_may_change && table->pass - process->first_pass < YOUNG_PASSES);
    process->read_now = process->busy = process->gone = false;
    if (!ran && !is_stale) {
        if (its_turn)
            read_sleeper(table, process);
        return;
    }
    process->clock = clock;
    process->name_may_change |= ran;

    struct tm_slice text;
    struct proc_stat stat;
    bool readable = proc_read_pid(table->root, process->pid, "stat", &text);
    if (!readable || !proc_parse_stat(text, &stat)) {
        give_up(table, process, readable ? EINVAL : errno);
        return;
    }
    char comm[64]; /* the text goes with the next read */
    stat.comm.len = TM_MIN(stat.comm.len, sizeof comm);
    stat.comm.ptr = memcpy(comm, stat.comm.ptr, stat.comm.len);

    /* A pid is used again, but not with the same start time. */
    if (!process->first_pass || stat.start_ticks != process->start_ticks)
        begin(table, process, &stat);
    process->memory_pid = stat.kernel_thread ? 0 : find_memory_pid(table, process->pid, &stat);
    if (process->memory_pid) {
        process->zombie = false;
        read_live(table, process, &stat, its_turn);
    } else {
        note_lifeless(table, process, &stat);
    }
}

void scan_processes(struct process_table *table)
{
    holdings_begin_pass(table);
    for (size_t i = 0; i < table->count; i++)
        update(table, &table->items[i]);
    holdings_count_zombies(table);
}
