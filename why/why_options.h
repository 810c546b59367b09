/* why_options.h: what to examine, and how. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct why_options {
    int32_t pid;
    int64_t duration_ms;
    bool exact;      /* allows what pauses the process or changes its state */
    bool debuginfod; /* without it, DEBUGINFOD_URLS is taken out of our environment */

    /* The rest may be NULL. */
    void *context;
    /* Called several times a second, with the share of the time that has passed. False ends the watch early. */
    bool (*keep_going)(void *context, double share);
    /* Told what an exact method will cost, before it is used. */
    void (*announce)(void *context, const char *cost);
};
