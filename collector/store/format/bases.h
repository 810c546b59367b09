/* bases.h: for each series of a head, a value that the journal's samples step from: the first one that it had.
 * Threads: one sets at a time; any may get a base whose series was published to it. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

enum { BASES_MAX_SERIES = 1 << 27, BASES_A_PAGE = 1 << 16 }; /* more series than fit in a head */

/* A zeroed struct has 0 for each. */
struct bases {
    double *pages[BASES_MAX_SERIES / BASES_A_PAGE];
};

static inline double bases_get(const struct bases *bases, size_t series)
{
    const double *page = series < BASES_MAX_SERIES ? bases->pages[series / BASES_A_PAGE] : NULL;
    return page ? page[series % BASES_A_PAGE] : 0;
}

/* False without memory, or past the last series. */
static inline bool bases_set(struct bases *bases, size_t series, double value)
{
    if (series >= BASES_MAX_SERIES)
        return false;
    double **page = &bases->pages[series / BASES_A_PAGE];
    if (!*page && !(*page = calloc(BASES_A_PAGE, sizeof **page)))
        return false;
    (*page)[series % BASES_A_PAGE] = value;
    return true;
}

static inline void bases_free(struct bases *bases)
{
    for (size_t i = 0; i < BASES_MAX_SERIES / BASES_A_PAGE; i++) {
        free(bases->pages[i]);
        bases->pages[i] = NULL;
    }
}
