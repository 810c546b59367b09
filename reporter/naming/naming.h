/* naming.h: a process's program and version, where no rule names them. Slices point into the input. */
#pragma once

#include "common/proc/runtime.h"
#include "reporter/naming/command_line.h"

struct derived_name {
    struct tm_slice program;
    struct tm_slice version; /* empty when no path holds one */
    enum runtime runtime;

    /* What tells it from a namesake, for origin_of(). */
    struct tm_slice script; /* its path; or "." for what is known only by its working folder; or empty */
    struct tm_slice module; /* the application that a server such as gunicorn runs */
};

struct derived_name naming_of(const struct command_line *command);

/* The last dotted number in a path, or the number of its last folder such as v2. Empty when there is neither. */
struct tm_slice naming_version_in(struct tm_slice path);
