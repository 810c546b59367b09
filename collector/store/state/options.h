/* options.h: how a store is to run. */
#pragma once

#include <stddef.h>

#include "common/base/clock.h"

enum { STORE_MAX_FUTURE_MS = 10 * 60 * 1000 }; /* a sample further ahead is refused */

struct store_options {
    int64_t retention_ms; /* 0 keeps everything */
    int64_t max_bytes;    /* 0: no limit */
    /* Those two are remembered in the file. With these, they count only for a file that remembers none. */
    bool is_default_retention;
    bool is_default_max_bytes;
    bool trim_now; /* without the grace of limits.h */

    int64_t min_interval_ms; /* the coalescing window; 0 turns it off */
    const struct tm_clock *clock;

    /* The journal keeps the rows that these targets have yet to read, up to this many bytes (feed.h). */
    const char *const *feeds;
    size_t feed_count;
    int64_t feed_buffer_bytes;

    /* For tests. 0 is the usual value. */
    size_t head_bytes; /* seal when the head's samples take this much */
    bool no_upkeep;    /* seal, merge and expire only in store_maintain and store_close */
};
