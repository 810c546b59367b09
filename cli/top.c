#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/when.h"
#include "common/prom/matchers.h"
#include "common/text/number.h"

#include <ctype.h>

enum { HISTORY_POINTS = 20, MAX_DRAWN_ROWS = 100 };

struct top_config {
    struct client_config client;
    const char *host, *at;
    int64_t since_ms;
    uint64_t limit;
    enum { SORT_MEMORY, SORT_GROWTH } sort;
};

static const struct flag top_flags[] = {
    {.name = "host",
     .type = FLAG_TEXT,
     .offset = offsetof(struct top_config, host),
     .value_name = "NAME",
     .help = "One host instead of the whole fleet."},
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
     .help = "How far back the change and the history reach."},
    {.name = "sort",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct top_config, sort),
     .fallback = "memory",
     .choices = "memory|growth",
     .help = "What comes first."},
    {.name = "limit",
     .letter = 'n',
     .type = FLAG_COUNT,
     .offset = offsetof(struct top_config, limit),
     .fallback = "20",
     .minimum = "1",
     .help = "The most programs to list."},
    CLIENT_FLAGS(struct top_config),
    {0},
};

static void write_history_query(const json_t *programs, const char *host, struct tm_buffer *query)
{
    struct tm_buffer names = {0};
    for (size_t i = 0; i < TM_MIN(json_array_size(programs), (size_t)MAX_DRAWN_ROWS); i++) {
        struct tm_slice name = answer_slice(json_object_get(json_array_get(programs, i), "program"));
        tm_buffer_add_text(&names, i ? "|" : "");
        for (size_t at = 0; at < name.len; at++) {
            tm_buffer_add_text(&names, ispunct((unsigned char)name.ptr[at]) ? "\\" : "");
            tm_buffer_add_char(&names, name.ptr[at]);
        }
    }
    tm_buffer_add_text(query, "sum by (program) (tidemark_program_anonymous_bytes{program=~");
    selector_write_string(query, tm_buffer_slice(&names));
    if (host) {
        tm_buffer_add_text(query, ",host=");
        selector_write_string(query, tm_slice_of(host));
    }
    tm_buffer_add_text(query, "})");
    query->failed |= names.failed;
    tm_buffer_free(&names);
}

struct histories {
    const json_t *series;
    int64_t start_ms, end_ms;
};

static enum tm_status fetch_histories(struct client *client, const struct top_config *config, const json_t *programs,
                                      struct histories *histories, struct tm_error *err)
{
    struct tm_buffer query = {0};
    write_history_query(programs, config->host, &query);
    client_parameter(client, "query", tm_buffer_text(&query));
    bool failed = query.failed;
    tm_buffer_free(&query);
    if (failed)
        return tm_fail_memory(err);

    int64_t step_ms = config->since_ms / (HISTORY_POINTS - 1);
    histories->start_ms = histories->end_ms - step_ms * (HISTORY_POINTS - 1);
    client_time_parameter(client, "start", histories->start_ms);
    client_time_parameter(client, "end", histories->end_ms);
    client_time_parameter(client, "step", step_ms);
    json_t *data;
    TM_TRY(client_query(client, "query_range", &data, err));
    histories->series = json_object_get(data, "result");
    return TM_OK;
}

static struct sparkline_text draw_history(const struct histories *histories, const json_t *program)
{
    for (size_t i = 0; i < json_array_size(histories->series); i++) {
        const json_t *series = json_array_get(histories->series, i);
        if (json_equal(json_object_get(json_object_get(series, "metric"), "program"), program))
            return answer_sparkline(json_object_get(series, "values"), histories->start_ms, histories->end_ms,
                                    HISTORY_POINTS);
    }
    return (struct sparkline_text){""};
}

static enum tm_status print_programs(const json_t *programs, const struct histories *histories, struct tm_error *err)
{
    static const char *const figures[] = {"HOSTS", "PROCESSES", "ANONYMOUS", "RESIDENT", "CHANGE", "FINDINGS"};
    struct listing listing = {0};
    listing_column(&listing, "PROGRAM", LISTING_LEFT);
    for (size_t i = 0; i < TM_COUNT(figures); i++)
        listing_column(&listing, figures[i], LISTING_RIGHT);
    listing_column(&listing, "HISTORY", LISTING_LEFT);
    for (size_t i = 0; i < json_array_size(programs); i++) {
        const json_t *row = json_array_get(programs, i);
        listing_coloured_cell(&listing, answer_number(row, "findings") > 0 ? COLOUR_YELLOW : COLOUR_NONE,
                              answer_text(row, "program"));
        listing_count(&listing, answer_number(row, "hosts"));
        listing_count(&listing, answer_number(row, "processes"));
        listing_bytes(&listing, answer_number(row, "anonymous_bytes"));
        listing_bytes(&listing, answer_number(row, "resident_bytes"));
        listing_change(&listing, answer_number(row, "change_bytes"));
        listing_count(&listing, answer_number(row, "findings"));
        listing_cell(&listing, draw_history(histories, json_object_get(row, "program")).text);
    }
    return listing_print(&listing, stdout, err);
}

static enum tm_status show_top(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct top_config *config = flags->config;
    struct histories histories = {0};
    char limit[TM_NUMBER_SIZE];
    tm_format_u64(config->limit, limit);
    TM_TRY(when_parse(config->at, &histories.end_ms, err));
    if (config->at)
        client_time_parameter(client, "time", histories.end_ms);
    client_parameter(client, "host", config->host);
    client_time_parameter(client, "window", config->since_ms);
    client_parameter(client, "sort", config->sort == SORT_GROWTH ? "growth" : "memory");
    client_parameter(client, "limit", limit);

    json_t *programs;
    TM_TRY(client_get(client, "programs", &programs, err));
    if (config->client.json)
        return answer_print(programs, err);
    if (json_array_size(programs) == 0) {
        terminal_line(stdout, "No programs were reported%s%s in the five minutes up to %s.", config->host ? " by " : "",
                      config->host ? config->host : "", tm_format_time(histories.end_ms / 1000 * 1000).text);
        return TM_OK;
    }
    TM_TRY(fetch_histories(client, config, programs, &histories, err));
    return print_programs(programs, &histories, err);
}

static int top(const struct flags *flags)
{
    const struct top_config *config = flags->config;
    return client_run(&config->client, flags, show_top);
}

const struct flag_command top_command = {
    .name = "top",
    .summary = "List the largest or the fastest-growing programs",
    .flags = top_flags,
    .config_size = sizeof(struct top_config),
    .run = top,
};
