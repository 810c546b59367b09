/* history.h: the one way to read the past. Behind it is the local PromQL engine or a remote one.
 * Threads: any number may ask at once; the work runs on the caller's thread. */
#pragma once

#include <stdatomic.h>

#include "common/base/arena.h"
#include "common/prom/matchers.h"
#include "common/prom/sample.h"

struct history;
struct store;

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

/* Copies the options. The store must outlive *out. */
enum tm_status history_open(struct store *store, const struct history_options *options, struct history **out,
                            struct tm_error *err);
void history_close(struct history *history); /* Accepts NULL. */
/* Copies the token, which may be NULL, for the requests to come. */
enum tm_status history_set_token(struct history *history, const char *token, struct tm_error *err);
bool history_is_remote(const struct history *history);

struct history_request {
    int64_t start_ms;
    int64_t end_ms;
    int64_t step_ms;           /* of a range query; 0 asks for the instant end_ms */
    int64_t timeout_ms;        /* 0: none */
    const atomic_bool *cancel; /* may be NULL; stops the work as a timeout does, but with TM_CANCELLED */
    int64_t lookback_ms;       /* 0: TM_LOOKBACK_MS */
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

/* With these three, the caller frees the result, also after a failure. TM_INVALID is a fault in the request.
 * TM_UNAVAILABLE says that the engine is down or answered in part. */

enum tm_status history_query(struct history *history, struct tm_slice expression, const struct history_request *request,
                             struct history_result *result, struct tm_error *err);
void history_result_free(struct history_result *result);

/* Series that any of the selectors matches, or all with none, between start_ms and end_ms. Those may be INT64_MIN
 * and INT64_MAX. */
struct history_search {
    const struct tm_slice *selectors; /* as text */
    size_t selector_count;
    int64_t start_ms;
    int64_t end_ms;
    size_t limit; /* 0: none */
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

/* The packed labels of each series. Needs a selector. */
enum tm_status history_series(struct history *history, const struct history_search *search, struct history_list *list,
                              struct tm_error *err);
/* The values of the label `name`; with an empty name, the names of labels. */
enum tm_status history_labels(struct history *history, struct tm_slice name, const struct history_search *search,
                              struct history_list *list, struct tm_error *err);
void history_list_free(struct history_list *list);
