/* cgroups.h: the series of services and containers, from cgroup v1 or v2. */
#pragma once

#include "reporter/samples.h"

enum { CGROUP_SERIES = 4 };

struct cgroup_census {
    int version; /* 0 when no hierarchy under the root accounts for memory */
    size_t reported;
};

/* Walks the tree level by level, so that past max_cgroups the deepest are left out: their parents' usage holds theirs.
 * `root` is where the hierarchies are mounted, or the one that has the memory controller. */
struct cgroup_census cgroups_sample(const char *root, size_t max_cgroups, struct samples *samples);
