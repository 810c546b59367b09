#include "reporter/processes/process_table.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool process_table_init(struct process_table *table, const struct process_sources *sources, size_t max_programs)
{
    *table = (struct process_table){.root = sources->root,
                                    .hierarchy = sources->hierarchy,
                                    .placements = sources->placements,
                                    .identifier = identifier_new(sources->root, sources->rules)};
    return table->identifier && programs_init(&table->programs, max_programs);
}

void process_table_free(struct process_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->items[i].inspection);
        free(table->items[i].heap);
    }
    free(table->items);
    programs_free(&table->programs);
    identifier_free(table->identifier);
}

static int compare_pid(const void *pid, const void *process)
{
    return *(const int32_t *)pid - ((const struct process *)process)->pid;
}

struct process *process_table_find(const struct process_table *table, int32_t pid)
{
    return table->count ? bsearch(&pid, table->items, table->count, sizeof *table->items, compare_pid) : NULL;
}

void process_table_drop(struct process_table *table, struct process *process)
{
    struct program *program = process->program;
    if (!program)
        return;
    program->exits++;
    program->mappings.outdated = true;
    if (--program->members == 0) {
        program->emptied_pass = table->pass;
        tm_buffer_free(&program->mappings.list);
        program->mappings = (struct program_mappings){0};
    }
    family_set_add(process->forked ? &table->lost_a_fork : &table->lost_an_original, process->family);
    free(process->inspection);
    free(process->heap);
    process->inspection = NULL;
    process->heap = NULL;
    process->program = NULL;
    process->watched = 0;
}

static void remove_unlisted(struct process_table *table, const struct pid_list *listed)
{
    size_t kept = 0;
    size_t at = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct process *process = &table->items[i];
        while (at < listed->count && listed->items[at] < process->pid)
            at++;
        if (at == listed->count || listed->items[at] != process->pid)
            process_table_drop(table, process);
        else if (kept++ != i)
            table->items[kept - 1] = *process;
    }
    table->count = kept;
}

/* From the back, so that each process moves once, and those before the first new pid not at all. */
static void insert_new(struct process_table *table, const struct pid_list *listed)
{
    size_t old = table->count;
    table->count = listed->count;
    for (size_t to = table->count; to > old; to--) {
        int32_t pid = listed->items[to - 1];
        if (old && table->items[old - 1].pid == pid)
            table->items[to - 1] = table->items[--old];
        else
            table->items[to - 1] = (struct process){.pid = pid};
    }
}

/* Pids are handed out in rising order, so new processes have those after the newest of an earlier pass. Asking for
 * these is cheaper than listing all. It goes two passes back, since a process has its pid a moment before it exists. */
static bool can_list_by_range(const struct process_table *table, const struct host_facts *host)
{
    const struct host_facts *before = &table->host;
    if (!table->root->native || table->pass % REFRESH_PASSES == 0 || host->forks == PROC_ABSENT ||
        host->newest_pid >= INT32_MAX || host->newest_pid < before->newest_pid ||
        before->newest_pid < table->older_newest_pid)
        return false;
    /* A kernel that has no such clocks, or counts no forks, gets the whole list. */
    if (!host->forks || proc_cpu_clock_ns(table->root, getpid()) == PROC_ABSENT)
        return false;
    /* With far more forks than new pids, these have gone round, or are not what they seem. */
    return host->newest_pid - table->older_newest_pid <= table->count &&
           (host->forks - before->forks) / 2 <= host->newest_pid - before->newest_pid;
}

static bool list_by_range(const struct process_table *table, int32_t first, int32_t last, struct pid_list *out)
{
    if (!TM_RESERVE(out->items, out->capacity, table->count + (size_t)(last + 1 - first)) || !out->items)
        return false;
    const struct process *known = table->items;
    const struct process *end = known + table->count;
    for (; known < end && known->pid < first; known++) {
        if (!known->gone)
            out->items[out->count++] = known->pid;
    }
    for (int32_t pid = first; pid <= last; pid++) {
        if (proc_cpu_clock_ns(table->root, pid) != PROC_ABSENT)
            out->items[out->count++] = pid;
    }
    for (; known < end; known++) {
        if (known->pid > last && !known->gone)
            out->items[out->count++] = known->pid;
    }
    return true;
}

static enum tm_status relist(struct process_table *table, const struct host_facts *host, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    struct pid_list listed = {0};
    bool ok = can_list_by_range(table, host)
                  ? list_by_range(table, (int32_t)table->older_newest_pid + 1, (int32_t)host->newest_pid, &listed)
                  : proc_list(table->root, ".", &listed);
    if (!ok) {
        status = tm_fail(err, TM_IO, "cannot list the processes: %s", strerror(errno));
    } else if (!TM_RESERVE(table->items, table->capacity, listed.count)) {
        status = tm_fail_memory(err);
    } else {
        remove_unlisted(table, &listed);
        insert_new(table, &listed);
    }
    free(listed.items);
    return status;
}

enum tm_status process_table_begin_pass(struct process_table *table, const struct host_facts *host, int64_t now_ms,
                                        struct tm_error *err)
{
    TM_TRY(relist(table, host, err));
    table->older_newest_pid = table->pass ? table->host.newest_pid : host->newest_pid;
    table->elapsed_ms = table->pass ? now_ms - table->pass_ms : 0;
    table->pass_ms = now_ms;
    table->pass++;
    table->host = *host;
    return TM_OK;
}
