/* A program's versions, and two of them side by side. */
#include "collector/fleet/versions.h"

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "common/base/clock.h"
#include "common/text/json_fields.h"

#define SIZE_SPAN_MS TM_HOURS(1)

static void write_version(struct reader *reader, struct tm_slice program, const struct version *version,
                          struct tm_json *json)
{
    const struct table *keep = reader->newest;
    enum measure measure;
    double bytes = versions_size(reader, program, version, SIZE_SPAN_MS, &measure).typical;
    reader_release(reader, keep);
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "version"), version->name);
    tm_json_put_time(json, "first_seen", version->first_seen_ms);
    tm_json_put_time(json, "last_seen", version->last_seen_ms);
    tm_json_bool(tm_json_key(json, "running"), version->processes > 0);
    tm_json_put_number(json, "hosts", version->hosts);
    tm_json_put_number(json, "processes", version->processes);
    tm_json_put_number(json, "bytes_per_process", round(bytes));
    if (!isnan(bytes))
        tm_json_text(tm_json_key(json, "measure"), measure_name(measure));
    tm_json_close(json, '}');
}

static enum tm_status list_versions(struct api_call *call, struct tm_error *err)
{
    struct tm_slice program;
    TM_TRY(api_required(call, "program", &program, err));
    struct reader reader = fleet_reader(call);
    struct versions versions = versions_read(&reader, program, 0);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < versions.count; i++)
        write_version(&reader, program, &versions.items[i], &json);
    tm_json_close(&json, ']');
    return fleet_close(call, &reader, err);
}

static enum tm_status write_comparison(struct reader *reader, struct versions versions, struct tm_slice a_name,
                                       struct tm_slice b_name, struct tm_json *json, struct tm_error *err)
{
    const struct version *a = versions_find(versions, a_name), *b = versions_find(versions, b_name);
    if (!a || !b)
        return tm_fail(err, TM_NOT_FOUND, "no version \"%.*s\" of \"%.*s\" has been seen",
                       TM_SLICE_ARG(a ? b_name : a_name), TM_SLICE_ARG(versions.program));
    struct version_comparison sizes = versions_compare(reader, versions.program, a, SIZE_SPAN_MS, b, SIZE_SPAN_MS);
    if (isnan(sizes.a.typical + sizes.b.typical))
        return tm_fail(err, TM_NOT_FOUND,
                       "the two versions have no measure of memory and count of processes in common");
    size_t count;
    const struct mapping_change *mappings = versions_compare_mappings(reader, versions.program, a, b, &count);
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "program"), versions.program);
    tm_json_string(tm_json_key(json, "a"), a->name);
    tm_json_string(tm_json_key(json, "b"), b->name);
    tm_json_text(tm_json_key(json, "measure"), measure_name(sizes.measure));
    tm_json_put_number(json, "a_bytes", round(sizes.a.typical));
    tm_json_put_number(json, "b_bytes", round(sizes.b.typical));
    tm_json_put_number(json, "a_processes", a->processes);
    tm_json_put_number(json, "b_processes", b->processes);
    tm_json_put_number(json, "total_change_bytes", round((sizes.b.typical - sizes.a.typical) * b->processes) + 0.0);
    mappings_write_json(mappings, count, tm_json_key(json, "mappings"));
    tm_json_close(json, '}');
    return TM_OK;
}

static enum tm_status compare_versions(struct api_call *call, struct tm_error *err)
{
    struct tm_slice program, a, b;
    TM_TRY(api_required(call, "program", &program, err));
    TM_TRY(api_required(call, "a", &a, err));
    TM_TRY(api_required(call, "b", &b, err));
    struct reader reader = fleet_reader(call);
    struct tm_json json = {.out = &call->out};
    reader_check(&reader, write_comparison(&reader, versions_read(&reader, program, 0), a, b, &json, err), err);
    return fleet_close(call, &reader, err);
}

const struct route api_versions_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/versions", .access = ROUTE_READ, .handle = list_versions},
    {.methods = HTTP_GET, .path = "/api/v1/compare", .access = ROUTE_READ, .handle = compare_versions},
    {0},
};
