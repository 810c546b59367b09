/* Reading one process: the part of process_table.h that opens its files. */
#include "reporter/processes/process_table.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "common/base/map.h"

enum {
    YOUNG_PASSES = 3,               /* a new process may still change its user, title or limits */
    LARGE_PROCESS_BYTES = 16 << 20, /* worth one of the last places for a program */
    MAX_CGROUP_BYTES = 1024,
};

/* 0 where there is no such clock. It covers all threads, which schedstat does not. */
static uint64_t cpu_clock_ns(const struct proc_root *root, int32_t pid)
{
    /* The id that clock_getcpuclockid() gives, without the system call that it makes to check it. */
    enum { SCHEDULER_CLOCK = 2 };
    clockid_t clock = (clockid_t)(~(uint32_t)pid << 3 | SCHEDULER_CLOCK);
    struct timespec time;
    if (!root->native || clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Forgets the clock, so that the next pass tries again. For want of memory, the old figures stay. */
static void give_up(struct process_table *table, struct process *process, int cause)
{
    process->clock_ns = 0;
    if (cause == ENOMEM)
        return;
    process->denied = cause != ENOENT && cause != ESRCH;
    process_table_drop(table, process);
}

/* When the main thread ends before the others, the memory shows only under theirs. 0 for a real zombie. */
static int32_t find_memory_pid(struct process_table *table, int32_t pid, const struct proc_stat *stat)
{
    if (stat->state != 'Z' && stat->state != 'X')
        return pid;
    int32_t thread = 0;
    struct pid_list threads = {0};
    if (stat->threads > 1 && proc_list(table->root, proc_path_of(pid, "task").text, &threads)) {
        for (size_t i = 0; i < threads.count && !thread; i++)
            thread = threads.items[i] == pid ? 0 : threads.items[i];
    }
    free(threads.items);
    return thread;
}

/* statm costs a third of status, and says as much while nothing is swapped out. */
static bool read_sizes(struct process_table *table, int32_t pid, bool in_full, struct proc_status *out)
{
    struct proc_root *root = table->root;
    struct tm_slice text;
    struct proc_statm statm;
    if (!in_full && root->native && !table->swap_in_use && proc_read_pid(root, pid, "statm", &text) &&
        proc_parse_statm(text, &statm) && statm.resident_pages) {
        *out = (struct proc_status){.resident_bytes = statm.resident_pages * root->page_bytes,
                                    .anonymous_bytes = statm.anonymous_pages * root->page_bytes,
                                    .virtual_bytes = statm.virtual_pages * root->page_bytes};
        return true;
    }

    if (!proc_read_pid(root, pid, "status", &text))
        return false;
    *out = proc_parse_status(text);
    /* A process gives up its memory a moment before it ends. */
    errno = out->uid == PROC_ABSENT ? EINVAL : ESRCH;
    return out->uid != PROC_ABSENT && out->resident_bytes != PROC_ABSENT;
}

/* The system call is far cheaper than the file, but needs CAP_SYS_RESOURCE for another user's process. */
static void read_address_limit(struct process_table *table, struct process *process)
{
    struct rlimit limit;
    struct tm_slice text;
    if (table->root->native && prlimit(process->memory_pid, RLIMIT_AS, NULL, &limit) == 0)
        process->address_limit_bytes = limit.rlim_cur == RLIM_INFINITY ? PROC_ABSENT : limit.rlim_cur;
    else if (proc_read_pid(table->root, process->memory_pid, "limits", &text))
        process->address_limit_bytes = proc_parse_address_limit(text);
}

static void join(struct process_table *table, struct process *process, struct program *program)
{
    if (program == process->program)
        return;
    process_table_drop(table, process);
    process->program = program;
    process->rollup_due = true;
    program->starts += table->pass > 1;
    program->mappings.stirred = true;
    if (program->members++ == 0)
        program->joined_pass = table->pass;
}

static void name(struct process_table *table, struct process *process, const struct proc_stat *stat,
                 const struct proc_status *sizes)
{
    struct identity identity;
    struct program *program = NULL;
    if (identifier_read(table->identifier, process->memory_pid, sizes->uid, stat->comm, &identity))
        program =
            programs_find(&table->programs, &identity, proc_or_zero(sizes->anonymous_bytes) >= LARGE_PROCESS_BYTES);

    if (program) {
        join(table, process, program);
        process->ran_since_named = false;
    } else {
        process->clock_ns = 0;
        process->comm_hash = 0; /* so that the next pass tries again */
    }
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
        .clock_ns = process->clock_ns,
        .first_pass = table->pass,
        .start_ticks = stat->start_ticks,
        .address_limit_bytes = PROC_ABSENT,
        .proportional_bytes = PROC_ABSENT,
        .private_bytes = PROC_ABSENT,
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
        family_set_add(process->forked ? &table->bereaved : &table->orphaned, process->family);
        process->rollup_due = true;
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
    process->swap_bytes = sizes->swap_bytes;
    process->read_now = true;
}

/* A name can also change with no exec: through setuid, a move to another cgroup, or a place coming free. */
static bool may_be_renamed(const struct process_table *table, const struct process *process)
{
    return process->ran_since_named || programs_is_overflow(&table->programs, process->program) ||
           identifier_reads_cgroups(table->identifier);
}

static void read_live(struct process_table *table, struct process *process, const struct proc_stat *stat, bool its_turn)
{
    process->busy = is_busy(table, process, stat);
    process->runnable = stat->state == 'R';
    bool young = process->first_pass > 1 && table->pass - process->first_pass < YOUNG_PASSES;
    bool needs_name =
        note_image(table, process, stat) || !process->program || young || (its_turn && may_be_renamed(table, process));

    struct proc_status sizes;
    if (!read_sizes(table, process->memory_pid, needs_name, &sizes)) {
        if (needs_name)
            process->comm_hash = 0;
        give_up(table, process, errno);
        return;
    }
    note_sizes(process, &sizes);
    /* Copy-on-write moves no size: it shows only as faults. */
    process->moved_bytes += (float)proc_subtract(stat->faults, process->faults) * (float)table->root->page_bytes;
    if (needs_name)
        name(table, process, stat, &sizes);
    if (needs_name || its_turn || process->busy)
        read_address_limit(table, process);
    count_work(process, stat);
}

/* Only what others can do to it has changed. */
static void read_sleeper(struct process_table *table, struct process *process)
{
    struct proc_status sizes;
    if (!read_sizes(table, process->memory_pid, false, &sizes)) {
        give_up(table, process, errno);
        return;
    }
    note_sizes(process, &sizes);
    read_address_limit(table, process);
}

static bool has_turn(const struct process_table *table, const struct process *process)
{
    return process->program && ((uint32_t)process->pid + table->pass) % REFRESH_PASSES == 0;
}

void process_update(struct process_table *table, struct process *process)
{
    /* The clock comes first: what the process does while we read its files then shows in the next pass. */
    uint64_t clock_ns = cpu_clock_ns(table->root, process->pid);
    bool ran = !clock_ns || clock_ns != process->clock_ns;
    bool its_turn = has_turn(table, process);
    process->read_now = process->busy = false;
    if (!ran && !(its_turn && may_be_renamed(table, process))) {
        if (its_turn)
            read_sleeper(table, process);
        return;
    }
    process->clock_ns = clock_ns;
    process->ran_since_named |= ran;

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
        read_live(table, process, &stat, its_turn);
    } else {
        count_work(process, &stat);
        process_table_drop(table, process);
        process->denied = false;
    }
}

static void read_cgroup(struct process_table *table, struct process *process)
{
    struct tm_slice text;
    if (!proc_read_pid(table->root, process->memory_pid, "cgroup", &text) && (process->inspection || errno == ENOMEM))
        return;
    struct tm_slice path = proc_parse_cgroup(text);
    size_t len = TM_MIN(path.len, MAX_CGROUP_BYTES);
    struct inspection *inspection = calloc(1, sizeof *inspection + len + 1);
    if (!inspection)
        return;
    inspection->peak_resident_bytes = inspection->peak_virtual_bytes = PROC_ABSENT;
    memcpy(inspection->cgroup, path.ptr, len);
    free(process->inspection);
    process->inspection = inspection;
}

void process_inspect(struct process_table *table, struct process *process)
{
    if (!process->inspection || has_turn(table, process))
        read_cgroup(table, process);
    struct tm_slice text;
    if (process->inspection && proc_read_pid(table->root, process->memory_pid, "status", &text)) {
        struct proc_status status = proc_parse_status(text);
        process->inspection->peak_resident_bytes = status.peak_resident_bytes;
        process->inspection->peak_virtual_bytes = status.peak_virtual_bytes;
    }
    read_address_limit(table, process);
}
