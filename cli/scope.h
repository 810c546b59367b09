/* scope.h: which findings or series a command is about, from flags that spare people the selector syntax. */
#pragma once

#include "common/flags/flags.h"

struct scope {
    const char *match, *host, *program;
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
