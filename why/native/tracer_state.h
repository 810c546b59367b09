/* tracer_state.h: what the tracer has learned and may spend, which its planning and the blame also read. */
#pragma once

#include "why/native/fates.h"
#include "why/native/round.h"
#include "why/native/sites.h"

enum tracer_account_kind { ACCOUNT_SURVEY, ACCOUNT_FOLLOW, ACCOUNT_RELEASE, ACCOUNT_OVERHEAD, ACCOUNT_KINDS };

struct tracer_account {
    double hits;
    double next_burst;
};

/* For each of the allocator's functions. */
struct tracer_function {
    double surveyed_seconds, surveyed_calls;
    unsigned surveyed_rounds;
    bool hot;
};

struct tracer {
    struct live_process *process;
    struct modules *modules;
    const struct allocator *allocator;
    struct thread_roster roster;
    bool has_breakpoints;
    double hit_seconds; /* the unit of the accounts */

    struct call_sites sites;
    struct tracer_function functions[ALLOCATOR_MAX_FUNCTIONS];
    struct fates blocks;
    struct fates pages; /* those of the sampled faults */
    double faults_per_second;
    bool was_crowded_out; /* a breakpoint could not be set */
    bool census_is_void;
    bool saw_unknown_code; /* a library may have been loaded */

    struct tracer_account accounts[ACCOUNT_KINDS];
    int64_t paid_ns;
    unsigned rounds, surveys;
    unsigned short random[3];
};

static inline bool tracer_has_chunk_headers(const struct tracer *tracer, enum allocator_family family)
{
    return tracer->allocator->is_glibc && family != ALLOCATOR_MMAP;
}

static inline size_t tracer_size_class(const struct tracer *tracer, enum allocator_family family, uint64_t bytes)
{
    return tracer_has_chunk_headers(tracer, family) && !tracer->census_is_void ? glibc_heap_size_class(bytes)
                                                                               : SIZE_CLASS_UNCOUNTED;
}
