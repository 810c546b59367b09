/* sites.h: the places in the code that call for memory, and which of them is most worth following.
 * A zeroed struct is an empty list. */
#pragma once

#include "why/native/allocator.h"
#include "why/native/glibc_heap.h"

enum { SITES_MAX = 20000 };

struct call_site {
    struct call_stack stack; /* as it was first seen. The site is its first address */
    const struct allocator_function *function;

    /* From breakpoints at the function's entry, which see all its callers for a moment. */
    double surveyed_calls, surveyed_bytes;
    float surveyed_by_class[SIZE_CLASSES]; /* bytes */
    uint64_t smallest_bytes, largest_bytes;
    double faults; /* those met within the call */

    /* From a breakpoint on the instruction after the call, which sees the block. */
    double followed_seconds, followed_bytes, kept_bytes;
    unsigned followed_rounds, burst_rounds; /* the latter were cut short */
    bool hot;                               /* in the last one */
};

struct call_sites {
    struct call_site *items;
    size_t capacity;
    struct tm_map addresses; /* numbered as the items */
};

/* How fast each size class grows, in bytes a second. */
struct class_growth {
    double by_class[SIZE_CLASSES];
    double total;
};

void sites_free(struct call_sites *sites);
/* The site at which a stack begins. These pointers are good until the next site is added. */
struct call_site *sites_find(const struct call_sites *sites, const struct call_stack *stack);
/* Finds it, or adds it. NULL past SITES_MAX, and without memory. */
struct call_site *sites_add(struct call_sites *sites, const struct call_stack *stack,
                            const struct allocator_function *function);
void sites_add_surveyed(struct call_site *site, uint64_t bytes, size_t size_class, double weight);

/* How much of the growth a site may yet turn out to explain, less with each round that it has had.
 * surveyed_seconds is the time for which its function was surveyed. */
double sites_promise(const struct call_site *site, double surveyed_seconds, const struct class_growth *growth);
