/* skew.h: which time stamps the samples: this host's, or the collector's, as the Date header of its replies gives it.
 *
 * The time in use is kept as a base: the time at which this host booted. A step of either wall clock then shows as a
 * base that no longer fits. We follow a collector whose clock was always off, since its charts should be right by its
 * own time. One whose clock jumps is disputed: we keep our base, and send nothing until
 *
 *     the collector's clock is back, or
 *     our own wall clock has made the same jump, or
 *     the new time has held for as long as the jump was large. A paused virtual machine sees such a jump too.
 *
 * So a collector that leaps from 2026 to 2099 gets nothing until it is mended, and then gets all. */
#pragma once

#include "common/base/clock.h"

/* Up to this, our own clock stamps. */
enum { SKEW_TOLERATED_MS = 60000 };

struct instant {
    int64_t wall_ms;
    int64_t boot_ms; /* runs on through a suspend */
};

/* What a reply says of the time. Its date has whole seconds, and was made between `sent` and `received`. */
struct dated_reply {
    int64_t date_ms;
    struct instant sent;
    struct instant received;
    bool synchronised; /* our wall clock is, as by NTP */
};

/* Start with it zeroed, or with the base that an earlier run of this boot knew. */
struct skew {
    bool known;
    int64_t base_ms; /* the time in use less boot_ms */

    bool disputed;
    int64_t claimed_base_ms;  /* while disputed: the collector's */
    int64_t claimed_since_ms; /* on the boot clock */
};

/* A test's clock counts from its boot with monotonic_ms, and is never synchronised. */
struct instant skew_now(const struct tm_clock *clock);
/* For a reply that has just come. */
struct dated_reply skew_date_reply(const struct tm_clock *clock, int64_t date_ms, struct instant sent);

void skew_observe(struct skew *skew, const struct dated_reply *reply);
/* The collector's clock less ours, also while it is disputed; 0 while it is unknown. */
int64_t skew_offset_ms(const struct skew *skew, struct instant now);
/* The time for a sample taken now. */
int64_t skew_stamp_ms(const struct skew *skew, struct instant now);
