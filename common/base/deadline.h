/* deadline.h: when long work must give up. */
#pragma once

#include "common/base/background.h"
#include "common/base/clock.h"
#include "common/base/error.h"

/* A zeroed one never comes. */
struct tm_deadline {
    int64_t at_ms;             /* on the system's monotonic clock; 0: none */
    const atomic_bool *cancel; /* may be NULL */
};

static inline struct tm_deadline tm_deadline_in(int64_t timeout_ms, const atomic_bool *cancel)
{
    return (struct tm_deadline){timeout_ms ? tm_monotonic_ms(NULL) + timeout_ms : 0, cancel};
}

/* TM_TIMEOUT when the time is up, and TM_CANCELLED once cancelled. Accepts NULL. A background thread gives way here. */
static inline enum tm_status tm_deadline_check(const struct tm_deadline *deadline, struct tm_error *err)
{
    tm_give_way();
    if (deadline && deadline->cancel && atomic_load(deadline->cancel))
        return tm_fail(err, TM_CANCELLED, "query was cancelled");
    if (deadline && deadline->at_ms && tm_monotonic_ms(NULL) >= deadline->at_ms)
        return tm_fail(err, TM_TIMEOUT, "query timed out");
    return TM_OK;
}
