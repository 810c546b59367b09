/* pace.h: keeps detection to a few percent of one core, whatever the fleet's size and --detect-interval. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

enum { PACE_PERCENT = 4, PACE_BURST_MS = 4000 };

/* Zeroed, it allows a whole burst. */
struct pace {
    int64_t paid_until_ms; /* when the work so far will have been earned, at PACE_PERCENT */
};

/* When the next pass may begin, after one that began at start_ms and cost work_ms. Times are monotonic. */
static inline int64_t pace_next_ms(struct pace *pace, int64_t start_ms, int64_t work_ms, int64_t interval_ms)
{
    pace->paid_until_ms = TM_MAX(pace->paid_until_ms, start_ms) + work_ms * 100 / PACE_PERCENT;
    return TM_MAX(start_ms + interval_ms, pace->paid_until_ms - PACE_BURST_MS * 100 / PACE_PERCENT);
}
