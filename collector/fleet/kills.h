/* kills.h: the OOM killer's counts, for hosts and cgroups. */
#pragma once

#include "collector/fleet/fleet.h"

/* For each host and cgroup that has these labels and had a kill in the last span_ms, the samples of a counter of its
 * kills. A kill counts in its cgroup, in those above it, and on the host. */
struct readings *kills_read(struct fleet *fleet, struct tm_slice labels, int64_t span_ms);

/* Whether these are the labels of a cgroup, and not of a host. */
bool kills_are_of_cgroup(struct tm_slice labels);
/* Whether what the counter `inner` counts is also counted by `outer`, which is another one. */
bool kills_lie_within(struct tm_slice inner, struct tm_slice outer);
