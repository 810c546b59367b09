#include "collector/findings/notify/messages.h"

#include "common/text/units.h"

enum { HOSTS_NAMED = 5 };

/* The most urgent member speaks for the group, so add how far the trouble reaches. */
static void write_summary(const struct finding_group *group, struct tm_buffer *out)
{
    tm_buffer_add_text(out, group->members.items[0].summary);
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

/* Writes the buffer as a string, and empties it. */
static void put_buffer(struct tm_json *json, const char *key, struct tm_buffer *text)
{
    tm_json_string(tm_json_key(json, key), tm_buffer_slice(text));
    json->out->failed |= text->failed;
    tm_buffer_clear(text);
}

/* Slack reads <...> as a link or a mention, so a host named <!channel> would wake everyone. */
static void escape_for_slack(struct tm_slice text, struct tm_buffer *out)
{
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '&' || c == '<' || c == '>')
            tm_buffer_add_text(out, c == '&' ? "&amp;" : c == '<' ? "&lt;" : "&gt;");
        else
            tm_buffer_add_char(out, c);
    }
}

void message_webhook(const struct finding_group *group, const char *event, const char *page_url, struct tm_buffer *out)
{
    const struct finding *lead = &group->members.items[0];
    struct tm_buffer plain = {0}, text = {0};
    tm_buffer_printf(&plain, "[%s] %s: ", lead->resolved_ms ? "resolved" : severity_name(lead->severity),
                     finding_kind_name(lead->kind));
    write_summary(group, &plain);
    if (!lead->resolved_ms)
        tm_buffer_printf(&plain, "\n%s", lead->advice);
    if (page_url)
        tm_buffer_printf(&plain, "\n%s%s", page_url, lead->id.text);
    escape_for_slack(tm_buffer_slice(&plain), &text);
    text.failed |= plain.failed;

    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    put_buffer(&json, "text", &text);
    tm_json_int(tm_json_key(&json, "version"), 1);
    tm_json_text(tm_json_key(&json, "event"), event);
    tm_json_text(tm_json_key(&json, "cause"), group->id.text);
    if (page_url) {
        tm_buffer_printf(&text, "%s%s", page_url, lead->id.text);
        put_buffer(&json, "url", &text);
    }
    group_write_json(group, &json);
    tm_json_close(&json, '}');
    tm_buffer_free(&plain);
    tm_buffer_free(&text);
}

void message_alert_labels(const struct finding_group *group, struct tm_buffer *out)
{
    const struct finding *lead = &group->members.items[0];
    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "alertname"), finding_kind_name(lead->kind));
    tm_json_text(tm_json_key(&json, "kind"), finding_kind_name(lead->kind));
    tm_json_text(tm_json_key(&json, "severity"), severity_name(lead->severity));
    tm_json_text(tm_json_key(&json, "monitor"), "tidemark");
    /* A cause's labels have fixed, plain names, all of which Alertmanager takes. */
    struct tm_slice rest = group->labels;
    for (struct label label; labels_next(&rest, &label);)
        tm_json_string(tm_json_key_slice(&json, label.name), label.value);
    tm_json_close(&json, '}');
}

void message_alert(const struct finding_group *group, const char *labels, const char *page_url, struct tm_buffer *out)
{
    const struct finding *lead = &group->members.items[0];
    struct tm_buffer text = {0};
    struct tm_json json = {.out = out};
    tm_json_open(&json, '{');
    tm_json_raw(tm_json_key(&json, "labels"), tm_slice_of(labels));
    tm_json_open(tm_json_key(&json, "annotations"), '{');
    write_summary(group, &text);
    put_buffer(&json, "summary", &text);
    tm_json_text(tm_json_key(&json, "description"), lead->advice);
    tm_json_text(tm_json_key(&json, "id"), lead->id.text);
    tm_json_close(&json, '}');
    tm_json_text(tm_json_key(&json, "startsAt"), tm_format_time(lead->opened_ms).text);
    if (page_url) {
        tm_buffer_printf(&text, "%s%s", page_url, lead->id.text);
        put_buffer(&json, "generatorURL", &text);
    }
    tm_json_close(&json, '}');
    tm_buffer_free(&text);
}

void message_alert_end(const char *alert, int64_t end_ms, struct tm_buffer *out)
{
    struct tm_slice members = tm_slice_of(alert);
    tm_slice_take_prefix(&members, "{");
    tm_buffer_printf(out, "{\"endsAt\":\"%s\",%.*s", tm_format_time(end_ms).text, TM_SLICE_ARG(members));
}
