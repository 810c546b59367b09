/* sampler.h: all sources together. It knows nothing of delivery. Threads: one at a time. */
#pragma once

#include "reporter/config.h"
#include "reporter/probes/probe.h"
#include "reporter/sources/processes.h"

struct sampler;

/* Borrows the config. TM_INVALID for a fault in it. With --once or --check, no figure waits for the budget. */
enum tm_status sampler_open(const struct reporter_config *config, struct sampler **out, struct tm_error *err);
void sampler_close(struct sampler *sampler); /* Accepts NULL. */

/* Starts the relays and probes. A later pass takes their results. */
void sampler_kick_probes(struct sampler *sampler);
/* Borrowed, for probe_await(). */
struct probe *const *sampler_probes(const struct sampler *sampler, size_t *count);

/* One pass, added to `samples`. time_ms is the stamp for now. Relays come last, so they are what the cap leaves out. */
enum tm_status sampler_sample(struct sampler *sampler, int64_t time_ms, struct samples *samples, struct tm_error *err);

/* What the latest pass could see. */
struct sampler_census {
    struct process_census processes;
    size_t cgroups;
    int cgroup_version;         /* 0 when no hierarchy under the root accounts for memory */
    bool has_unmounted_cgroups; /* a process is in one outside the mounted tree */
    size_t unnamed_containers;
    bool estimates_available;
    bool sees_slabs;
};

struct sampler_census sampler_census(const struct sampler *sampler);
/* See processes_find(). */
int32_t sampler_find_process(const struct sampler *sampler, struct tm_slice program, int32_t pid);
