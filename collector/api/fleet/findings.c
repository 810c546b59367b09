/* The list of findings, and one with its history. */
#include <stdlib.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/findings/finding_json.h"
#include "collector/findings/findings.h"
#include "collector/findings/records.h"
#include "common/prom/label_filter.h"
#include "common/text/json_fields.h"

enum { RELATED_LISTED = 200 };

static int64_t last_news_ms(const struct finding *finding)
{
    return TM_MAX(TM_MAX(finding->opened_ms, finding->worsened_ms), finding->resolved_ms);
}

static enum tm_status load_state(struct api_call *call, struct finding_list *out, struct tm_error *err)
{
    static const char *const states[] = {"open", "resolved", "muted", "all", NULL};
    size_t choice = 0;
    TM_TRY(api_choice(call, "state", states, &choice, err));
    struct tm_slice state = tm_slice_of(states[choice]);
    bool all = tm_slice_is(state, "all");
    int64_t start_ms = INT64_MIN;
    TM_TRY(api_past_time(call, "start", &start_ms, err));
    struct finding_list loaded;
    enum findings_scope scope = all || tm_slice_is(state, "resolved") ? FINDINGS_ALL : FINDINGS_OPEN;
    TM_TRY(findings_list(call->api->findings, scope, call->arena, &loaded, err));
    *out = (struct finding_list){loaded.items, 0};
    for (size_t i = 0; i < loaded.count; i++)
        if ((all || tm_slice_is(state, finding_state_name(&loaded.items[i]))) &&
            last_news_ms(&loaded.items[i]) >= start_ms)
            out->items[out->count++] = loaded.items[i];
    return TM_OK;
}

/* Keeps those that any match[] selects, by moving them to the front. */
static enum tm_status keep_matching(struct api_call *call, struct finding_list *findings, struct tm_error *err)
{
    size_t kept = 0;
    bool narrowed = false;
    struct tm_slice text;
    for (size_t cursor = 0; api_next(call, "match[]", &cursor, &text); narrowed = true) {
        struct selector selector;
        enum tm_status status = finding_parse_selector(text, call->arena, &selector, err);
        if (status != TM_OK)
            return tm_wrap(err, status, "match[]");
        for (size_t i = kept; i < findings->count; i++) {
            struct finding finding = findings->items[i];
            bool matches;
            TM_TRY(finding_test(&finding, selector, &matches, err));
            if (matches) {
                findings->items[i] = findings->items[kept];
                findings->items[kept++] = finding;
            }
        }
    }
    if (narrowed)
        findings->count = kept;
    return TM_OK;
}

/* A finding about the whole fleet names no host, and concerns those on which its program runs. */
static bool spans_fleet(const struct finding *finding)
{
    return !labels_get(finding->labels, TM_SLICE(LABEL_HOST)).len &&
           labels_get(finding->labels, TM_SLICE(LABEL_PROGRAM)).len;
}

static const struct readings *read_copies(struct fleet *fleet, struct tm_slice labels)
{
    return fleet_ask(fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = labels,
                                              .combine = COMBINE_SUM, .by = LABEL_HOST});
}

static enum tm_status keep_on_host(struct api_call *call, struct finding_list *findings, struct tm_error *err)
{
    struct tm_slice host = api_text(call, LABEL_HOST);
    if (!host.len)
        return TM_OK;
    struct fleet fleet = api_fleet(call);
    size_t kept = 0;
    for (const struct finding *one = findings->items; one < findings->items + findings->count; one++) {
        bool concerns = tm_slice_equal(labels_get(one->labels, TM_SLICE(LABEL_HOST)), host);
        if (spans_fleet(one))
            concerns = readings_first_value(
                           read_copies(&fleet, reader_set_label(&fleet.reader, one->labels, LABEL_HOST, host))) > 0;
        if (concerns)
            findings->items[kept++] = *one;
    }
    findings->count = kept;
    return api_fleet_close(call, &fleet, err);
}

/* The names may come in one parameter or in several. */
static enum tm_status parse_group_by(struct api_call *call, const char **out, struct tm_error *err)
{
    struct tm_buffer names = {0};
    struct tm_slice text;
    for (size_t cursor = 0; api_next(call, "group_by", &cursor, &text);)
        tm_buffer_printf(&names, "%s%.*s", names.len ? "," : "", TM_SLICE_ARG(text));
    *out = names.failed ? NULL : tm_arena_copy(call->arena, tm_buffer_slice(&names)).ptr;
    tm_buffer_free(&names);
    return *out ? TM_OK : tm_fail_memory(err);
}

static bool holds_any(const struct mute *mute, struct finding_list members)
{
    for (size_t i = 0; i < members.count; i++)
        if (members.items[i].muted_by && mute_holds(mute, &members.items[i]))
            return true;
    return false;
}

/* Nothing without any. */
static void put_mutes(struct mute_list mutes, struct finding_list members, struct tm_json *json)
{
    size_t written = 0;
    for (size_t i = 0; i < mutes.count; i++) {
        if (!holds_any(&mutes.items[i], members))
            continue;
        if (written++ == 0)
            tm_json_open(tm_json_key(json, "mutes"), '[');
        mute_write_json(&mutes.items[i], json);
    }
    if (written)
        tm_json_close(json, ']');
}

static enum tm_status write_singly(struct api_call *call, struct finding *finding, struct mute_list mutes,
                                   struct tm_json *json, struct tm_error *err)
{
    struct tm_arena scratch = {0};
    struct finding_list alone = {finding, 1};
    struct finding_groups cause;
    enum tm_status status = findings_group(call->api->findings, alone, &scratch, &cause, err);
    if (status == TM_OK) {
        finding_write_json(&cause.items[0], json);
        put_mutes(mutes, alone, json);
    }
    tm_arena_free(&scratch);
    return status;
}

static enum tm_status list_findings(struct api_call *call, struct tm_error *err)
{
    struct finding_list findings;
    struct finding_groups groups = {0};
    struct mute_list mutes;
    const char *by;
    uint64_t limit = 0;
    TM_TRY(api_count(call, "limit", &limit, err));
    TM_TRY(parse_group_by(call, &by, err));
    TM_TRY(load_state(call, &findings, err));
    TM_TRY(keep_matching(call, &findings, err));
    TM_TRY(keep_on_host(call, &findings, err));
    TM_TRY(findings_mutes(call->api->findings, call->arena, &mutes, err));
    if (strcmp(by, "cause") == 0)
        TM_TRY(findings_group(call->api->findings, findings, call->arena, &groups, err));
    else if (*by)
        TM_TRY(groups_by_labels(findings, by, call->arena, &groups, err));
    else
        qsort(findings.items, findings.count, sizeof *findings.items, finding_order_by_urgency);

    size_t count = *by ? groups.count : findings.count;
    if (limit && count > limit) {
        count = limit;
        api_warn(call, API_TRUNCATED);
    }
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < count; i++) {
        tm_json_open(&json, '{');
        if (groups.items) {
            group_write_json(&groups.items[i], &json);
            put_mutes(mutes, groups.items[i].members, &json);
        } else {
            TM_TRY(write_singly(call, &findings.items[i], mutes, &json, err));
        }
        tm_json_close(&json, '}');
    }
    tm_json_close(&json, ']');
    return TM_OK;
}

/* The open findings with the same cause, and the finding itself in any case. */
static enum tm_status load_cause(struct api_call *call, struct finding *finding, struct finding_group *out,
                                 struct tm_error *err)
{
    struct finding_list open;
    struct finding_groups own, all;
    TM_TRY(findings_list(call->api->findings, FINDINGS_OPEN, call->arena, &open, err));
    TM_TRY(findings_group(call->api->findings, (struct finding_list){finding, 1}, call->arena, &own, err));
    TM_TRY(findings_group(call->api->findings, open, call->arena, &all, err));
    *out = own.items[0];
    for (size_t i = 0; i < all.count; i++)
        if (strcmp(all.items[i].id.text, out->id.text) == 0)
            *out = all.items[i];
    return TM_OK;
}

static void find_hosts(struct api_call *call, struct fleet *fleet, struct tm_slice labels, struct finding_group *cause)
{
    struct reader *reader = &fleet->reader;
    const struct readings *running = read_copies(fleet, labels);
    if (!(cause->hosts = reader_alloc(reader, running->count, sizeof *cause->hosts)) || reader->status != TM_OK) {
        api_warn(call, reader->error.message);
        return;
    }
    for (size_t i = 0; i < running->count; i++)
        if (points_last(running->series[i].points) > 0)
            cause->hosts[cause->host_count++] = labels_get(running->series[i].labels, TM_SLICE(LABEL_HOST));
    qsort(cause->hosts, cause->host_count, sizeof *cause->hosts, tm_slice_order);
}

static void write_history(const struct finding_event *events, size_t count, struct tm_json *json)
{
    tm_json_open(json, '[');
    for (size_t i = 0; i < count; i++) {
        tm_json_open(json, '{');
        tm_json_put_time(json, "time", events[i].time_ms);
        tm_json_text(tm_json_key(json, "event"), events[i].event);
        tm_json_text(tm_json_key(json, "severity"), events[i].severity);
        tm_json_text(tm_json_key(json, "summary"), events[i].summary);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
}

static void write_related(struct finding_list related, struct tm_json *json)
{
    tm_json_open(json, '[');
    for (const struct finding *one = related.items; one < related.items + TM_MIN(related.count, RELATED_LISTED);
         one++) {
        tm_json_open(json, '{');
        finding_write_brief_json(one, json);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
}

static enum tm_status show_finding(struct api_call *call, struct tm_error *err)
{
    struct finding finding;
    struct finding_group cause;
    struct finding_event *events;
    size_t count;
    struct mute_list mutes;
    TM_TRY(findings_get(call->api->findings, call->segment, call->arena, &finding, err));
    TM_TRY(findings_mutes(call->api->findings, call->arena, &mutes, err));
    TM_TRY(records_load_events(call->api->db, call->segment, call->arena, &events, &count, err));
    TM_TRY(load_cause(call, &finding, &cause, err));

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    TM_TRY(write_singly(call, &finding, mutes, &json, err));
    write_history(events, count, tm_json_key(&json, "history"));
    write_related(cause.members, tm_json_key(&json, "related"));
    struct fleet fleet = api_fleet(call);
    if (cause.host_count == 0 && spans_fleet(&finding))
        find_hosts(call, &fleet, finding.labels, &cause);
    group_write_hosts(&cause, RELATED_LISTED, &json);
    api_fleet_close(call, &fleet, NULL);
    tm_json_close(&json, '}');
    return TM_OK;
}

const struct route api_findings_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/findings", .access = ROUTE_READ, .handle = list_findings},
    {.methods = HTTP_GET, .path = "/api/v1/findings/{id}", .access = ROUTE_READ, .handle = show_finding},
    {0},
};
