/* naming.h: a process's program and version, where no rule names them. No I/O; slices point into the input. */
#pragma once

#include "common/base/slice.h"

struct naming {
    struct tm_slice program;
    struct tm_slice version; /* empty when no path holds one */
};

/* `exe` is the executable's path, or empty where that may not be read. `cmdline` is the file's content. */
struct naming naming_of(struct tm_slice exe, struct tm_slice comm, struct tm_slice cmdline);

/* The last dotted number in a path, or the number of its last folder such as v2. Empty when there is neither. */
struct tm_slice naming_version_in(struct tm_slice path);
