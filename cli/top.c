#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/scope.h"
#include "cli/when.h"
#include "common/prom/matchers.h"
#include "common/text/number.h"
#include "model/subject.h"

#include <ctype.h>
#include <poll.h>
#include <unistd.h>

enum { HISTORY_POINTS = 20, MAX_DRAWN_ROWS = 100 };

/* In the order of --by's choices. */
enum { VIEW_PROGRAM, VIEW_PID, VIEW_CGROUP, VIEW_WORKLOAD };
static const struct top_view {
    const char *name, *plural;
    enum subject subject;
    const char *labels[6]; /* that tell its rows apart, the most telling first; NULL ends them */
    size_t usual_labels;   /* the rest are shown only if a row lacks the first, as other exporters' rows do */
} views[] = {
    {"program", "programs", SUBJECT_PROGRAM, {LABEL_PROGRAM}, 1},
    {"pid", "processes", SUBJECT_PROCESS, {LABEL_PID, LABEL_PROGRAM, LABEL_HOST, LABEL_TARGET}, 3},
    {"cgroup", "cgroups", SUBJECT_CGROUP, {LABEL_CGROUP, LABEL_HOST, LABEL_NAMESPACE, LABEL_POD, LABEL_CONTAINER}, 2},
    {"workload", "workloads", SUBJECT_CGROUP, {LABEL_WORKLOAD, LABEL_NAMESPACE}, 2},
};

static const char *const sort_names[] = {"memory", "growth", "peak"};

struct top_config {
    struct client_config client;
    struct scope scope;
    const char *at;
    int64_t since_ms, interval_ms;
    uint64_t limit;
    int view;
    enum { SORT_MEMORY, SORT_GROWTH, SORT_PEAK } sort;
    bool has_view, watch;
};

static const struct flag top_flags[] = {
    {.name = "host",
     .type = FLAG_TEXT,
     .offset = offsetof(struct top_config, scope.host),
     .value_name = "NAME",
     .help = "One host instead of the whole fleet."},
    {.name = "program",
     .type = FLAG_TEXT,
     .offset = offsetof(struct top_config, scope.program),
     .value_name = "NAME",
     .help = "Only this program."},
    {.name = "by",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct top_config, view),
     .given_offset = offsetof(struct top_config, has_view),
     .fallback = "program",
     .choices = "program|pid|cgroup|workload",
     .help = "What each row is."},
    {.name = "at",
     .type = FLAG_TEXT,
     .offset = offsetof(struct top_config, at),
     .value_name = "TIME",
     .check = when_check,
     .help = "Show this time instead of now: " WHEN_HELP},
    {.name = "since",
     .type = FLAG_DURATION,
     .offset = offsetof(struct top_config, since_ms),
     .fallback = "1h",
     .minimum = "1s",
     .help = "How far back the change, the peak and the history reach."},
    {.name = "sort",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct top_config, sort),
     .fallback = "memory",
     .choices = "memory|growth|peak",
     .help = "What comes first. A list by peak also has what has ended since."},
    {.name = "limit",
     .letter = 'n',
     .type = FLAG_COUNT,
     .offset = offsetof(struct top_config, limit),
     .fallback = "20",
     .minimum = "1",
     .help = "The most rows to list."},
    {.name = "watch",
     .letter = 'w',
     .type = FLAG_SWITCH,
     .offset = offsetof(struct top_config, watch),
     .help = "Show the list again and again, until interrupted."},
    {.name = "interval",
     .type = FLAG_DURATION,
     .offset = offsetof(struct top_config, interval_ms),
     .fallback = "5s",
     .minimum = "100ms",
     .maximum = "1d",
     .help = "The time between lists, with --watch."},
    CLIENT_FLAGS(struct top_config),
    {0},
};

struct top_list {
    const struct top_config *config;
    const struct top_view *view;
    int64_t start_ms, end_ms;
    json_t *rows;
    const json_t *histories;
};

/* A program's row has its labels among its members. */
static struct tm_slice label_of_row(const json_t *row, const char *name)
{
    const json_t *labels = json_object_get(row, "labels");
    return answer_slice(json_object_get(labels ? labels : row, name));
}

static enum tm_status fetch_rows(struct client *client, struct top_list *list, struct tm_error *err)
{
    const struct top_config *config = list->config;
    bool of_programs = list->view->subject == SUBJECT_PROGRAM;
    char limit[TM_NUMBER_SIZE];
    tm_format_u64(config->limit, limit);
    if (config->at)
        client_time_parameter(client, "time", list->end_ms);
    client_parameter(client, "by", of_programs ? NULL : list->view->name);
    client_parameter(client, LABEL_HOST, config->scope.host);
    client_parameter(client, LABEL_PROGRAM, config->scope.program);
    client_time_parameter(client, "window", config->since_ms);
    client_parameter(client, "sort", sort_names[config->sort]);
    client_parameter(client, "limit", limit);
    return client_get(client, of_programs ? "programs" : "top", &list->rows, err);
}

/* A cluster that only cAdvisor describes has no programs. JSON keeps to the shape that was asked for. */
static enum tm_status find_rows(struct client *client, struct top_list *list, struct tm_error *err)
{
    static const int next_best[] = {VIEW_WORKLOAD, VIEW_CGROUP};
    const struct top_config *config = list->config;
    bool may_choose = !config->has_view && !config->scope.program && !config->client.json;
    TM_TRY(fetch_rows(client, list, err));
    for (size_t i = 0; may_choose && i < TM_COUNT(next_best) && json_array_size(list->rows) == 0; i++) {
        list->view = &views[next_best[i]];
        TM_TRY(fetch_rows(client, list, err));
    }
    if (json_array_size(list->rows))
        return TM_OK;
    list->view = &views[config->view];
    return scope_check_names(client, config->scope, err);
}

/* Selects the scope, and the values that the rows have for their first label. */
static void write_selector(const struct top_list *list, struct tm_buffer *out)
{
    struct tm_buffer names = {0};
    for (size_t i = 0; i < TM_MIN(json_array_size(list->rows), (size_t)MAX_DRAWN_ROWS); i++) {
        struct tm_slice name = label_of_row(json_array_get(list->rows, i), list->view->labels[0]);
        tm_buffer_add_text(&names, i ? "|" : "");
        selector_write_alternatives(&names, &name, 1);
    }
    struct scope scope = list->config->scope;
    struct matcher matchers[3] = {{tm_slice_of(list->view->labels[0]), tm_buffer_slice(&names), MATCH_REGEX, NULL}};
    size_t count = 1;
    if (scope.host)
        matchers[count++] = (struct matcher){TM_SLICE(LABEL_HOST), tm_slice_of(scope.host), MATCH_EQUAL, NULL};
    if (scope.program)
        matchers[count++] = (struct matcher){TM_SLICE(LABEL_PROGRAM), tm_slice_of(scope.program), MATCH_EQUAL, NULL};
    selector_write(out, (struct selector){matchers, count});
    out->failed |= names.failed;
    tm_buffer_free(&names);
}

static enum tm_status fetch_histories(struct client *client, struct top_list *list, struct tm_error *err)
{
    struct tm_buffer selector = {0}, by = {0};
    write_selector(list, &selector);
    for (const char *const *label = list->view->labels; *label; label++)
        tm_buffer_printf(&by, "%s%s", by.len ? "," : "", *label);
    client_parameter(client, "match[]", tm_buffer_text(&selector));
    client_parameter(client, "by", tm_buffer_text(&by));
    bool failed = selector.failed || by.failed;
    tm_buffer_free(&selector);
    tm_buffer_free(&by);
    if (failed)
        return tm_fail_memory(err);

    int64_t step_ms = list->config->since_ms / (HISTORY_POINTS - 1);
    list->start_ms = list->end_ms - step_ms * (HISTORY_POINTS - 1);
    client_parameter(client, "subject", subject_rows[list->view->subject].name);
    client_parameter(client, "name", list->view->subject == SUBJECT_CGROUP ? "unreclaimable" : "anonymous");
    client_parameter(client, "over", list->config->sort == SORT_PEAK ? "max" : NULL);
    client_time_parameter(client, "start", list->start_ms);
    client_time_parameter(client, "end", list->end_ms);
    client_time_parameter(client, "step", step_ms);
    json_t *data;
    TM_TRY(client_query(client, "quantity", &data, err));
    list->histories = json_object_get(data, "result");
    return TM_OK;
}

static struct sparkline_text draw_history(const struct top_list *list, const json_t *row)
{
    for (size_t i = 0; i < json_array_size(list->histories); i++) {
        const json_t *series = json_array_get(list->histories, i), *metric = json_object_get(series, "metric");
        const char *const *label = list->view->labels;
        while (*label && tm_slice_equal(label_of_row(metric, *label), label_of_row(row, *label)))
            label++;
        if (!*label)
            return answer_sparkline(json_object_get(series, "values"), list->start_ms, list->end_ms, HISTORY_POINTS);
    }
    return (struct sparkline_text){""};
}

static const struct {
    const char *title, *key;
    void (*add)(struct listing *listing, double value);
    bool of_programs_only;
} figures[] = {
    {"HOSTS", "hosts", listing_count, true},           {"PROCESSES", "processes", listing_count, true},
    {"SIZE", "size_bytes", listing_bytes, false},      {"ANONYMOUS", "anonymous_bytes", listing_bytes, true},
    {"CHANGE", "change_bytes", listing_change, false}, {"PEAK", "peak_bytes", listing_bytes, false},
    {"FINDINGS", "findings", listing_count, true},
};

static bool shows_figure(const struct top_list *list, size_t figure)
{
    if (strcmp(figures[figure].key, "peak_bytes") == 0)
        return list->config->sort == SORT_PEAK;
    return !figures[figure].of_programs_only || list->view->subject == SUBJECT_PROGRAM;
}

/* Ends them with NULL. */
static void choose_labels(const struct top_list *list, const char **shown)
{
    const struct top_view *view = list->view;
    for (size_t at = 0; view->labels[at]; at++) {
        bool is_needed = false;
        for (size_t i = 0; i < json_array_size(list->rows) && !is_needed; i++) {
            const json_t *row = json_array_get(list->rows, i);
            is_needed = label_of_row(row, view->labels[at]).len &&
                        (at < view->usual_labels || !label_of_row(row, view->labels[0]).len);
        }
        if (is_needed)
            *shown++ = view->labels[at];
    }
    *shown = NULL;
}

static enum tm_status print_rows(const struct top_list *list, struct tm_error *err)
{
    struct listing listing = {0};
    const char *shown[TM_COUNT(views[0].labels)];
    choose_labels(list, shown);
    for (const char *const *label = shown; *label; label++) {
        char title[16] = "";
        for (size_t i = 0; (*label)[i] && i + 1 < sizeof title; i++)
            title[i] = (char)toupper((unsigned char)(*label)[i]);
        listing_column(&listing, title, LISTING_LEFT);
    }
    for (size_t i = 0; i < TM_COUNT(figures); i++)
        if (shows_figure(list, i))
            listing_column(&listing, figures[i].title, LISTING_RIGHT);
    listing_column(&listing, "HISTORY", LISTING_LEFT);

    for (size_t number = 0; number < json_array_size(list->rows); number++) {
        const json_t *row = json_array_get(list->rows, number);
        for (const char *const *label = shown; *label; label++)
            listing_coloured_cell(&listing, answer_number(row, "findings") > 0 ? COLOUR_YELLOW : COLOUR_NONE,
                                  label_of_row(row, *label).ptr);
        for (size_t i = 0; i < TM_COUNT(figures); i++)
            if (shows_figure(list, i))
                figures[i].add(&listing, answer_number(row, figures[i].key));
        listing_cell(&listing, draw_history(list, row).text);
    }
    return listing_print(&listing, stdout, err);
}

static enum tm_status show_once(struct client *client, const struct top_config *config, struct tm_error *err)
{
    struct top_list list = {.config = config, .view = &views[config->view]};
    TM_TRY(when_parse(config->at, &list.end_ms, err));
    TM_TRY(find_rows(client, &list, err));
    if (config->client.json)
        return answer_print(list.rows, err);
    if (json_array_size(list.rows))
        TM_TRY(fetch_histories(client, &list, err));

    struct tm_text time = tm_format_time(list.end_ms / 1000 * 1000);
    if (config->watch)
        printf("%s%s\n", isatty(STDOUT_FILENO) ? "\033[H\033[J" : "\n", time.text);
    if (json_array_size(list.rows))
        return print_rows(&list, err);
    const char *host = config->scope.host;
    terminal_line(stdout, "No %s were reported%s%s in the %s up to %s.", list.view->plural, host ? " by " : "",
                  host ? host : "",
                  config->sort == SORT_PEAK ? tm_human_duration(config->since_ms).text : "five minutes", time.text);
    return TM_OK;
}

/* Once a list has been shown, a failure is most likely the collector restarting, and the watch goes on. */
static enum tm_status show_top(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct top_config *config = flags->config;
    TM_TRY(show_once(client, config, err));
    while (config->watch && fflush(stdout) == 0) {
        poll(NULL, 0, (int)config->interval_ms);
        client_forget(client);
        if (show_once(client, config, err) != TM_OK)
            terminal_line(stderr, "warning: %s", err->message);
    }
    return TM_OK;
}

static int top(const struct flags *flags)
{
    const struct top_config *config = flags->config;
    return client_run(&config->client, flags, show_top);
}

const struct flag_command top_command = {
    .name = "top",
    .summary = "List the largest or the fastest-growing programs, processes, cgroups or workloads",
    .flags = top_flags,
    .config_size = sizeof(struct top_config),
    .run = top,
};
