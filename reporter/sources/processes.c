#include "reporter/sources/processes.h"

#include <stdlib.h>

#include "common/base/map.h"
#include "common/text/number.h"
#include "model/labels.h"
#include "reporter/processes/heaps.h"
#include "reporter/processes/holdings.h"
#include "reporter/processes/mappings.h"
#include "reporter/processes/rollups.h"
#include "reporter/processes/scan.h"
#include "reporter/processes/watchlist.h"

enum { REMEMBERED_PASSES = 64 };

struct processes {
    struct processes_options options;
    struct process_table table;
    struct budget rollup_budget;
    struct budget mapping_budget; /* its own, so that neither starves the other */
    struct process_census census;
    int64_t pass_ms[REMEMBERED_PASSES];
    uint64_t boot_time_seconds;
};

struct processes *processes_new(const struct processes_options *options)
{
    struct processes *processes = calloc(1, sizeof *processes);
    if (!processes)
        return NULL;
    processes->options = *options;
    processes->rollup_budget = budget_of(options->detail_share * 0.75);
    processes->mapping_budget = budget_of(options->detail_share * 0.25);
    if (!process_table_init(&processes->table, &options->sources, options->max_programs)) {
        processes_free(processes);
        return NULL;
    }
    return processes;
}

void processes_free(struct processes *processes)
{
    if (processes)
        process_table_free(&processes->table);
    free(processes);
}

struct process_census processes_census(const struct processes *processes)
{
    return processes->census;
}

static void add_member(struct program_sums *sums, const struct process *process)
{
    sums->resident_bytes = proc_add(sums->resident_bytes, process->resident_bytes);
    sums->anonymous_bytes = proc_add(sums->anonymous_bytes, process->anonymous_bytes);
    sums->proportional_bytes = proc_add(sums->proportional_bytes, kib_unpack(process->proportional_kib));
    sums->proportional_anonymous_bytes =
        proc_add(sums->proportional_anonymous_bytes, kib_unpack(process->proportional_anonymous_kib));
    sums->private_bytes = proc_add(sums->private_bytes, kib_unpack(process->private_kib));
    sums->swap_bytes = proc_add(sums->swap_bytes, kib_unpack(process->swap_kib));
    sums->virtual_bytes = proc_add(sums->virtual_bytes, process->virtual_bytes);
    sums->largest_anonymous_bytes = TM_MAX(sums->largest_anonymous_bytes, process->anonymous_bytes);
    sums->largest_shared_bytes = TM_MAX(sums->largest_shared_bytes, process_shared_bytes(process));
    sums->most_descriptors = TM_MAX(sums->most_descriptors, count_unpack(process->descriptors));
    sums->most_threads = TM_MAX(sums->most_threads, process->threads);
    sums->threads += process->threads;
    sums->zombies += process->zombies;
    if (process->heap && proc_or_zero(heaps_used_bytes(process)) >= proc_or_zero(sums->largest_heap_bytes)) {
        sums->largest_heap_bytes = heaps_used_bytes(process);
        sums->heap_limit_bytes = heaps_limit_bytes(process);
    }
    sums->forked += process->forked;
    sums->oldest_start_ticks = TM_MIN(sums->oldest_start_ticks, process->start_ticks);
    sums->newest_start_ticks = TM_MAX(sums->newest_start_ticks, process->start_ticks);
}

static struct process_census sum_programs(struct process_table *table)
{
    for (size_t i = 0; i < table->programs.count; i++)
        table->programs.items[i]->sums = (struct program_sums){
            .largest_heap_bytes = PROC_ABSENT, .heap_limit_bytes = PROC_ABSENT, .oldest_start_ticks = UINT64_MAX};

    struct process_census census = {.estimates_anonymous = table->estimates_anonymous};
    for (const struct process *process = table->items; process < table->items + table->count; process++) {
        census.denied += process->denied;
        if (process->program) {
            census.running++;
            census.hidden_descriptors += process->descriptors == COUNT_ABSENT;
            census.hidden_heaps += process->heap && process->heap->limit_bytes == PROC_ABSENT;
            add_member(&process->program->sums, process);
        }
    }
    return census;
}

static double seconds_of(const struct processes *processes, uint64_t ticks)
{
    return (double)ticks / (double)processes->table.root->ticks_per_second;
}

static void add_start_time(const struct processes *processes, enum metric_id id, uint64_t ticks,
                           struct samples *samples)
{
    uint64_t boot_ticks = proc_multiply(processes->boot_time_seconds, processes->table.root->ticks_per_second);
    if (boot_ticks != PROC_ABSENT)
        samples_add(samples, id, seconds_of(processes, boot_ticks + ticks));
}

static void report_program(const struct processes *processes, const struct program *program, struct samples *samples)
{
    const struct program_sums *sums = &program->sums;
    program_label(program, NULL, 0, samples);
    samples_add_known(samples, METRIC_PROGRAM_RESIDENT, sums->resident_bytes);
    samples_add_known(samples, METRIC_PROGRAM_ANONYMOUS, sums->anonymous_bytes);
    samples_add_known(samples, METRIC_PROGRAM_PROPORTIONAL, sums->proportional_bytes);
    samples_add_known(samples, METRIC_PROGRAM_PROPORTIONAL_ANONYMOUS, sums->proportional_anonymous_bytes);
    samples_add_known(samples, METRIC_PROGRAM_PRIVATE, sums->private_bytes);
    samples_add_known(samples, METRIC_PROGRAM_SWAP, sums->swap_bytes);
    samples_add_known(samples, METRIC_PROGRAM_VIRTUAL, sums->virtual_bytes);
    samples_add_known(samples, METRIC_PROGRAM_LARGEST_ANONYMOUS, sums->largest_anonymous_bytes);
    samples_add_sizable(samples, METRIC_PROGRAM_LARGEST_SHARED, sums->largest_shared_bytes);
    samples_add_known(samples, METRIC_PROGRAM_LARGEST_HEAP, sums->largest_heap_bytes);
    samples_add_known(samples, METRIC_PROGRAM_HEAP_LIMIT, sums->heap_limit_bytes);
    samples_add_known(samples, METRIC_PROGRAM_MOST_DESCRIPTORS, sums->most_descriptors);
    if (sums->most_threads > 1)
        samples_add_known(samples, METRIC_PROGRAM_MOST_THREADS, sums->most_threads);
    if (sums->zombies)
        samples_add_known(samples, METRIC_PROGRAM_ZOMBIES, sums->zombies);
    samples_add_known(samples, METRIC_PROGRAM_PROCESSES, program->members);
    samples_add_known(samples, METRIC_PROGRAM_FORKED_PROCESSES, sums->forked);
    add_start_time(processes, METRIC_PROGRAM_OLDEST_START_TIME, sums->oldest_start_ticks, samples);
    add_start_time(processes, METRIC_PROGRAM_NEWEST_START_TIME, sums->newest_start_ticks, samples);
    samples_add(samples, METRIC_PROGRAM_CPU, seconds_of(processes, program->cpu_ticks));
    samples_add_known(samples, METRIC_PROGRAM_PAGE_FAULTS, program->faults);
    samples_add_known(samples, METRIC_PROGRAM_STARTS, program->starts);
    samples_add_known(samples, METRIC_PROGRAM_EXITS, program->exits);
}

static void report_holdings(const struct process *process, struct samples *samples)
{
    samples_add_known(samples, METRIC_PROCESS_SHARED, process_shared_bytes(process));
    samples_add_known(samples, METRIC_PROCESS_HEAP, heaps_used_bytes(process));
    samples_add_known(samples, METRIC_PROCESS_HEAP_LIMIT, heaps_limit_bytes(process));
    if (process->heap)
        samples_add_known(samples, METRIC_PROCESS_HEAP_COMMITTED, process->heap->committed_bytes);
    samples_add_known(samples, METRIC_PROCESS_DESCRIPTORS, count_unpack(process->descriptors));
    samples_add_known(samples, METRIC_PROCESS_DESCRIPTOR_LIMIT, count_unpack(process->descriptor_limit));
    samples_add_known(samples, METRIC_PROCESS_THREADS, process->threads);
    if (!process->inspection->is_root)
        samples_add_known(samples, METRIC_PROCESS_THREAD_LIMIT, process->inspection->thread_limit);
    if (process->zombies)
        samples_add_known(samples, METRIC_PROCESS_ZOMBIES, process->zombies);
}

static void report_process(const struct processes *processes, const struct process *process, struct samples *samples)
{
    char pid[TM_NUMBER_SIZE];
    tm_format_i64(process->pid, pid);
    const struct process_inspection *inspection = process->inspection;
    enum { OWN = 2 }; /* the others are only for the info */
    struct label labels[] = {
        label_of(LABEL_POD, tm_slice_of(inspection->pod)),
        label_of(LABEL_PID, tm_slice_of(pid)),
        label_of(LABEL_CGROUP, tm_slice_of(inspection->cgroup)),
        label_of(LABEL_PIDS_CGROUP, tm_slice_of(inspection->pids_cgroup)),
        label_of(LABEL_RUNTIME, tm_slice_of(runtime_name(process->runtime))),
    };

    program_label(process->program, labels, OWN, samples);
    samples_add_known(samples, METRIC_PROCESS_ANONYMOUS, process->anonymous_bytes);
    samples_add_known(samples, METRIC_PROCESS_PROPORTIONAL_ANONYMOUS, kib_unpack(process->proportional_anonymous_kib));
    samples_add_known(samples, METRIC_PROCESS_RESIDENT, process->resident_bytes);
    samples_add_known(samples, METRIC_PROCESS_PEAK_RESIDENT, inspection->peak_resident_bytes);
    samples_add_known(samples, METRIC_PROCESS_VIRTUAL, process->virtual_bytes);
    samples_add_known(samples, METRIC_PROCESS_PEAK_VIRTUAL, inspection->peak_virtual_bytes);
    samples_add_known(samples, METRIC_PROCESS_ADDRESS_LIMIT, process->address_limit_bytes);
    samples_add(samples, METRIC_PROCESS_CPU, seconds_of(processes, process->cpu_ticks));
    samples_add_known(samples, METRIC_PROCESS_PAGE_FAULTS, process->faults);
    samples_add(samples, METRIC_PROCESS_RUNNABLE, process->runnable);
    add_start_time(processes, METRIC_PROCESS_START_TIME, process->start_ticks, samples);
    report_holdings(process, samples);
    program_label(process->program, labels, TM_COUNT(labels), samples);
    samples_add(samples, METRIC_PROCESS_INFO, 1);

    for (enum descriptor_type type = 0; type < DESCRIPTOR_TYPE_COUNT; type++) {
        if (inspection->surveyed_descriptors < HOLDINGS_MANY_DESCRIPTORS || !inspection->survey.by_type[type])
            continue;
        labels[OWN] = label_of(LABEL_TYPE, tm_slice_of(descriptor_type_name(type)));
        program_label(process->program, labels, OWN + 1, samples);
        samples_add_known(samples, METRIC_PROCESS_DESCRIPTORS_BY_TYPE, inspection->survey.by_type[type]);
    }
}

/* What the kernel holds against a user's limit on threads. */
static void report_users(const struct programs *programs, struct samples *samples)
{
    struct tm_map users = {0};
    uint64_t *threads = calloc(programs->count, sizeof *threads);
    bool ok = threads != NULL;
    for (size_t i = 1; ok && i < programs->count; i++) {
        const struct program *program = programs->items[i];
        size_t user = tm_map_add(&users, tm_slice_of(program->parts[IDENTITY_USER]));
        ok = user != TM_MAP_NONE;
        if (ok)
            threads[user] += program->sums.threads + program->sums.zombies;
    }
    for (size_t user = 0; ok && user < users.count; user++) {
        SAMPLES_LABEL(samples, label_of(LABEL_USER, users.keys[user]));
        if (threads[user])
            samples_add_known(samples, METRIC_USER_THREADS, threads[user]);
    }
    free(threads);
    tm_map_free(&users);
}

static double oldest_value_age_seconds(const struct processes *processes)
{
    const struct process_table *table = &processes->table;
    uint32_t oldest = table->pass;
    for (const struct process *process = table->items; process < table->items + table->count; process++) {
        if (process->program)
            oldest = TM_MIN(oldest, TM_MAX(process->rollup_pass, process->first_pass));
    }
    for (size_t i = 0; i < table->programs.count; i++) {
        if (table->programs.items[i]->mappings.count)
            oldest = TM_MIN(oldest, table->programs.items[i]->mappings.read_pass);
    }

    /* Passes before the remembered ones are taken to have come at the same pace. */
    uint32_t age = table->pass - oldest;
    uint32_t known = TM_MIN(age, (uint32_t)REMEMBERED_PASSES - 1);
    int64_t known_ms = table->pass_ms - processes->pass_ms[(table->pass - known) % REMEMBERED_PASSES];
    return known ? (double)known_ms * age / known / 1000 : 0;
}

/* The kernel derives the boot time from the wall clock, so it can waver by a second. Start times must not. */
static void note_boot_time(struct processes *processes, uint64_t seconds)
{
    uint64_t known = processes->boot_time_seconds;
    if (TM_MAX(seconds, known) - TM_MIN(seconds, known) > 2)
        processes->boot_time_seconds = seconds;
}

enum tm_status processes_sample(struct processes *processes, const struct host_facts *host, int64_t now_ms,
                                struct samples *samples, struct tm_error *err)
{
    struct process_table *table = &processes->table;
    TM_TRY(process_table_begin_pass(table, host, now_ms, err));
    scan_processes(table);
    processes->pass_ms[table->pass % REMEMBERED_PASSES] = now_ms;
    note_boot_time(processes, host->boot_time_seconds);
    rollups_refresh(table, &processes->rollup_budget);
    mappings_refresh(table, &processes->mapping_budget);
    watchlist_update(table, processes->options.max_watched);
    processes->census = sum_programs(table);

    samples_label(samples, NULL, 0);
    samples_add_known(samples, METRIC_HOST_PROCESSES, processes->census.running);
    samples_add_known(samples, METRIC_REPORTER_UNREADABLE_PROCESSES, processes->census.denied);
    samples_add(samples, METRIC_REPORTER_OLDEST_VALUE_AGE, oldest_value_age_seconds(processes));
    for (size_t i = 0; i < table->programs.count; i++) {
        if (table->programs.items[i]->members)
            report_program(processes, table->programs.items[i], samples);
    }
    for (const struct process *process = table->items; process < table->items + table->count; process++) {
        if (process->inspection)
            report_process(processes, process, samples);
    }
    report_users(&table->programs, samples);
    mappings_report(&table->programs, processes->options.max_mapping_series, samples);
    return TM_OK;
}

int32_t processes_find(const struct processes *processes, struct tm_slice program, int32_t pid)
{
    const struct process_table *table = &processes->table;
    const struct process *largest = NULL;
    /* In another namespace's /proc, the same number would be some other process to us. */
    for (size_t i = 0; table->root->native && i < table->count; i++) {
        const struct process *process = &table->items[i];
        if (process->program && !programs_is_overflow(&table->programs, process->program) &&
            tm_slice_is(program, process->program->shown_name) && (!pid || process->pid == pid) &&
            (!largest || process->anonymous_bytes > largest->anonymous_bytes))
            largest = process;
    }
    return largest ? largest->pid : 0;
}
