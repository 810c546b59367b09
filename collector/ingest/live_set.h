/* live_set.h: the live series of one source, by the hash of their labels, and the limit on how many there may be.
 * A series is live while its newest sample is younger than TM_LOOKBACK_MS and is no staleness marker.
 * Cost: 16 bytes a slot, at most three quarters full. Threads: any. */
#pragma once

#include "common/base/clock.h"
#include "common/prom/sample.h"

struct live_set;

enum live_verdict {
    LIVE_REFUSED, /* the sample would make one series too many, or end one that was refused */
    LIVE_ALLOWED,
    LIVE_JOINED, /* allowed, and the series has become live by it */
};

/* NULL without memory. */
struct live_set *live_set_new(size_t limit);
void live_set_free(struct live_set *set); /* Accepts NULL. */

/* Brings the set into the cache in one sweep, if that is cheaper than a miss for each of about this many samples. */
void live_set_expect(struct live_set *set, size_t samples);
enum live_verdict live_set_admit(struct live_set *set, uint64_t hash, struct tm_sample sample, int64_t now_ms);
/* Takes back a LIVE_JOINED, for a push that failed. */
void live_set_remove(struct live_set *set, uint64_t hash);
/* Drops the series that have aged out. Admitting does so itself when it needs their room. */
void live_set_sweep(struct live_set *set, int64_t now_ms);
/* Includes those that have aged out since the last sweep. Takes no lock. */
size_t live_set_count(const struct live_set *set);
