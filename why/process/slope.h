/* slope.h: whether a few readings of one quantity rise, and how fast. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The most censuses in one examination. */
enum { SLOPE_MAX_READINGS = 64 };

struct slope {
    double per_second; /* by least squares; may be negative */
    double total;      /* over all the readings, at that rate */
    bool steady;       /* well above the scatter, and both in the first half and in the second */
};

/* Of the later half alone, if that is steady but slower: a leak that goes on once a cache has filled. */
struct slope slope_of(const double *seconds, const double *values, size_t count);
/* The same for the lowest value in each of a few stretches, which passing peaks leave alone. */
struct slope slope_of_floors(const double *seconds, const double *values, size_t count);
