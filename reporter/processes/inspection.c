#include "reporter/processes/inspection.h"

#include <stdlib.h>

#include "reporter/processes/holdings.h"
#include "reporter/processes/membership.h"

enum { RESURVEY_ONE_IN = 32 }; /* of the descriptors have come or gone */

void inspection_note_status(struct process_inspection *inspection, const struct proc_status *status)
{
    inspection->peak_resident_bytes = status->peak_resident_bytes;
    inspection->peak_virtual_bytes = status->peak_virtual_bytes;
    inspection->is_root = status->uid == 0;
}

static void start_afresh(struct process_table *table, struct process *process)
{
    struct whereabouts where;
    struct tm_slice text;
    if (!membership_locate(table, process, &where) || !proc_read_pid(table->root, process->memory_pid, "status", &text))
        return;
    /* One that has just ended has left its cgroup. */
    struct proc_status status = proc_parse_status(text);
    if (status.resident_bytes == PROC_ABSENT)
        return;

    size_t texts_size = strlen(where.memory.text) + strlen(where.pids.text) + strlen(where.placement.pod.text) + 3;
    struct process_inspection *inspection = calloc(1, sizeof *inspection + texts_size);
    if (!inspection)
        return;
    inspection->thread_limit = PROC_ABSENT;
    char *pids_cgroup = stpcpy(inspection->cgroup, where.memory.text) + 1;
    char *pod = stpcpy(pids_cgroup, where.pids.text) + 1;
    stpcpy(pod, where.placement.pod.text);
    inspection->pids_cgroup = pids_cgroup;
    inspection->pod = pod;
    free(process->inspection);
    process->inspection = inspection;
    holdings_survey(table, process);
    holdings_read_limits(table, process);
    inspection_note_status(inspection, &status);
}

void inspection_renew(struct process_table *table, struct process *process)
{
    if (!process->inspection || process_table_has_turn(table, process))
        start_afresh(table, process);
    struct process_inspection *inspection = process->inspection;
    if (!inspection)
        return;

    uint64_t count = process->descriptors;
    uint64_t change = TM_MAX(count, inspection->surveyed_descriptors) - TM_MIN(count, inspection->surveyed_descriptors);
    if (count >= HOLDINGS_MANY_DESCRIPTORS && change > count / RESURVEY_ONE_IN)
        holdings_survey(table, process);
}
