#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/scope.h"
#include "cli/when.h"
#include "common/base/clock.h"
#include "common/base/map.h"

#include <stdlib.h>
#include <unistd.h>

struct backtest_config {
    struct client_config client;
    struct scope scope;
    const char *kind, *until;
    int64_t since_ms, step_ms;
};

static const struct flag backtest_flags[] = {
    {.name = "since",
     .type = FLAG_DURATION,
     .offset = offsetof(struct backtest_config, since_ms),
     .fallback = "7d",
     .minimum = "1s",
     .help = "How long before the end to begin."},
    {.name = "until",
     .type = FLAG_TEXT,
     .offset = offsetof(struct backtest_config, until),
     .value_name = "TIME",
     .check = when_check,
     .help = "The end, if not now: " WHEN_HELP},
    {.name = "step",
     .type = FLAG_DURATION,
     .offset = offsetof(struct backtest_config, step_ms),
     .minimum = "1ms",
     .help = "The time between passes. By default there are about 500, so brief trouble may be missed."},
    {.name = "kind",
     .type = FLAG_TEXT,
     .offset = offsetof(struct backtest_config, kind),
     .value_name = "KIND",
     .help = "Only this kind, such as leak."},
    SCOPE_FLAGS(struct backtest_config),
    CLIENT_FLAGS_WAITING(struct backtest_config, "6h"),
    {0},
};

static void add_notification(struct listing *listing, const json_t *notification)
{
    struct tm_slice severity = answer_slice(json_object_get(notification, "severity"));
    bool is_end = tm_slice_is(answer_slice(json_object_get(notification, "event")), "resolved");
    enum colour colour = is_end ? COLOUR_GREEN : tm_slice_is(severity, "critical") ? COLOUR_RED : COLOUR_YELLOW;
    listing_cell(listing, answer_time(notification, "time").text);
    listing_coloured_cell(listing, colour, answer_text(notification, "event"));
    listing_cell(listing, is_end ? NULL : answer_text(notification, "severity"));
    listing_cell(listing, answer_text(notification, "kind"));
    listing_count(listing, answer_number(notification, "host_count"));
    listing_note(listing, answer_text(notification, "summary"));
}

static enum tm_status print_notifications(const json_t *notifications, int64_t span_ms, struct tm_error *err)
{
    static const char *const titles[] = {"TIME", "EVENT", "SEVERITY", "KIND"};
    size_t count = json_array_size(notifications), ends = 0;
    if (count == 0) {
        printf("Nothing would have been notified in %s.\n", tm_human_duration(span_ms).text);
        return TM_OK;
    }
    struct listing listing = {0};
    struct tm_map causes = {0};
    for (size_t i = 0; i < TM_COUNT(titles); i++)
        listing_column(&listing, titles[i], LISTING_LEFT);
    listing_column(&listing, "HOSTS", LISTING_RIGHT);
    for (size_t i = 0; i < count; i++) {
        const json_t *notification = json_array_get(notifications, i);
        add_notification(&listing, notification);
        ends += tm_slice_is(answer_slice(json_object_get(notification, "event")), "resolved");
        listing.failed |= tm_map_add(&causes, answer_slice(json_object_get(notification, "cause"))) == TM_MAP_NONE;
    }
    size_t cause_count = causes.count;
    tm_map_free(&causes);
    TM_TRY(listing_print(&listing, stdout, err));
    printf("\nIn %s: %zu %s about %zu %s, not counting the %zu that told of an end.\n", tm_human_duration(span_ms).text,
           count - ends, count - ends == 1 ? "notification" : "notifications", cause_count,
           cause_count == 1 ? "cause" : "causes", ends);
    return TM_OK;
}

static enum tm_status ask(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct backtest_config *config = flags->config;
    int64_t end_ms;
    char *match;
    json_t *notifications;
    TM_TRY(when_parse(config->until, &end_ms, err));
    TM_TRY(scope_selector(config->scope, config->kind, &match, err));
    client_parameter(client, "match[]", match);
    free(match);
    client_time_parameter(client, "start", end_ms - config->since_ms);
    client_time_parameter(client, "end", end_ms);
    if (config->step_ms)
        client_time_parameter(client, "step", config->step_ms);
    if (isatty(STDERR_FILENO))
        terminal_line(stderr, "Going through %s of history, which can take minutes. Ctrl-C stops it.",
                      tm_human_duration(config->since_ms).text);
    TM_TRY(client_get(client, "backtest", &notifications, err));
    if (json_array_size(notifications) == 0)
        TM_TRY(scope_check_names(client, config->scope, err));
    return config->client.json ? answer_print(notifications, err)
                               : print_notifications(notifications, config->since_ms, err);
}

static int run_backtest(const struct flags *flags)
{
    const struct backtest_config *config = flags->config;
    return client_run(&config->client, flags, ask);
}

const struct flag_command backtest_command = {
    .name = "backtest",
    .summary = "Show what the stored history would have notified",
    .flags = backtest_flags,
    .config_size = sizeof(struct backtest_config),
    .run = run_backtest,
};
