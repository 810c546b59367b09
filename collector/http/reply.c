/* Replies, and the hand-over of a request between the HTTP thread and whoever answers it. */
#include "collector/http/internal.h"
#include "collector/http/request.h"
#include "common/text/units.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { STREAM_BLOCK_BYTES = 32 << 10 };

/* The answer may come from another thread at any moment, even before the handler returns:
 *
 *     RUNNING --answer--> ANSWERED                    the HTTP thread goes straight on
 *     RUNNING --suspend--> SLEEPING --answer--> ANSWERED      the answerer resumes the connection
 */
bool http_hold(struct http_request *request, void (*handler)(void *context, struct http_request *request))
{
    struct http_server *server = request->connection->server;
    /* Counted before the test, so that http_server_close() either waits for this request or is seen here. */
    server->held_count++;
    if (server->closing) {
        server->held_count--;
        return true;
    }
    request->is_held = true;
    atomic_store_explicit(&request->hold, HOLD_RUNNING, memory_order_relaxed);
    handler(server->options.handlers.context, request);
    if (request->hold == HOLD_ANSWERED)
        return true;
    MHD_suspend_connection(request->connection->handle);
    enum http_hold expected = HOLD_RUNNING;
    if (!atomic_compare_exchange_strong(&request->hold, &expected, HOLD_SLEEPING))
        MHD_resume_connection(request->connection->handle);
    return false;
}

static void release(struct http_request *request)
{
    /* Once answered, the request may be gone. */
    struct http_server *server = request->connection->server;
    struct MHD_Connection *handle = request->connection->handle;
    if (!request->is_held)
        return;
    if (atomic_exchange(&request->hold, HOLD_ANSWERED) == HOLD_SLEEPING)
        MHD_resume_connection(handle);
    server->held_count--;
}

void http_add_header(struct http_request *request, const char *name, const char *value)
{
    tm_buffer_add(&request->headers, name, strlen(name) + 1);
    tm_buffer_add(&request->headers, value, strlen(value) + 1);
}

static void move_headers(struct http_request *request, struct MHD_Response *response,
                         enum MHD_Result (*add)(struct MHD_Response *response, const char *name, const char *value))
{
    struct tm_slice rest = request->headers.failed ? TM_SLICE("") : tm_buffer_slice(&request->headers);
    while (response && rest.len) {
        const char *name = tm_slice_take_until(&rest, '\0').ptr;
        add(response, name, tm_slice_take_until(&rest, '\0').ptr);
    }
    tm_buffer_free(&request->headers);
}

static void reply_with(struct http_request *request, unsigned code, struct MHD_Response *response)
{
    move_headers(request, response, MHD_add_response_header);
    request->has_reply = true;
    request->code = code;
    request->response = response;
    release(request);
}

static void describe_content(struct http_request *request, const char *content_type)
{
    http_add_header(request, "Content-Type", content_type);
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    http_add_header(request, "Cross-Origin-Resource-Policy", "same-origin");
}

void http_reply_empty(struct http_request *request, unsigned code)
{
    struct MHD_Response *response = request->connection->server->empty_response;
    if (request->headers.len)
        response = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    reply_with(request, code, response);
}

void http_reply_static(struct http_request *request, unsigned code, const char *content_type, struct tm_slice body)
{
    describe_content(request, content_type);
    reply_with(request, code, MHD_create_response_from_buffer(body.len, (void *)body.ptr, MHD_RESPMEM_PERSISTENT));
}

/* Clients that do not read their replies must not fill memory with them. A lone reply always fits. */
static bool fits_budget(struct http_request *request, size_t bytes)
{
    struct http_server *server = request->connection->server;
    if (bytes <= HTTP_SMALL_BYTES)
        return true;
    size_t others = atomic_fetch_add(&server->reply_bytes, bytes);
    if (others && others + bytes > server->options.limits.buffered_bytes) {
        server->reply_bytes -= bytes;
        return false;
    }
    request->reply_bytes = bytes;
    return true;
}

void http_reply(struct http_request *request, unsigned code, const char *content_type, struct tm_buffer *body)
{
    struct http_server *server = request->connection->server;
    struct tm_buffer taken = *body;
    *body = (struct tm_buffer){0};
    if (!fits_budget(request, taken.len)) {
        tm_buffer_free(&taken);
        tm_buffer_clear(&request->headers);
        server->refusals[REFUSED_MEMORY]++;
        http_refuse(request, 503, "replies that other clients have yet to read fill the limit of %s (--max-buffered)",
                    tm_human_bytes((double)server->options.limits.buffered_bytes).text);
        return;
    }
    describe_content(request, content_type);
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(taken.len, taken.data, free);
    if (!response)
        tm_buffer_free(&taken);
    reply_with(request, code, response);
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct http_request *request = context;
    struct http_server *server = request->connection->server;
    if (request->hold != HOLD_ANSWERED)
        return 0;
    while (request->part_sent == request->part.len) {
        if (request->stream_state == HTTP_STREAM_END) {
            move_headers(request, request->response, MHD_add_response_footer);
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        if (request->stream_state == HTTP_STREAM_BROKEN || server->closing)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        tm_buffer_free(&request->part);
        request->part_sent = 0;
        if (!http_hold(request, server->options.handlers.more))
            return 0;
    }
    size_t count = TM_MIN(room, request->part.len - request->part_sent);
    memcpy(out, request->part.data + request->part_sent, count);
    request->part_sent += count;
    return (ssize_t)count;
}

static void take_part(struct http_request *request, struct tm_buffer *part)
{
    request->part = *part;
    *part = (struct tm_buffer){0};
}

void http_reply_stream(struct http_request *request, const char *content_type, struct tm_buffer *first_part)
{
    take_part(request, first_part);
    describe_content(request, content_type);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, request, NULL);
    /* libmicrohttpd 0.9.75 sends a final chunk even after HEAD, which would pass for the next reply. */
    if (response && request->is_head)
        MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);
    reply_with(request, 200, response);
}

void http_stream_next(struct http_request *request, struct tm_buffer *part, enum http_stream_state state)
{
    take_part(request, part);
    request->stream_state = state;
    release(request);
}

void http_refuse(struct http_request *request, unsigned code, const char *format, ...)
{
    const struct http_handlers *handlers = &request->connection->server->options.handlers;
    char message[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    http_drop_body(request);
    handlers->refuse(handlers->context, request, code, message);
}

enum MHD_Result http_send_reply(struct http_request *request)
{
    struct http_server *server = request->connection->server;
    server->replies[TM_MIN(request->code / 100, TM_COUNT(server->replies) - 1)]++;
    if (!request->response)
        return MHD_NO;
    return MHD_queue_response(request->connection->handle, request->code, request->response);
}

void http_free_reply(struct http_request *request)
{
    struct http_server *server = request->connection->server;
    if (request->response && request->response != server->empty_response)
        MHD_destroy_response(request->response);
    if (request->reply_bytes)
        server->reply_bytes -= request->reply_bytes;
    tm_buffer_free(&request->headers);
    tm_buffer_free(&request->part);
}
