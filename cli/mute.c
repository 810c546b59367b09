#include "cli/answer.h"
#include "cli/commands.h"
#include "cli/notes.h"
#include "cli/scope.h"
#include "cli/when.h"

#include <inttypes.h>
#include <stdlib.h>

struct mute_config {
    struct client_config client;
    struct scope scope;
    const char *kind, *until, *comment, *remove;
    int64_t for_ms;
};

static const struct flag mute_flags[] = {
    {.name = "for",
     .type = FLAG_DURATION,
     .offset = offsetof(struct mute_config, for_ms),
     .fallback = "1d",
     .minimum = "1s",
     .help = "How long the mute lasts."},
    {.name = "until",
     .type = FLAG_TEXT,
     .offset = offsetof(struct mute_config, until),
     .value_name = "TIME",
     .check = when_check,
     .help = "When it ends, instead of --for: RFC 3339 or Unix seconds."},
    {.name = "comment", .type = FLAG_TEXT, .offset = offsetof(struct mute_config, comment), .help = "Why, for others."},
    {.name = "kind",
     .type = FLAG_TEXT,
     .offset = offsetof(struct mute_config, kind),
     .value_name = "KIND",
     .check = scope_check_kind,
     .help = "Only this kind of finding, such as leak."},
    SCOPE_FLAGS(struct mute_config),
    {.name = "remove",
     .type = FLAG_TEXT,
     .offset = offsetof(struct mute_config, remove),
     .value_name = "ID",
     .help = "End this mute now. It counts only on the command line."},
    CLIENT_FLAGS(struct mute_config),
    {0},
};

static const struct note_kind mutes = {"mutes", "until", "UNTIL", "comment", "COMMENT"};

/* The argument is a selector, or the id of a finding, which comes with a selector for itself. */
static enum tm_status read_argument(struct client *client, const char *argument, struct scope *scope,
                                    struct tm_error *err)
{
    json_t *finding;
    if (scope->match)
        return tm_fail(err, TM_INVALID, "give either --match or an argument, not both");
    scope->match = argument;
    if (strchr(argument, '{'))
        return TM_OK;
    TM_TRY(client_get_item(client, "findings", argument, &finding, err));
    scope->match = answer_text(finding, "match");
    return scope->match ? TM_OK : tm_fail(err, TM_IO, "the collector gave no selector for finding %s", argument);
}

static bool asks_for_mute(const struct flags *flags)
{
    static const char *const names[] = {"for", "until", "comment", "kind", "host", "program", "match"};
    for (size_t i = 0; i < TM_COUNT(names); i++)
        if (flags_was_typed(flags, names[i]))
            return true;
    return flags->argument_count > 0;
}

static enum tm_status change_mutes(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct mute_config *config = flags->config;
    if (flags_was_typed(flags, "remove"))
        return notes_remove(client, &mutes, config->remove, config->client.json, err);
    if (!asks_for_mute(flags))
        return notes_list(client, &mutes, config->client.json, err);

    /* A duration counts from the collector's clock, which decides when the mute ends. */
    struct tm_text until;
    int64_t until_ms;
    TM_TRY(when_parse(config->until, &until_ms, err));
    if (config->until)
        until = tm_format_time(until_ms);
    else
        (void)snprintf(until.text, sizeof until.text, "%" PRId64 "ms", config->for_ms);

    struct scope scope = config->scope;
    char *match;
    if (flags->argument_count)
        TM_TRY(read_argument(client, flags->arguments[0], &scope, err));
    /* A program may be muted before it is deployed. */
    TM_TRY(scope_check_names(client, (struct scope){.host = scope.host}, err));
    TM_TRY(scope_selector(scope, config->kind, &match, err));
    if (!match)
        return tm_fail(err, TM_INVALID, "say what to mute: a finding's id, a selector, --kind, --host or --program");
    enum tm_status status = notes_add(client, &mutes, match, until.text, config->comment, config->client.json, err);
    free(match);
    return status;
}

static int mute(const struct flags *flags)
{
    const struct mute_config *config = flags->config;
    return client_run(&config->client, flags, change_mutes);
}

const struct flag_command mute_command = {
    .name = "mute",
    .summary = "Silence findings for a while",
    .description = "Mutes one finding by its id, or all that a selector or the flags describe. With neither on the "
                   "command line, lists the mutes.",
    .flags = mute_flags,
    .config_size = sizeof(struct mute_config),
    .arguments = "[ID | SELECTOR]",
    .max_arguments = 1,
    .run = mute,
};
