/* host.h: the series of the whole host. */
#pragma once

#include "reporter/processes/host_facts.h"
#include "reporter/sources/slabs.h"
#include "reporter/sources/tmpfs.h"

/* What is dear to read is kept between passes, and renewed now and then, or when the total that it is part of moves.
 * A zeroed struct is ready for the first pass. */
struct host_source {
    uint32_t pass;
    uint64_t thread_limit;
    struct largest_slabs slabs;
    uint64_t slabs_read_at_bytes;
    struct tmpfs_mounts tmpfs;
    uint64_t tmpfs_found_at_bytes;
    bool estimates_available; /* the kernel has no MemAvailable */
};

struct host_facts host_sample(struct host_source *source, struct proc_root *root, struct samples *samples);
void host_source_free(struct host_source *source);
