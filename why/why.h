/* why.h: watches a live process, and says where its growth comes from.
 *
 *     struct why_answer answer = {0};
 *     if (why_examine(&(struct why_options){.pid = pid, .duration_ms = 30000}, &answer, &err) == TM_OK)
 *         why_answer_print(&answer, &text);
 *     why_answer_free(&answer);
 *
 * Threads: an examination stays on the thread that calls it. It handles no signal, and never reaps the process. */
#pragma once

#include "why/answer/answer.h"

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

/* Fills a zeroed answer, also when the watch ends early or the process exits; free it either way. The process should
 * have loaded its libraries. TM_NOT_FOUND without such a process, TM_DENIED if its memory may not be read. */
enum tm_status why_examine(const struct why_options *options, struct why_answer *answer, struct tm_error *err);
