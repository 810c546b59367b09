/* slabs.h: the series of the kernel's largest object caches, which say where a leak of kernel memory is. */
#pragma once

#include "common/proc/root.h"
#include "reporter/samples.h"

enum { SLABS_REPORTED = 10 };

struct largest_slabs {
    struct slab_cache {
        char name[40];
        uint64_t bytes;
    } items[SLABS_REPORTED]; /* largest first */
    size_t count;
};

/* Reading slabinfo takes a lock in the kernel, and needs root or CAP_DAC_READ_SEARCH. Without, there are none. */
void slabs_read(const struct proc_root *root, struct largest_slabs *out);
void slabs_sample(const struct largest_slabs *slabs, struct samples *samples);
