/* process-exporter, which sums the processes of each group that its configuration names. */
#include "model/dialect.h"

#define GROUP "namedprocess_namegroup_"
#define MEMORY(type) .metric = GROUP "memory_bytes", .matchers = "memtype=\"" type "\""

/* A group stays after its last process has ended, with zeros. */
static const struct dialect_series series[] = {
    {SUBJECT_PROGRAM, QUANTITY_RESIDENT, MEMORY("resident"), .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_PROPORTIONAL, MEMORY("proportionalResident"), .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_VIRTUAL, MEMORY("virtual"), .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_SWAP, MEMORY("swapped"), .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_PROCESSES, .metric = GROUP "num_procs", .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_DESCRIPTORS, .metric = GROUP "open_filedesc", .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_THREADS, .metric = GROUP "num_threads", .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_ZOMBIES, .metric = GROUP "states", .matchers = "state=\"Zombie\"", .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_OLDEST_START_TIME, .metric = GROUP "oldest_start_time_seconds", .zero_is_none = true},
    {SUBJECT_PROGRAM, QUANTITY_CPU, .metric = GROUP "cpu_seconds_total", .parts = "mode"},
    {SUBJECT_PROGRAM, QUANTITY_PAGE_FAULTS, .metric = GROUP "minor_page_faults_total"},
    {SUBJECT_PROGRAM, QUANTITY_PAGE_FAULTS, .metric = GROUP "major_page_faults_total"},
    {0},
};

static const struct dialect_label labels[] = {{LABEL_PROGRAM, "groupname"}, {0}};

const struct dialect dialect_process_exporter = {
    .name = "process-exporter", .title = "process-exporter", .series = series, .labels = labels};
