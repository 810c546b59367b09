#include "collector/findings/groups.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "common/prom/label_filter.h"
#include "common/text/json_fields.h"

enum { HOSTS_IN_A_ROW = 20 };

static void write_key_labels(const struct finding *finding, const char *by, struct tm_buffer *packed)
{
    if (!by) {
        finding_cause_labels(finding, packed);
        return;
    }
    labels_filter(finding->labels, LABELS_ONLY, by, packed);
}

static struct finding_id key_of(const struct finding *finding, const char *by, struct tm_buffer *scratch)
{
    static const char *const own_fields[] = {"kind", "severity", "id"};
    tm_buffer_clear(scratch);
    write_key_labels(finding, by, scratch);
    for (size_t i = 0; by && i < TM_COUNT(own_fields); i++)
        if (label_names_include(by, tm_slice_of(own_fields[i])))
            tm_buffer_add_slice(scratch, finding_label(finding, tm_slice_of(own_fields[i])));
    return finding_id_of(by ? 0 : finding_family(finding->kind), tm_buffer_slice(scratch));
}

/* {kind=~"a|b",user="u"}. For a cause it names the whole family, so that a mute also covers what comes next. */
static void write_match(const struct finding_group *group, const char *by, struct tm_buffer *out)
{
    enum finding_kind family = finding_family(group->members.items[0].kind);
    const char *separator = "";
    struct tm_buffer labels = {0};
    tm_buffer_add_text(out, "{kind=~\"");
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        bool in_family = !by && group->labels.len && finding_family(kind) == family;
        if (in_family || (group->kinds & 1U << kind)) {
            tm_buffer_printf(out, "%s%s", separator, finding_kind_name(kind));
            separator = "|";
        }
    }
    tm_buffer_add_char(out, '"');
    /* A cause without labels is about whole hosts, and must not take in every program and cgroup. */
    if (!by && !group->labels.len && family != FINDING_HOST_SILENT)
        tm_buffer_add_text(out, ",program=\"\",cgroup=\"\",daemon=\"\"");
    selector_write_labels(&labels, group->labels);
    if (group->labels.len && !labels.failed)
        labels.data[0] = ',';
    tm_buffer_add_text(out, group->labels.len ? tm_buffer_text(&labels) : "}");
    out->failed |= labels.failed;
    tm_buffer_free(&labels);
}

static void sum_up(struct finding_group *group)
{
    int64_t processes[FINDING_KINDS] = {0};
    size_t named = 0;
    group->since_ms = INT64_MAX;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct finding *member = &group->members.items[i];
        group->kinds |= 1U << member->kind;
        group->since_ms = TM_MIN(group->since_ms, member->since_ms);
        /* The same copies may be spinning and piling up, so kinds are not added together. */
        processes[member->kind] += member->processes;
        group->processes = TM_MAX(group->processes, processes[member->kind]);
        group->hosts[named] = labels_get(member->labels, TM_SLICE("host"));
        named += group->hosts[named].len > 0;
    }
    qsort(group->hosts, named, sizeof *group->hosts, tm_slice_order);
    for (size_t i = 0; i < named; i++)
        if (i == 0 || !tm_slice_equal(group->hosts[i], group->hosts[group->host_count - 1]))
            group->hosts[group->host_count++] = group->hosts[i];
}

static bool describe(struct finding_group *group, const char *by, struct tm_arena *arena, struct tm_buffer *scratch)
{
    if (!(group->hosts = TM_NEW(arena, struct tm_slice, group->members.count)))
        return false;
    sum_up(group);
    tm_buffer_clear(scratch);
    write_key_labels(&group->members.items[0], by, scratch);
    group->labels = tm_arena_copy(arena, tm_buffer_slice(scratch));
    scratch->len = 0;
    write_match(group, by, scratch);
    group->match = tm_arena_copy(arena, tm_buffer_slice(scratch)).ptr;
    return group->labels.ptr && group->match && !scratch->failed;
}

static bool gather(struct finding_list findings, const char *by, struct tm_arena *arena, struct tm_map *keys,
                   struct tm_buffer *scratch, struct finding_groups *out)
{
    size_t *homes = TM_NEW(arena, size_t, findings.count);
    struct finding *members = TM_NEW(arena, struct finding, findings.count);
    if (!(out->items = TM_NEW(arena, struct finding_group, findings.count)) || !homes || !members)
        return false;
    for (size_t i = 0; i < findings.count; i++) {
        struct finding_id key = key_of(&findings.items[i], by, scratch);
        if (scratch->failed || (homes[i] = tm_map_add(keys, tm_slice_of(key.text))) == TM_MAP_NONE)
            return false;
        out->items[homes[i]].id = key;
        out->items[homes[i]].members.count++;
    }
    for (out->count = 0; out->count < keys->count; out->count++) {
        struct finding_list *list = &out->items[out->count].members;
        size_t size = list->count;
        *list = (struct finding_list){members, 0};
        members += size;
    }
    for (size_t i = 0; i < findings.count; i++) {
        struct finding_list *list = &out->items[homes[i]].members;
        list->items[list->count++] = findings.items[i];
    }
    for (size_t i = 0; i < out->count; i++)
        if (!describe(&out->items[i], by, arena, scratch))
            return false;
    return true;
}

enum tm_status groups_make(struct finding_list findings, const char *by, struct tm_arena *arena,
                           struct finding_groups *out, struct tm_error *err)
{
    *out = (struct finding_groups){0};
    if (findings.count == 0)
        return TM_OK;
    qsort(findings.items, findings.count, sizeof *findings.items, finding_order_by_urgency);
    struct tm_map keys = {0};
    struct tm_buffer scratch = {0};
    bool whole = gather(findings, by, arena, &keys, &scratch, out);
    tm_map_free(&keys);
    tm_buffer_free(&scratch);
    return whole ? TM_OK : tm_fail_memory(err);
}

static void write_fields(const struct finding *finding, struct tm_json *json)
{
    tm_json_text(tm_json_key(json, "id"), finding->id.text);
    tm_json_text(tm_json_key(json, "kind"), finding_kind_name(finding->kind));
    tm_json_text(tm_json_key(json, "severity"), severity_name(finding->severity));
    tm_json_text(tm_json_key(json, "state"), finding_state_name(finding));
    tm_json_labels(tm_json_key(json, "labels"), finding->labels);
    tm_json_text(tm_json_key(json, "summary"), finding->summary);
    tm_json_text(tm_json_key(json, "advice"), finding->advice);
    tm_json_put_text(json, "command", tm_slice_of(finding->command));
    tm_json_raw(tm_json_key(json, "evidence"), tm_slice_of(finding->evidence));
    tm_json_raw(tm_json_key(json, "chart"), tm_slice_of(finding->chart));
    tm_json_put_time(json, "since", finding->since_ms);
    tm_json_put_time(json, "opened_at", finding->opened_ms);
    tm_json_put_time(json, "updated_at", finding->updated_ms);
    if (finding->resolved_ms)
        tm_json_put_time(json, "resolved_at", finding->resolved_ms);
    if (finding->muted_by)
        tm_json_int(tm_json_key(json, "muted_by"), finding->muted_by);
}

void finding_write_json(const struct finding *finding, struct tm_json *json)
{
    char match[sizeof finding->id.text + 8];
    snprintf(match, sizeof match, "{id=\"%s\"}", finding->id.text);
    write_fields(finding, json);
    tm_json_text(tm_json_key(json, "match"), match);
}

void group_write_hosts(const struct finding_group *group, size_t most, struct tm_json *json)
{
    tm_json_int(tm_json_key(json, "host_count"), (int64_t)group->host_count);
    tm_json_open(tm_json_key(json, "hosts"), '[');
    for (size_t i = 0; i < TM_MIN(group->host_count, most); i++)
        tm_json_string(json, group->hosts[i]);
    tm_json_close(json, ']');
}

void group_write_json(const struct finding_group *group, struct tm_json *json)
{
    struct finding row = group->members.items[0];
    row.labels = group->labels;
    row.since_ms = group->since_ms;
    write_fields(&row, json);
    tm_json_text(tm_json_key(json, "match"), group->match);
    tm_json_int(tm_json_key(json, "count"), (int64_t)group->members.count);
    tm_json_open(tm_json_key(json, "kinds"), '[');
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        if (group->kinds & 1U << kind)
            tm_json_text(json, finding_kind_name(kind));
    tm_json_close(json, ']');
    group_write_hosts(group, HOSTS_IN_A_ROW, json);
    if (group->processes)
        tm_json_int(tm_json_key(json, "processes"), group->processes);
}
