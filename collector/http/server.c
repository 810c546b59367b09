/* Starts and stops libmicrohttpd, and walks each request through its calls: headers, body parts, reply. */
#include "collector/http/server.h"

#include "collector/http/internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* Holds a request's line and headers. */
    CONNECTION_MEMORY_BYTES = 32 << 10,
    /* libmicrohttpd stops accepting at its limit, without a word. These spare connections hear why they are refused. */
    SPARE_CONNECTIONS = 128,
    OTHER_FILES = 128,
    CLOSING_GRACE_MS = 500,
};

static enum http_method parse_method(const char *method)
{
    if (strcmp(method, "POST") == 0)
        return HTTP_POST;
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)
        return HTTP_GET;
    return strcmp(method, "DELETE") == 0 ? HTTP_DELETE : HTTP_OTHER;
}

static void admit(struct http_request *request)
{
    struct http_connection *connection = request->connection;
    struct http_server *server = connection->server;
    const struct http_options *options = &server->options;
    if (connection->is_over_limit) {
        server->refusals[REFUSED_CONNECTIONS]++;
        http_add_header(request, "Connection", "close");
        http_refuse(request, 503, "all %llu connections are in use (--max-connections)",
                    (unsigned long long)options->limits.connections);
    } else if (connection->path_has_nul) {
        http_refuse(request, 400, "the path holds %%00");
    } else {
        options->handlers.admit(options->handlers.context, request);
    }
    if (!request->has_reply && request->declared_bytes > options->limits.body_bytes)
        http_refuse_body_size(request);
}

/* A client that is still sending would see a broken pipe in place of the refusal, so a refused body is read and
 * dropped, within reason. */
static size_t drain_limit(const struct http_server *server)
{
    return TM_MAX(4 * server->options.limits.body_bytes, (size_t)256 << 20);
}

static enum MHD_Result begin(struct http_connection *connection, const char *path, const char *method)
{
    struct http_server *server = connection->server;
    struct http_request *request = &connection->request;
    *request =
        (struct http_request){.connection = connection, .method = parse_method(method), .path = tm_slice_of(path)};
    request->is_head = request->method == HTTP_GET && method[0] == 'H';
    memset(connection->state, 0, server->options.handlers.state_bytes);
    http_connection_wait(connection, &server->for_body);

    struct tm_slice length = http_header(request, "Content-Length");
    uint64_t declared = 0;
    if (tm_slice_take_u64(&length, &declared))
        request->declared_bytes = TM_MIN(declared, SIZE_MAX);
    admit(request);
    if (request->has_reply && (http_header(request, "Expect").len || request->declared_bytes > drain_limit(server)))
        return http_send_reply(request);
    return MHD_YES;
}

static enum MHD_Result answer(struct http_request *request)
{
    struct http_server *server = request->connection->server;
    if (!request->was_handled) {
        request->was_handled = true;
        server->replying_count++;
        http_connection_wait(request->connection, NULL);
        if (!request->has_reply && !http_hold(request, server->options.handlers.handle))
            return MHD_YES;
    }
    if (request->is_held && request->hold != HOLD_ANSWERED)
        return MHD_YES;
    if (!request->has_reply)
        http_refuse(request, 503, "the collector is stopping");
    return http_send_reply(request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *handle, const char *path, const char *method,
                                  const char *version, const char *upload, size_t *upload_bytes, void **state)
{
    (void)handle;
    (void)version;
    struct http_connection *connection = *state;
    if (!connection || connection->is_evicted)
        return MHD_NO;
    struct http_request *request = &connection->request;
    if (!request->connection)
        return begin(connection, path, method);
    if (!*upload_bytes)
        return answer(request);

    request->received_bytes += *upload_bytes;
    if (!request->has_reply)
        http_take_body_part(request, (struct tm_slice){upload, *upload_bytes});
    *upload_bytes = 0;
    return request->received_bytes <= drain_limit(context) ? MHD_YES : MHD_NO;
}

/* Only here can the path be seen before decoding, which would cut it short at a NUL. */
static void *on_target(void *context, const char *target, struct MHD_Connection *handle)
{
    (void)context;
    struct http_connection *connection = http_connection_of(handle);
    if (connection)
        connection->path_has_nul = target && memmem(target, strcspn(target, "?"), "%00", 3);
    return connection;
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode how)
{
    (void)handle;
    (void)how;
    struct http_server *server = context;
    struct http_connection *connection = *state;
    if (!connection || !connection->request.connection)
        return;
    struct http_request *request = &connection->request;
    server->options.handlers.finish(server->options.handlers.context, request);
    http_drop_body(request);
    http_free_reply(request);
    server->replying_count -= request->was_handled;
    request->connection = NULL;
    http_connection_wait(connection, &server->for_request);
}

static uint64_t make_room_for_connections(uint64_t wanted)
{
    const rlim_t others = SPARE_CONNECTIONS + OTHER_FILES;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted + others)
        return wanted;
    struct rlimit raised = {TM_MIN(wanted + others, files.rlim_max), files.rlim_max};
    rlim_t most = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
    uint64_t room = most > 2 * others ? most - others : most / 2;
    if (room < wanted)
        tm_log("the limit of %llu open files leaves room for %llu connections", (unsigned long long)most,
               (unsigned long long)room);
    return TM_MIN(room, wanted);
}

static struct MHD_Daemon *start_daemon(struct http_server *server)
{
    const struct http_options *options = &server->options;
    struct MHD_OptionItem tls[] = {{MHD_OPTION_END, 0, NULL},
                                   {MHD_OPTION_HTTPS_MEM_KEY, 0, NULL},
                                   {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                   {MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    if (options->tls) {
        struct http_pem pem = http_tls_pem(options->tls);
        tls[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_MEM_CERT, 0, pem.certificate};
        tls[1].ptr_value = pem.key;
        flags |= MHD_USE_TLS;
    }
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
                            MHD_OPTION_LISTEN_SOCKET, options->socket,
                            MHD_OPTION_CONNECTION_LIMIT, (unsigned)(options->limits.connections + SPARE_CONNECTIONS),
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)((options->limits.idle_ms + 999) / 1000),
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
                            MHD_OPTION_NOTIFY_CONNECTION, http_on_connection, server,
                            MHD_OPTION_URI_LOG_CALLBACK, on_target, server,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                            MHD_OPTION_ARRAY, tls,
                            MHD_OPTION_END);
    /* clang-format on */
}

enum tm_status http_server_open(const struct http_options *options, struct http_server **out, struct tm_error *err)
{
    struct http_server *server = calloc(1, sizeof *server);
    if (server) {
        server->options = *options;
        server->options.limits.connections = make_room_for_connections(options->limits.connections);
        server->empty_response = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    }
    if (!server || !server->empty_response) {
        close(options->socket);
        free(server);
        return tm_fail_memory(err);
    }
    *out = server; /* before a handler can ask for a report */
    server->daemon = start_daemon(server);
    if (!server->daemon) {
        *out = NULL;
        http_server_close(server);
        return tm_fail(err, TM_IO, "libmicrohttpd cannot start");
    }
    return TM_OK;
}

void http_server_report(struct http_server *server, const struct metric_sink *sink)
{
    static const struct metric connections = {"tidemark_collector_http_connections", METRIC_GAUGE, "Open connections."};
    static const struct metric buffered = {"tidemark_collector_http_buffered_bytes", METRIC_GAUGE,
                                           "Memory that large request bodies and unsent replies hold."};
    static const struct metric replies = {"tidemark_collector_http_replies_total", METRIC_COUNTER,
                                          "Replies, by the class of their status code."};
    static const struct metric refusals = {"tidemark_collector_http_refusals_total", METRIC_COUNTER,
                                           "Requests refused at a limit of the HTTP server."};
    static const struct metric evictions = {"tidemark_collector_http_evictions_total", METRIC_COUNTER,
                                            "Idle or slow connections closed to make room for others."};
    static const char *const limit_names[REFUSAL_COUNT] = {"connections", "body_size", "memory"};

    metric_add(sink, &connections, (double)server->connection_count);
    metric_add(sink, &buffered, (double)(server->body_bytes + server->reply_bytes));
    for (char code[] = "2xx"; code[0] <= '5'; code[0]++)
        metric_add_by(sink, &replies, "code", tm_slice_of(code), (double)server->replies[code[0] - '0']);
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        metric_add_by(sink, &refusals, "limit", tm_slice_of(limit_names[i]), (double)server->refusals[i]);
    metric_add(sink, &evictions, (double)server->evictions);
}

void http_server_close(struct http_server *server)
{
    if (!server)
        return;
    /* MHD_stop_daemon() aborts if any connection is suspended. */
    server->closing = true;
    while (server->held_count)
        usleep(1000);
    int64_t deadline_ms = tm_monotonic_ms(NULL) + CLOSING_GRACE_MS;
    while (server->replying_count && tm_monotonic_ms(NULL) < deadline_ms)
        usleep(1000);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    MHD_destroy_response(server->empty_response);
    free(server);
}
