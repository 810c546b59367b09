/* A program's versions, and two of them side by side. */
#include "collector/fleet/compare.h"

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "common/base/clock.h"
#include "common/text/json_fields.h"

#define SIZE_SPAN_MS TM_HOURS(1)

static void write_version(struct fleet *fleet, const struct version *version, struct tm_json *json)
{
    const struct readings *keep = fleet->reader.newest;
    enum quantity measure;
    double bytes =
        compare_size_of(fleet, (struct compared_version){.version = version, .span_ms = SIZE_SPAN_MS}, &measure)
            .typical;
    reader_release(&fleet->reader, keep);

    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "version"), version->name);
    tm_json_put_time(json, "first_seen", version->first_seen_ms);
    tm_json_put_time(json, "last_seen", version->last_seen_ms);
    tm_json_bool(tm_json_key(json, "running"), version->processes > 0);
    tm_json_put_number(json, "hosts", version->hosts);
    tm_json_put_number(json, "processes", version->processes);
    tm_json_put_number(json, "bytes_per_process", round(bytes));
    if (!isnan(bytes))
        tm_json_text(tm_json_key(json, "measure"), quantity_rows[measure].name);
    tm_json_close(json, '}');
}

static enum tm_status list_versions(struct api_call *call, struct tm_error *err)
{
    struct tm_slice program;
    TM_TRY(api_required(call, "program", &program, err));
    struct fleet fleet = api_fleet(call);
    struct versions versions = versions_read(&fleet, api_labels(call, &fleet.reader, API_PROGRAM_SCOPE), 0);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < versions.count; i++)
        write_version(&fleet, &versions.items[i], &json);
    tm_json_close(&json, ']');
    return api_fleet_close(call, &fleet, err);
}

static enum tm_status fail_unknown(struct tm_slice program, struct tm_slice name, struct versions versions,
                                   struct tm_error *err)
{
    struct tm_buffer known = {0};
    for (size_t i = 0; i < versions.count && known.len < sizeof err->message; i++)
        tm_buffer_printf(&known, "%s%.*s", i ? ", " : "", TM_SLICE_ARG(versions.items[i].name));
    tm_error_set(err, "no version \"%.*s\" of \"%.*s\" has been seen, %s%s", TM_SLICE_ARG(name), TM_SLICE_ARG(program),
                 known.len ? "only " : "nor any other", tm_buffer_text(&known));
    tm_buffer_free(&known);
    return TM_NOT_FOUND;
}

static enum tm_status write_comparison(struct fleet *fleet, struct tm_slice program, struct versions versions,
                                       struct tm_slice a_name, struct tm_slice b_name, struct tm_json *json,
                                       struct tm_error *err)
{
    const struct version *a = versions_find(versions, a_name), *b = versions_find(versions, b_name);
    if (!a || !b)
        return fail_unknown(program, a ? b_name : a_name, versions, err);
    struct comparison sizes = {.a = {.version = a, .span_ms = SIZE_SPAN_MS},
                               .b = {.version = b, .span_ms = SIZE_SPAN_MS}};
    compare_versions(fleet, &sizes);
    double a_bytes = round(sizes.a.size.typical), b_bytes = round(sizes.b.size.typical);
    if (isnan(a_bytes + b_bytes))
        return tm_fail(err, TM_NOT_FOUND,
                       "the two versions have no measure of memory and count of processes in common");
    size_t count;
    const struct mapping_change *mappings = compare_mappings(fleet, &sizes, &count);
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "program"), program);
    tm_json_string(tm_json_key(json, "a"), a->name);
    tm_json_string(tm_json_key(json, "b"), b->name);
    tm_json_text(tm_json_key(json, "measure"), quantity_rows[sizes.measure].name);
    tm_json_put_number(json, "a_bytes", a_bytes);
    tm_json_put_number(json, "b_bytes", b_bytes);
    tm_json_put_number(json, "a_processes", a->processes);
    tm_json_put_number(json, "b_processes", b->processes);
    tm_json_put_number(json, "total_change_bytes", b->processes > 0 ? (b_bytes - a_bytes) * b->processes : NAN);
    tm_json_int(tm_json_key(json, "shared_places"), (int64_t)sizes.shared_places);
    compare_write_mappings(mappings, count, tm_json_key(json, "mappings"));
    tm_json_close(json, '}');
    return TM_OK;
}

static enum tm_status show_comparison(struct api_call *call, struct tm_error *err)
{
    struct tm_slice program, a, b;
    TM_TRY(api_required(call, "program", &program, err));
    TM_TRY(api_required(call, "a", &a, err));
    TM_TRY(api_required(call, "b", &b, err));
    struct fleet fleet = api_fleet(call);
    struct tm_json json = {.out = &call->out};
    reader_check(&fleet.reader,
                 write_comparison(&fleet, program,
                                  versions_read(&fleet, api_labels(call, &fleet.reader, API_PROGRAM_SCOPE), 0), a, b,
                                  &json, err),
                 err);
    return api_fleet_close(call, &fleet, err);
}

const struct route api_versions_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/versions", .access = ROUTE_READ, .handle = list_versions},
    {.methods = HTTP_GET, .path = "/api/v1/compare", .access = ROUTE_READ, .handle = show_comparison},
    {0},
};
