/* slab.h: zeroed memory that never moves, named by 32-bit references, and given back to the kernel all at once.
 * Threads: one allocates at a time; any may follow a reference that was published to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SLAB_UNIT = 8,
    SLAB_PAGE_BITS = 18,
    SLAB_PAGE_BYTES = SLAB_UNIT << SLAB_PAGE_BITS,
    SLAB_MAX_PAGES = 4096, /* 8 GiB */
};

/* A zeroed struct is an empty one. */
struct slab {
    uint32_t next;
    uint32_t page_count;
    char *pages[SLAB_MAX_PAGES];
};

static inline void *slab_at(const struct slab *slab, uint32_t reference)
{
    return slab->pages[reference >> SLAB_PAGE_BITS] + (size_t)(reference & ((1U << SLAB_PAGE_BITS) - 1)) * SLAB_UNIT;
}

static inline size_t slab_bytes(const struct slab *slab)
{
    return (size_t)slab->next * SLAB_UNIT;
}

/* Up to half a page. 0, which is no reference, without memory. */
uint32_t slab_alloc(struct slab *slab, size_t bytes);
/* Makes sure that small allocations of this many bytes in all will succeed. What is not used costs nothing. */
bool slab_reserve(struct slab *slab, size_t bytes);
void slab_free(struct slab *slab);
