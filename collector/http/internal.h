/* internal.h: the state that the parts of the server share. Unless marked, it belongs to the HTTP thread. */
#pragma once

#include "collector/http/server_options.h"
#include "common/base/buffer.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdalign.h>
#include <stdatomic.h>

/* Bodies and replies up to this size are outside the budgets, so that large ones cannot crowd them out. */
#define HTTP_SMALL_BYTES ((size_t)32 << 10)

enum http_refusal { REFUSED_CONNECTIONS, REFUSED_BODY_SIZE, REFUSED_MEMORY, REFUSAL_COUNT };

struct http_connection;

/* Connections that wait on their client for a request or the rest of one, the longest waiting first. */
struct http_waiting {
    struct http_connection *first;
    struct http_connection *last;
};

struct http_server {
    struct MHD_Daemon *daemon;
    struct http_options options;
    struct MHD_Response *empty_response;
    struct http_waiting for_request;
    struct http_waiting for_body;

    atomic_bool closing;
    atomic_size_t connection_count;
    atomic_size_t held_count;     /* requests that a handler has yet to answer */
    atomic_size_t replying_count; /* and those whose reply has yet to go out */
    atomic_size_t body_bytes;
    atomic_size_t reply_bytes;
    _Atomic uint64_t replies[6]; /* by the first digit of the code */
    _Atomic uint64_t refusals[REFUSAL_COUNT];
    _Atomic uint64_t evictions;
};

enum http_hold {
    HOLD_RUNNING,  /* a handler has the request, and the HTTP thread has not left the connection */
    HOLD_SLEEPING, /* the connection is suspended: whoever answers must resume it */
    HOLD_ANSWERED,
};

struct http_request {
    struct http_connection *connection;
    enum http_method method;
    bool is_head;
    struct tm_slice path;
    size_t declared_bytes; /* 0 when chunked */
    size_t received_bytes;
    bool is_held;
    bool was_handled;
    _Atomic enum http_hold hold;

    /* The holder's. */
    struct tm_buffer body;
    struct tm_buffer headers; /* name NUL value NUL ... */
    bool has_reply;
    unsigned code;
    struct MHD_Response *response; /* NULL without memory */
    size_t reply_bytes;            /* counted in the server's */
    struct tm_buffer part;
    size_t part_sent;
    enum http_stream_state stream_state;
};

/* A connection carries one request at a time, so that a request allocates nothing but its body. */
struct http_connection {
    struct http_server *server;
    struct MHD_Connection *handle;
    struct http_identity *identity;
    char peer[INET6_ADDRSTRLEN];
    bool is_over_limit;
    bool is_evicted;
    bool path_has_nul;
    struct http_waiting *queue; /* NULL while it is being answered */
    struct http_connection *previous;
    struct http_connection *next;
    int64_t waiting_since_ms;
    struct http_request request;
    alignas(max_align_t) unsigned char state[];
};

/* connection.c: libmicrohttpd's callback for a connection's start and end. */
void http_on_connection(void *context, struct MHD_Connection *handle, void **state,
                        enum MHD_ConnectionNotificationCode event);
/* NULL when there was no memory for it. */
struct http_connection *http_connection_of(struct MHD_Connection *handle);
/* Moves it to the end of a queue, or with NULL out of its queue. */
void http_connection_wait(struct http_connection *connection, struct http_waiting *queue);
/* Cuts off the uploads that have taken longer than the idle time. */
void http_evict_slow_uploads(struct http_server *server);

/* reply.c: gives the request to a handler. When false, no answer came yet and the connection has been suspended. */
bool http_hold(struct http_request *request, void (*handler)(void *context, struct http_request *request));
/* Makes the reply through the refuse() handler. */
void http_refuse(struct http_request *request, unsigned code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
enum MHD_Result http_send_reply(struct http_request *request);
void http_free_reply(struct http_request *request);

/* request.c */
void http_take_body_part(struct http_request *request, struct tm_slice part);
void http_refuse_body_size(struct http_request *request);
