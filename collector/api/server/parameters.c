/* A call's parameters: from a form body and the URL, and then as times, durations and counts. */
#include "collector/api/server/call.h"

#include "common/text/number.h"
#include "common/text/units.h"

#include <math.h>

enum { MAX_PARAMETERS = 10000, MAX_FORM_MIB = 4 };

struct gatherer {
    struct http_parameter *items; /* NULL while counting */
    size_t count;
};

static void gather(void *context, struct http_parameter parameter)
{
    struct gatherer *gatherer = context;
    if (gatherer->items)
        gatherer->items[gatherer->count] = parameter;
    gatherer->count++;
}

static enum tm_status allocate(struct call *call, size_t count, struct http_parameter **out, struct tm_error *err)
{
    if (count > MAX_PARAMETERS)
        return tm_fail(err, TM_INVALID, "the request has more than the limit of %d parameters", MAX_PARAMETERS);
    *out = TM_NEW(&call->arena, struct http_parameter, count + 1);
    return *out ? TM_OK : tm_fail_memory(err);
}

/* The text lies in our own copy of the body, where its separator can become a NUL. */
static struct tm_slice decode(char *copy, struct tm_slice text)
{
    char *start = copy + (text.ptr - copy);
    start[text.len] = '\0';
    return (struct tm_slice){start, http_decode_form_text(start)};
}

enum tm_status call_load_form(struct call *call, struct tm_error *err)
{
    struct tm_slice type = http_header(call->public.request, "Content-Type");
    struct tm_slice body = http_body(call->public.request);
    if (body.len > (size_t)MAX_FORM_MIB << 20) {
        call->public.code = 413;
        return tm_fail(err, TM_LIMIT, "the body is larger than this route's limit of %d MiB", MAX_FORM_MIB);
    }
    if (!body.len ||
        !tm_slice_is_ignoring_case(tm_slice_trim(tm_slice_take_until(&type, ';')), "application/x-www-form-urlencoded"))
        return TM_OK;

    size_t count = 0;
    for (struct tm_slice rest = body; rest.len; count++)
        tm_slice_take_until(&rest, '&');
    struct http_parameter *items = NULL;
    TM_TRY(allocate(call, count, &items, err));
    struct tm_slice rest = tm_arena_copy(&call->arena, body);
    char *copy = (char *)rest.ptr;
    if (!copy)
        return tm_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        struct tm_slice value = tm_slice_take_until(&rest, '&');
        items[i].name = decode(copy, tm_slice_take_until(&value, '='));
        items[i].value = value.len ? decode(copy, value) : TM_SLICE("");
    }
    call->public.parameters = items;
    call->public.parameter_count = count;
    return TM_OK;
}

enum tm_status api_load_parameters(struct api_call *call, struct tm_error *err)
{
    if (call->arena)
        return TM_OK;
    call->arena = &call_of(call)->arena;
    struct gatherer gatherer = {NULL, call->parameter_count};
    http_visit_arguments(call->request, gather, &gatherer);
    TM_TRY(allocate(call_of(call), gatherer.count, &gatherer.items, err));
    for (gatherer.count = 0; gatherer.count < call->parameter_count;)
        gather(&gatherer, call->parameters[gatherer.count]);
    http_visit_arguments(call->request, gather, &gatherer);
    call->parameters = gatherer.items;
    call->parameter_count = gatherer.count;
    return TM_OK;
}

bool api_next(const struct api_call *call, const char *name, size_t *cursor, struct tm_slice *out)
{
    while (*cursor < call->parameter_count) {
        const struct http_parameter *parameter = &call->parameters[(*cursor)++];
        if (parameter->value.len && tm_slice_is(parameter->name, name)) {
            *out = parameter->value;
            return true;
        }
    }
    return false;
}

struct tm_slice api_text(const struct api_call *call, const char *name)
{
    size_t cursor = 0;
    struct tm_slice value = TM_SLICE("");
    api_next(call, name, &cursor, &value);
    return value;
}

enum tm_status api_required(const struct api_call *call, const char *name, struct tm_slice *out, struct tm_error *err)
{
    *out = api_text(call, name);
    return out->len ? TM_OK : tm_fail(err, TM_INVALID, "missing parameter \"%s\"", name);
}

static enum tm_status blame(const char *name, enum tm_status status, struct tm_error *err)
{
    return status == TM_OK ? TM_OK : tm_wrap(err, TM_INVALID, "invalid parameter \"%s\"", name);
}

enum tm_status api_time(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err)
{
    struct tm_slice text = api_text(call, name);
    /* Prometheus's Go client writes "no bound" as its smallest and largest time, whose years RFC 3339 cannot hold. */
    if (tm_slice_starts_with(text, "-292273086-05-16T"))
        *out_ms = -(INT64_C(1) << 62);
    else if (tm_slice_starts_with(text, "292277025-08-18T"))
        *out_ms = INT64_C(1) << 62;
    else if (text.len)
        return blame(name, tm_parse_time(text, out_ms, err), err);
    return TM_OK;
}

enum tm_status api_duration(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err)
{
    struct tm_slice text = api_text(call, name);
    double seconds = 0;
    if (!text.len)
        return TM_OK;
    if (!tm_parse_double(text, &seconds))
        return blame(name, tm_parse_duration(text, out_ms, err), err);
    if (!(fabs(seconds) < 1e15))
        return blame(name, tm_fail(err, TM_INVALID, "%.*s seconds is out of range", TM_SLICE_ARG(text)), err);
    *out_ms = llround(seconds * 1000);
    return TM_OK;
}

enum tm_status api_count(const struct api_call *call, const char *name, uint64_t *out, struct tm_error *err)
{
    struct tm_slice text = api_text(call, name);
    struct tm_slice rest = text;
    if (!text.len || (tm_slice_take_u64(&rest, out) && !rest.len))
        return TM_OK;
    return blame(name, tm_fail(err, TM_INVALID, "\"%.*s\" is not a whole number from 0 up", TM_SLICE_ARG(text)), err);
}

enum tm_status api_switch(const struct api_call *call, const char *name, bool *out, struct tm_error *err)
{
    struct tm_slice text = api_text(call, name);
    if (tm_slice_is_ignoring_case(text, "true") || tm_slice_is(text, "1"))
        *out = true;
    else if (tm_slice_is_ignoring_case(text, "false") || tm_slice_is(text, "0"))
        *out = false;
    else if (text.len)
        return blame(name, tm_fail(err, TM_INVALID, "\"%.*s\" is neither true nor false", TM_SLICE_ARG(text)), err);
    return TM_OK;
}
