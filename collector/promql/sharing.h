/* sharing.h: spreads the rest of a long scan over the cores that are idle, with the same answer as on one.
 *
 * The series are dealt out in batches. Each thread has its own copy of the scan and of the stage. It claims the next
 * batch, passes over the labels before it, and decodes and evaluates only the series in it. The query's own thread
 * alone pushes the results up, in the order of the scan, so even a sum's rounding stays the same:
 *
 *     the query's thread   batch 0   push 0   batch 2   push 1, 2   batch 4 ...
 *     a helper             batch 1            batch 3               batch 5 ...
 *
 * A helper is a worker of the query pool. It leaves after a batch when another query waits. */
#pragma once

#include "collector/promql/stage.h"

/* What one thread does with each series of its scan. */
struct scan_task {
    struct store_scan *scan;
    enum tm_status (*take)(void *context, struct tm_slice labels); /* emits from the thread's stage */
    void *context;
};

/* Sets up a helper's stage as the query's own was, and reads the same selector, which leads to sharing_help(). */
struct stage_replica {
    enum tm_status (*run)(struct stage *stage, const void *context);
    const void *context;
};

/* What a scan has read so far. Start with it zeroed. */
struct scan_progress {
    size_t series;
    size_t samples;
    size_t samples_at_last_look;
    size_t spare_workers; /* found then */
};

/* Whether the scan has proved long, and a worker is idle. */
bool sharing_is_due(const struct stage *stage, struct scan_progress *progress);
/* Does the task for all series after the present one. */
enum tm_status sharing_lead(struct stage *stage, const struct node *selector, struct scan_task task,
                            struct stage_replica replica, struct scan_progress progress);
/* For a query whose `sharing` is set. */
enum tm_status sharing_help(struct stage *stage, struct scan_task task);
