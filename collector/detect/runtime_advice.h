/* runtime_advice.h: the advice that depends on what a program runs on. */
#pragma once

#include "collector/detect/pass.h"

struct runtime_advice {
    const char *runtime;
    const char *stack_trace; /* a command, with PID in it */

    /* Sentences to append, so each begins with a space. Empty where there is nothing particular to say. */
    const char *on_limits; /* how to keep it within a memory limit */
    const char *on_forks;  /* what makes its children copy pages */

    /* How to find a leak. NULL where the general advice has to do. */
    const char *on_heap;          /* also for anonymous memory, unless there is the next */
    const char *on_native_memory; /* for anonymous memory, when the heap is known not to be the cause */
    const char *on_threads;
};

struct runtime_advice runtime_advice_of(struct tm_slice runtime);
/* For the processes with these labels at that time. */
struct runtime_advice runtime_advice_for(struct pass *pass, struct tm_slice labels, int64_t time_ms);
