/* exchange.h: what history is asked and what it answers, whichever engine is behind it. */
#pragma once

#include <stdatomic.h>

#include "common/base/arena.h"
#include "common/prom/matchers.h"
#include "common/prom/sample.h"

enum {
    HISTORY_MAX_STEPS = 11000,             /* (end - start) / step */
    HISTORY_MAX_POINTS = 10 * 1000 * 1000, /* in one answer */
    HISTORY_MAX_ANSWER_MIB = 256,
    HISTORY_MAX_SELECTORS = 100,
};

struct history_options {
    const char *engine_url;     /* NULL: answer from the store */
    const char *token;          /* for the engine; may be NULL */
    const char *const *headers; /* for the engine, each "Name: value" */
    size_t header_count;
    const char *ca_file; /* for the engine; NULL: the system's certificates */
};

struct history_request {
    int64_t start_ms;
    int64_t end_ms;
    int64_t step_ms;           /* of a range query; 0 asks for the instant end_ms */
    int64_t timeout_ms;        /* 0: none */
    const atomic_bool *cancel; /* may be NULL; stops the work as a timeout does, but with TM_CANCELLED */
    int64_t lookback_ms;       /* 0: TM_LOOKBACK_MS */
    struct pool *helpers;      /* whose idle workers may share the work; may be NULL */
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
    const char *warning; /* NULL, or why the engine's answer may lack data */
    size_t damaged;      /* blocks that the store skipped */
    struct tm_arena arena;
};

/* Series that any of the selectors matches, or all with none, between start_ms and end_ms. Those may be INT64_MIN
 * and INT64_MAX. */
struct history_search {
    const struct tm_slice *selectors; /* as text */
    size_t selector_count;
    int64_t start_ms;
    int64_t end_ms;
    size_t limit;  /* 0: none */
    size_t enough; /* unless 0, a search for labels may stop at any that many */
    int64_t timeout_ms;
    const atomic_bool *cancel;
};

/* Sorted, with nothing twice. All of it lives in `arena`. */
struct history_list {
    struct tm_slice *items;
    size_t count;
    bool truncated; /* by the search's limit */
    size_t damaged; /* blocks that the store skipped */
    struct tm_arena arena;
};

void history_result_free(struct history_result *result);
void history_list_free(struct history_list *list);
