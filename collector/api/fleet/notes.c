/* Mutes and marks: what people say about the fleet. */
#include <jansson.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/findings/findings.h"
#include "collector/findings/marks.h"
#include "common/text/json_fields.h"
#include "common/text/text_input.h"
#include "common/text/units.h"

/* The selector for a row names each of its hosts. */
enum { MAX_BODY_BYTES = 1024 * 1024, MAX_MATCH_BYTES = 512 * 1024, MAX_TEXT_BYTES = 4096 };

/* The year 10000, which a time in milliseconds passes by far. */
#define LATEST_TIME_MS INT64_C(253402300800000)

static enum tm_status parse_body(const struct api_call *call, json_t **out, struct tm_error *err)
{
    struct tm_slice body = http_body(call->request);
    json_error_t error;
    if (body.len > MAX_BODY_BYTES)
        return tm_fail(err, TM_INVALID, "the body is over the limit of %d bytes", MAX_BODY_BYTES);
    TM_TRY(text_receive(&body, err));
    if (!(*out = json_loadb(body.len ? body.ptr : "", body.len, 0, &error)))
        return tm_fail(err, TM_INVALID, "the body is not JSON: line %d: %s", error.line, error.text);
    return json_is_object(*out) ? TM_OK : tm_fail(err, TM_INVALID, "the body must be a JSON object");
}

static enum tm_status check_fields(json_t *body, const char *known, struct tm_error *err)
{
    for (void *at = json_object_iter(body); at; at = json_object_iter_next(body, at))
        if (!label_names_include(known, tm_slice_of(json_object_iter_key(at))))
            return tm_fail(err, TM_INVALID, "unknown field \"%s\": expected %s", json_object_iter_key(at), known);
    return TM_OK;
}

/* Empty when absent. */
static enum tm_status text_field(const json_t *body, const char *name, size_t most_bytes, struct tm_slice *out,
                                 struct tm_error *err)
{
    const json_t *field = json_object_get(body, name);
    if (field && !json_is_null(field) && !json_is_string(field))
        return tm_fail(err, TM_INVALID, "%s: expected a string", name);
    *out = tm_slice_trim(tm_slice_of(json_string_value(field)));
    if (out->len > most_bytes)
        return tm_fail(err, TM_INVALID, "%s: over the limit of %zu bytes", name, most_bytes);
    return TM_OK;
}

static enum tm_status match_field(struct api_call *call, const json_t *body,
                                  enum tm_status (*parse)(struct tm_slice, struct tm_arena *, struct selector *,
                                                          struct tm_error *),
                                  struct tm_slice *out, struct tm_error *err)
{
    struct selector selector;
    TM_TRY(text_field(body, "match", MAX_MATCH_BYTES, out, err));
    enum tm_status status = out->len ? parse(*out, call->arena, &selector, err) : TM_OK;
    return status == TM_OK ? TM_OK : tm_wrap(err, TM_INVALID, "match");
}

/* Unix seconds or RFC 3339, or with `from_ms` also a duration from then. When absent, *out_ms stays. */
static enum tm_status time_field(const json_t *body, const char *name, const int64_t *from_ms, int64_t *out_ms,
                                 struct tm_error *err)
{
    const json_t *field = json_object_get(body, name);
    struct tm_slice text = tm_slice_of(json_string_value(field));
    double time_ms = json_number_value(field) * 1000;
    int64_t parsed_ms;
    if (!field || json_is_null(field))
        return TM_OK;
    if (from_ms && tm_parse_duration(text, &parsed_ms, err) == TM_OK)
        time_ms = (double)*from_ms + (double)parsed_ms;
    else if (tm_parse_time(text, &parsed_ms, err) == TM_OK)
        time_ms = (double)parsed_ms;
    else if (!json_is_number(field))
        return tm_fail(err, TM_INVALID, "%s: expected Unix seconds or RFC 3339%s", name,
                       from_ms ? ", or a duration such as 2h" : "");
    if (time_ms < 0 || time_ms >= (double)LATEST_TIME_MS)
        return tm_fail(err, TM_INVALID, "%s: not between 1970 and 9999; a number is taken for seconds", name);
    *out_ms = llround(time_ms);
    return TM_OK;
}

static enum tm_status with_body(struct api_call *call,
                                enum tm_status (*handle)(struct api_call *, json_t *, struct tm_error *),
                                struct tm_error *err)
{
    json_t *body = NULL;
    enum tm_status status = parse_body(call, &body, err);
    if (status == TM_OK)
        status = handle(call, body, err);
    json_decref(body);
    return status;
}

static enum tm_status delete_by_id(struct api_call *call,
                                   enum tm_status (*remove)(struct db *, int64_t, struct tm_error *),
                                   struct tm_error *err)
{
    struct tm_slice rest = call->segment;
    int64_t id;
    if (!tm_slice_take_i64(&rest, &id) || rest.len)
        return tm_fail(err, TM_NOT_FOUND, "\"%.*s\" is no id: expected a number", TM_SLICE_ARG(call->segment));
    TM_TRY(remove(call->api->db, id, err));
    tm_buffer_printf(&call->out, "{\"id\":%lld}", (long long)id);
    return TM_OK;
}

static enum tm_status list_mutes(struct api_call *call, struct tm_error *err)
{
    struct mute_list mutes;
    TM_TRY(findings_mutes(call->api->findings, call->arena, &mutes, err));
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < mutes.count; i++)
        mute_write_json(&mutes.items[i], &json);
    tm_json_close(&json, ']');
    return TM_OK;
}

static enum tm_status add_mute(struct api_call *call, json_t *body, struct tm_error *err)
{
    struct mute mute = {.created_ms = findings_guarded_ms(call->api->findings), .until_ms = -1};
    TM_TRY(check_fields(body, "match, until, comment", err));
    TM_TRY(match_field(call, body, finding_parse_selector, &mute.match, err));
    TM_TRY(time_field(body, "until", &mute.created_ms, &mute.until_ms, err));
    TM_TRY(text_field(body, "comment", MAX_TEXT_BYTES, &mute.comment, err));
    if (mute.match.len == 0)
        return tm_fail(err, TM_INVALID, "match: missing; give a selector such as {program=\"java\"}, or {} for all");
    if (mute.until_ms <= mute.created_ms)
        return tm_fail(err, TM_INVALID, "until: %s; give a time to come, or a duration such as 2h",
                       mute.until_ms < 0 ? "missing" : "in the past");
    TM_TRY(mutes_add(call->api->db, &mute, err));
    mute_write_json(&mute, &(struct tm_json){.out = &call->out});
    return TM_OK;
}

static enum tm_status post_mute(struct api_call *call, struct tm_error *err)
{
    return with_body(call, add_mute, err);
}

static enum tm_status delete_mute(struct api_call *call, struct tm_error *err)
{
    return delete_by_id(call, mutes_delete, err);
}

static void write_mark(const struct mark *mark, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_int(tm_json_key(json, "id"), mark->id);
    tm_json_string(tm_json_key(json, "match"), mark->match);
    tm_json_put_time(json, "time", mark->time_ms);
    tm_json_string(tm_json_key(json, "text"), mark->text);
    tm_json_close(json, '}');
}

static enum tm_status list_marks(struct api_call *call, struct tm_error *err)
{
    int64_t start_ms = INT64_MIN, end_ms = INT64_MAX;
    TM_TRY(api_time(call, "start", &start_ms, err));
    TM_TRY(api_time(call, "end", &end_ms, err));
    struct fleet fleet = api_fleet(call);
    struct mark *marks = NULL;
    size_t count = 0;
    reader_check(&fleet.reader,
                 marks_load(call->api->db, start_ms, end_ms,
                            api_labels(call, &fleet.reader, LABEL_HOST "," LABEL_PROGRAM), call->arena, &marks, &count,
                            err),
                 err);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < count; i++)
        write_mark(&marks[i], &json);
    tm_json_close(&json, ']');
    return api_fleet_close(call, &fleet, err);
}

static enum tm_status add_mark(struct api_call *call, json_t *body, struct tm_error *err)
{
    struct mark mark = {.time_ms = call->now_ms};
    TM_TRY(check_fields(body, "match, time, text", err));
    TM_TRY(match_field(call, body, selector_parse, &mark.match, err));
    TM_TRY(time_field(body, "time", NULL, &mark.time_ms, err));
    TM_TRY(text_field(body, "text", MAX_TEXT_BYTES, &mark.text, err));
    if (mark.text.len == 0)
        return tm_fail(err, TM_INVALID, "text: missing; say what happened");
    TM_TRY(marks_add(call->api->db, &mark, err));
    write_mark(&mark, &(struct tm_json){.out = &call->out});
    return TM_OK;
}

static enum tm_status post_mark(struct api_call *call, struct tm_error *err)
{
    return with_body(call, add_mark, err);
}

static enum tm_status delete_mark(struct api_call *call, struct tm_error *err)
{
    return delete_by_id(call, marks_delete, err);
}

const struct route api_notes_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/mutes", .access = ROUTE_READ, .handle = list_mutes},
    {.methods = HTTP_POST, .path = "/api/v1/mutes", .access = ROUTE_ADMIN, .handle = post_mute},
    {.methods = HTTP_DELETE, .path = "/api/v1/mutes/{id}", .access = ROUTE_ADMIN, .handle = delete_mute},
    {.methods = HTTP_GET, .path = "/api/v1/marks", .access = ROUTE_READ, .handle = list_marks},
    {.methods = HTTP_POST, .path = "/api/v1/marks", .access = ROUTE_ADMIN, .handle = post_mark},
    {.methods = HTTP_DELETE, .path = "/api/v1/marks/{id}", .access = ROUTE_ADMIN, .handle = delete_mark},
    {0},
};
