/* server.h: an HTTP server on one thread, which gathers bodies, keeps its limits, and knows no route.
 *
 * Handlers run on that thread and must not wait. One that returns without a reply still holds the request, and may
 * reply later from any thread; the connection sleeps meanwhile. */
#pragma once

#include "collector/http/request.h"
#include "collector/http/server_options.h"
#include "common/prom/metric.h"

struct http_server;

/* SIGPIPE must be ignored or blocked. */
enum tm_status http_server_open(const struct http_options *options, struct http_server **out, struct tm_error *err);
void http_server_report(struct http_server *server, const struct metric_sink *sink);
/* Refuses new requests, waits for every held one, and gives replies a moment to go out. Accepts NULL. */
void http_server_close(struct http_server *server);
