/* pacing.h: when the next push may go. No I/O; times are monotonic.
 *
 * A fresh batch is always tried once, at once: that is no more load than a healthy reporter makes. The spool is
 * replayed at about ten batches an interval, and at least five a second, after a random delay, so that a fleet does not
 * fall on a collector that has just come back. After a failure, replay backs off. Retry-After holds back both. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set the first two and zero the rest. */
struct pacing {
    int64_t interval_ms;
    uint64_t random; /* a seed */

    int64_t fresh_at_ms;
    int64_t replay_at_ms;
    int64_t backoff_ms; /* 0 while pushes work */
};

/* The collector took the batch, or refused it for good. */
void pacing_answered(struct pacing *pacing, bool replayed, int64_t now_ms);
void pacing_failed(struct pacing *pacing, int64_t retry_after_ms, int64_t now_ms);
/* Puts replay off by a random part of an interval, as after a start or an outage. */
void pacing_stagger(struct pacing *pacing, int64_t now_ms);
