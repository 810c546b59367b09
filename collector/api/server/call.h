/* call.h: what dispatch.c, envelope.c and the routes about the server itself share. Other routes need only api.h. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/api/server/dispatch_options.h"
#include "collector/api/server/query_watch.h"
#include "collector/http/deflater.h"
#include "common/base/pool.h"

struct dispatch {
    const struct api *api;
    struct dispatch_options options;
    struct tm_slice prefix; /* empty, or "/name" */
    struct http_server *server;
    struct pool *queries;
    struct pool *pushes;
    struct query_watch query_watch;
    struct pages *pages;
    struct tm_arena memory;

    atomic_size_t stream_count;
    atomic_bool has_taken_push;
    atomic_size_t untrimmed_queries; /* long ones, since memory was last given back */
    _Atomic uint64_t query_count;
    _Atomic uint64_t query_ns;
    _Atomic uint64_t queries_shed;
    _Atomic uint64_t query_timeouts;
    _Atomic uint64_t denials;
};

/* Lives in the request's http_state(). */
struct call {
    struct api_call public; /* first, so that the two convert */
    const struct route *route;
    api_handler handler;
    bool has_token; /* one that grants the route's access */
    struct pool_job job;
    struct watched_query watched;
    struct tm_arena arena;
    bool has_warned_of_damage;
    struct tm_buffer warnings; /* JSON strings and their commas */
    /* On the stack of whoever runs the handler: once a call is deferred, it may be gone when the handler returns. */
    bool *deferred;

    struct api_stream stream;
    struct http_deflater *deflater;
};

static inline struct call *call_of(struct api_call *call)
{
    return (struct call *)call;
}

/* envelope.c */
void call_begin_envelope(struct call *call);
void call_reply_error(struct http_request *request, unsigned code, const char *message);
/* Makes a stream's next part. */
void call_continue_stream(struct call *call);
void call_free(struct call *call);

/* parameters.c */
enum tm_status call_load_form(struct call *call, struct tm_error *err);

/* pages.c: the embedded files, gzipped when first asked for. For the HTTP thread alone. */
struct pages *pages_new(void);
void pages_free(struct pages *pages); /* Accepts NULL. */
