/* detect.h: one pass of every detector, with its outcome stored. Threads: one pass at a time. */
#pragma once

#include "collector/findings/pass.h"

struct detection {
    struct pass pass; /* db, rules and the times; the rest zeroed */
    struct history *history;
    const atomic_bool *cancel;
    int64_t hold_ms;
    /* Held while open findings are read and rewritten, so that a host retired meanwhile stays retired. */
    pthread_mutex_t *records_lock;
};

/* A detector that fails changes none of its findings. The others go on, and the first failure is returned. */
enum tm_status detect_all(struct detection detection, struct tm_error *err);
