/* query_world.h: a store in a temporary file, loaded from text and asked in PromQL. */
#pragma once

#include "collector/promql/promql.h"
#include "collector/store/store.h"

struct query_world {
    char folder[64];
    struct db *db;
    struct store *store;
};

/* cmocka's setup and teardown. */
int query_world_setup(void **state);
int query_world_teardown(void **state);

/* `series` is name{a="b"}, and `values` holds one word for each interval from time 0: a number, _ for a gap, or
 * stale. "3+2*4" is short for four values: 3 5 7 9. */
void query_world_load(struct query_world *world, struct tm_slice series, struct tm_slice values, int64_t interval_ms);

/* Appends one line for each series, with ten digits of each value. A range query has _ for a step without one, and
 * a range vector has value@seconds. The lines are sorted unless the expression orders them. The request's receiver and
 * lookback are filled in here. */
enum tm_status query_world_ask(struct query_world *world, struct tm_slice expression, struct promql_request request,
                               struct tm_buffer *lines, struct tm_error *err);
