/* dispatch.h: takes each request past the access checks to its route, on the thread where that route runs. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/api/server/dispatch_options.h"

/* The prefix without its outer slashes. */
struct tm_slice dispatch_bare_prefix(const char *url_prefix);

/* Starts serving, and sets api->dispatch. All that the two point to must outlive it. Closes the socket on failure. */
enum tm_status dispatch_open(struct api *api, const struct dispatch_options *options, struct tm_error *err);
/* Whether any push has been accepted since the start. */
bool dispatch_has_taken_push(const struct dispatch *dispatch);
/* Cancels the queries whose clients have left. Call it several times a second. */
void dispatch_tick(struct dispatch *dispatch);
void dispatch_report(struct dispatch *dispatch, const struct metric_sink *sink);
/* Set *api->stopping first. Waits for the calls under way, so the modules must still be open. Accepts NULL. */
void dispatch_close(struct dispatch *dispatch);
