/* lookup.h: looks at a process's executable and scripts, and waits for no file system that does not answer. */
#pragma once

#include <limits.h>

#include "common/proc/root.h"
#include "reporter/naming/command_line.h"
#include "reporter/naming/errand.h"

struct file_search {
    struct proc_root *root;
    struct errands *errands;
    int32_t pid;
    bool stalled; /* a look-up got no answer */
};

/* All zero if there was no answer. */
struct executable {
    int failure; /* an errno */
    bool is_32_bit;
    bool is_go;
    char build_id[9]; /* its first characters */
};

/* Where "exe" or "cwd" points. Empty, with errno set, on failure. */
struct tm_slice lookup_link(const struct file_search *search, const char *name, char path[static PATH_MAX]);
/* `exe` is where that link points. */
struct executable lookup_executable(struct file_search *search, struct tm_slice exe);
/* A command line's find_file, whose context is a file_search. */
enum file_evidence lookup_file(void *context, struct tm_slice path, const char *suffix);
