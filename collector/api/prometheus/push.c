/* The routes that take samples. */
#include "collector/api/server/routes.h"
#include "collector/findings/examination.h"
#include "collector/ingest/ingest.h"
#include "common/text/number.h"

/* A body that inflates to more goes to a push worker, so that it does not hold up other connections. */
enum { INLINE_BYTES = 512 * 1024 };

static void add_number_header(struct api_call *call, const char *name, uint64_t value)
{
    char digits[TM_NUMBER_SIZE];
    tm_format_u64(value, digits);
    http_add_header(call->request, name, digits);
}

static void ask_for_retry(struct api_call *call, unsigned code, int64_t wait_ms)
{
    call->code = code;
    add_number_header(call, "Retry-After", (uint64_t)TM_MAX((wait_ms + 999) / 1000, 1));
}

/* Makes the reply a question about a leak, if the reporter is ready for one and its host has one. */
static bool ask_why(struct api_call *call)
{
    struct tm_slice host = tm_slice_trim(http_header(call->request, "X-Tidemark-Source"));
    if (!tm_slice_is(http_header(call->request, "X-Tidemark-Why"), "ready"))
        return false;
    api_raw(call, "text/plain; charset=utf-8");
    return examination_ask(call->api->findings, host, &call->out);
}

static void reply(void *context, enum tm_status status, const struct ingest_outcome *outcome,
                  const struct tm_error *err)
{
    struct api_call *call = context;
    if (status == TM_OK) {
        call->code = ask_why(call) ? 200 : 204;
    } else if (outcome->accounts.deferred) {
        ask_for_retry(call, 503, 0);
    } else if (status != TM_DENIED) {
        status = TM_INVALID;
    }
    api_finish(call, status, err);
}

static void add_count(struct tm_buffer *counts, const char *name, uint64_t count)
{
    if (count)
        tm_buffer_printf(counts, " %s=%llu", name, (unsigned long long)count);
}

static void reply_to_text(void *context, enum tm_status status, const struct ingest_outcome *outcome,
                          const struct tm_error *err)
{
    struct api_call *call = context;
    const struct accounts *accounts = &outcome->accounts;
    struct tm_buffer skipped = {0};
    add_count(&skipped, "coalesced", accounts->coalesced);
    add_count(&skipped, "folded", accounts->folded);
    for (enum refusal reason = 0; reason < REFUSALS; reason++)
        add_count(&skipped, refusal_name(reason), accounts->refused[reason]);
    if (status == TM_OK)
        add_number_header(call, "X-Tidemark-Stored", accounts->stored);
    if (status == TM_OK && skipped.len && !skipped.failed)
        http_add_header(call->request, "X-Tidemark-Skipped", tm_buffer_text(&skipped) + 1);
    tm_buffer_free(&skipped);
    reply(call, status, outcome, err);
}

/* Remote write 2.0 wants to hear what was written, and forbids success unless that was everything. A duplicate has been
 * written before. */
static void reply_with_counts(void *context, enum tm_status status, const struct ingest_outcome *outcome,
                              const struct tm_error *err)
{
    struct api_call *call = context;
    const uint64_t *refused = outcome->accounts.refused;
    uint64_t skipped = accounts_refused(&outcome->accounts) - refused[REFUSED_DUPLICATE];
    add_number_header(call, "X-Prometheus-Remote-Write-Samples-Written",
                      accounts_received(&outcome->accounts) - skipped);
    add_number_header(call, "X-Prometheus-Remote-Write-Histograms-Written", 0);
    add_number_header(call, "X-Prometheus-Remote-Write-Exemplars-Written", 0);
    if (status != TM_OK || skipped + outcome->exemplars == 0) {
        reply(call, status, outcome, err);
        return;
    }

    struct tm_buffer counts = {0};
    for (enum refusal reason = 0; reason < REFUSALS; reason++)
        if (reason != REFUSED_DUPLICATE)
            add_count(&counts, refusal_name(reason), refused[reason]);
    add_count(&counts, "exemplars", outcome->exemplars);
    struct tm_error partial;
    tm_error_set(&partial, "skipped%s; the rest is stored", tm_buffer_text(&counts));
    tm_buffer_free(&counts);
    api_finish(call, TM_INVALID, &partial);
}

static enum tm_status remote_write_format(struct tm_slice content_type, enum ingest_format *format,
                                          struct tm_error *err)
{
    *format = INGEST_REMOTE_WRITE_1;
    struct tm_slice media_type = tm_slice_trim(tm_slice_take_until(&content_type, ';'));
    /* The second is what curl sends when it is told nothing. */
    if (media_type.len && !tm_slice_is_ignoring_case(media_type, "application/x-protobuf") &&
        !tm_slice_is_ignoring_case(media_type, "application/x-www-form-urlencoded") &&
        !tm_slice_is_ignoring_case(media_type, "application/octet-stream"))
        return tm_fail(err, TM_UNSUPPORTED,
                       "Content-Type must be application/x-protobuf; text goes to /api/v1/import/prometheus");

    while (content_type.len) {
        struct tm_slice value = tm_slice_take_until(&content_type, ';');
        if (!tm_slice_is_ignoring_case(tm_slice_trim(tm_slice_take_until(&value, '=')), "proto"))
            continue;
        value = tm_slice_trim(value);
        if (tm_slice_take_prefix(&value, "\""))
            value = tm_slice_take_until(&value, '"');
        if (tm_slice_is(value, "io.prometheus.write.v2.Request"))
            *format = INGEST_REMOTE_WRITE_2;
        else if (!tm_slice_is(value, "prometheus.WriteRequest"))
            return tm_fail(err, TM_UNSUPPORTED,
                           "proto must be prometheus.WriteRequest or io.prometheus.write.v2.Request, not \"%.*s\"",
                           TM_SLICE_ARG(value));
    }
    return TM_OK;
}

/* Fills in the request's format and body. */
static enum tm_status unwrap(const struct api_call *call, bool is_text, size_t max_bytes,
                             struct ingest_request *request, struct tm_error *err)
{
    struct tm_slice content_type = http_header(call->request, "Content-Type");
    enum inflate_encoding encoding = is_text ? INFLATE_NONE : INFLATE_SNAPPY;
    if (!is_text)
        TM_TRY(remote_write_format(content_type, &request->format, err));
    TM_TRY(inflate_encoding_of(http_header(call->request, "Content-Encoding"), &encoding, err));
    TM_TRY(inflate_body(ingest_inflater(call->api->ingest, call->thread), encoding, http_body(call->request), max_bytes,
                        &request->body, err));
    if (is_text)
        request->format =
            promtext_format_of(content_type, request->body) == PROMTEXT_CLASSIC ? INGEST_TEXT : INGEST_OPENMETRICS;
    return TM_OK;
}

static enum tm_status refuse_body(struct api_call *call, struct tm_slice source, enum tm_status status)
{
    bool may_retry = status == TM_NO_MEMORY;
    sources_count(ingest_sources(call->api->ingest), source,
                  &(struct accounts){.deferred = may_retry, .rejected = !may_retry});
    if (may_retry) {
        ask_for_retry(call, 503, 0);
        return TM_UNAVAILABLE;
    }
    call->code = status == TM_LIMIT ? 413 : status == TM_UNSUPPORTED ? 415 : 400;
    return TM_INVALID;
}

/* With `in_worker`, this is the HTTP thread, and that handler takes over if the body is large. */
static enum tm_status receive(struct api_call *call, bool is_text, api_handler in_worker, struct tm_error *err)
{
    struct ingest_request request = {.source = api_source(call), .host_scope = tm_buffer_slice(&call->host_scope)};
    if (request.source.len == 0)
        request.source = http_peer(call->request);

    if (is_text) {
        TM_TRY(api_load_parameters(call, err));
        TM_TRY(api_switch(call, "exact", &request.counts_exactly, err));
    }
    if (request.counts_exactly && in_worker)
        return api_hand_off(call, in_worker);

    int64_t wait_ms = 0;
    enum tm_status status = sources_admit(ingest_sources(call->api->ingest), request.source, &wait_ms, err);
    /* Prometheus drops a batch on 429, and tries again on 503. */
    if (status == TM_BUSY)
        ask_for_retry(call, is_text ? 429 : 503, wait_ms);
    if (status != TM_OK)
        return status;

    status = unwrap(call, is_text, in_worker ? INLINE_BYTES : INGEST_MAX_BYTES, &request, err);
    if (status == TM_LIMIT && in_worker)
        return api_hand_off(call, in_worker);
    if (status != TM_OK)
        return refuse_body(call, request.source, status);

    api_defer(call);
    ingest_push(call->api->ingest, call->thread, &request,
                is_text                                   ? reply_to_text
                : request.format == INGEST_REMOTE_WRITE_2 ? reply_with_counts
                                                          : reply,
                call);
    return TM_OK;
}

static enum tm_status import_large(struct api_call *call, struct tm_error *err)
{
    return receive(call, true, NULL, err);
}

static enum tm_status import(struct api_call *call, struct tm_error *err)
{
    return receive(call, true, import_large, err);
}

static enum tm_status remote_write_large(struct api_call *call, struct tm_error *err)
{
    return receive(call, false, NULL, err);
}

static enum tm_status remote_write(struct api_call *call, struct tm_error *err)
{
    return receive(call, false, remote_write_large, err);
}

const struct route api_push_routes[] = {
    {HTTP_POST, "/api/v1/import/prometheus", ROUTE_WRITE, import, .runs_inline = true},
    {HTTP_POST, "/api/v1/write", ROUTE_WRITE, remote_write, .runs_inline = true},
    {0},
};
