/* view.h: the fleet as one request or one pass sees it, and what has been learned on the way. */
#pragma once

#include "collector/fleet/buckets.h"
#include "collector/history/reader.h"

struct pod_directory {
    bool is_read;
    struct tm_map keys; /* namespace/pod */
    struct tm_slice *values;
};

/* Fill the reader's first four members, and zero the rest. */
struct fleet {
    struct reader reader;

    struct tm_map metrics; /* the names that history has, so that no absent exporter costs a query */
    int64_t metrics_since_ms;
    bool knows_metrics;
    struct pod_directory pod_workloads, pod_hosts;
    struct buckets pods_by_host; /* numbers in pod_hosts */
};
