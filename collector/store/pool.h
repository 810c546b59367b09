/* pool.h: zeroed memory that never moves, named by 32-bit references, and given back to the kernel all at once.
 * Threads: one allocates at a time; any may follow a reference that was published to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    POOL_UNIT = 8,
    POOL_PAGE_BITS = 18,
    POOL_PAGE_BYTES = POOL_UNIT << POOL_PAGE_BITS,
    POOL_MAX_PAGES = 4096, /* 8 GiB */
};

/* A zeroed struct is an empty one. */
struct pool {
    uint32_t next;
    uint32_t page_count;
    char *pages[POOL_MAX_PAGES];
};

static inline void *pool_at(const struct pool *pool, uint32_t reference)
{
    return pool->pages[reference >> POOL_PAGE_BITS] + (size_t)(reference & ((1U << POOL_PAGE_BITS) - 1)) * POOL_UNIT;
}

static inline size_t pool_bytes(const struct pool *pool)
{
    return (size_t)pool->next * POOL_UNIT;
}

/* Up to half a page. 0, which is no reference, without memory. */
uint32_t pool_alloc(struct pool *pool, size_t bytes);
/* Makes sure that small allocations of this many bytes in all will succeed. What is not used costs nothing. */
bool pool_reserve(struct pool *pool, size_t bytes);
void pool_free(struct pool *pool);
