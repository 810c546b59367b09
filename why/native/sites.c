#include "why/native/sites.h"

#include <math.h>
#include <stdlib.h>

/* Early censuses are rough, so a site of sizes that do not seem to grow keeps this much of its promise. */
static const double OTHER_SIZES = 0.02;
/* The growth that is assumed until there is any. */
static const double LEAST_GROWTH = 1024;

void sites_free(struct call_sites *sites)
{
    free(sites->items);
    tm_map_free(&sites->addresses);
}

static struct tm_slice key_of(const struct call_stack *stack)
{
    return (struct tm_slice){(const char *)stack->addresses, stack->depth ? sizeof *stack->addresses : 0};
}

struct call_site *sites_find(const struct call_sites *sites, const struct call_stack *stack)
{
    size_t number = tm_map_find(&sites->addresses, key_of(stack));
    return number == TM_MAP_NONE ? NULL : &sites->items[number];
}

struct call_site *sites_add(struct call_sites *sites, const struct call_stack *stack,
                            const struct allocator_function *function)
{
    struct call_site *site = sites_find(sites, stack);
    size_t count = sites->addresses.count;
    if (site || !stack->depth || count == SITES_MAX || !TM_RESERVE(sites->items, sites->capacity, count + 1) ||
        tm_map_add(&sites->addresses, key_of(stack)) == TM_MAP_NONE)
        return site;
    sites->items[count] = (struct call_site){.stack = *stack, .function = function, .smallest_bytes = UINT64_MAX};
    return &sites->items[count];
}

void sites_add_surveyed(struct call_site *site, uint64_t bytes, size_t size_class, double weight)
{
    site->surveyed_calls += weight;
    site->surveyed_bytes += weight * (double)bytes;
    site->surveyed_by_class[size_class] += (float)(weight * (double)bytes);
    site->smallest_bytes = TM_MIN(site->smallest_bytes, bytes);
    site->largest_bytes = TM_MAX(site->largest_bytes, bytes);
}

double sites_promise(const struct call_site *site, double surveyed_seconds, const struct class_growth *growth)
{
    double total = fmax(growth->total, LEAST_GROWTH), room = site->surveyed_calls ? 0 : total;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        room += site->surveyed_by_class[i] > 0 ? growth->by_class[i] : 0;

    double kept_per_second = site->surveyed_calls ? site->surveyed_bytes / fmax(surveyed_seconds, 1e-6) : total;
    if (site->followed_bytes > 0)
        kept_per_second = (site->kept_bytes + site->followed_bytes / 1000 / site->followed_rounds) /
                          fmax(site->followed_seconds, 1e-6);
    else
        kept_per_second /= 1 + site->followed_rounds;
    if (site->faults > 0 && !site->followed_rounds)
        return total;

    double promise = fmin(kept_per_second, room) + OTHER_SIZES * fmin(kept_per_second, total);
    return promise / (1 + site->followed_rounds);
}
