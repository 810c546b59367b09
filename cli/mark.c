#include "cli/commands.h"
#include "cli/notes.h"
#include "cli/scope.h"
#include "cli/when.h"
#include "common/text/units.h"

#include <stdlib.h>

struct mark_config {
    struct client_config client;
    struct scope scope;
    const char *at, *remove;
};

static const struct flag mark_flags[] = {
    {.name = "at",
     .type = FLAG_TEXT,
     .offset = offsetof(struct mark_config, at),
     .value_name = "TIME",
     .check = when_check,
     .help = "When it happened, if not now: " WHEN_HELP},
    SCOPE_FLAGS(struct mark_config),
    {.name = "remove",
     .type = FLAG_TEXT,
     .offset = offsetof(struct mark_config, remove),
     .value_name = "ID",
     .help = "Delete this mark. It counts only on the command line."},
    CLIENT_FLAGS(struct mark_config),
    {0},
};

static const struct note_kind marks = {"marks", "time", "TIME", "text", "TEXT"};

static enum tm_status change_marks(struct client *client, const struct flags *flags, struct tm_error *err)
{
    const struct mark_config *config = flags->config;
    if (flags_was_typed(flags, "remove"))
        return notes_remove(client, &marks, config->remove, config->client.json, err);
    if (flags->argument_count == 0) {
        if (flags_was_typed(flags, "at") || flags_was_typed(flags, "match"))
            return tm_fail(err, TM_INVALID, "give the mark's text, as in: tidemark mark 'deployed 1.4'");
        client_parameter(client, "host", config->scope.host);
        client_parameter(client, "program", config->scope.program);
        return notes_list(client, &marks, config->client.json, err);
    }

    int64_t time_ms;
    char *match;
    TM_TRY(when_parse(config->at, &time_ms, err));
    TM_TRY(scope_selector(config->scope, NULL, &match, err));
    struct tm_text time = tm_format_time(time_ms);
    enum tm_status status =
        notes_add(client, &marks, match, config->at ? time.text : NULL, flags->arguments[0], config->client.json, err);
    free(match);
    return status;
}

static int mark(const struct flags *flags)
{
    const struct mark_config *config = flags->config;
    return client_run(&config->client, flags, change_marks);
}

const struct flag_command mark_command = {
    .name = "mark",
    .summary = "Note a deploy or another event on the charts",
    .description = "A mark applies to every host and program, unless the flags narrow it. Without a text, lists the "
                   "marks.",
    .flags = mark_flags,
    .config_size = sizeof(struct mark_config),
    .arguments = "[TEXT]",
    .max_arguments = 1,
    .run = mark,
};
