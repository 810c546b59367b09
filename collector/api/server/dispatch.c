#include "collector/api/server/dispatch.h"

#include "collector/api/server/call.h"
#include "collector/api/server/routes.h"
#include "collector/ingest/host_scope.h"
#include "common/base/background.h"
#include "common/base/clock.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each waiting push holds its body, which --max-buffered bounds. This bounds its wait. */
enum { PUSH_QUEUE = 256 };

/* A query that took this long may have used much memory, which glibc would keep. */
#define LONG_QUERY_NS INT64_C(50000000)
enum { MOST_UNTRIMMED_QUERIES = 16 };

#define NO_ADMIN_MESSAGE "this needs the admin token, and the collector has no --admin-token-file"

static void refuse(void *context, struct http_request *request, unsigned code, const char *message)
{
    (void)context;
    call_reply_error(request, code, message);
}

static void ask_for_token(struct http_request *request, enum http_role role)
{
    /* Basic makes a browser show its own prompt. Our pages say who they are, and ask for the token themselves. */
    bool is_our_page = http_header(request, "X-Requested-With").len;
    http_add_header(request, "WWW-Authenticate",
                    is_our_page ? "Bearer realm=\"Tidemark\"" : "Basic realm=\"Tidemark\"");
    char message[120];
    snprintf(message, sizeof message, "%s; send the %s token as a bearer token, or as the password of HTTP Basic",
             http_header(request, "Authorization").len ? "unknown token" : "no token", http_role_name(role));
    call_reply_error(request, 401, message);
}

struct tm_slice api_source(const struct api_call *call)
{
    return tm_slice_trim(http_header(call->request, "X-Tidemark-Source"));
}

static enum tm_status check_source(const struct api_call *call, struct tm_error *err)
{
    if (call->host_scope.failed)
        return tm_fail_memory(err);
    struct tm_slice source = call->host_scope.len ? api_source(call) : TM_SLICE("");
    if (!source.len || host_scope_allows(tm_buffer_slice(&call->host_scope), source))
        return TM_OK;
    return tm_fail(err, TM_DENIED, "this token may not write as \"%.*s\" (X-Tidemark-Source)", TM_SLICE_ARG(source));
}

/* Replies when it refuses. */
static bool authorize(struct dispatch *dispatch, struct http_request *request, enum route_access access)
{
    static const enum http_role roles[] = {
        [ROUTE_WRITE] = HTTP_WRITE, [ROUTE_READ] = HTTP_READ, [ROUTE_ADMIN] = HTTP_ADMIN};
    const struct http_site *site = &dispatch->options.site;
    struct tm_slice authorization = http_header(request, "Authorization");
    struct call *call = http_state(request);
    struct tm_error err;
    enum tm_status status = TM_OK;

    switch (http_tokens_check(dispatch->options.tokens, roles[access], authorization, &call->public.host_scope)) {
    case HTTP_UNGUARDED:
        status = http_check_host(site, request, &err);
        if (status == TM_OK)
            status = http_check_origin(site, request, &err);
        break;
    case HTTP_GRANTED:
        call->has_token = true;
        /* A browser adds a remembered Basic password to any page's request, and a bearer token to none. */
        if (!tm_slice_is_ignoring_case(tm_slice_take_word(&authorization), "Bearer"))
            status = http_check_origin(site, request, &err);
        if (status == TM_OK && access == ROUTE_WRITE)
            status = check_source(&call->public, &err);
        break;
    case HTTP_UNKNOWN_TOKEN:
        ask_for_token(request, roles[access]);
        return false;
    case HTTP_WRONG_ROLE:
        status = tm_fail(&err, TM_DENIED, "this needs the %s token", http_role_name(roles[access]));
        break;
    case HTTP_NO_ADMIN:
        status = tm_fail(&err, TM_DENIED, NO_ADMIN_MESSAGE);
        break;
    }
    if (status != TM_OK)
        call_reply_error(request, 403, err.message);
    return status == TM_OK;
}

enum tm_status api_require_admin_token(struct api_call *call, struct tm_error *err)
{
    bool is_admin = call_of(call)->route->access == ROUTE_ADMIN && call_of(call)->has_token;
    return is_admin ? TM_OK : tm_fail(err, TM_DENIED, NO_ADMIN_MESSAGE);
}

/* Takes the URL prefix off the path. Replies when the path is outside it. Probes answer in both places. */
static bool enter_prefix(const struct dispatch *dispatch, struct http_request *request, struct tm_slice *path)
{
    struct tm_slice rest = *path;
    if (!dispatch->prefix.len)
        return true;
    if (tm_slice_take_prefix(&rest, dispatch->prefix.ptr) && tm_slice_starts_with(rest, "/")) {
        *path = rest;
        return true;
    }
    if (tm_slice_starts_with(*path, "/-/"))
        return true;

    char text[300];
    if (!rest.len || tm_slice_is(*path, "/")) {
        /* The pages use relative URLs, which need the final slash. */
        snprintf(text, sizeof text, "%s/", dispatch->prefix.ptr);
        http_add_header(request, "Location", text);
        http_reply_empty(request, 302);
    } else {
        snprintf(text, sizeof text, "this collector serves under %s/ (--url-prefix)", dispatch->prefix.ptr);
        call_reply_error(request, 404, text);
    }
    return false;
}

static void refuse_route(struct http_request *request, struct tm_slice path, unsigned methods)
{
    char allowed[40];
    char message[200];
    snprintf(allowed, sizeof allowed, "%s%s%s", methods & HTTP_GET ? ", GET, HEAD" : "",
             methods & HTTP_POST ? ", POST" : "", methods & HTTP_DELETE ? ", DELETE" : "");
    path.len = TM_MIN(path.len, 100);
    if (methods) {
        http_add_header(request, "Allow", allowed + 2);
        snprintf(message, sizeof message, "%.*s takes only %s", TM_SLICE_ARG(path), allowed + 2);
    } else {
        snprintf(message, sizeof message, "no such route: %.*s", TM_SLICE_ARG(path));
    }
    call_reply_error(request, methods ? 405 : 404, message);
}

static void admit(void *context, struct http_request *request)
{
    struct dispatch *dispatch = context;
    struct call *call = http_state(request);
    struct tm_slice path = http_path(request);
    call->public.api = dispatch->api;
    call->public.request = request;
    if (!enter_prefix(dispatch, request, &path))
        return;

    unsigned other_methods = 0;
    call->route = routes_find(http_method(request), path, &call->public.segment, &other_methods);
    if (!call->route)
        refuse_route(request, path, other_methods);
    else if (call->route->access != ROUTE_OPEN && !authorize(dispatch, request, call->route->access))
        dispatch->denials++;
}

static void run_handler(struct call *call)
{
    struct tm_error err;
    err.message[0] = '\0';
    bool deferred = false;
    call->deferred = &deferred;
    enum tm_status status = call->handler(&call->public, &err);
    if (!deferred)
        api_finish(&call->public, status, &err);
}

static void run_push(void *context, size_t worker)
{
    struct call *call = context;
    call->public.thread = 1 + worker;
    if (*call->public.api->stopping)
        call_reply_error(call->public.request, 503, "the collector is stopping");
    else
        run_handler(call);
}

static enum tm_status answer_query(struct api_call *call, struct tm_error *err)
{
    if (*call->api->stopping)
        return tm_fail(err, TM_CANCELLED, "the collector is stopping");
    if (*call->cancel)
        return tm_fail(err, TM_CANCELLED, "the client has left");
    if (tm_monotonic_ms(call->api->clock) >= call->deadline_ms)
        return tm_fail(err, TM_TIMEOUT, "the query timed out while it waited for a worker (--query-timeout)");
    TM_TRY(call_load_form(call_of(call), err));
    TM_TRY(api_load_parameters(call, err));
    call_begin_envelope(call_of(call));
    return call_of(call)->route->handle(call, err);
}

static void run_query(void *context, size_t worker)
{
    (void)worker;
    struct call *call = context;
    struct dispatch *dispatch = call->public.api->dispatch;
    int64_t start_ns = tm_monotonic_ns();
    dispatch->query_count++;
    struct tm_error err = {""};
    enum tm_status status = answer_query(&call->public, &err);
    query_watch_remove(&dispatch->query_watch, &call->watched);
    api_finish(&call->public, status, &err);

    int64_t taken_ns = tm_monotonic_ns() - start_ns;
    dispatch->query_ns += (uint64_t)taken_ns;
    if (taken_ns > LONG_QUERY_NS)
        dispatch->untrimmed_queries++;
}

static void handle(void *context, struct http_request *request)
{
    struct dispatch *dispatch = context;
    struct call *call = http_state(request);
    call->public.now_ms = tm_wall_ms(dispatch->api->clock);
    call->public.deadline_ms = tm_monotonic_ms(dispatch->api->clock) + dispatch->api->query_timeout_ms;
    if (call->route->runs_inline) {
        call->handler = call->route->handle;
        run_handler(call);
        return;
    }
    call->job = (struct pool_job){.run = run_query, .context = call};
    call->public.helpers = dispatch->queries;
    call->public.cancel = &call->watched.cancel;
    query_watch_add(&dispatch->query_watch, &call->watched, request);
    if (!pool_submit(dispatch->queries, &call->job)) {
        query_watch_remove(&dispatch->query_watch, &call->watched);
        dispatch->queries_shed++;
        char message[120];
        snprintf(message, sizeof message, "every query worker is busy and %zu queries wait (--query-queue)",
                 dispatch->options.query_queue);
        call_reply_error(request, 503, message);
    }
}

void api_defer(struct api_call *call)
{
    *call_of(call)->deferred = true;
}

enum tm_status api_hand_off(struct api_call *call, api_handler handler)
{
    struct call *whole = call_of(call);
    api_defer(call);
    whole->handler = handler;
    whole->job = (struct pool_job){.run = run_push, .context = whole};
    if (!pool_submit(call->api->dispatch->pushes, &whole->job))
        call_reply_error(call->request, 503, "too many large pushes are waiting");
    return TM_OK;
}

static void run_stream(void *context, size_t worker)
{
    (void)worker;
    call_continue_stream(context);
}

static void more(void *context, struct http_request *request)
{
    struct dispatch *dispatch = context;
    struct call *call = http_state(request);
    call->job = (struct pool_job){.run = run_stream, .context = call};
    pool_continue(dispatch->queries, &call->job);
}

static void finish(void *context, struct http_request *request)
{
    (void)context;
    call_free(http_state(request));
}

struct tm_slice dispatch_bare_prefix(const char *url_prefix)
{
    struct tm_slice prefix = tm_slice_of(url_prefix);
    while (tm_slice_take_prefix(&prefix, "/"))
        continue;
    while (tm_slice_ends_with(prefix, "/"))
        prefix.len--;
    return prefix;
}

static enum tm_status prepare(struct dispatch *dispatch, struct tm_error *err)
{
    const struct dispatch_options *options = &dispatch->options;
    struct tm_slice prefix = dispatch_bare_prefix(options->url_prefix);
    const char *path = tm_arena_printf(&dispatch->memory, "%s%.*s", prefix.len ? "/" : "", TM_SLICE_ARG(prefix));
    dispatch->prefix = tm_slice_of(path);
    dispatch->pages = pages_new();
    if (!path || !dispatch->pages)
        return tm_fail_memory(err);
    struct pool_options queries = {"query", options->query_workers, options->query_queue, options->cores,
                                   tm_idle_cores};
    struct pool_options pushes = {"push", options->push_workers, PUSH_QUEUE, 0, NULL};
    TM_TRY(pool_open(&queries, &dispatch->queries, err));
    return pool_open(&pushes, &dispatch->pushes, err);
}

enum tm_status dispatch_open(struct api *api, const struct dispatch_options *options, struct tm_error *err)
{
    struct dispatch *dispatch = api->dispatch = calloc(1, sizeof *dispatch);
    if (dispatch) {
        dispatch->api = api;
        dispatch->query_watch = QUERY_WATCH_EMPTY;
        dispatch->options = *options;
        dispatch->options.http.handlers =
            (struct http_handlers){admit, handle, refuse, more, finish, dispatch, sizeof(struct call)};
    }
    enum tm_status status = dispatch ? prepare(dispatch, err) : tm_fail_memory(err);
    if (status == TM_OK)
        status = http_server_open(&dispatch->options.http, &dispatch->server, err);
    else
        close(options->http.socket);
    if (status != TM_OK) {
        dispatch_close(dispatch);
        api->dispatch = NULL;
    }
    return status;
}

bool dispatch_has_taken_push(const struct dispatch *dispatch)
{
    return dispatch->has_taken_push;
}

void dispatch_tick(struct dispatch *dispatch)
{
    query_watch_cancel_abandoned(&dispatch->query_watch);
    /* Not between the queries of one page, which would each fault the memory in again. */
    size_t untrimmed = dispatch->untrimmed_queries;
    if (untrimmed >= MOST_UNTRIMMED_QUERIES || (untrimmed && pool_load(dispatch->queries).running == 0)) {
        dispatch->untrimmed_queries -= untrimmed;
        malloc_trim(0);
    }
}

void dispatch_report(struct dispatch *dispatch, const struct metric_sink *sink)
{
    static const struct metric metrics[] = {
        {"tidemark_collector_query_workers", METRIC_GAUGE, "Threads in the query pool."},
        {"tidemark_collector_queries_running", METRIC_GAUGE, "Queries that a worker is answering."},
        {"tidemark_collector_queries_waiting", METRIC_GAUGE, "Queries in the queue."},
        {"tidemark_collector_queries_total", METRIC_COUNTER, "Requests that reached the query pool."},
        {"tidemark_collector_query_seconds_total", METRIC_COUNTER, "Time that the query pool spent on them."},
        {"tidemark_collector_queries_shed_total", METRIC_COUNTER, "Queries refused because the queue was full."},
        {"tidemark_collector_query_timeouts_total", METRIC_COUNTER, "Queries stopped by their timeout."},
        {"tidemark_collector_denied_requests_total", METRIC_COUNTER, "Requests refused for their token or origin."},
    };
    struct pool_load load = pool_load(dispatch->queries);
    const double values[TM_COUNT(metrics)] = {
        (double)load.workers,
        (double)load.running,
        (double)load.waiting,
        (double)dispatch->query_count,
        (double)dispatch->query_ns / 1e9,
        (double)dispatch->queries_shed,
        (double)dispatch->query_timeouts,
        (double)dispatch->denials,
    };
    for (size_t i = 0; i < TM_COUNT(metrics); i++)
        metric_add(sink, &metrics[i], values[i]);
    http_server_report(dispatch->server, sink);
}

void dispatch_close(struct dispatch *dispatch)
{
    if (!dispatch)
        return;
    query_watch_cancel_all(&dispatch->query_watch);
    http_server_close(dispatch->server);
    pool_close(dispatch->pushes);
    pool_close(dispatch->queries);
    pages_free(dispatch->pages);
    tm_arena_free(&dispatch->memory);
    free(dispatch);
}
