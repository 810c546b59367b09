#include "collector/store/head/slab.h"

#include <sys/mman.h>

enum { PAGE_UNITS = 1 << SLAB_PAGE_BITS };

static bool map_through(struct slab *slab, size_t last_page)
{
    if (last_page >= SLAB_MAX_PAGES)
        return false;
    while (slab->page_count <= last_page) {
        void *page = mmap(NULL, SLAB_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return false;
        /* A huge page would make a small head cost megabytes. */
        if (slab->page_count < 4)
            madvise(page, SLAB_PAGE_BYTES, MADV_NOHUGEPAGE);
        slab->pages[slab->page_count++] = page;
    }
    return true;
}

uint32_t slab_alloc(struct slab *slab, size_t bytes)
{
    uint32_t units = (uint32_t)((bytes + SLAB_UNIT - 1) / SLAB_UNIT);
    /* The first allocation skips its own size, so that 0 is no reference and equal sizes stay aligned. */
    uint32_t start = slab->next ? slab->next : units;
    if (start % PAGE_UNITS + units > PAGE_UNITS)
        start += PAGE_UNITS - start % PAGE_UNITS;
    if (start / PAGE_UNITS >= slab->page_count && !map_through(slab, start / PAGE_UNITS))
        return 0;
    slab->next = start + units;
    return start;
}

bool slab_reserve(struct slab *slab, size_t bytes)
{
    return map_through(slab, (slab_bytes(slab) + bytes + bytes / 64) / SLAB_PAGE_BYTES + 1);
}

void slab_free(struct slab *slab)
{
    while (slab->page_count)
        munmap(slab->pages[--slab->page_count], SLAB_PAGE_BYTES);
    slab->next = 0;
}
