/* history.h: the one way to read the past. Behind it is the local PromQL engine or a remote one.
 * Threads: any number may ask at once; the work runs on the caller's thread. */
#pragma once

#include <stdatomic.h>

#include "common/arena.h"
#include "common/error.h"
#include "common/sample.h"

struct history;

struct history_request {
    int64_t start_ms;
    int64_t end_ms;
    int64_t step_ms;           /* of a range query; 0 asks for the instant end_ms */
    int64_t timeout_ms;        /* 0: none */
    const atomic_bool *cancel; /* may be NULL; stops the work as a timeout does */
};

enum history_type { HISTORY_SCALAR, HISTORY_VECTOR, HISTORY_MATRIX, HISTORY_STRING };

struct history_series {
    struct tm_slice labels; /* packed */
    struct tm_points points;
};

/* All of it lives in `arena`. A scalar is one series without labels; a vector's series have one point each. */
struct history_result {
    enum history_type type;
    struct history_series *series;
    size_t count;
    struct tm_slice string;
    struct tm_arena arena;
};

/* TM_INVALID is a fault in the request. The caller frees *result, also after a failure. */
enum tm_status history_query(struct history *history, struct tm_slice expression, const struct history_request *request,
                             struct history_result *result, struct tm_error *err);
void history_result_free(struct history_result *result);
