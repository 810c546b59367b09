#include "collector/history/reply.h"

#include <math.h>
#include <stdlib.h>

#include "common/text/number.h"

struct walk {
    struct tm_slice rest;
    struct reply_reader *reader;
    json_t *small_members; /* all but the data, by name */
    bool has_items;
    struct tm_error *err;
};

enum tm_status reply_malformed(struct tm_error *err)
{
    return tm_fail(err, TM_UNAVAILABLE, "its answer is not in the form of Prometheus's query API");
}

static bool take_symbol(struct walk *walk, const char *symbol)
{
    walk->rest = tm_slice_trim(walk->rest);
    return tm_slice_take_prefix(&walk->rest, symbol);
}

static enum tm_status take_value(struct walk *walk, json_t **out)
{
    size_t flags = JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_error_t outcome;
    *out = walk->rest.len ? json_loadb(walk->rest.ptr, walk->rest.len, flags, &outcome) : NULL;
    if (!*out)
        return reply_malformed(walk->err);
    tm_slice_take(&walk->rest, (size_t)outcome.position);
    return TM_OK;
}

static enum tm_status read_items(struct walk *walk)
{
    walk->has_items = true;
    if (take_symbol(walk, "]"))
        return TM_OK;
    do {
        json_t *item = NULL;
        TM_TRY(tm_deadline_check(walk->reader->deadline, walk->err));
        TM_TRY(take_value(walk, &item));
        enum tm_status status = walk->reader->take(walk->reader->context, item, walk->err);
        json_decref(item);
        TM_TRY(status);
    } while (take_symbol(walk, ","));
    return take_symbol(walk, "]") ? TM_OK : reply_malformed(walk->err);
}

static enum tm_status read_members(struct walk *walk, bool in_data);

static enum tm_status read_member(struct walk *walk, const char *name, bool in_data)
{
    if (!name || !take_symbol(walk, ":"))
        return reply_malformed(walk->err);
    if (strcmp(name, in_data ? "result" : "data") == 0) {
        if (take_symbol(walk, "["))
            return read_items(walk);
        if (!in_data && take_symbol(walk, "{"))
            return read_members(walk, true);
        /* Go writes an empty list as null. */
        walk->has_items = take_symbol(walk, "null");
        return walk->has_items ? TM_OK : reply_malformed(walk->err);
    }
    json_t *value = NULL;
    TM_TRY(take_value(walk, &value));
    return json_object_set_new(walk->small_members, name, value) == 0 ? TM_OK : tm_fail_memory(walk->err);
}

static enum tm_status read_members(struct walk *walk, bool in_data)
{
    do {
        json_t *name = NULL;
        TM_TRY(take_value(walk, &name));
        enum tm_status status = read_member(walk, json_string_value(name), in_data);
        json_decref(name);
        TM_TRY(status);
    } while (take_symbol(walk, ","));
    return take_symbol(walk, "}") ? TM_OK : reply_malformed(walk->err);
}

static struct tm_slice member_text(const struct walk *walk, const char *name)
{
    return tm_slice_of(json_string_value(json_object_get(walk->small_members, name)));
}

/* VictoriaMetrics has a flag for a missing part. Prometheus and Thanos have a warning, which unlike their remarks on
 * the query itself does not start with "PromQL". */
static enum tm_status check_complete(const struct walk *walk)
{
    if (json_is_true(json_object_get(walk->small_members, "isPartial")))
        return tm_fail(walk->err, TM_UNAVAILABLE, "it answered in part, since some of its nodes are away");
    json_t *warnings = json_object_get(walk->small_members, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        struct tm_slice text = tm_slice_of(json_string_value(json_array_get(warnings, i)));
        if (!tm_slice_starts_with(text, "PromQL ") && !tm_slice_contains(text, "truncated due to limit"))
            return tm_fail(walk->err, TM_UNAVAILABLE, "it answered in part: %.*s", TM_SLICE_ARG(text));
    }
    return TM_OK;
}

static enum tm_status read_success(struct walk *walk)
{
    static const char *const type_names[] = {[HISTORY_SCALAR] = "scalar",
                                             [HISTORY_VECTOR] = "vector",
                                             [HISTORY_MATRIX] = "matrix",
                                             [HISTORY_STRING] = "string"};
    TM_TRY(take_symbol(walk, "{") ? read_members(walk, false) : reply_malformed(walk->err));
    if (tm_slice_is(member_text(walk, "status"), "error"))
        return tm_fail(walk->err, TM_UNAVAILABLE, "%.*s", TM_SLICE_ARG(member_text(walk, "error")));
    if (!tm_slice_is(member_text(walk, "status"), "success") || !walk->has_items)
        return reply_malformed(walk->err);
    for (size_t i = 0; i < TM_COUNT(type_names); i++)
        if (tm_slice_is(member_text(walk, "resultType"), type_names[i]))
            walk->reader->type = (enum history_type)i;
    return check_complete(walk);
}

/* VictoriaMetrics quotes the whole query before the cause, so it is the middle of a long message that must go. */
static void set_cause(struct tm_slice cause, struct tm_error *err)
{
    enum { HEAD_BYTES = 30, TAIL_BYTES = 150 };
    if (cause.len <= HEAD_BYTES + TAIL_BYTES)
        tm_error_set(err, "%.*s", TM_SLICE_ARG(cause));
    else
        tm_error_set(err, "%.*s...%s", HEAD_BYTES, cause.ptr, cause.ptr + cause.len - TAIL_BYTES);
}

static enum tm_status read_refusal(int code, struct tm_slice body, struct tm_error *err)
{
    enum { MAX_ENVELOPE_BYTES = 1 << 20 };
    json_t *envelope = body.len ? json_loadb(body.ptr, TM_MIN(body.len, MAX_ENVELOPE_BYTES), 0, NULL) : NULL;
    const char *cause = json_string_value(json_object_get(envelope, "error"));
    bool timed_out = tm_slice_is(tm_slice_of(json_string_value(json_object_get(envelope, "errorType"))), "timeout");
    enum tm_status status = !cause        ? TM_UNAVAILABLE
                            : code == 400 ? TM_INVALID
                            : code == 422 ? TM_UNSUPPORTED
                            : timed_out   ? TM_TIMEOUT
                                          : TM_UNAVAILABLE;
    if (code == 401 || code == 403)
        tm_error_set(err, "it answered %d: check --upstream-token-file and --upstream-header", code);
    else if (cause && code != 404)
        set_cause(tm_slice_of(cause), err);
    else
        tm_error_set(err, "it answered %d%s", code,
                     code == 404 || code == 400 ? ": --engine takes the address before /api/v1/query" : "");
    json_decref(envelope);
    return status;
}

enum tm_status reply_read(int code, struct tm_slice body, struct reply_reader *reader, struct tm_error *err)
{
    if (code != 200)
        return read_refusal(code, body, err);
    struct walk walk = {.rest = body, .reader = reader, .small_members = json_object(), .err = err};
    enum tm_status status = walk.small_members ? read_success(&walk) : tm_fail_memory(err);
    json_decref(walk.small_members);
    return status;
}

enum tm_status reply_text(json_t *item, struct tm_slice *out, struct tm_error *err)
{
    *out = (struct tm_slice){json_string_value(item), json_string_length(item)};
    return out->ptr ? TM_OK : reply_malformed(err);
}

enum tm_status reply_labels(json_t *item, struct tm_buffer *packed, struct tm_error *err)
{
    if (!json_is_object(item))
        return reply_malformed(err);
    struct label *labels = calloc(json_object_size(item) + 1, sizeof *labels);
    enum tm_status status = labels ? TM_OK : tm_fail_memory(err);
    size_t count = 0;
    for (void *at = json_object_iter(item); at && status == TM_OK; at = json_object_iter_next(item, at)) {
        labels[count].name = tm_slice_of(json_object_iter_key(at));
        status = reply_text(json_object_iter_value(at), &labels[count++].value, err);
    }
    tm_buffer_clear(packed);
    if (status == TM_OK)
        status = labels_pack(labels, count, packed, err);
    free(labels);
    return status;
}

enum tm_status reply_point(json_t *item, int64_t *time_ms, double *value, struct tm_error *err)
{
    json_t *seconds = json_array_get(item, 0);
    struct tm_slice text;
    TM_TRY(reply_text(json_array_get(item, 1), &text, err));
    if (!json_is_number(seconds) || fabs(json_number_value(seconds)) > 0x1p52 || !tm_parse_double(text, value))
        return reply_malformed(err);
    *time_ms = llround(json_number_value(seconds) * 1000);
    return TM_OK;
}
