#include "reporter/processes/mappings.h"

#include <stdlib.h>

#include "common/base/files.h"
#include "common/base/map.h"
#include "common/base/varint.h"
#include "common/proc/smaps.h"
#include "model/labels.h"

enum {
    SAMPLED_MEMBERS = 4,
    MAX_MAPPINGS = 128,        /* reported for one program */
    MAX_DISTINCT_NAMES = 4096, /* told apart while reading */
    MIN_PASSES_BETWEEN = 6,
};

struct mapping_sum {
    struct tm_slice name;
    double bytes;
};

struct mapping_tally {
    struct tm_map names;
    struct mapping_sum *items; /* by the name's number */
    size_t capacity;
    struct name current; /* the mapping whose lines are being read */
    double weight;       /* the share of the program that this member stands for */
};

static bool tally_add(struct mapping_tally *tally, struct tm_slice name, double bytes)
{
    size_t known = tally->names.count;
    if (known >= MAX_DISTINCT_NAMES && tm_map_find(&tally->names, name) == TM_MAP_NONE)
        name = TM_SLICE("[other]");
    size_t number =
        TM_RESERVE(tally->items, tally->capacity, known + 1) ? tm_map_add(&tally->names, name) : TM_MAP_NONE;
    if (number == TM_MAP_NONE)
        return false;
    if (number == known)
        tally->items[number] = (struct mapping_sum){tally->names.keys[number], 0};
    tally->items[number].bytes += bytes;
    return true;
}

static bool tally_line(void *context, struct tm_slice line)
{
    struct mapping_tally *tally = context;
    struct tm_slice name;
    if (line.len && line.ptr[0] == 'P' && tm_slice_take_prefix(&line, "Private_Dirty:")) {
        uint64_t bytes = proc_or_zero(proc_parse_number(line));
        return !bytes || tally_add(tally, tm_slice_of(tally->current.text), (double)bytes * tally->weight);
    }
    if (proc_parse_mapping_header(line, &name))
        tally->current = name_of(name);
    return true;
}

/* The largest comes first. */
static size_t choose_members(const struct process_table *table, const struct program *program,
                             const struct process *chosen[SAMPLED_MEMBERS])
{
    const struct process *end = table->items + table->count;
    const struct process *largest = NULL;
    for (const struct process *process = table->items; process < end; process++) {
        if (process->program == program && (!largest || process->anonymous_bytes > largest->anonymous_bytes))
            largest = process;
    }
    if (!largest)
        return 0;

    size_t others = program->members - 1;
    size_t wanted = TM_MIN(others, (size_t)SAMPLED_MEMBERS - 1);
    size_t count = 0;
    size_t position = 0;
    chosen[0] = largest;
    for (const struct process *process = table->items; process < end && count < wanted; process++) {
        if (process->program == program && process != largest && position++ == (2 * count + 1) * others / (2 * wanted))
            chosen[++count] = process;
    }
    return count + 1;
}

static int compare_mappings(const void *left, const void *right)
{
    const struct mapping_sum *a = left;
    const struct mapping_sum *b = right;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return tm_slice_compare(a->name, b->name);
}

static void keep(struct mapping_tally *tally, struct program_mappings *mappings)
{
    size_t count = tally->names.count;
    if (count)
        qsort(tally->items, count, sizeof *tally->items, compare_mappings);
    if (count > MAX_MAPPINGS) {
        struct mapping_sum *rest = &tally->items[MAX_MAPPINGS];
        for (size_t i = MAX_MAPPINGS + 1; i < count; i++)
            rest->bytes += tally->items[i].bytes;
        rest->name = TM_SLICE("[other]");
        count = MAX_MAPPINGS + 1;
    }

    tm_buffer_clear(&mappings->list);
    for (size_t i = 0; i < count; i++) {
        tm_buffer_add_sized(&mappings->list, tally->items[i].name);
        tm_buffer_add_varint(&mappings->list, (uint64_t)(TM_MIN(tally->items[i].bytes, 0x1p62) + 0.5));
    }
    mappings->count = mappings->list.failed ? 0 : count;
}

static void read_program(const struct process_table *table, struct program *program, const struct budget *budget)
{
    const struct process *chosen[SAMPLED_MEMBERS];
    size_t count = choose_members(table, program, chosen);
    struct mapping_tally tally = {0};
    bool readable = true;
    bool whole = true;
    for (size_t i = 0; i < count && readable && whole; i++) {
        double stands_for = i == 0 ? 1 : (double)(program->members - 1) / (double)(count - 1);
        tally.weight = stands_for / (double)program->members;
        readable = !chosen[i]->denied && budget_allows_walk(budget, chosen[i]->resident_bytes);
        whole = readable && file_read_lines(table->root->dir, proc_path_of(chosen[i]->memory_pid, "smaps").text,
                                            tally_line, &tally);
    }

    /* A member that ended meanwhile spoils one reading. The figures stay for a second try, but not for ever. */
    struct program_mappings *mappings = &program->mappings;
    bool try_again = readable && !whole && mappings->count && table->pass - mappings->read_pass <= REFRESH_PASSES;
    if (whole)
        keep(&tally, mappings);
    else if (!try_again)
        mappings->count = 0;
    if (!try_again) {
        mappings->read_pass = table->pass;
        mappings->due = mappings->outdated = false;
    }
    mappings->tried_pass = table->pass;
    tm_map_free(&tally.names);
    free(tally.items);
}

static void mark_due(struct process_table *table)
{
    for (size_t i = 1; i < table->programs.count; i++) {
        struct program *program = table->programs.items[i];
        struct program_mappings *mappings = &program->mappings;
        /* A program that lives through one pass only is not worth its series. */
        if (!program->members || (program->joined_pass == table->pass && table->pass > 1))
            continue;
        mappings->due |= !mappings->read_pass || (i + table->pass) % REFRESH_PASSES == 0 ||
                         (mappings->outdated && table->pass - mappings->read_pass >= MIN_PASSES_BETWEEN);
    }
}

static struct program *longest_due(const struct process_table *table)
{
    struct program *oldest = NULL;
    for (size_t i = 1; i < table->programs.count; i++) {
        struct program *program = table->programs.items[i];
        if (program->mappings.due && program->mappings.tried_pass != table->pass &&
            (!oldest || program->mappings.tried_pass < oldest->mappings.tried_pass))
            oldest = program;
    }
    return oldest;
}

void mappings_refresh(struct process_table *table, struct budget *budget)
{
    mark_due(table);
    budget_begin(budget, table->elapsed_ms);
    for (struct program *program; (program = longest_due(table)) && !budget_is_spent(budget);)
        read_program(table, program, budget);
    budget_end(budget);
}

/* It halves, so that programs that come and go seldom change it. */
static size_t allowance_within(const struct programs *programs, size_t max_series)
{
    size_t allowance = MAX_MAPPINGS;
    for (; allowance > 1; allowance /= 2) {
        size_t total = 0;
        for (size_t i = 0; i < programs->count; i++)
            total += TM_MIN(programs->items[i]->mappings.count, allowance + 1);
        if (total <= max_series)
            break;
    }
    return allowance;
}

static void add_mapping(const struct program *program, struct tm_slice name, uint64_t bytes, struct samples *samples)
{
    struct label label = label_of(LABEL_MAPPING, name);
    program_label(program, &label, 1, samples);
    samples_add_known(samples, METRIC_MAPPING_PRIVATE, bytes);
}

void mappings_report(const struct programs *programs, size_t max_series, struct samples *samples)
{
    size_t allowance = allowance_within(programs, max_series);
    for (size_t i = 0; i < programs->count; i++) {
        const struct program *program = programs->items[i];
        struct tm_slice list = tm_buffer_slice(&program->mappings.list);
        struct tm_slice name;
        uint64_t bytes = 0;
        uint64_t other_bytes = 0;
        for (size_t rank = 0;
             rank < program->mappings.count && tm_slice_take_sized(&list, &name) && tm_slice_take_varint(&list, &bytes);
             rank++) {
            if (rank < allowance && !tm_slice_is(name, "[other]"))
                add_mapping(program, name, bytes, samples);
            else
                other_bytes += bytes;
        }
        if (other_bytes)
            add_mapping(program, TM_SLICE("[other]"), other_bytes, samples);
    }
}
