/* scope.h: which findings or series a command is about, from flags that spare people the selector syntax. */
#pragma once

#include "cli/client.h"

struct scope {
    const char *match, *host, *program;
    const char *severities; /* a regular expression */
};

/* The rows for a config struct with a member `struct scope scope`. */
/* clang-format off */
#define SCOPE_FLAGS(config)                                                                                  \
    {.name = "host", .type = FLAG_TEXT, .offset = offsetof(config, scope.host), .value_name = "NAME",        \
     .help = "Only this host."},                                                                             \
    {.name = "program", .type = FLAG_TEXT, .offset = offsetof(config, scope.program), .value_name = "NAME",  \
     .help = "Only this program."},                                                                          \
    {.name = "match", .type = FLAG_TEXT, .offset = offsetof(config, scope.match), .value_name = "SELECTOR",  \
     .help = "Only what this selector matches, such as {user=\"www\"}."}
/* clang-format on */

/* One selector for all that the scope says and, unless kind is NULL, for that kind of finding. *out is NULL if that is
 * everything; else the caller frees it. */
enum tm_status scope_selector(struct scope scope, const char *kind, char **out, struct tm_error *err);

/* A flag's check, which names the kinds of finding. */
enum tm_status scope_check_kind(const char *kind, struct tm_error *err);
/* Fails, and names those that there are, if the collector has never heard of the scope's host or program. */
enum tm_status scope_check_names(struct client *client, struct scope scope, struct tm_error *err);
