/* The list of hosts, and retiring one. */
#include <stdlib.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/findings/findings.h"
#include "collector/findings/retired.h"
#include "collector/fleet/label_index.h"
#include "collector/fleet/name_clash.h"
#include "collector/fleet/roster.h"
#include "collector/ingest/ingest.h"
#include "collector/store/store.h"
#include "common/text/json_fields.h"
#include "model/dialect.h"

/* A host that has been silent for longer is listed only on request, or while it has a finding. */
#define LISTED_FOR_MS TM_DAYS(1)

/* Figures that are copied from one series of the host. */
static const struct {
    const char *key;
    enum subject subject;
    enum quantity quantity;
} gauges[] = {
    {"memory_total_bytes", SUBJECT_HOST, QUANTITY_TOTAL},
    {"memory_available_bytes", SUBJECT_HOST, QUANTITY_AVAILABLE},
    {"clock_offset_seconds", SUBJECT_REPORTER, QUANTITY_CLOCK_OFFSET},
};

struct host_row {
    const struct ranking_row *top_grower, *top_container;
    int64_t findings;
    enum severity severity;
    int64_t last_mixed_ms; /* INT64_MAX while a finding says that two report under its name */
};

struct host_list {
    struct fleet *fleet;
    struct ranking growers, containers;
    bool is_brief;
    struct roster roster;
    struct host_row *rows; /* beside the roster */
    struct readings *gauges[TM_COUNT(gauges)];
};

static struct host_row *row_of(const struct host_list *list, struct tm_slice labels)
{
    const struct roster_host *host = roster_find(list->roster, labels_get(labels, TM_SLICE(LABEL_HOST)));
    return host ? &list->rows[host - list->roster.hosts] : NULL;
}

static double rise_of(const struct ranking_row *change)
{
    return change ? change->end_bytes - change->start_bytes : 0;
}

/* Without a reporter, a cluster's applications are known only as containers. */
static void find_top_containers(struct host_list *list, struct question hosts, int64_t window_ms)
{
    static const struct matcher named = {.name = {LABEL_CONTAINER, sizeof LABEL_CONTAINER - 1}, .op = MATCH_NOT_EQUAL};
    size_t without_reporter = 0;
    for (size_t i = 0; i < list->roster.count; i++)
        without_reporter += !(list->roster.hosts[i].dialects & DIALECTS_OWN);
    if (without_reporter == 0)
        return;
    struct ranking *containers = &list->containers;
    *containers = (struct ranking){
        .fleet = list->fleet,
        .scope = {SUBJECT_CGROUP, .labels = hosts.labels, .match = {&named, 1}, .any_of = hosts.any_of},
        .by = LABEL_HOST "," LABEL_NAMESPACE "," LABEL_WORKLOAD "," LABEL_CONTAINER,
        .start_ms = list->fleet->reader.now_ms - window_ms};
    ranking_read_changes(containers);
    for (const struct ranking_row *found = containers->rows; found < containers->rows + containers->count; found++) {
        struct host_row *row = row_of(list, found->labels);
        if (row && !(list->roster.hosts[row - list->rows].dialects & DIALECTS_OWN) &&
            rise_of(found) > rise_of(row->top_container))
            row->top_container = found;
    }
}

static void fill_rows(struct host_list *list, struct question hosts, int64_t window_ms, struct finding_list findings)
{
    hosts.combine = COMBINE_MAX;
    hosts.by = LABEL_HOST;
    for (size_t i = 0; i < TM_COUNT(gauges); i++) {
        hosts.subject = gauges[i].subject;
        hosts.quantity = gauges[i].quantity;
        list->gauges[i] = fleet_ask(list->fleet, hosts);
    }
    struct name_clashes clashes = name_clashes_read(list->fleet, hosts.labels, 3 * (int64_t)TM_LOOKBACK_MS);
    for (size_t i = 0; i < clashes.count; i++) {
        struct host_row *row = row_of(list, clashes.items[i].labels);
        if (row)
            row->last_mixed_ms = clashes.items[i].last_ms;
    }

    /* A program's versions count together, so that an upgrade is only the difference. */
    struct ranking *growers = &list->growers;
    *growers = (struct ranking){.fleet = list->fleet,
                                .scope = {SUBJECT_PROGRAM, .labels = hosts.labels, .any_of = hosts.any_of},
                                .by = LABEL_HOST "," LABEL_PROGRAM "," LABEL_USER,
                                .start_ms = list->fleet->reader.now_ms - window_ms};
    ranking_read_changes(growers);
    ranking_discount_forks(growers, false);
    for (const struct ranking_row *program = growers->rows; program < growers->rows + growers->count; program++) {
        struct host_row *row = row_of(list, program->labels);
        if (row && rise_of(program) > rise_of(row->top_grower))
            row->top_grower = program;
    }
    find_top_containers(list, hosts, window_ms);
    for (size_t i = 0; i < findings.count; i++) {
        struct host_row *row = row_of(list, findings.items[i].labels);
        if (row) {
            row->findings++;
            row->last_mixed_ms = findings.items[i].kind == FINDING_DUPLICATE_HOST ? INT64_MAX : row->last_mixed_ms;
            row->severity = TM_MAX(row->severity, findings.items[i].severity);
        }
    }
}

static void write_figures(const struct host_list *list, size_t index, struct tm_json *json)
{
    struct reader *reader = &list->fleet->reader;
    const struct roster_host *host = &list->roster.hosts[index];
    const struct host_row *row = &list->rows[index];
    struct tm_slice labels = reader_set_label(reader, TM_SLICE(""), LABEL_HOST, host->name);
    if (host->interval_ms)
        tm_json_put_time(json, "interval_seconds", host->interval_ms);
    for (size_t i = 0; i < TM_COUNT(gauges); i++)
        tm_json_put_number(json, gauges[i].key, readings_value(list->gauges[i], labels));
    if (row->top_grower) {
        tm_json_open(tm_json_key(json, "top_grower"), '{');
        tm_json_string(tm_json_key(json, "program"), labels_get(row->top_grower->labels, TM_SLICE(LABEL_PROGRAM)));
        tm_json_string(tm_json_key(json, "user"), labels_get(row->top_grower->labels, TM_SLICE(LABEL_USER)));
        tm_json_put_number(json, "change_bytes", rise_of(row->top_grower));
        tm_json_close(json, '}');
    }
    if (row->top_container) {
        tm_json_open(tm_json_key(json, "top_container"), '{');
        tm_json_labels(tm_json_key(json, "labels"),
                       reader_filter(reader, row->top_container->labels, LABELS_WITHOUT, LABEL_HOST));
        tm_json_put_number(json, "change_bytes", rise_of(row->top_container));
        tm_json_close(json, '}');
    }
    tm_json_open(tm_json_key(json, "sources"), '[');
    for (size_t i = 0; dialects[i]; i++)
        if (host->dialects & 1U << i)
            tm_json_text(json, dialects[i]->name);
    tm_json_close(json, ']');
    tm_json_int(tm_json_key(json, "findings"), row->findings);
    if (row->findings)
        tm_json_text(tm_json_key(json, "severity"), severity_name(row->severity));
    tm_json_bool(tm_json_key(json, "duplicate"), row->last_mixed_ms > reader->now_ms - 4 * roster_patience_ms(host));
}

static void write_host(const struct host_list *list, size_t index, bool is_retired, struct tm_json *json)
{
    const struct roster_host *host = &list->roster.hosts[index];
    bool is_up = list->fleet->reader.now_ms - host->last_seen_ms < roster_patience_ms(host);
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, "host"), host->name);
    tm_json_text(tm_json_key(json, "state"), is_retired ? "retired" : is_up ? "up" : "silent");
    tm_json_put_time(json, "last_seen", host->last_seen_ms);
    if (!list->is_brief)
        write_figures(list, index, json);
    tm_json_close(json, '}');
}

/* Adds the hosts that fell silent before the roster begins and still have that finding. */
static void add_long_silent(struct host_list *list, struct roster_request request, struct finding_list findings)
{
    struct roster recent = list->roster, *all = &list->roster;
    if (!(all->hosts = reader_alloc(&list->fleet->reader, recent.count + findings.count, sizeof *all->hosts))) {
        all->count = 0;
        return;
    }
    for (size_t i = 0; i < recent.count; i++)
        all->hosts[i] = recent.hosts[i];
    for (const struct finding *open = findings.items; open < findings.items + findings.count; open++) {
        struct tm_slice name = labels_get(open->labels, TM_SLICE(LABEL_HOST));
        if (open->kind == FINDING_HOST_SILENT && !request.only.len && tm_slice_compare(name, request.after) > 0 &&
            !roster_find(recent, name))
            all->hosts[all->count++] = (struct roster_host){.name = name, .last_seen_ms = open->since_ms};
    }
    qsort(all->hosts, all->count, sizeof *all->hosts, tm_slice_order);
}

static enum tm_status parse_request(const struct api_call *call, struct roster_request *out, uint64_t *limit,
                                    struct tm_error *err)
{
    *out = (struct roster_request){.only = api_text(call, LABEL_HOST), .after = api_text(call, "after")};
    if (!out->only.len && !api_text(call, "start").len) {
        out->start_ms = call->now_ms - LISTED_FOR_MS;
        out->may_leave_out_gone = true;
    }
    TM_TRY(api_past_time(call, "start", &out->start_ms, err));
    out->start_ms = TM_MAX(out->start_ms, 0);
    return api_count(call, "limit", limit, err);
}

/* Where the list is a small part of what history has, the queries name its hosts. */
static struct question scope_of(struct api_call *call, struct host_list *list, bool is_part)
{
    struct reader *reader = &list->fleet->reader;
    struct question hosts = {.labels = api_labels(call, reader, LABEL_HOST)};
    struct tm_slice *names = is_part ? reader_alloc(reader, list->roster.count, sizeof *names) : NULL;
    for (size_t i = 0; names && i < list->roster.count; i++)
        names[i] = list->roster.hosts[i].name;
    if (names)
        hosts.any_of = (struct any_of){LABEL_HOST, names, list->roster.count};
    return hosts;
}

static enum tm_status list_hosts(struct api_call *call, struct tm_error *err)
{
    int64_t window_ms;
    uint64_t limit = 0;
    bool with_retired = false, is_brief = false;
    struct roster_request request;
    struct finding_list findings;
    struct retired_hosts retired;
    TM_TRY(parse_request(call, &request, &limit, err));
    TM_TRY(api_switch(call, "retired", &with_retired, err));
    TM_TRY(api_switch(call, "brief", &is_brief, err));
    TM_TRY(api_window(call, &window_ms, err));
    TM_TRY(api_heard_findings(call, &findings, err));
    TM_TRY(retired_load(call->api->db, call->arena, &retired, err));
    request.limit = limit ? TM_MIN(limit, UINT32_MAX) + retired.count : 0;

    struct fleet fleet = api_fleet(call);
    struct host_list list = {.fleet = &fleet, .is_brief = is_brief, .roster = roster_read(&fleet, request)};
    if (list.roster.leaves_out_gone)
        api_warn(call, "many hosts that no longer report are left out: give start to list them");
    add_long_silent(&list, request, findings);
    bool is_small_part = limit || (list.roster.leaves_out_gone && list.roster.count <= ROSTER_MOST_GONE);
    if ((list.rows = reader_alloc(&fleet.reader, list.roster.count, sizeof *list.rows)) && !is_brief)
        fill_rows(&list, scope_of(call, &list, is_small_part), window_ms, findings);

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0, written = 0; list.rows && i < list.roster.count && (!limit || written < limit); i++) {
        bool is_retired = list.roster.hosts[i].last_seen_ms <= retired_since_ms(retired, list.roster.hosts[i].name);
        if (with_retired || !is_retired) {
            write_host(&list, i, is_retired, &json);
            written++;
        }
    }
    tm_json_close(&json, ']');
    ranking_free(&list.growers);
    ranking_free(&list.containers);
    return api_fleet_close(call, &fleet, err);
}

static struct tm_slice *values_on_host(struct reader *reader, const char *name, struct tm_slice host, size_t enough,
                                       size_t *count)
{
    selector_write_labels(&reader->scratch, reader_set_label(reader, TM_SLICE(""), LABEL_HOST, host));
    return reader_label_values(reader, name, reader_take(reader, &reader->scratch).ptr, INT64_MIN, enough, count);
}

/* A host's samples may have expired while its findings are still open, so either makes it known. */
static enum tm_status check_known(struct api_call *call, struct tm_error *err)
{
    struct finding_list open;
    TM_TRY(findings_list(call->api->findings, FINDINGS_OPEN, call->arena, &open, err));
    for (size_t i = 0; i < open.count; i++)
        if (tm_slice_equal(labels_get(open.items[i].labels, TM_SLICE(LABEL_HOST)), call->segment))
            return TM_OK;
    struct fleet fleet = api_fleet(call);
    size_t count = roster_read(&fleet, (struct roster_request){.only = call->segment}).count;
    if (count == 0)
        values_on_host(&fleet.reader, LABEL_HOST, call->segment, 1, &count);
    TM_TRY(api_fleet_close(call, &fleet, err));
    return count ? TM_OK : tm_fail(err, TM_NOT_FOUND, "no host is named \"%.*s\"", TM_SLICE_ARG(call->segment));
}

/* The other listed hosts that this one's series name. What it relays for those is their history. */
static struct tm_slice *find_relayed(struct fleet *fleet, struct tm_slice host, size_t *count)
{
    size_t instance_count = 0, node_count = 0;
    const struct tm_slice *instances = values_on_host(&fleet->reader, DIALECT_INSTANCE, host, 0, &instance_count);
    const struct tm_slice *nodes = values_on_host(&fleet->reader, DIALECT_NODE, host, 0, &node_count);
    struct tm_slice *relayed = reader_alloc(&fleet->reader, instance_count + node_count, sizeof *relayed);
    *count = 0;
    for (size_t i = 0; relayed && i < instance_count + node_count; i++) {
        struct tm_slice name = i < instance_count ? dialect_without_port(instances[i]) : nodes[i - instance_count];
        if (!tm_slice_equal(name, host) && roster_read(fleet, (struct roster_request){.only = name}).count)
            relayed[(*count)++] = name;
    }
    return relayed;
}

static enum tm_status purge_host(struct api_call *call, struct tm_error *err)
{
    struct fleet fleet = api_fleet(call);
    size_t count;
    const struct tm_slice *relayed = find_relayed(&fleet, call->segment, &count);
    struct tm_error failure;
    if (fleet.reader.status == TM_OK) {
        ingest_forget_host(call->api->ingest, call->segment);
        reader_check(&fleet.reader, store_purge(call->api->store, call->segment, relayed, count, &failure), &failure);
    }
    return api_fleet_close(call, &fleet, err);
}

static enum tm_status retire_host(struct api_call *call, struct tm_error *err)
{
    bool purge = false;
    TM_TRY(api_switch(call, "purge", &purge, err));
    if (purge)
        TM_TRY(api_require_admin_token(call, err));
    TM_TRY(check_known(call, err));
    if (purge)
        TM_TRY(purge_host(call, err));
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
