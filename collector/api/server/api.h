/* api.h: what every group of routes builds on: the context, a route's row, parameters and replies.
 *
 * A handler reads parameters, appends the JSON of the envelope's `data` to call->out, and returns TM_OK. On any other
 * status what it wrote is dropped, and the error's message goes out in the error envelope:
 *
 *     TM_INVALID 400 bad_data     TM_NOT_FOUND 404 not_found    TM_LIMIT, TM_UNSUPPORTED 422 execution
 *     TM_DENIED 403 forbidden     TM_TIMEOUT 503 timeout        others 500 internal
 *     TM_BUSY, TM_UNAVAILABLE, TM_CANCELLED 503 unavailable
 *
 * Replies are gzipped on request. */
#pragma once

#include "collector/http/request.h"
#include "common/base/arena.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/prom/metric.h"

#include <stdatomic.h>

/* Filled by main, and constant while requests are served. */
struct api {
    const struct tm_clock *clock;
    struct db *db;
    struct store *store;
    struct ingest *ingest;
    struct forward *forward; /* NULL without --forward */
    struct history *history;
    struct findings *findings;
    struct dispatch *dispatch;

    const char *name; /* the `collector` label of our own series */
    int64_t start_ms;
    int64_t query_timeout_ms;
    const atomic_bool *stopping; /* set at shutdown; a handler watches its call's `cancel` instead */
};

/* The HTTP thread and the most push workers there can be. */
#define API_PUSH_THREADS 5

struct api_call {
    const struct api *api;
    struct http_request *request;
    struct tm_slice segment; /* what the route's {name} matched */
    int64_t now_ms;          /* wall time */
    int64_t deadline_ms;     /* monotonic: arrival plus --query-timeout */
    size_t thread;           /* on an inline route, below API_PUSH_THREADS: an index for per-thread scratch memory */
    struct tm_arena *arena;  /* lasts until the reply has been made; NULL on an inline route */
    /* Set while the handler runs, when the client leaves or the collector stops. NULL on an inline route. */
    const atomic_bool *cancel;
    struct pool *helpers;        /* the query pool, for work that idle workers can share; NULL on an inline route */
    struct tm_buffer host_scope; /* on a write route: the hosts that its token is tied to; empty for any */

    /* A form body's, then the URL's. Not on an inline route, until api_load_parameters(). */
    const struct http_parameter *parameters;
    size_t parameter_count;

    struct tm_buffer out;     /* may already hold the start of the envelope: only append */
    const char *content_type; /* after api_raw() */
    unsigned code;            /* overrides the status code, of success (204 sends no body) or of failure */
};

typedef enum tm_status (*api_handler)(struct api_call *call, struct tm_error *err);

enum route_access { ROUTE_OPEN, ROUTE_WRITE, ROUTE_READ, ROUTE_ADMIN };

/* Each group's file exports `const struct route api_GROUP_routes[]`, ended by a zeroed row and listed in routes.c. */
struct route {
    unsigned methods; /* of enum http_method */
    const char *path; /* may hold one {name}, which matches any text, slashes too */
    enum route_access access;
    api_handler handle;
    bool runs_inline; /* on the HTTP thread, so it must never wait; otherwise in the query pool */
};

/* What the sender calls itself, in X-Tidemark-Source; may be empty. On a write route, its token allows that name. */
struct tm_slice api_source(const struct api_call *call);
/* For what cannot be undone. An admin route is open to all when the collector has no tokens; this is not. */
enum tm_status api_require_admin_token(struct api_call *call, struct tm_error *err);

/* Parameters. An empty value counts as absent, and what is absent leaves *out as it was. */

/* The first of that name, NUL-terminated; empty when absent. */
struct tm_slice api_text(const struct api_call *call, const char *name);
enum tm_status api_required(const struct api_call *call, const char *name, struct tm_slice *out, struct tm_error *err);
/* Each value of a repeated name. Start with *cursor at 0. */
bool api_next(const struct api_call *call, const char *name, size_t *cursor, struct tm_slice *out);
/* Float seconds or RFC 3339. */
enum tm_status api_time(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err);
/* Float seconds, or 1h30m. */
enum tm_status api_duration(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err);
enum tm_status api_count(const struct api_call *call, const char *name, uint64_t *out, struct tm_error *err);
enum tm_status api_switch(const struct api_call *call, const char *name, bool *out, struct tm_error *err);
/* For an inline route: the URL's arguments alone. Also gives the call an arena. */
enum tm_status api_load_parameters(struct api_call *call, struct tm_error *err);

/* Replies. Headers are added with http_add_header(call->request, ...). */

/* Adds to the envelope's `warnings`. Copies the text. */
void api_warn(struct api_call *call, const char *text);
#define API_TRUNCATED "results truncated due to limit" /* in Prometheus's words */
/* If any blocks were skipped, says so once: there, and in a header or a stream's trailer. */
void api_warn_of_damage(struct api_call *call, size_t blocks);
/* Empties call->out, which then goes out as it is, without an envelope. */
void api_raw(struct api_call *call, const char *content_type);

struct api_stream {
    /* Appends the next part, some 64 to 256 KiB, and sets *finished with the last. Runs in the query pool, one call at
     * a time and only when the client has read the part before, so hold no snapshot or lock in between. A failure of
     * the first call gets the error envelope; a later one cuts the connection. */
    enum tm_status (*next)(void *state, struct tm_buffer *out, bool *finished, struct tm_error *err);
    void (*close)(void *state); /* called once, on any thread */
    void *state;
};

/* Makes the reply a stream, once the handler returns TM_OK. The call, its arena and its parameters last until
 * close(), which is called even if the handler fails. */
void api_stream(struct api_call *call, const char *content_type, struct api_stream stream);

/* Inline routes only. */

/* `return api_hand_off(call, handler)` goes on in a push worker, or answers 503 at once when too many wait. */
enum tm_status api_hand_off(struct api_call *call, api_handler handler);
/* The reply will come from api_finish(), and what the handler returns is ignored. Call it before another thread can
 * finish the call. */
void api_defer(struct api_call *call);
/* From any thread, even before the handler has returned, and exactly once. The call is gone afterwards. */
void api_finish(struct api_call *call, enum tm_status status, const struct tm_error *err);

/* Gives the collector's own tidemark_collector_* series as they stand, each labelled collector=api->name. The same
 * series are stored now and then. */
void api_report(const struct api *api, const struct metric_sink *sink);
