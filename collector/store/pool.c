#include "collector/store/pool.h"

#include <sys/mman.h>

enum { PAGE_UNITS = 1 << POOL_PAGE_BITS };

static bool map_through(struct pool *pool, size_t last_page)
{
    if (last_page >= POOL_MAX_PAGES)
        return false;
    while (pool->page_count <= last_page) {
        void *page = mmap(NULL, POOL_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return false;
        /* A huge page would make a small head cost megabytes. */
        if (pool->page_count < 4)
            madvise(page, POOL_PAGE_BYTES, MADV_NOHUGEPAGE);
        pool->pages[pool->page_count++] = page;
    }
    return true;
}

uint32_t pool_alloc(struct pool *pool, size_t bytes)
{
    uint32_t units = (uint32_t)((bytes + POOL_UNIT - 1) / POOL_UNIT);
    /* The first allocation skips its own size, so that 0 is no reference and equal sizes stay aligned. */
    uint32_t start = pool->next ? pool->next : units;
    if (start % PAGE_UNITS + units > PAGE_UNITS)
        start += PAGE_UNITS - start % PAGE_UNITS;
    if (start / PAGE_UNITS >= pool->page_count && !map_through(pool, start / PAGE_UNITS))
        return 0;
    pool->next = start + units;
    return start;
}

bool pool_reserve(struct pool *pool, size_t bytes)
{
    return map_through(pool, (pool_bytes(pool) + bytes + bytes / 64) / POOL_PAGE_BYTES + 1);
}

void pool_free(struct pool *pool)
{
    while (pool->page_count)
        munmap(pool->pages[--pool->page_count], POOL_PAGE_BYTES);
    pool->next = 0;
}
