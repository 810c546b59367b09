#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/scope.h"
#include "cli/when.h"
#include "collector/detect/finding.h"
#include "why/answer/answer.h"

#include "model/labels.h"
#include <math.h>
#include <stdlib.h>

struct findings_config {
    struct client_config client;
    struct scope scope;
    const char *kind;
    int state;
    enum severity severity;
    const char *fail_on;
    int64_t since_ms;
    bool each;
};

#define SEVERITY_CHOICES "info|warning|critical"

static const char *const states[] = {"open", "resolved", "muted", "all"};

static enum tm_status check_severity(const char *name, struct tm_error *err)
{
    enum severity severity;
    if (severity_parse(tm_slice_of(name), &severity))
        return TM_OK;
    return tm_fail(err, TM_INVALID, "\"%s\" is none of " SEVERITY_CHOICES, name);
}

static const struct flag findings_flags[] = {
    {.name = "state",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct findings_config, state),
     .fallback = "open",
     .choices = "open|resolved|muted|all",
     .help = "Which findings to list."},
    {.name = "kind",
     .type = FLAG_TEXT,
     .offset = offsetof(struct findings_config, kind),
     .value_name = "KIND",
     .check = scope_check_kind,
     .help = "Only this kind, such as leak."},
    {.name = "severity",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct findings_config, severity),
     .fallback = "info",
     .choices = SEVERITY_CHOICES,
     .help = "Only findings of this severity or worse."},
    {.name = "since",
     .type = FLAG_DURATION,
     .offset = offsetof(struct findings_config, since_ms),
     .minimum = "1s",
     .help = "Only findings that opened, grew more severe or resolved this recently."},
    {.name = "fail-on",
     .type = FLAG_TEXT,
     .offset = offsetof(struct findings_config, fail_on),
     .value_name = SEVERITY_CHOICES,
     .check = check_severity,
     .help = "Exit 1 if a listed finding is of this severity or worse."},
    SCOPE_FLAGS(struct findings_config),
    {.name = "each",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct findings_config, each),
     .help = "List findings singly, instead of one row for each cause across hosts."},
    CLIENT_FLAGS(struct findings_config),
    {0},
};

static void write_labels(const json_t *labels, bool with_host, struct tm_buffer *out)
{
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)labels, name, value)
    {
        if (with_host || strcmp(name, LABEL_HOST) != 0)
            tm_buffer_printf(out, "%s%s=%.*s", out->len ? " " : "", name, TM_SLICE_ARG(answer_slice(value)));
    }
}

static void add_buffer(struct listing *listing, struct tm_buffer *text)
{
    listing_cell(listing, tm_buffer_text(text));
    listing->failed |= text->failed;
    tm_buffer_free(text);
}

static void add_finding(struct listing *listing, const json_t *finding, bool with_state)
{
    const json_t *labels = json_object_get(finding, "labels"), *hosts = json_object_get(finding, "hosts");
    struct tm_buffer text = {0};
    listing_cell(listing, answer_text(finding, "id"));
    if (with_state)
        listing_cell(listing, answer_text(finding, "state"));
    listing_coloured_cell(listing, answer_severity_colour(finding), answer_text(finding, "severity"));
    listing_cell(listing, answer_text(finding, "kind"));
    if (answer_number(finding, "host_count") > 1)
        tm_buffer_printf(&text, "%.0f hosts", answer_number(finding, "host_count"));
    else
        tm_buffer_add_slice(&text,
                            answer_slice(hosts ? json_array_get(hosts, 0) : json_object_get(labels, LABEL_HOST)));
    add_buffer(listing, &text);
    listing_cell(listing, answer_time(finding, "since").text);
    listing_cell(listing,
                 answer_duration(answer_number(json_object_get(finding, "evidence"), "seconds_to_limit")).text);
    write_labels(labels, false, &text);
    add_buffer(listing, &text);
    listing_note(listing, answer_text(finding, "summary"));
}

static bool is_at_least(const json_t *finding, const char *least_name)
{
    enum severity own, least;
    return severity_parse(tm_slice_of(least_name), &least) &&
           severity_parse(answer_slice(json_object_get(finding, "severity")), &own) && own >= least;
}

static enum tm_status fetch_findings(struct client *client, const struct findings_config *config, json_t **out,
                                     struct tm_error *err)
{
    static const char *const or_worse[SEVERITIES] = {
        [SEVERITY_WARNING] = "warning|critical", [SEVERITY_CRITICAL] = "critical"};
    struct scope scope = config->scope;
    char *match;
    int64_t now_ms;
    scope.severities = or_worse[config->severity];
    scope.host = NULL;
    TM_TRY(when_parse(NULL, &now_ms, err));
    TM_TRY(scope_selector(scope, config->kind, &match, err));
    client_parameter(client, "match[]", match);
    free(match);
    client_parameter(client, LABEL_HOST, config->scope.host);
    client_parameter(client, "state", states[config->state]);
    client_parameter(client, "group_by", config->each ? NULL : "cause");
    if (config->since_ms)
        client_time_parameter(client, "start", now_ms - config->since_ms);
    TM_TRY(client_get(client, "findings", out, err));
    return json_array_size(*out) ? TM_OK : scope_check_names(client, config->scope, err);
}

/* That nothing was found is worth nothing if nothing looks. A gate must not pass for that. */
static enum tm_status check_detection(struct client *client, bool is_gate, struct tm_error *err)
{
    json_t *detection;
    struct tm_error doubt;
    TM_TRY(client_get(client, "detection", &detection, err));
    struct tm_slice state = answer_slice(json_object_get(detection, "state"));
    if (tm_slice_is(state, "off"))
        tm_error_set(&doubt, "the collector looks for no findings, as its --detect-interval is 0");
    else if (tm_slice_is(state, "failing"))
        tm_error_set(&doubt, "detection is failing: %.*s",
                     TM_SLICE_ARG(answer_slice(json_object_get(detection, "error"))));
    else
        return TM_OK;
    if (is_gate)
        return tm_fail(err, TM_UNAVAILABLE, "%s", doubt.message);
    terminal_line(stderr, "warning: %s", doubt.message);
    return TM_OK;
}

static enum tm_status list_findings(struct client *client, const struct findings_config *config, struct tm_error *err)
{
    static const char *const titles[] = {"SEVERITY", "KIND", "WHERE", "SINCE", "LIMIT IN", "WHAT"};
    json_t *findings;
    TM_TRY(fetch_findings(client, config, &findings, err));
    bool fails = false;
    for (size_t i = 0; i < json_array_size(findings); i++)
        fails |= is_at_least(json_array_get(findings, i), config->fail_on);
    if (fails)
        client_note_found(client);
    else if (config->fail_on || json_array_size(findings) == 0)
        TM_TRY(check_detection(client, config->fail_on != NULL, err));
    if (config->client.json)
        return answer_print(findings, err);

    bool all = strcmp(states[config->state], "all") == 0;
    if (json_array_size(findings) == 0) {
        printf("No %s%sfindings%s.\n", all ? "" : states[config->state], all ? "" : " ",
               config->severity || config->since_ms ? " match" : "");
        return TM_OK;
    }
    struct listing listing = {0};
    listing_column(&listing, "ID", LISTING_LEFT);
    if (all)
        listing_column(&listing, "STATE", LISTING_LEFT);
    for (size_t i = 0; i < TM_COUNT(titles); i++)
        listing_column(&listing, titles[i], LISTING_LEFT);
    for (size_t i = 0; i < json_array_size(findings); i++)
        add_finding(&listing, json_array_get(findings, i), all);
    TM_TRY(listing_print(&listing, stdout, err));
    puts("\nFor evidence and advice: tidemark findings ID");
    return TM_OK;
}

/* The keys of evidence end in their unit. */
static void write_fact(struct tm_slice key, const json_t *value, struct tm_buffer *out)
{
    double number = json_number_value(value);
    if (!json_is_number(value))
        tm_buffer_add_slice(out, json_is_boolean(value) ? tm_slice_of(json_is_true(value) ? "yes" : "no")
                                                        : answer_slice(value));
    else if (tm_slice_contains(key, "bytes_per_second"))
        tm_buffer_add_text(out, tm_human_byte_rate(number).text);
    else if (tm_slice_contains(key, "bytes"))
        tm_buffer_add_text(out, tm_human_bytes(number).text);
    else if (tm_slice_contains(key, "seconds"))
        tm_buffer_add_text(out, answer_duration(number).text);
    else if (tm_slice_ends_with(key, "_time") && fabs(number) < 1e15)
        tm_buffer_add_text(out, tm_format_time(TM_SECONDS(number)).text);
    else if (tm_slice_ends_with(key, "share"))
        tm_buffer_printf(out, "%.3g%%", 100 * number);
    else
        tm_buffer_printf(out, "%.*g", number == trunc(number) ? 15 : 4, number);
}

/* A plain value, or a list of them, or a list of flat objects. */
static void write_evidence(struct tm_slice key, const json_t *value, struct tm_buffer *out)
{
    write_fact(key, value, out);
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *name, *separator = "";
        json_t *item = json_array_get(value, i), *member;
        tm_buffer_add_text(out, i == 0 ? "" : json_is_object(item) ? "; " : ", ");
        write_fact(key, item, out);
        json_object_foreach(item, name, member)
        {
            tm_buffer_printf(out, "%s%s ", separator, name);
            write_fact(tm_slice_of(name), member, out);
            separator = ", ";
        }
    }
}

/* What `tidemark why` said on the finding's host. */
static enum tm_status show_why(const json_t *why, struct tm_error *err)
{
    struct why_answer answer = {0};
    struct tm_buffer text = {0};
    char *json = json_dumps(why, JSON_COMPACT);
    enum tm_status status = json ? why_answer_read_json(tm_slice_of(json), &answer, err) : tm_fail_memory(err);
    if (status == TM_OK) {
        why_answer_print(&answer, &text);
        printf("%s\n", tm_buffer_text(&text));
    }
    free(json);
    why_answer_free(&answer);
    tm_buffer_free(&text);
    return status;
}

static enum tm_status show_finding(const json_t *finding, struct tm_error *err)
{
    struct listing listing = {0};
    struct tm_buffer text = {0};
    terminal_write(stdout, answer_severity_colour(finding), answer_slice(json_object_get(finding, "severity")));
    terminal_line(stdout, " %.*s, %.*s, since %s", TM_SLICE_ARG(answer_slice(json_object_get(finding, "kind"))),
                  TM_SLICE_ARG(answer_slice(json_object_get(finding, "state"))), answer_time(finding, "since").text);
    terminal_paragraph(stdout, 0, answer_slice(json_object_get(finding, "summary")));
    putchar('\n');
    terminal_paragraph(stdout, 0, answer_slice(json_object_get(finding, "advice")));
    if (answer_text(finding, "command"))
        terminal_line(stdout, "    %s", answer_text(finding, "command")); /* in one piece, to be copied */
    putchar('\n');

    const json_t *why = json_object_get(json_object_get(finding, "evidence"), "why");
    if (json_is_object(why))
        TM_TRY(show_why(why, err));

    listing_column(&listing, "EVIDENCE", LISTING_LEFT);
    listing_column(&listing, "VALUE", LISTING_LEFT);
    listing_cell(&listing, "labels");
    write_labels(json_object_get(finding, "labels"), true, &text);
    add_buffer(&listing, &text);
    listing_cell(&listing, "hosts affected");
    write_evidence(TM_SLICE(""), json_object_get(finding, "hosts"), &text);
    add_buffer(&listing, &text);
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(finding, "evidence"), key, value)
    {
        if (value == why)
            continue;
        listing_cell(&listing, key);
        write_evidence(tm_slice_of(key), value, &text);
        add_buffer(&listing, &text);
    }
    return listing_print(&listing, stdout, err);
}

static enum tm_status ask(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct findings_config *config = flags->config;
    json_t *finding;
    if (flags->argument_count == 0)
        return list_findings(client, config, err);
    TM_TRY(client_get_item(client, "findings", flags->arguments[0], &finding, err));
    if (is_at_least(finding, config->fail_on))
        client_note_found(client);
    return config->client.json ? answer_print(finding, err) : show_finding(finding, err);
}

static int run_findings(const struct flags *flags)
{
    const struct findings_config *config = flags->config;
    return client_run(&config->client, flags, ask);
}

const struct flag_command findings_command = {
    .name = "findings",
    .summary = "List what the collector has found, or show one finding in full",
    .flags = findings_flags,
    .config_size = sizeof(struct findings_config),
    .arguments = "[ID]",
    .max_arguments = 1,
    .run = run_findings,
};
