/* job.h: what `run` waits for: a command that it starts, or else the end of a process that was already running. */
#pragma once

#include "common/base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct job {
    pid_t child; /* 0 without a command */
    bool ended;
    int exit_status;               /* as a shell reports it */
    double largest_resident_bytes; /* the kernel's high-water mark, which sees between samples; 0 if unknown */

    sigset_t signals; /* that we wait for */
    long own_resident_kibibytes;
};

/* Blocks the signals that it will pass on, so call it before any thread starts. `command` ends in NULL. If it is
 * empty, such a signal ends the job instead. A failure sets exit_status too. */
enum tm_status job_start(char **command, struct job *out, struct tm_error *err);
/* Until that monotonic time, or the job's end. */
void job_wait(struct job *job, int64_t deadline_ms);
