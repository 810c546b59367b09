#include "reporter/delivery/uplink.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/gzip.h"
#include "common/base/log.h"
#include "common/prom/promtext.h"
#include "common/text/secret.h"
#include "reporter/naming/name.h"

enum { TIMEOUT_MS = 20000, MAX_REPLY_BYTES = 64 << 10 };

struct uplink {
    struct uplink_options options;
    struct tm_fetch *fetch;
    char *push_url;
    char *probe_url;
    char *why_url;
    char *source_header;
    char *token;
    bool knows_its_paths; /* the receiver has shown that since the last failure */
};

enum tm_status uplink_reread_token(struct uplink *uplink, struct tm_error *err)
{
    if (!uplink->options.token_file)
        return TM_OK;
    char *token = NULL;
    enum tm_status status = secret_read(uplink->options.token_file, &token, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "--token-file");
    free(uplink->token);
    uplink->token = token;
    return TM_OK;
}

static enum tm_status set_up(struct uplink *uplink, struct tm_error *err)
{
    const struct uplink_options *options = &uplink->options;
    if (options->ca_file && access(options->ca_file, R_OK) != 0)
        return tm_fail(err, TM_IO, "--ca-file: cannot read %s: %s", options->ca_file, strerror(errno));
    TM_TRY(uplink_reread_token(uplink, err));

    uplink->fetch = tm_fetch_new();
    uplink->push_url = tm_fetch_join(options->collector, "/api/v1/import/prometheus");
    uplink->probe_url = tm_fetch_join(options->collector, "/-/healthy");
    uplink->why_url = tm_fetch_join(options->collector, "/api/v1/why");
    if (asprintf(&uplink->source_header, "X-Tidemark-Source: %s", options->source) < 0)
        uplink->source_header = NULL;
    return uplink->fetch && uplink->push_url && uplink->probe_url && uplink->why_url && uplink->source_header
               ? TM_OK
               : tm_fail_memory(err);
}

enum tm_status uplink_open(const struct uplink_options *options, struct uplink **out, struct tm_error *err)
{
    struct uplink *uplink = calloc(1, sizeof *uplink);
    if (!uplink)
        return tm_fail_memory(err);
    uplink->options = *options;
    enum tm_status status = set_up(uplink, err);
    if (status == TM_OK)
        *out = uplink;
    else
        uplink_close(uplink);
    return status;
}

void uplink_close(struct uplink *uplink)
{
    if (!uplink)
        return;
    tm_fetch_free(uplink->fetch);
    free(uplink->push_url);
    free(uplink->probe_url);
    free(uplink->why_url);
    free(uplink->source_header);
    free(uplink->token);
    free(uplink);
}

/* A wrong token or address will be mended, so those answers keep the batch. */
static enum push_result result_of(int status)
{
    if (status >= 200 && status < 300)
        return PUSH_DELIVERED;
    if (status == 400 || status == 409 || status == 413 || status == 415 || status == 422)
        return PUSH_REFUSED;
    return status == 500 ? PUSH_CHOKED : PUSH_FAILED;
}

static bool is_web_page(const struct tm_fetch_reply *reply)
{
    return tm_slice_starts_with(tm_slice_trim(reply->body), "<");
}

static struct push_reply exchange(struct uplink *uplink, struct tm_fetch_request request)
{
    request.token = uplink->token;
    request.ca_file = uplink->options.ca_file;
    request.timeout_ms = TIMEOUT_MS;
    request.max_reply_bytes = MAX_REPLY_BYTES;
    request.cancel = uplink->options.cancel;

    struct push_reply outcome = {.result = PUSH_FAILED};
    struct tm_fetch_reply reply;
    if (tm_fetch(uplink->fetch, &request, &reply, &outcome.cause) != TM_OK)
        return outcome;

    outcome.result = result_of(reply.status);
    outcome.status = reply.status;
    outcome.is_vague =
        outcome.result == PUSH_DELIVERED && reply.status != 204 && !tm_slice_starts_with(reply.body, "why ");
    outcome.retry_after_ms = reply.retry_after_ms;
    outcome.date_ms = reply.date_ms;
    if (outcome.is_vague && is_web_page(&reply)) {
        outcome.result = PUSH_FAILED;
        tm_error_set(&outcome.cause, "HTTP %d with a web page, which is no collector's answer", reply.status);
    } else if (reply.redirect) {
        tm_fetch_describe_status(&reply, &outcome.cause);
    } else if (outcome.result != PUSH_DELIVERED) {
        struct tm_slice line = tm_slice_trim(tm_slice_take_until(&reply.body, '\n'));
        tm_error_set(&outcome.cause, "HTTP %d %s", reply.status, name_of(line).text);
    }
    if (reply.status == 200)
        examiner_ask(uplink->options.examiner, reply.body);
    if (reply.status == 401 || reply.status == 403)
        uplink_reread_token(uplink, NULL);
    return outcome;
}

struct push_reply uplink_ask_time(struct uplink *uplink)
{
    return exchange(uplink, (struct tm_fetch_request){.url = uplink->probe_url});
}

static void send_examination(struct uplink *uplink)
{
    const struct tm_fetch_request request = {
        .url = uplink->why_url,
        .content_type = "application/json",
        .body = examiner_answer(uplink->options.examiner),
        .headers = (const char *const[]){uplink->source_header},
        .header_count = 1,
    };
    if (!request.body.len)
        return;
    struct push_reply reply = exchange(uplink, request);
    if (!reply.status || reply.status == 429 || reply.status >= 500)
        return;
    if (reply.result != PUSH_DELIVERED)
        tm_log("the collector refused an examination: %s", reply.cause.message);
    examiner_delivered(uplink->options.examiner);
}

/* A sign-in page, or a proxy that has no route, says yes to whatever it is asked. A receiver knows its paths. */
static void doubt_delivery(struct uplink *uplink, struct push_reply *reply)
{
    char *url = tm_fetch_join(uplink->options.collector, "/-/no-such-page");
    int status = url ? exchange(uplink, (struct tm_fetch_request){.url = url}).status : 0;
    free(url);
    uplink->knows_its_paths = status != reply->status;
    if (uplink->knows_its_paths)
        return;
    reply->result = PUSH_FAILED;
    tm_error_set(&reply->cause, "HTTP %d to any path, which is no collector's answer", reply->status);
}

static struct push_reply post_batch(struct uplink *uplink, struct tm_slice gzipped)
{
    const char *const headers[] = {"Content-Encoding: gzip", uplink->source_header, "X-Tidemark-Why: ready"};
    const struct tm_fetch_request request = {
        .url = uplink->push_url,
        .content_type = PROMTEXT_CONTENT_TYPE,
        .body = gzipped,
        .headers = headers,
        .header_count = TM_COUNT(headers) - !examiner_is_ready(uplink->options.examiner),
    };
    struct push_reply reply = exchange(uplink, request);
    uplink->knows_its_paths &= reply.result == PUSH_DELIVERED;
    if (reply.result == PUSH_DELIVERED && reply.is_vague && !uplink->knows_its_paths)
        doubt_delivery(uplink, &reply);
    return reply;
}

struct push_reply uplink_push_nothing(struct uplink *uplink)
{
    struct push_reply reply = {.result = PUSH_FAILED};
    struct tm_buffer empty = {0};
    if (tm_gzip(TM_SLICE("# check\n"), &empty, &reply.cause) == TM_OK)
        reply = post_batch(uplink, tm_buffer_slice(&empty));
    tm_buffer_free(&empty);
    return reply;
}

struct push_reply uplink_push(struct uplink *uplink, struct tm_slice gzipped)
{
    struct push_reply reply = post_batch(uplink, gzipped);
    /* 400 is also what a TLS port says to plain HTTP, and VictoriaMetrics to a wrong path. If an empty push is taken,
     * that may have been mended just now, so the batch gets a second try. */
    if (reply.result == PUSH_REFUSED) {
        if (uplink_push_nothing(uplink).result == PUSH_DELIVERED)
            reply = post_batch(uplink, gzipped);
        else
            reply.result = PUSH_FAILED;
    }
    if (reply.result == PUSH_DELIVERED)
        send_examination(uplink);
    return reply;
}
