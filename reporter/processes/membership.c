#include "reporter/processes/membership.h"

#include <errno.h>

enum { LARGE_PROCESS_BYTES = 16 << 20 }; /* worth one of the last places for a program */

bool membership_locate(struct process_table *table, const struct process *process, struct whereabouts *out)
{
    struct tm_slice text;
    if (!proc_read_pid(table->root, process->memory_pid, "cgroup", &text) && errno == ENOMEM)
        return false;
    struct tm_slice memory = proc_parse_cgroup(text, "memory");
    struct tm_slice pids = proc_parse_cgroup(text, "pids");
    out->memory = cgroup_hierarchy_resolve(table->hierarchy, memory, process->pid);
    out->pids.text[0] = '\0';
    if (!tm_slice_equal(pids, memory) && pids.len > 1)
        out->pids = cgroup_hierarchy_resolve(table->hierarchy, pids, process->pid);
    if (!placements_find(table->placements, tm_slice_of(out->memory.text), &out->placement))
        return false;

    /* Under v1, a service has a cgroup for memory only if that is accounted for. */
    const struct placement *found = &out->placement;
    struct tm_slice tracked = proc_parse_cgroup(text, "name=systemd");
    return found->unit.text[0] || found->container.text[0] || found->pod.text[0] || found->may_change ||
           tm_slice_equal(tracked, memory) || placements_find(table->placements, tracked, &out->placement);
}

static void join(struct process_table *table, struct process *process, struct program *program)
{
    if (program == process->program)
        return;
    process_table_drop(table, process);
    process->program = program;
    process->rollup_due = true;
    program->starts += table->pass > 1;
    program->mappings.outdated = true;
    if (program->members++ == 0) {
        program->joined_pass = table->pass;
        programs_tell_from_namesakes(&table->programs, program);
    }
}

static void place(struct identity *identity, const struct placement *placement)
{
    /* Each pod has a sandbox that does nothing. They are one program, and not a hundred. */
    if (!placement->container.text[0] && strcmp(identity->parts[IDENTITY_PROGRAM].text, "pause") == 0)
        return;
    identity->parts[IDENTITY_UNIT] = placement->unit;
    identity->parts[IDENTITY_CONTAINER] = placement->container;
    identity->parts[IDENTITY_NAMESPACE] = placement->namespace;
    identity->parts[IDENTITY_WORKLOAD] = placement->workload;
}

/* The stack lies at the top of the address space, which a 32-bit kernel ends at 3 GiB. */
static uint8_t address_space_gib(const struct identity *identity, const struct proc_stat *stat)
{
    if (!identity->is_32_bit)
        return 0;
    return stat->stack_start >> 30 == 2 ? 3 : 4;
}

bool membership_renew(struct process_table *table, struct process *process, const struct proc_stat *stat, uint64_t uid,
                      bool settled)
{
    struct whereabouts where;
    if (!membership_locate(table, process, &where))
        return false;
    struct identity_clues clues = {.pid = process->memory_pid,
                                   .uid = uid,
                                   .comm = stat->comm,
                                   .cgroup = where.memory.text,
                                   .image_tag = where.placement.image_tag.text};
    if (settled) {
        clues.known_name = process->program->parts[IDENTITY_PROGRAM];
        clues.known_origin = process->program->origin;
    }
    struct identity identity;
    if (!identifier_read(table->identifier, &clues, &identity))
        return false;
    if (identity.is_provisional && settled && !programs_is_overflow(&table->programs, process->program))
        return true;
    place(&identity, &where.placement);

    bool large = proc_or_zero(process->anonymous_bytes) >= LARGE_PROCESS_BYTES;
    struct program *program = programs_find(&table->programs, &identity, large);
    if (!program)
        return false;
    join(table, process, program);
    process->runtime = (uint8_t)identity.runtime;
    process->address_space_gib = address_space_gib(&identity, stat);
    process->name_may_change = where.placement.may_change || identity.is_provisional;
    return true;
}
