#include "collector/forward/forward.h"

#include "collector/forward/target.h"

#include <stdlib.h>

#define STOP_GRACE_NS INT64_C(1000000000)
enum { MAX_REPLY_BYTES = 4 * 1024 * 1024 };

struct forward {
    struct tm_arena arena;
    const char **names;
    struct forward_target **targets;
    size_t count;
};

static bool has_header(const struct forward_options *options, const char *name)
{
    for (size_t i = 0; i < options->header_count; i++) {
        struct tm_slice header = tm_slice_of(options->headers[i]);
        if (tm_slice_is_ignoring_case(tm_slice_take_until(&header, ':'), name))
            return true;
    }
    return false;
}

/* What the requests to all targets share. False without memory. */
static bool make_request(struct tm_arena *arena, const struct forward_options *options, struct tm_fetch_request *out)
{
    const char **headers = TM_NEW(arena, const char *, options->header_count + 3);
    if (!headers)
        return false;
    size_t count = 0;
    for (; count < options->header_count; count++)
        headers[count] = options->headers[count];
    headers[count++] = "Content-Encoding: snappy";
    headers[count++] = "X-Prometheus-Remote-Write-Version: 0.1.0";
    if (options->source && !has_header(options, "X-Tidemark-Source"))
        headers[count++] = tm_arena_printf(arena, "X-Tidemark-Source: %s", options->source);
    *out = (struct tm_fetch_request){
        .content_type = "application/x-protobuf",
        .headers = headers,
        .header_count = count,
        .ca_file = options->ca_file,
        .max_reply_bytes = MAX_REPLY_BYTES,
    };
    return headers[count - 1] != NULL;
}

static bool is_taken(const struct forward *forward, const char *name)
{
    for (size_t i = 0; i < forward->count; i++)
        if (strcmp(forward->names[i], name) == 0)
            return true;
    return false;
}

/* The address without its secrets, so that a new password keeps the cursor. Those that differ only there get #2, #3...
 * NULL without memory. */
static const char *make_name(struct forward *forward, const char *url)
{
    char *public_url = tm_fetch_public_url(url);
    const char *name = public_url ? tm_arena_printf(&forward->arena, "%s", public_url) : NULL;
    for (int number = 2; name && is_taken(forward, name); number++)
        name = tm_arena_printf(&forward->arena, "%s#%d", public_url, number);
    free(public_url);
    return name;
}

static enum tm_status add_targets(struct forward *forward, const struct forward_options *options, struct tm_error *err)
{
    struct target_options target = {.min_interval_ms = options->min_interval_ms, .clock = options->clock};
    forward->names = TM_NEW(&forward->arena, const char *, options->url_count);
    forward->targets = TM_NEW(&forward->arena, struct forward_target *, options->url_count);
    if (!forward->names || !forward->targets || !make_request(&forward->arena, options, &target.request))
        return tm_fail_memory(err);

    for (size_t i = 0; i < options->url_count; i++) {
        TM_TRY(tm_fetch_check_url(options->urls[i], err));
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options->urls[earlier], options->urls[i]) == 0)
                return tm_fail(err, TM_INVALID, "%s is given twice", forward->names[earlier]);
        target.request.url = options->urls[i];
        target.name = forward->names[i] = make_name(forward, options->urls[i]);
        forward->targets[i] = target.name ? target_new(&target) : NULL;
        if (!forward->targets[i])
            return tm_fail_memory(err);
        forward->count++;
        /* VictoriaMetrics answers 204 there, and stores nothing. */
        if (strstr(target.name, "/api/v1/import"))
            return tm_fail(err, TM_INVALID, "%s takes text: remote write goes to /api/v1/write", target.name);
    }
    return TM_OK;
}

enum tm_status forward_new(const struct forward_options *options, struct forward **out, struct tm_error *err)
{
    struct forward *forward = calloc(1, sizeof *forward);
    if (!forward)
        return tm_fail_memory(err);
    enum tm_status status = add_targets(forward, options, err);
    if (status == TM_OK)
        *out = forward;
    else
        forward_free(forward);
    return status;
}

const char *const *forward_feeds(const struct forward *forward)
{
    return forward->names;
}

enum tm_status forward_set_token(struct forward *forward, const char *token, struct tm_error *err)
{
    for (size_t i = 0; i < forward->count; i++)
        TM_TRY(target_set_token(forward->targets[i], token, err));
    return TM_OK;
}

enum tm_status forward_start(struct forward *forward, struct store *store, struct metadata *metadata,
                             struct tm_error *err)
{
    for (size_t i = 0; i < forward->count; i++)
        TM_TRY(target_start(forward->targets[i], store, metadata, err));
    return TM_OK;
}

void forward_free(struct forward *forward)
{
    if (!forward)
        return;
    int64_t deadline_ns = tm_monotonic_ns() + STOP_GRACE_NS;
    for (size_t i = 0; i < forward->count; i++)
        target_stop(forward->targets[i]);
    for (size_t i = 0; i < forward->count; i++)
        target_free(forward->targets[i], deadline_ns);
    tm_arena_free(&forward->arena);
    free(forward);
}

size_t forward_count(const struct forward *forward)
{
    return forward ? forward->count : 0;
}

struct forward_health forward_health(struct forward *forward, size_t target)
{
    return target_health(forward->targets[target]);
}

void forward_report(struct forward *forward, const struct metric_sink *sink)
{
    for (size_t i = 0; i < forward->count; i++)
        target_report(forward->targets[i], sink);
}
