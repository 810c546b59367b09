/* promql.h: answers PromQL from the store, with Prometheus 3's semantics for float samples.
 *
 * syntax.h has the tree that parse.c makes, and stage.h says how the tree is evaluated.
 * Threads: any number of queries may run at once, each on its caller's thread, with help as in sharing.h. */
#pragma once

#include "collector/promql/query_request.h"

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
