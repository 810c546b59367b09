/* local.h: history from the collector's own store. */
#pragma once

#include "collector/history/answer.h"

struct store;

enum tm_status local_query(struct store *store, struct tm_slice expression, const struct history_request *request,
                           struct history_result *result, struct tm_error *err);
/* These add what one selector finds, and how many damaged blocks it skips. The first stops once it has more than the
 * search's limit. */
enum tm_status local_series(struct store *store, struct selector selector, const struct history_search *search,
                            const struct tm_deadline *deadline, struct tm_map *found, size_t *damaged,
                            struct tm_error *err);
enum tm_status local_labels(struct store *store, struct selector selector, struct tm_slice name,
                            const struct history_search *search, struct tm_map *found, size_t *damaged,
                            struct tm_error *err);
