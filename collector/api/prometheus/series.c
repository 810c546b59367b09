/* What there is to query: series, labels and metadata, and the rest that Grafana's Prometheus data source asks. */
#include "collector/api/prometheus/selection.h"
#include "collector/api/server/routes.h"
#include "collector/ingest/ingest.h"
#include "common/prom/label_escape.h"
#include "common/text/json.h"

static void write_list(struct api_call *call, const struct history_list *list,
                       void (*write_item)(struct tm_json *json, struct tm_slice item))
{
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < list->count; i++)
        write_item(&json, list->items[i]);
    tm_json_close(&json, ']');
    if (list->truncated)
        api_warn(call, API_TRUNCATED);
    api_warn_of_damage(call, list->damaged);
}

static enum tm_status handle_series(struct api_call *call, struct tm_error *err)
{
    struct history_search search;
    TM_TRY(selection_search(call, &search, err));
    struct history_list list;
    enum tm_status status = history_series(call->api->history, &search, &list, err);
    if (status == TM_OK)
        write_list(call, &list, tm_json_labels);
    history_list_free(&list);
    return status;
}

static enum tm_status list_labels(struct api_call *call, struct tm_slice name, struct tm_error *err)
{
    struct history_search search;
    TM_TRY(selection_search(call, &search, err));
    struct history_list list;
    enum tm_status status = history_labels(call->api->history, name, &search, &list, err);
    if (status == TM_OK)
        write_list(call, &list, tm_json_string);
    history_list_free(&list);
    return status;
}

static enum tm_status handle_labels(struct api_call *call, struct tm_error *err)
{
    return list_labels(call, TM_SLICE(""), err);
}

static enum tm_status handle_label_values(struct api_call *call, struct tm_error *err)
{
    if (!call->segment.len || !tm_utf8_valid(call->segment))
        return tm_fail(err, TM_INVALID, "invalid label name: it must be UTF-8 and not empty");
    struct tm_buffer name = {0};
    label_name_unescape(call->segment, &name);
    enum tm_status status = name.failed ? tm_fail_memory(err) : list_labels(call, tm_buffer_slice(&name), err);
    tm_buffer_free(&name);
    return status;
}

static void write_metadata(struct tm_json *json, const struct metadata_entry *entry)
{
    tm_json_open(tm_json_key_slice(json, entry->name), '[');
    tm_json_open(json, '{');
    tm_json_text(tm_json_key(json, "type"), promtext_type_name(entry->type));
    tm_json_string(tm_json_key(json, "help"), entry->help);
    tm_json_string(tm_json_key(json, "unit"), entry->unit);
    tm_json_close(json, '}');
    tm_json_close(json, ']');
}

static enum tm_status handle_metadata(struct api_call *call, struct tm_error *err)
{
    /* Unlike on the other routes, 0 is a limit here, and a negative number is none. */
    uint64_t limit = UINT64_MAX;
    if (!tm_slice_starts_with(api_text(call, "limit"), "-"))
        TM_TRY(api_count(call, "limit", &limit, err));
    struct tm_slice metric = api_text(call, "metric");
    struct metadata_entry *entries = NULL;
    size_t count = 0;
    TM_TRY(metadata_list(ingest_metadata(call->api->ingest), call->arena, &entries, &count, err));

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    for (size_t i = 0; i < count && limit; i++) {
        if (metric.len && !tm_slice_equal(metric, entries[i].name))
            continue;
        write_metadata(&json, &entries[i]);
        limit--;
    }
    tm_json_close(&json, '}');
    return TM_OK;
}

static enum tm_status answer_with(struct api_call *call, const char *data, struct tm_error *err)
{
    tm_buffer_add_text(&call->out, data);
    return call->out.failed ? tm_fail_memory(err) : TM_OK;
}

/* Grafana wants strings, and takes a `features` member to mean Mimir. */
static enum tm_status handle_build_info(struct api_call *call, struct tm_error *err)
{
    return answer_with(call,
                       "{\"application\":\"Tidemark\",\"version\":\"" TIDEMARK_VERSION "\",\"revision\":\"\","
                       "\"branch\":\"\",\"buildUser\":\"\",\"buildDate\":\"\",\"goVersion\":\"\"}",
                       err);
}

/* Tidemark has no rules and keeps no exemplars, but Grafana asks for both. */
static enum tm_status handle_rules(struct api_call *call, struct tm_error *err)
{
    return answer_with(call, "{\"groups\":[]}", err);
}

static enum tm_status handle_exemplars(struct api_call *call, struct tm_error *err)
{
    return answer_with(call, "[]", err);
}

const struct route api_series_routes[] = {
    {HTTP_GET | HTTP_POST, "/api/v1/series", ROUTE_READ, handle_series, false},
    {HTTP_GET | HTTP_POST, "/api/v1/labels", ROUTE_READ, handle_labels, false},
    {HTTP_GET | HTTP_POST, "/api/v1/label/{name}/values", ROUTE_READ, handle_label_values, false},
    {HTTP_GET | HTTP_POST, "/api/v1/metadata", ROUTE_READ, handle_metadata, false},
    {HTTP_GET | HTTP_POST, "/api/v1/status/buildinfo", ROUTE_READ, handle_build_info, false},
    {HTTP_GET, "/api/v1/rules", ROUTE_READ, handle_rules, false},
    {HTTP_GET | HTTP_POST, "/api/v1/query_exemplars", ROUTE_READ, handle_exemplars, false},
    {0},
};
