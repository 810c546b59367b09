/* placement.h: the service, container and pod that a cgroup is, by the names that people know.
 * A container's records are read once. Threads: one at a time. */
#pragma once

#include "reporter/naming/name.h"

/* Each is empty where it does not apply or is not known. */
struct placement {
    struct name unit;
    struct name container;
    struct name namespace;
    struct name workload;
    struct name pod;
    struct name image_tag;
    bool is_whole;   /* it is all of that container or service, and not a part below it */
    bool may_change; /* it is a container whose name has not been written yet */
};

struct placements;

/* Borrows the open folder of the host's /. NULL without memory. */
struct placements *placements_new(int host_root);
void placements_free(struct placements *placements); /* Accepts NULL. */

/* Forgets containers that nobody has asked for in a while. */
void placements_begin_pass(struct placements *placements);

/* False without memory. */
bool placements_find(struct placements *placements, struct tm_slice cgroup_path, struct placement *out);

/* The containers and pods, of those asked for, of which no name was found. */
size_t placements_unnamed(const struct placements *placements);
