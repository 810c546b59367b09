/* cgroups.h: the series of services and containers, from cgroup v1 or v2. */
#pragma once

#include "reporter/cgroups/hierarchy.h"
#include "reporter/cgroups/placement.h"
#include "reporter/samples.h"

/* What a cgroup usually has. */
enum { CGROUP_SERIES = 8 };

struct cgroups_options {
    const struct cgroup_hierarchy *hierarchy;
    struct placements *placements;
    size_t max_cgroups;
    bool swap_in_use;
};

/* Walks the tree level by level, so that past max_cgroups the deepest are left out: their parents' usage holds theirs.
 * Returns how many account for memory. */
size_t cgroups_sample(const struct cgroups_options *options, struct samples *samples);
