#include "collector/findings/finding_json.h"

#include "collector/findings/group_match.h"
#include "common/text/json_fields.h"

enum { HOSTS_IN_A_ROW = 20 };

void finding_write_summary(const struct finding *finding, struct tm_buffer *out)
{
    const char *const further[] = {finding->outlook, finding->examination.sentence};
    tm_buffer_add_text(out, finding->summary);
    for (size_t i = 0; i < TM_COUNT(further); i++) {
        struct tm_slice sentence = tm_slice_trim(tm_slice_of(further[i]));
        if (sentence.len)
            tm_buffer_printf(out, " %.*s", TM_SLICE_ARG(sentence));
    }
}

static struct finding row_of(const struct finding_group *group)
{
    struct finding row = *group->speaker;
    row.labels = group->labels;
    row.since_ms = group->since_ms;
    for (size_t i = 0; i < group->members.count && !tm_slice_of(row.examination.sentence).len; i++)
        if (tm_slice_of(group->members.items[i].examination.sentence).len)
            row.examination = group->members.items[i].examination;
    return row;
}

void group_write_summary(const struct finding_group *group, struct tm_buffer *out)
{
    struct finding row = row_of(group);
    finding_write_summary(&row, out);
}

/* Writes the buffer as a string, and frees it. */
static void put_buffer(struct tm_json *json, const char *key, struct tm_buffer *text)
{
    tm_json_string(tm_json_key(json, key), tm_buffer_slice(text));
    json->out->failed |= text->failed;
    tm_buffer_free(text);
}

void finding_write_brief_json(const struct finding *finding, struct tm_json *json)
{
    struct tm_buffer summary = {0};
    tm_json_text(tm_json_key(json, "id"), finding->id.text);
    tm_json_text(tm_json_key(json, "kind"), finding_kind_name(finding->kind));
    tm_json_text(tm_json_key(json, "severity"), severity_name(finding->severity));
    tm_json_text(tm_json_key(json, "state"), finding_state_name(finding));
    tm_json_labels(tm_json_key(json, "labels"), finding->labels);
    finding_write_summary(finding, &summary);
    put_buffer(json, "summary", &summary);
}

static void write_evidence(const struct finding *finding, struct tm_json *json)
{
    struct tm_slice members = tm_slice_of(finding->evidence), answer = tm_slice_of(finding->examination.member);
    tm_json_open(json, '{');
    if (members.len > strlen("{}"))
        tm_json_raw(json, (struct tm_slice){members.ptr + 1, members.len - strlen("{}")});
    if (answer.len)
        tm_json_raw(json, answer);
    else if (finding->examination.asks && !finding->resolved_ms)
        tm_json_put_time(json, "why_asked_at", finding->examination.asked_ms);
    tm_json_close(json, '}');
}

static void write_fields(const struct finding *finding, struct tm_json *json)
{
    finding_write_brief_json(finding, json);
    tm_json_text(tm_json_key(json, "advice"), finding->advice);
    tm_json_put_text(json, "command", tm_slice_of(finding->command));
    write_evidence(finding, tm_json_key(json, "evidence"));
    tm_json_raw(tm_json_key(json, "chart"), tm_slice_of(finding->chart));
    tm_json_put_number(json, "seconds_to_limit",
                       finding->seconds_to_limit > 0 ? round(finding->seconds_to_limit) : NAN);
    tm_json_put_time(json, "since", finding->since_ms);
    tm_json_put_time(json, "opened_at", finding->opened_ms);
    tm_json_put_time(json, "updated_at", finding->updated_ms);
    if (finding->resolved_ms)
        tm_json_put_time(json, "resolved_at", finding->resolved_ms);
    if (finding->muted_by)
        tm_json_int(tm_json_key(json, "muted_by"), finding->muted_by);
}

static void write_matches(const struct finding_group *group, const char *key, struct tm_json *json)
{
    struct tm_buffer match = {0};
    group_write_match(group, MATCH_AS_SHOWN, &match);
    put_buffer(json, key, &match);
    group_write_match(group, MATCH_EVERYWHERE, &match);
    put_buffer(json, "match_everywhere", &match);
}

void finding_write_json(const struct finding_group *cause, struct tm_json *json)
{
    struct tm_buffer match = {0};
    write_fields(cause->speaker, json);
    tm_buffer_printf(&match, "{id=\"%s\"}", cause->speaker->id.text);
    put_buffer(json, "match", &match);
    write_matches(cause, "cause_match", json);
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
    struct finding row = row_of(group);
    write_fields(&row, json);
    write_matches(group, "match", json);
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
