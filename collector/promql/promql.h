/* promql.h: answers PromQL from the store, with Prometheus 3's semantics for float samples.
 *
 * syntax.h has the tree that parse.c makes, and stage.h says how the tree is evaluated.
 * Threads: any number of queries may run at once, each on its caller's thread. */
#pragma once

#include "common/base/deadline.h"
#include "common/prom/sample.h"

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

    /* Gets each series of the answer once, with at least one point; a scalar has no labels. Both arguments are
     * borrowed for the call. A string comes in place of the labels, with no points. */
    enum tm_status (*receive)(void *context, struct tm_slice labels, struct tm_points points, struct tm_error *err);
    void *context;
};

struct promql_outcome {
    enum promql_type type;
    bool ordered; /* the series came in an order that the expression asked for */
    size_t damaged_blocks;
};

/* TM_INVALID for a fault in the expression, with its position. TM_UNSUPPORTED when the data gives it no meaning, as
 * with a match of many to many. TM_LIMIT, TM_TIMEOUT and TM_CANCELLED stop the work. */
enum tm_status promql_run(struct store *store, struct tm_slice expression, const struct promql_request *request,
                          struct promql_outcome *outcome, struct tm_error *err);

struct promql_shape {
    enum promql_type type;
    bool nameless; /* no series of its answer can have a metric name */
};

/* What an expression gives, whatever the data. */
enum tm_status promql_inspect(struct tm_slice expression, struct promql_shape *shape, struct tm_error *err);
