/* neighbours.h: the tracked subjects that may account for the growth of a cgroup, a mount or a host. They are those
 * on its host, and the processes in its pods: a client library goes by the pod's address, and not by its host. */
#pragma once

#include "collector/detect/leaks/measures.h"
#include "collector/detect/leaks/tracker.h"

/* Set `trackers`, and zero the rest. It is filled when first asked, and holds until they are next updated. */
struct neighbours {
    const struct tracker *trackers; /* of one measure, by owner */
    bool is_filled;
    struct buckets by_host[OWNERS];
    struct buckets scraped; /* processes by their pod, and by their workload on that pod's host */
};

/* Positions in one tracker. A subject is in only one of the two. */
struct nearby {
    struct bucket on_host, in_pods;
};

struct nearby neighbours_of(struct neighbours *neighbours, struct reader *reader, const struct tracked *outer,
                            enum owner owner);
void neighbours_free(struct neighbours *neighbours);
