/* What a request holds, and the gathering of its body. */
#include "collector/http/request.h"

#include "collector/http/internal.h"
#include "common/text/number.h"
#include "common/text/units.h"

#include <stdlib.h>

enum http_method http_method(const struct http_request *request)
{
    return request->method;
}

struct tm_slice http_path(const struct http_request *request)
{
    return request->path;
}

struct tm_slice http_header(const struct http_request *request, const char *name)
{
    struct tm_slice value = {NULL, 0};
    MHD_lookup_connection_value_n(request->connection->handle, MHD_HEADER_KIND, name, strlen(name), &value.ptr,
                                  &value.len);
    return value.ptr ? value : TM_SLICE("");
}

struct tm_slice http_peer(const struct http_request *request)
{
    return tm_slice_of(request->connection->peer);
}

int http_socket(const struct http_request *request)
{
    return MHD_get_connection_info(request->connection->handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

struct tm_slice http_body(const struct http_request *request)
{
    return tm_buffer_slice(&request->body);
}

void *http_state(struct http_request *request)
{
    return request->connection->state;
}

bool http_accepts_gzip(const struct http_request *request)
{
    for (struct tm_slice rest = http_header(request, "Accept-Encoding"); rest.len;) {
        struct tm_slice offer = tm_slice_take_until(&rest, ',');
        if (!tm_slice_is_ignoring_case(tm_slice_trim(tm_slice_take_until(&offer, ';')), "gzip"))
            continue;
        double weight = 1;
        tm_slice_take_until(&offer, '=');
        return !tm_parse_double(tm_slice_trim(offer), &weight) || weight > 0;
    }
    return false;
}

struct visitor {
    void (*visit)(void *context, struct http_parameter);
    void *context;
};

static enum MHD_Result visit_argument(void *context, enum MHD_ValueKind kind, const char *name, size_t name_len,
                                      const char *value, size_t value_len)
{
    (void)kind;
    const struct visitor *visitor = context;
    visitor->visit(visitor->context, (struct http_parameter){{name, name_len}, {value ? value : "", value_len}});
    return MHD_YES;
}

void http_visit_arguments(const struct http_request *request, void (*visit)(void *context, struct http_parameter),
                          void *context)
{
    struct visitor visitor = {visit, context};
    MHD_get_connection_values_n(request->connection->handle, MHD_GET_ARGUMENT_KIND, visit_argument, &visitor);
}

size_t http_decode_form_text(char *text)
{
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return MHD_http_unescape(text);
}

static size_t budgeted(size_t capacity)
{
    return capacity > HTTP_SMALL_BYTES ? capacity : 0;
}

void http_drop_body(struct http_request *request)
{
    if (budgeted(request->body.capacity))
        request->connection->server->body_bytes -= request->body.capacity;
    tm_buffer_free(&request->body);
}

void http_refuse_body_size(struct http_request *request)
{
    struct http_server *server = request->connection->server;
    server->refusals[REFUSED_BODY_SIZE]++;
    http_refuse(request, 413, "the body is larger than the limit of %s (--max-body-size)",
                tm_human_bytes((double)server->options.limits.body_bytes).text);
}

/* Memory follows the bytes that have come rather than those announced, which cost a sender nothing. */
static bool grow_body(struct http_request *request, size_t needed)
{
    struct http_server *server = request->connection->server;
    const struct http_limits *limits = &server->options.limits;
    struct tm_buffer *body = &request->body;
    size_t most = (request->declared_bytes >= needed ? request->declared_bytes : limits->body_bytes) + 1;
    size_t capacity = TM_MIN(most, TM_MAX(TM_MAX(2 * body->capacity, needed + 1), HTTP_SMALL_BYTES));
    size_t extra = budgeted(capacity) - budgeted(body->capacity);

    /* One body of the largest size must always fit. */
    size_t budget = TM_MAX(limits->buffered_bytes, limits->body_bytes + 1);
    if (extra && server->body_bytes + extra > budget) {
        http_evict_slow_uploads(server);
        if (request->connection->is_evicted || server->body_bytes + extra > budget)
            return false;
    }
    char *data = realloc(body->data, capacity);
    if (!data)
        return false;
    body->data = data;
    body->capacity = capacity;
    if (extra)
        server->body_bytes += extra;
    return true;
}

void http_take_body_part(struct http_request *request, struct tm_slice part)
{
    struct http_server *server = request->connection->server;
    struct tm_buffer *body = &request->body;
    size_t needed = body->len + part.len;
    if (needed > server->options.limits.body_bytes) {
        http_refuse_body_size(request);
    } else if (needed >= body->capacity && !grow_body(request, needed)) {
        server->refusals[REFUSED_MEMORY]++;
        http_refuse(request, 503, "the bodies of other requests fill the limit of %s (--max-buffered)",
                    tm_human_bytes((double)server->options.limits.buffered_bytes).text);
    } else {
        memcpy(body->data + body->len, part.ptr, part.len);
        body->len = needed;
        body->data[needed] = '\0';
    }
}
