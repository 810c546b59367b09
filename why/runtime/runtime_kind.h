/* runtime_kind.h: language runtimes that keep a heap of their own, where malloc's callers say little.
 * To add one: define a `struct runtime_kind`, declare it here, and list it in why.c. */
#pragma once

#include "why/answer/answer.h"
#include "why/process/modules.h"
#include "why/process/slope.h"
#include "why/why_options.h"

/* All borrowed for the whole examination. */
struct runtime_context {
    struct live_process *process;
    struct modules *modules;
    const struct why_options *options;
    struct why_answer *answer;
};

enum runtime_sight {
    RUNTIME_SEES_PART,    /* if the process's memory grows, that counts */
    RUNTIME_SEES_ALL,     /* memory that grows while the live objects do not is only the heap being filled */
    RUNTIME_SEES_NOTHING, /* and the heap may fill with no sign from outside */
};

struct runtime_growth {
    double bytes_per_second;
    enum runtime_sight sight;
};

struct runtime_kind {
    const char *name;
    size_t state_size;
    /* Fills the zeroed state. False if the process is not of this kind. */
    bool (*recognise)(void *state, const struct runtime_context *context);
    /* Called fewer than SLOPE_MAX_READINGS times. May be NULL, as may release. */
    void (*census)(void *state, double seconds, bool is_last);
    /* Adds suspects, methods and notes. `memory` is zero unless the process's memory grew. */
    struct runtime_growth (*conclude)(void *state, struct slope memory);
    void (*release)(void *state);
};

extern const struct runtime_kind python_runtime, jvm_runtime, go_runtime, node_runtime;
