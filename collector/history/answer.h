/* answer.h: puts results and lists together within their limits, for either backend. */
#pragma once

#include "collector/history/exchange.h"
#include "common/base/map.h"

/* Start with `result`, which must be empty. */
struct answer {
    struct history_result *result;
    struct history_series *series;
    size_t capacity;
    size_t points;
};

/* Room for a series of that many points, which the caller fills in. Copies the labels. */
enum tm_status answer_add(struct answer *answer, struct tm_slice labels, size_t count, int64_t **times_ms,
                          double **values, struct tm_error *err);
/* Moves the series into the result if `status` is TM_OK, and frees the rest. Returns the status of the whole. */
enum tm_status answer_finish(struct answer *answer, enum tm_status status, struct tm_error *err);
void answer_sort(struct history_result *result);

/* TM_LIMIT once the items that were found are too many to hold. */
enum tm_status found_add(struct tm_map *found, struct tm_slice item, struct tm_error *err);
/* Sorts what was found, by an order for qsort, and lists the first `limit`, or all for 0. The map can then only be
 * freed. */
enum tm_status found_to_list(struct tm_map *found, int (*order)(const void *, const void *), size_t limit,
                             struct history_list *list, struct tm_error *err);
