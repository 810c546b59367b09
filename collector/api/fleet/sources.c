/* Who pushes, and what became of their samples. */
#include "collector/api/server/routes.h"
#include "collector/ingest/ingest.h"
#include "common/text/json.h"

static void write_count(struct tm_json *json, const char *key, uint64_t count)
{
    tm_json_int(tm_json_key(json, key), (int64_t)count);
}

static void write_source(struct tm_json *json, const struct source_view *source)
{
    const struct accounts *accounts = &source->accounts;
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "source"), source->name);
    write_count(json, "received", accounts_received(accounts));
    write_count(json, "stored", accounts->stored);
    write_count(json, "coalesced", accounts->coalesced);
    write_count(json, "folded", accounts->folded);
    write_count(json, "refused", accounts_refused(accounts));
    tm_json_open(tm_json_key(json, "refused_by_reason"), '{');
    for (enum refusal reason = 0; reason < REFUSALS; reason++)
        write_count(json, refusal_name(reason), accounts->refused[reason]);
    tm_json_close(json, '}');
    write_count(json, "pushes", accounts->accepted);
    write_count(json, "deferred", accounts->deferred);
    write_count(json, "rejected", accounts->rejected);
    tm_json_bool(tm_json_key(json, "throttled"), source->throttled);
    if (source->counts_series)
        write_count(json, "live_series", source->live_series);
    else
        tm_json_raw(tm_json_key(json, "live_series"), TM_SLICE("null"));
    tm_json_number(tm_json_key(json, "last_push"), (double)source->last_push_ms / 1000);
    tm_json_close(json, '}');
}

static enum tm_status list_sources(struct api_call *call, struct tm_error *err)
{
    struct source_view *sources = NULL;
    size_t count = 0;
    uint64_t limit = 0;
    struct tm_slice after = api_text(call, "after");
    TM_TRY(api_count(call, "limit", &limit, err));
    TM_TRY(sources_list(ingest_sources(call->api->ingest), call->arena, &sources, &count, err));

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    size_t first = 0;
    while (first < count && after.len && tm_slice_compare(sources[first].name, after) <= 0)
        first++;
    for (size_t i = first; i < count && (!limit || i - first < limit); i++)
        write_source(&json, &sources[i]);
    tm_json_close(&json, ']');
    return TM_OK;
}

const struct route api_sources_routes[] = {
    {HTTP_GET, "/api/v1/sources", ROUTE_READ, list_sources, .runs_inline = false},
    {0},
};
