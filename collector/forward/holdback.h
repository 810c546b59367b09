/* holdback.h: turns the journal's samples into what may be forwarded.
 *
 * The journal has every sample that a later push displaced, so each series' open coalescing window is held back here,
 * until a later window starts or the window is over and the series has been quiet for a second. Time is the journal's:
 * a backlog is treated as it would have been when it was new. No I/O. Threads: one at a time. */
#pragma once

#include "collector/store/feed.h"
#include "common/base/map.h"

/* An engine may refuse a whole request for one sample that it finds too old, so the kinds travel apart. Sent in this
 * order, each series' samples of the first two kinds arrive in order of time. */
enum holdback_kind {
    HOLDBACK_BACKFILL, /* its series' newest, but over ten minutes old */
    HOLDBACK_CURRENT,
    HOLDBACK_LATE, /* older than its series' newest */
    HOLDBACK_KINDS,
};

/* The labels of one series' samples are at one address. */
struct holdback_queue {
    struct store_feed_sample *samples;
    size_t count;
    size_t capacity;
    size_t label_bytes;
};

/* Start with a zeroed struct and the interval. */
struct holdback {
    int64_t interval_ms; /* 0 holds nothing back */
    struct holdback_queue queues[HOLDBACK_KINDS];
    int64_t queued_since_ms; /* when the oldest sample in them was committed; 0 when they are empty */

    struct tm_map labels;
    struct holdback_series *series;
    size_t series_capacity;
    size_t *holding; /* the series that may have samples held */
    size_t holding_count;
    size_t holding_capacity;
    int64_t pruned_ms;
};

/* These two are false without memory, and may be called again. */
bool holdback_add(struct holdback *holdback, const struct store_feed_row *row, const struct store_feed_sample *sample);
/* Queues the windows that have closed by now_ms, or with `all` every one. */
bool holdback_release(struct holdback *holdback, int64_t now_ms, bool all);
/* The first row of which a sample is still held; INT64_MAX without one. */
int64_t holdback_first_row(const struct holdback *holdback);
/* Empties the queues, and now and then forgets the series that have long been quiet. */
void holdback_clear_queues(struct holdback *holdback, int64_t now_ms);
void holdback_free(struct holdback *holdback);
