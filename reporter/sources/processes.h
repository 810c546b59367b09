/* processes.h: the series of programs, their mappings, and the watched processes. */
#pragma once

#include "reporter/processes/process_table.h"

struct processes_options {
    struct process_sources sources;
    size_t max_programs;
    size_t max_watched;
    size_t max_mapping_series;
    double detail_share; /* of a core, for PSS, private memory and mappings; infinite for no limit */
};

struct processes;

/* NULL without memory. */
struct processes *processes_new(const struct processes_options *options);
void processes_free(struct processes *processes); /* Accepts NULL. */

/* One pass. now_ms is monotonic. */
enum tm_status processes_sample(struct processes *processes, const struct host_facts *host, int64_t now_ms,
                                struct samples *samples, struct tm_error *err);

/* Of the latest pass. */
struct process_census {
    size_t running;
    size_t denied; /* running or not, those with a file that may not be read */
    size_t hidden_descriptors;
    size_t hidden_heaps; /* JVMs and Node whose heap has no known limit */
    bool estimates_anonymous;
};

struct process_census processes_census(const struct processes *processes);

/* That process if the latest pass reported it under that program, or for pid 0 the program's largest. Else 0. */
int32_t processes_find(const struct processes *processes, struct tm_slice program, int32_t pid);
