/* Turns what a handler made into a reply: the envelope, gzip, and streams. */
#include "collector/api/server/call.h"

#include "common/base/gzip.h"
#include "common/base/log.h"
#include "common/text/json.h"

#define JSON_TYPE "application/json"
#define ENVELOPE_START "{\"status\":\"success\",\"data\":"

/* A stalled stream holds one part and a compressor, until the idle timeout. */
enum { MAX_STREAMS = 128 };

static const char *error_type_of(unsigned code)
{
    switch (code) {
    case 401:
        return "unauthorized";
    case 403:
        return "forbidden";
    case 404:
        return "not_found";
    case 422:
        return "execution";
    case 429:
    case 503:
        return "unavailable";
    default:
        return code < 500 ? "bad_data" : "internal";
    }
}

static unsigned code_of(enum tm_status status)
{
    switch (status) {
    case TM_INVALID:
        return 400;
    case TM_DENIED:
        return 403;
    case TM_NOT_FOUND:
        return 404;
    case TM_LIMIT:
    case TM_UNSUPPORTED:
        return 422;
    case TM_BUSY:
    case TM_UNAVAILABLE:
    case TM_CANCELLED:
    case TM_TIMEOUT:
        return 503;
    default:
        return 500;
    }
}

static void reply_error(struct http_request *request, unsigned code, const char *type, const char *message)
{
    struct tm_buffer body = {0};
    struct tm_json json = {.out = &body};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "status"), "error");
    tm_json_text(tm_json_key(&json, "errorType"), type);
    tm_json_text(tm_json_key(&json, "error"), message);
    tm_json_close(&json, '}');
    tm_buffer_add_char(&body, '\n');
    if (body.failed) {
        tm_buffer_free(&body);
        http_reply_empty(request, code);
    } else {
        http_reply(request, code, JSON_TYPE, &body);
    }
}

void call_reply_error(struct http_request *request, unsigned code, const char *message)
{
    if (code == 503)
        http_add_header(request, "Retry-After", "1");
    reply_error(request, code, error_type_of(code), message);
}

void call_begin_envelope(struct call *call)
{
    tm_buffer_add_text(&call->public.out, ENVELOPE_START);
}

void api_warn(struct api_call *call, const char *text)
{
    struct tm_buffer *warnings = &call_of(call)->warnings;
    struct tm_json json = {.out = warnings, .after_value = warnings->len > 0};
    tm_json_text(&json, text);
}

void api_warn_of_damage(struct api_call *call, size_t blocks)
{
    static const char text[] = "damaged blocks were skipped, so samples may be missing: run tidemark check";
    if (!blocks || call_of(call)->has_warned_of_damage)
        return;
    call_of(call)->has_warned_of_damage = true;
    api_warn(call, text);
    http_add_header(call->request, "X-Tidemark-Warning", text);
}

void api_raw(struct api_call *call, const char *content_type)
{
    tm_buffer_clear(&call->out);
    call->content_type = content_type;
}

void api_stream(struct api_call *call, const char *content_type, struct api_stream stream)
{
    api_raw(call, content_type);
    call_of(call)->stream = stream;
    call->api->dispatch->stream_count++;
}

void call_free(struct call *call)
{
    if (call->stream.next) {
        call->stream.close(call->stream.state);
        call->stream.next = NULL;
        call->public.api->dispatch->stream_count--;
    }
    http_deflater_free(call->deflater);
    call->deflater = NULL;
    tm_buffer_free(&call->public.out);
    tm_buffer_free(&call->public.host_scope);
    tm_buffer_free(&call->warnings);
    tm_arena_free(&call->arena);
}

static void end_envelope(struct call *call)
{
    struct tm_buffer *out = &call->public.out;
    /* Inline routes seldom have a body, so theirs gets its start only now. */
    if (call->route->runs_inline) {
        struct tm_buffer data = *out;
        *out = (struct tm_buffer){.failed = data.failed};
        call_begin_envelope(call);
        tm_buffer_add_slice(out, tm_buffer_slice(&data));
        tm_buffer_free(&data);
    }
    if (out->len == sizeof ENVELOPE_START - 1)
        tm_buffer_add_text(out, "null");
    if (call->warnings.len)
        tm_buffer_printf(out, ",\"warnings\":[%.*s]", TM_SLICE_ARG(tm_buffer_slice(&call->warnings)));
    tm_buffer_add_char(out, '}');
    out->failed |= call->warnings.failed;
}

static void describe_body(struct http_request *request, bool is_gzipped)
{
    http_add_header(request, "Cache-Control", "no-store");
    http_add_header(request, "Vary", "Accept-Encoding");
    if (is_gzipped)
        http_add_header(request, "Content-Encoding", "gzip");
}

/* Replies unless it fails. */
static enum tm_status send_whole(struct call *call, struct tm_error *err)
{
    struct api_call *public = &call->public;
    if (!public->content_type)
        end_envelope(call);
    if (public->out.failed)
        return tm_fail_memory(err);

    struct tm_buffer body = {0};
    bool is_gzipped =
        http_accepts_gzip(public->request) && tm_gzip(tm_buffer_slice(&public->out), &body, NULL) == TM_OK;
    if (!is_gzipped) {
        tm_buffer_free(&body);
        body = public->out;
        public->out = (struct tm_buffer){0};
    }
    describe_body(public->request, is_gzipped);
    /* A client that reads slowly is to hold the body and nothing more. */
    call_free(call);
    http_reply(public->request, public->code ? public->code : 200,
               public->content_type ? public->content_type : JSON_TYPE, &body);
    return TM_OK;
}

static enum tm_status make_part(struct call *call, bool *finished, struct tm_error *err)
{
    if (*call->public.api->stopping)
        return tm_fail(err, TM_CANCELLED, "the collector is stopping");
    TM_TRY(call->stream.next(call->stream.state, &call->public.out, finished, err));
    return call->public.out.failed ? tm_fail_memory(err) : TM_OK;
}

/* Moves call->out into the part, through the compressor if there is one. */
static enum tm_status take_part(struct call *call, bool is_last, struct tm_buffer *part, struct tm_error *err)
{
    struct tm_buffer *out = &call->public.out;
    if (!call->deflater) {
        *part = *out;
        *out = (struct tm_buffer){0};
        return TM_OK;
    }
    http_deflate(call->deflater, tm_buffer_slice(out), is_last, part);
    tm_buffer_free(out);
    if (!part->failed)
        return TM_OK;
    tm_buffer_free(part);
    return tm_fail_memory(err);
}

/* Replies unless it fails. */
static enum tm_status start_stream(struct call *call, struct tm_error *err)
{
    struct api_call *public = &call->public;
    bool finished = false;
    TM_TRY(make_part(call, &finished, err));
    if (finished)
        return send_whole(call, err);
    if (public->api->dispatch->stream_count > MAX_STREAMS)
        return tm_fail(err, TM_BUSY, "the limit of %d long replies at once is reached", MAX_STREAMS);

    struct tm_buffer part = {0};
    call->deflater = http_accepts_gzip(public->request) ? http_deflater_new(1) : NULL;
    TM_TRY(take_part(call, false, &part, err));
    describe_body(public->request, call->deflater);
    http_reply_stream(public->request, public->content_type, &part);
    return TM_OK;
}

void call_continue_stream(struct call *call)
{
    struct tm_error err = {""};
    struct tm_buffer part = {0};
    bool finished = false;
    enum tm_status status = make_part(call, &finished, &err);
    if (status == TM_OK)
        status = take_part(call, finished, &part, &err);
    if (status != TM_OK)
        tm_log("a reply of %s is cut short: %s", call->route->path, err.message);
    if (status != TM_OK || finished)
        call_free(call);
    enum http_stream_state state = finished ? HTTP_STREAM_END : HTTP_STREAM_MORE;
    http_stream_next(call->public.request, &part, status == TM_OK ? state : HTTP_STREAM_BROKEN);
}

static void send_failure(struct call *call, enum tm_status status, const char *message)
{
    unsigned code = call->public.code >= 400 ? call->public.code : code_of(status);
    if (code == 500)
        tm_log("%s: %s", call->route->path, message);
    if (status == TM_TIMEOUT)
        call->public.api->dispatch->query_timeouts++;
    call_free(call);
    reply_error(call->public.request, code, status == TM_TIMEOUT ? "timeout" : error_type_of(code), message);
}

void api_finish(struct api_call *call, enum tm_status status, const struct tm_error *err)
{
    struct call *whole = call_of(call);
    struct dispatch *dispatch = call->api->dispatch;
    if (status != TM_OK) {
        send_failure(whole, status, err ? err->message : "");
        return;
    }
    if (whole->route->access == ROUTE_WRITE && !dispatch->has_taken_push)
        dispatch->has_taken_push = true;
    if (call->code == 204) {
        http_reply_empty(call->request, 204);
        return;
    }
    struct tm_error late = {""};
    status = whole->stream.next ? start_stream(whole, &late) : send_whole(whole, &late);
    if (status != TM_OK)
        send_failure(whole, status, late.message);
}
