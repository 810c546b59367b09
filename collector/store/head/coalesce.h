/* coalesce.h: of one series' samples in one window, keeps the lowest, the highest and the latest.
 * Ties go to the earliest, and NaN is no extreme. Staleness markers always stay, so they do not come here. */
#pragma once

#include "common/prom/sample.h"

enum { COALESCE_KEEPS = 3 };

/* A zeroed struct is an empty window. */
struct coalesce_window {
    struct tm_sample kept[COALESCE_KEEPS]; /* by rising time */
    size_t count;
};

/* The number of the window that a time falls in, counted from the epoch. */
static inline int64_t coalesce_window_of(int64_t time_ms, int64_t interval_ms)
{
    return time_ms / interval_ms - (time_ms % interval_ms < 0);
}

/* Takes a sample of this window, in any order. False, with no change, when one with its time is kept already. */
bool coalesce_add(struct coalesce_window *window, struct tm_sample sample);

/* So far that it lies in a later window, wherever those begin. */
static inline bool coalesce_is_far_ahead(int64_t before_ms, int64_t after_ms, int64_t interval_ms)
{
    return after_ms > before_ms && (uint64_t)after_ms - (uint64_t)before_ms >= (uint64_t)interval_ms;
}
