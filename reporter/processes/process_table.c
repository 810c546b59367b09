#include "reporter/processes/process_table.h"

#include <errno.h>
#include <stdlib.h>

bool process_table_init(struct process_table *table, const struct process_sources *sources, size_t max_programs)
{
    *table = (struct process_table){.root = sources->root,
                                    .hierarchy = sources->hierarchy,
                                    .placements = sources->placements,
                                    .identifier = identifier_new(sources->root, sources->rules),
                                    .listed_at_forks = PROC_ABSENT};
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

static enum tm_status relist(struct process_table *table, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    struct pid_list listed = {0};
    if (!proc_list(table->root, ".", &listed)) {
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
    /* Without a fork there is no new process, and one that has ended shows in its clock. */
    bool unchanged = table->root->native && host->forks != PROC_ABSENT && host->forks == table->listed_at_forks;
    if (!unchanged || table->pass % REFRESH_PASSES == 0)
        TM_TRY(relist(table, err));
    table->listed_at_forks = host->forks;

    table->elapsed_ms = table->pass ? now_ms - table->pass_ms : 0;
    table->pass_ms = now_ms;
    table->pass++;
    table->host = *host;
    return TM_OK;
}
