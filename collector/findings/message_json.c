#include "collector/findings/message_json.h"

#include <ctype.h>

#include "collector/findings/finding_json.h"
#include "common/base/map.h"
#include "common/base/printable.h"
#include "common/text/json_fields.h"
#include "common/text/units.h"
#include "model/labels.h"

enum { HOSTS_NAMED = 5 };

/* One member speaks for the group, so add how far the trouble reaches. */
static void write_summary(const struct finding_group *group, struct tm_buffer *out)
{
    group_write_summary(group, out);
    if (group->host_count < 2)
        return;
    tm_buffer_add_text(out, " In all, ");
    if (group->processes)
        tm_buffer_printf(out, "%lld processes on ", (long long)group->processes);
    tm_buffer_printf(out, "%zu hosts:", group->host_count);
    for (size_t i = 0; i < TM_MIN(group->host_count, HOSTS_NAMED); i++)
        tm_buffer_printf(out, "%s %.*s", i ? "," : "", TM_SLICE_ARG(group->hosts[i]));
    tm_buffer_add_text(out, group->host_count > HOSTS_NAMED ? " and more." : ".");
}

/* Text for people, from names that anyone may have chosen. It has no line end but those put here. */
struct prose {
    struct tm_buffer line; /* as it is being written */
    struct tm_buffer text;
    bool is_for_slack; /* which reads <...> as a link or a mention, so a host named <!channel> would wake everyone */
};

static void end_line(struct prose *prose)
{
    if (prose->text.len && prose->line.len)
        tm_buffer_add_char(&prose->text, '\n');
    for (struct tm_slice rest = tm_buffer_slice(&prose->line); rest.len;) {
        struct tm_slice character = tm_take_printable(&rest);
        char c = character.ptr[0];
        if (prose->is_for_slack && (c == '&' || c == '<' || c == '>'))
            character = tm_slice_of(c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
        tm_buffer_add_slice(&prose->text, character);
    }
    prose->text.failed |= prose->line.failed;
    tm_buffer_clear(&prose->line);
}

/* The command at the end of the advice gets a line of its own. */
static void add_advice(struct prose *prose, const struct finding *finding)
{
    struct tm_slice advice = tm_slice_of(finding->advice), command = tm_slice_of(finding->command);
    bool ends_in_command = command.len && tm_slice_ends_with(advice, finding->command);
    advice.len -= ends_in_command ? command.len : 0;
    tm_buffer_add_slice(&prose->line, tm_slice_trim(advice));
    end_line(prose);
    if (ends_in_command)
        tm_buffer_add_slice(&prose->line, command);
}

/* Writes it as a string, and leaves it empty. */
static void put_prose(struct tm_json *json, const char *key, struct prose *prose)
{
    end_line(prose);
    tm_json_string(tm_json_key(json, key), tm_buffer_slice(&prose->text));
    json->out->failed |= prose->text.failed;
    tm_buffer_free(&prose->line);
    tm_buffer_free(&prose->text);
    *prose = (struct prose){0};
}

static void put_link(struct tm_json *json, const char *key, const struct audience *audience, struct finding_id id)
{
    struct prose link = {0};
    if (!audience->page_url)
        return;
    tm_buffer_printf(&link.line, "%s%s", audience->page_url, id.text);
    put_prose(json, key, &link);
}

void message_webhook(const struct finding_group *group, const char *event, int64_t now_ms,
                     const struct audience *audience, struct tm_buffer *out)
{
    const struct finding *speaker = group->speaker;
    struct prose prose = {.is_for_slack = true};
    tm_buffer_printf(&prose.line, "[%s] %s: ", speaker->resolved_ms ? "resolved" : severity_name(speaker->severity),
                     finding_kind_name(speaker->kind));
    write_summary(group, &prose.line);
    end_line(&prose);
    if (!speaker->resolved_ms)
        add_advice(&prose, speaker);
    end_line(&prose);
    if (audience->page_url)
        tm_buffer_printf(&prose.line, "%s%s", audience->page_url, speaker->id.text);

    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    put_prose(&json, "text", &prose);
    tm_json_int(tm_json_key(&json, "version"), 1);
    tm_json_text(tm_json_key(&json, "event"), event);
    tm_json_put_time(&json, "time", now_ms);
    tm_json_put_text(&json, "collector", tm_slice_of(audience->collector));
    tm_json_text(tm_json_key(&json, "cause"), group->id.text);
    put_link(&json, "url", audience, speaker->id);
    group_write_json(group, &json);
    tm_json_close(&json, '}');
}

/* Alertmanager refuses a whole request for one name that is not plain, and keeps only one of two that are equal. So a
 * name is made plain, and one that is taken gets a prefix, as in Prometheus. */
static void put_alert_label(struct tm_json *json, struct tm_map *taken, struct label label)
{
    struct tm_buffer name = {0};
    for (size_t prefixes = 0; !name.failed && (!name.len || tm_map_find(taken, tm_buffer_slice(&name)) != TM_MAP_NONE);
         prefixes++) {
        name.len = 0;
        for (size_t i = 0; i < prefixes; i++)
            tm_buffer_add_text(&name, "exported_");
        tm_buffer_add_text(&name, isdigit((unsigned char)label.name.ptr[0]) ? "_" : "");
        for (size_t i = 0; i < label.name.len; i++)
            tm_buffer_add(&name, isalnum((unsigned char)label.name.ptr[i]) ? &label.name.ptr[i] : "_", 1);
    }
    json->out->failed |= name.failed || tm_map_add(taken, tm_buffer_slice(&name)) == TM_MAP_NONE;
    tm_json_string(tm_json_key_slice(json, tm_buffer_slice(&name)), label.value);
    tm_buffer_free(&name);
}

void message_alert_labels(const struct finding_group *group, const struct audience *audience, struct tm_buffer *out)
{
    const struct finding *worst = &group->members.items[0];
    const struct label own[] = {{TM_SLICE("alertname"), tm_slice_of(finding_kind_name(worst->kind))},
                                {TM_SLICE("kind"), tm_slice_of(finding_kind_name(worst->kind))},
                                {TM_SLICE("severity"), tm_slice_of(severity_name(worst->severity))},
                                {TM_SLICE("monitor"), TM_SLICE("tidemark")},
                                {TM_SLICE(LABEL_COLLECTOR), tm_slice_of(audience->collector)}};
    struct tm_json json = {.out = out};
    struct tm_map taken = {0};
    tm_json_open(&json, '{');
    for (size_t i = 0; i < TM_COUNT(own); i++)
        if (own[i].value.len)
            put_alert_label(&json, &taken, own[i]);
    struct tm_slice rest = group->labels;
    for (struct label label; labels_next(&rest, &label);)
        if (!tm_slice_is(label.name, LABEL_COLLECTOR) || !tm_slice_equal(label.value, tm_slice_of(audience->collector)))
            put_alert_label(&json, &taken, label);
    tm_json_close(&json, '}');
    tm_map_free(&taken);
}

void message_alert(const struct finding_group *group, const char *labels, const struct audience *audience,
                   struct tm_buffer *out)
{
    struct prose prose = {0};
    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    tm_json_raw(tm_json_key(&json, "labels"), tm_slice_of(labels));
    tm_json_open(tm_json_key(&json, "annotations"), '{');
    write_summary(group, &prose.line);
    put_prose(&json, "summary", &prose);
    add_advice(&prose, group->speaker);
    put_prose(&json, "description", &prose);
    tm_json_text(tm_json_key(&json, "id"), group->speaker->id.text);
    tm_json_close(&json, '}');
    tm_json_text(tm_json_key(&json, "startsAt"), tm_format_time(group->speaker->opened_ms).text);
    put_link(&json, "generatorURL", audience, group->speaker->id);
    tm_json_close(&json, '}');
}

void message_alert_end(const char *alert, int64_t end_ms, struct tm_buffer *out)
{
    struct tm_slice members = tm_slice_of(alert);
    tm_slice_take_prefix(&members, "{");
    tm_buffer_printf(out, "{\"endsAt\":\"%s\",%.*s", tm_format_time(end_ms).text, TM_SLICE_ARG(members));
}
