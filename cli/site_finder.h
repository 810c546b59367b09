/* site_finder.h: runs `why` on a thread while a job is sampled, since the job must be alive for that.
 * A zeroed struct is ready. Threads: one thread makes all the calls. */
#pragma once

#include "why/why.h"

#include <pthread.h>
#include <stdatomic.h>

struct site_finder {
    struct why_answer answer; /* the best so far; WHY_NO_GROWTH without one */
    struct tm_error error;    /* why the latest attempt failed; else empty */

    bool is_running;
    pthread_t thread;
    atomic_bool is_done, should_stop;
    struct why_options options;
    struct why_answer attempt;
    enum tm_status status;
};

/* Also collects an attempt that has ended. */
bool site_finder_is_idle(struct site_finder *finder);
/* It must be idle. `exact` is as for why. */
void site_finder_start(struct site_finder *finder, int32_t pid, int64_t duration_ms, bool exact);
/* Ends any attempt, and collects it. In the end, the caller frees finder->answer. */
void site_finder_stop(struct site_finder *finder);
