/* server.h: an HTTP server on one thread, which gathers bodies, keeps its limits, and knows no route.
 *
 * Handlers run on that thread and must not wait. One that returns without a reply still holds the request, and may
 * reply later from any thread; the connection sleeps meanwhile. */
#pragma once

#include "collector/http/request.h"
#include "collector/http/tls.h"
#include "common/prom/metric.h"

struct http_server;

struct http_handlers {
    /* The headers have come. A reply made here, before returning, refuses the request and discards its body. */
    void (*admit)(void *context, struct http_request *request);
    /* The body has come. */
    void (*handle)(void *context, struct http_request *request);
    /* The server refuses the request: put that into a reply, before returning. */
    void (*refuse)(void *context, struct http_request *request, unsigned code, const char *message);
    /* A stream's client is ready for the next part. */
    void (*more)(void *context, struct http_request *request);
    /* The reply has gone out, or the client has left. Called once for every request, and never while it is held. */
    void (*finish)(void *context, struct http_request *request);
    void *context;
    size_t state_bytes; /* see http_state() */
};

struct http_limits {
    uint64_t connections;
    int64_t idle_ms;
    uint64_t body_bytes;
    uint64_t buffered_bytes; /* for all large bodies together, and again for all large replies */
};

struct http_options {
    int socket;           /* listening; the server closes it, even when it fails to open */
    struct http_tls *tls; /* borrowed; NULL for plain HTTP */
    struct http_limits limits;
    struct http_handlers handlers;
};

/* SIGPIPE must be ignored or blocked. */
enum tm_status http_server_open(const struct http_options *options, struct http_server **out, struct tm_error *err);
void http_server_report(struct http_server *server, const struct metric_sink *sink);
/* Refuses new requests, waits for every held one, and gives replies a moment to go out. Accepts NULL. */
void http_server_close(struct http_server *server);
