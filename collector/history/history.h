/* history.h: the one way to read the past. Behind it is the local PromQL engine or a remote one.
 * Threads: any number may ask at once; the work runs on the caller's thread. */
#pragma once

#include "collector/history/exchange.h"

struct history;
struct store;

/* Copies the options. The store must outlive *out. */
enum tm_status history_open(struct store *store, const struct history_options *options, struct history **out,
                            struct tm_error *err);
void history_close(struct history *history); /* Accepts NULL. */
/* Copies the token, which may be NULL, for the requests to come. */
enum tm_status history_set_token(struct history *history, const char *token, struct tm_error *err);
bool history_is_remote(const struct history *history);

/* With these three, the caller frees the result, also after a failure. TM_INVALID is a fault in the request.
 * TM_UNAVAILABLE says that the engine is down or answered in part. */

enum tm_status history_query(struct history *history, struct tm_slice expression, const struct history_request *request,
                             struct history_result *result, struct tm_error *err);

/* The packed labels of each series. Needs a selector. */
enum tm_status history_series(struct history *history, const struct history_search *search, struct history_list *list,
                              struct tm_error *err);
/* The values of the label `name`; with an empty name, the names of labels. */
enum tm_status history_labels(struct history *history, struct tm_slice name, const struct history_search *search,
                              struct history_list *list, struct tm_error *err);
