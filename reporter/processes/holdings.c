#include "reporter/processes/holdings.h"

#include <sys/resource.h>

enum {
    SEARCHED_RISE_BYTES = 16 << 20,
    MIN_PASSES_BETWEEN_SEARCHES = 6,
    MAX_LISTED_OFTEN = 2048, /* more descriptors are listed only in the process's turn */
    HOLDER_KIB = 1024,
};

void holdings_begin_pass(struct process_table *table)
{
    uint64_t bytes = proc_or_zero(table->host.shared_bytes);
    table->shared_floor_bytes = TM_MIN(table->shared_floor_bytes, bytes);
    if (bytes - table->shared_floor_bytes >= SEARCHED_RISE_BYTES &&
        (!table->shared_search_pass || table->pass - table->shared_search_pass >= MIN_PASSES_BETWEEN_SEARCHES)) {
        table->shared_search_pass = table->pass;
        table->shared_floor_bytes = bytes;
    }
}

static bool has_many_descriptors(const struct process *process)
{
    return proc_or_zero(count_unpack(process->descriptors)) >= HOLDINGS_MANY_DESCRIPTORS;
}

static bool ask_limit(int32_t pid, int resource, uint64_t *out)
{
    struct rlimit limit;
    if (prlimit(pid, (unsigned)resource, NULL, &limit) != 0)
        return false;
    *out = limit.rlim_cur == RLIM_INFINITY ? PROC_ABSENT : limit.rlim_cur;
    return true;
}

/* The system call is far cheaper than the file, but needs CAP_SYS_RESOURCE for another user's process. */
static bool read_limits(struct proc_root *root, const struct process *process, struct proc_limits *out)
{
    int32_t pid = process->memory_pid;
    *out = (struct proc_limits){PROC_ABSENT, PROC_ABSENT, PROC_ABSENT};
    if (root->native && ask_limit(pid, RLIMIT_AS, &out->address_bytes)) {
        if (process->inspection || has_many_descriptors(process))
            ask_limit(pid, RLIMIT_NOFILE, &out->descriptors);
        if (process->inspection)
            ask_limit(pid, RLIMIT_NPROC, &out->threads);
        return true;
    }
    struct tm_slice text;
    bool readable = proc_read_pid(root, pid, "limits", &text);
    *out = proc_parse_limits(text);
    return readable;
}

void holdings_read_limits(struct process_table *table, struct process *process)
{
    struct proc_limits limits;
    if (read_limits(table->root, process, &limits)) {
        process->address_limit_bytes = limits.address_bytes;
        process->descriptor_limit = count_pack(limits.descriptors);
        if (process->inspection)
            process->inspection->thread_limit = limits.threads;
    }
    if (process->address_space_gib)
        process->address_limit_bytes = TM_MIN(process->address_limit_bytes, (uint64_t)process->address_space_gib << 30);
}

void holdings_survey(struct process_table *table, struct process *process)
{
    struct descriptor_survey survey;
    descriptors_survey(table->root, process->memory_pid, count_unpack(process->descriptors), &survey);
    process->held_shared_kib = kib_pack(survey.shared_bytes);
    if (process->inspection) {
        process->inspection->survey = survey;
        process->inspection->surveyed_descriptors = process->descriptors;
    }
}

void holdings_update(struct process_table *table, struct process *process, bool thorough)
{
    bool may_list = thorough || process->descriptors <= MAX_LISTED_OFTEN;
    if (thorough || process->watched || process->descriptors_rose || !table->root->native) {
        uint32_t count = count_pack(descriptors_count(table->root, process->memory_pid, may_list));
        if (count != COUNT_ABSENT || may_list) {
            process->descriptors_rose = count != COUNT_ABSENT && count > process->descriptors;
            process->descriptors = count;
        }
    }
    if (thorough || process->busy || process->inspection ||
        (process->descriptors_rose && has_many_descriptors(process)))
        holdings_read_limits(table, process);
    /* A search sees only those that ran in its pass. The others are looked at in their turn. */
    bool suspected = table->shared_search_pass == table->pass ||
                     (table->shared_floor_bytes >= SEARCHED_RISE_BYTES && process_table_has_turn(table, process));
    if (may_list && (suspected || process->held_shared_kib >= HOLDER_KIB))
        holdings_survey(table, process);
}

void holdings_count_zombies(struct process_table *table)
{
    struct process *end = table->items + table->count;
    for (struct process *process = table->items; process < end; process++)
        process->zombies = 0;
    for (const struct process *process = table->items; process < end; process++) {
        /* Every child is a zombie for a moment. */
        if (!process->zombie || (process->ended_pass == table->pass && table->pass > 1))
            continue;
        struct process *parent = process_table_find(table, process->parent);
        if (parent)
            parent->zombies++;
    }
}
