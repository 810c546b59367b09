/* command.h: runs another program for its output, within limits and with none of our privileges. Any thread. */
#pragma once

#include <stdatomic.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

struct command {
    const char *const *arguments; /* ends in NULL; the first is looked up on PATH */
    const char *home;             /* replaces HOME, unless NULL */
    struct tm_slice input;        /* at most PIPE_BUF bytes */
    int64_t timeout_ms;
    size_t max_output_bytes;
    const atomic_bool *cancel;
    bool keeps_privileges; /* only for a program of our own */
    int highest_success;   /* of its exit statuses */
};

/* Appends its standard output. TM_OK only if it succeeds; else the message quotes the start of its standard error.
 * Whatever is left of its process group is killed. */
enum tm_status command_run(const struct command *command, struct tm_buffer *output, struct tm_error *err);
