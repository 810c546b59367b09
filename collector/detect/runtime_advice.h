/* runtime_advice.h: the advice that depends on what a program runs on. */
#pragma once

#include "collector/detect/pass.h"

/* Each text is empty where there is nothing particular to say. */
struct runtime_advice {
    const char *stack_trace; /* a command, with PID in it */
    const char *on_limits;   /* sentences: how to keep it within a memory limit */
    const char *on_forks;    /* sentences: what makes its children copy pages */
};

/* For the processes with these labels at that time. */
struct runtime_advice runtime_advice_for(struct pass *pass, struct tm_slice labels, int64_t time_ms);
