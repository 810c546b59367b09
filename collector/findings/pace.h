/* pace.h: keeps detection to a share of one core that grows with the fleet, whatever --detect-interval is. */
#pragma once

#include <stdint.h>

#include "common/base/slice.h"

enum { PACE_LEAST_PERCENT = 4, PACE_HOSTS_A_PERCENT = 200, PACE_MOST_PERCENT = 50, PACE_BURST_MS = 100 * 1000 };

/* Zeroed, it allows a whole burst: the share of PACE_BURST_MS at once. */
struct pace {
    int64_t paid_until_ms; /* when the work so far will have been earned */
};

static inline int64_t pace_percent(int64_t hosts)
{
    return TM_MIN(PACE_LEAST_PERCENT + hosts / PACE_HOSTS_A_PERCENT, (int64_t)PACE_MOST_PERCENT);
}

/* The earliest that the next pass may begin, after one that began at start_ms and cost work_ms. Times are monotonic. */
static inline int64_t pace_next_ms(struct pace *pace, int64_t start_ms, int64_t work_ms, int64_t percent)
{
    pace->paid_until_ms = TM_MAX(pace->paid_until_ms, start_ms) + work_ms * 100 / percent;
    return pace->paid_until_ms - PACE_BURST_MS;
}
