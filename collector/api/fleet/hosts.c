/* The list of hosts, and retiring one. */
#include "analysis/points.h"
#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/findings/findings.h"
#include "collector/findings/records.h"
#include "collector/findings/retired.h"
#include "collector/fleet/roster.h"
#include "collector/store/store.h"
#include "common/text/json_fields.h"

/* Figures that are copied from one series of the host. */
static const struct {
    const char *key;
    const char *metric;
} gauges[] = {
    {"memory_total_bytes", "tidemark_host_memory_total_bytes"},
    {"memory_available_bytes", "tidemark_host_memory_available_bytes"},
    {"clock_offset_seconds", "tidemark_reporter_clock_offset_seconds"},
};

struct row {
    const struct program_change *top_grower;
    int64_t findings;
    enum severity severity;
};

struct listing {
    struct reader *reader;
    struct roster roster;
    struct row *rows; /* beside the roster */
    struct table *gauges[TM_COUNT(gauges)];
    struct table *restarts;
};

static struct row *row_of(const struct listing *listing, struct tm_slice labels)
{
    const struct roster_host *host = roster_find(listing->roster, labels_get(labels, TM_SLICE("host")));
    return host ? &listing->rows[host - listing->roster.hosts] : NULL;
}

static double rise_of(const struct program_change *change)
{
    return change ? change->end_bytes - change->start_bytes : 0;
}

static void fill_rows(struct listing *listing, struct tm_slice filter, int64_t window_ms, struct finding_list findings)
{
    struct reader *reader = listing->reader;
    const char *selector = reader_selector(reader, filter);
    for (size_t i = 0; i < TM_COUNT(gauges); i++)
        listing->gauges[i] = read_now(reader, "max by (host) (%s%s)", gauges[i].metric, selector);
    /* A restart raises the start time. Only two reporters that take turns can make it fall. */
    listing->restarts =
        read_now(reader, "max by (host) (resets(tidemark_reporter_start_time_seconds%s[5m])) > 0", selector);

    size_t count;
    const struct program_change *changes = fleet_changes(reader, filter, reader->now_ms - window_ms, &count);
    for (size_t i = 0; i < count; i++) {
        struct row *row = row_of(listing, changes[i].labels);
        if (row && rise_of(&changes[i]) > rise_of(row->top_grower))
            row->top_grower = &changes[i];
    }
    for (size_t i = 0; i < findings.count; i++) {
        struct row *row = row_of(listing, findings.items[i].labels);
        if (row) {
            row->findings++;
            row->severity = TM_MAX(row->severity, findings.items[i].severity);
        }
    }
}

/* The fleet-wide query looks back five minutes. This one asks whether both are still at it. */
static bool is_duplicate(const struct listing *listing, const struct roster_host *host, struct tm_slice labels)
{
    struct reader *reader = listing->reader;
    const struct table *keep = reader->newest;
    if (table_find(reader, listing->restarts, labels) == TM_MAP_NONE)
        return false;
    const struct table *starts =
        read_now(reader, "tidemark_reporter_start_time_seconds%s[%s]", reader_selector(reader, labels),
                 reader_duration(reader, 4 * roster_patience_ms(host)));
    struct tm_points points = table_first_points(starts);
    bool fell = false;
    for (size_t i = 1; i < points.count; i++)
        fell |= points.values[i] < points.values[i - 1];
    reader_release(reader, keep);
    return fell;
}

static void write_host(const struct listing *listing, size_t index, struct tm_json *json)
{
    struct reader *reader = listing->reader;
    const struct roster_host *host = &listing->roster.hosts[index];
    const struct row *row = &listing->rows[index];
    struct tm_slice labels = reader_set_label(reader, TM_SLICE(""), "host", host->name);
    bool is_up = reader->now_ms - host->last_seen_ms < roster_patience_ms(host);
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "host"), host->name);
    tm_json_text(tm_json_key(json, "state"), is_up ? "up" : "silent");
    tm_json_put_time(json, "last_seen", host->last_seen_ms);
    if (host->interval_ms)
        tm_json_put_time(json, "interval_seconds", host->interval_ms);
    for (size_t i = 0; i < TM_COUNT(gauges); i++)
        tm_json_put_number(json, gauges[i].key, table_value(reader, listing->gauges[i], labels));
    if (row->top_grower) {
        tm_json_open(tm_json_key(json, "top_grower"), '{');
        tm_json_string(tm_json_key(json, "program"), labels_get(row->top_grower->labels, TM_SLICE("program")));
        tm_json_string(tm_json_key(json, "user"), labels_get(row->top_grower->labels, TM_SLICE("user")));
        tm_json_put_number(json, "change_bytes", rise_of(row->top_grower));
        tm_json_close(json, '}');
    }
    tm_json_int(tm_json_key(json, "findings"), row->findings);
    if (row->findings)
        tm_json_text(tm_json_key(json, "severity"), severity_name(row->severity));
    tm_json_bool(tm_json_key(json, "duplicate"), is_duplicate(listing, host, labels));
    tm_json_close(json, '}');
}

static enum tm_status list_hosts(struct api_call *call, struct tm_error *err)
{
    int64_t window_ms;
    struct finding_list findings;
    struct retired_hosts retired;
    TM_TRY(fleet_window(call, &window_ms, err));
    TM_TRY(fleet_open_findings(call, &findings, err));
    TM_TRY(retired_load(call->api->db, call->arena, &retired, err));

    struct reader reader = fleet_reader(call);
    struct tm_slice only = api_text(call, "host");
    struct listing listing = {.reader = &reader, .roster = roster_read(&reader, only, 0)};
    if ((listing.rows = reader_alloc(&reader, listing.roster.count, sizeof *listing.rows)))
        fill_rows(&listing, reader_set_label(&reader, TM_SLICE(""), "host", only), window_ms, findings);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; listing.rows && i < listing.roster.count; i++)
        if (listing.roster.hosts[i].last_seen_ms > retired_since_ms(retired, listing.roster.hosts[i].name))
            write_host(&listing, i, &json);
    tm_json_close(&json, ']');
    return fleet_close(call, &reader, err);
}

/* A host's samples may have expired while its findings are still open, so either makes it known. */
static enum tm_status check_known(struct api_call *call, struct tm_error *err)
{
    struct finding_list open;
    TM_TRY(records_load_open(call->api->db, call->arena, &open, err));
    for (size_t i = 0; i < open.count; i++)
        if (tm_slice_equal(labels_get(open.items[i].labels, TM_SLICE("host")), call->segment))
            return TM_OK;
    struct reader reader = fleet_reader(call);
    size_t count;
    read_label_values(&reader, "host", reader_text(&reader, "{host=%s}", reader_quote(&reader, call->segment)),
                      INT64_MIN, &count);
    TM_TRY(fleet_close(call, &reader, err));
    return count ? TM_OK : tm_fail(err, TM_NOT_FOUND, "no host is named \"%.*s\"", TM_SLICE_ARG(call->segment));
}

static enum tm_status retire_host(struct api_call *call, struct tm_error *err)
{
    bool purge = false;
    TM_TRY(api_switch(call, "purge", &purge, err));
    TM_TRY(check_known(call, err));
    if (purge)
        TM_TRY(store_purge(call->api->store, (struct label){TM_SLICE("host"), call->segment}, err));
    if (purge && history_is_remote(call->api->history))
        api_warn(call, "only this collector's samples were purged, not the engine's");
    TM_TRY(findings_retire_host(call->api->findings, call->segment, err));
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    tm_json_string(tm_json_key(&json, "host"), call->segment);
    tm_json_bool(tm_json_key(&json, "purged"), purge);
    tm_json_close(&json, '}');
    return TM_OK;
}

const struct route api_hosts_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/hosts", .access = ROUTE_READ, .handle = list_hosts},
    {.methods = HTTP_DELETE, .path = "/api/v1/hosts/{name}", .access = ROUTE_ADMIN, .handle = retire_host},
    {0},
};
