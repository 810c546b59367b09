/* query_request.h: what is asked of the evaluator, and the limits that it keeps. */
#pragma once

#include "common/base/deadline.h"
#include "common/prom/sample.h"

struct pool;
struct store;

enum {
    PROMQL_MAX_LENGTH = 256 * 1024,
    PROMQL_MAX_DEPTH = 512,
    PROMQL_MAX_SUBQUERY_STEPS = 5 * 1000 * 1000,
    PROMQL_MAX_MEMORY_MIB = 256,
    /* This many selectors read the store as of one moment. An open scan holds memory, so any further one is opened
     * when its turn comes. */
    PROMQL_SNAPSHOT_SELECTORS = 32,
};

/* Times must lie this close to 0, which leaves room for any offsets without an overflow. */
#define PROMQL_MAX_TIME_MS (INT64_C(1) << 60)

enum promql_type { PROMQL_SCALAR, PROMQL_VECTOR, PROMQL_MATRIX, PROMQL_STRING };

struct promql_request {
    int64_t start_ms;
    int64_t end_ms;
    int64_t step_ms; /* 0 for an instant query, whose start is its end */
    int64_t lookback_ms;
    struct tm_deadline deadline;
    struct pool *helpers; /* whose idle workers may share long scans; may be NULL */

    /* Gets each series of the answer once, with at least one point; a scalar has no labels. Both arguments are
     * borrowed for the call. A string comes in place of the labels, with no points. */
    enum tm_status (*receive)(void *context, struct tm_slice labels, struct tm_points points, struct tm_error *err);
    void *context;
};
