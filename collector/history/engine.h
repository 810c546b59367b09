/* engine.h: history from a server that speaks Prometheus's query API. Expressions are passed on as they are. */
#pragma once

#include "collector/history/client.h"

enum tm_status engine_query(struct engine_client *client, struct tm_slice expression,
                            const struct history_request *request, struct history_result *result, struct tm_error *err);
enum tm_status engine_series(struct engine_client *client, const struct history_search *search, struct tm_map *found,
                             struct tm_error *err);
enum tm_status engine_labels(struct engine_client *client, struct tm_slice name, const struct history_search *search,
                             struct tm_map *found, struct tm_error *err);
