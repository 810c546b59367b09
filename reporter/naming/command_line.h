/* command_line.h: a process as naming sees it. */
#pragma once

#include "common/base/slice.h"

enum { MAX_COMM_BYTES = 15 };

enum file_evidence {
    FILE_UNKNOWN, /* the process's files may not be looked at */
    FILE_MISSING,
    FILE_PRESENT,
    FILE_SCRIPT, /* it begins with #! */
};

struct command_line {
    struct tm_slice exe;        /* the executable's path, or empty where that may not be read */
    struct tm_slice comm;       /* the kernel's name for it */
    struct tm_slice text;       /* its arguments, each ended by a NUL */
    struct tm_slice known_name; /* what it has been called so far: a script may be deleted while it runs */

    /* Looks for path + suffix where the process would. */
    enum file_evidence (*find_file)(void *context, struct tm_slice path, const char *suffix);
    void *context;
};
