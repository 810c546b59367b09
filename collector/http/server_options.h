/* server_options.h: what a server is given: its socket, its limits, and whom it calls. */
#pragma once

#include "collector/http/protocol.h"
#include "collector/http/tls.h"

#include <stddef.h>
#include <stdint.h>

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
