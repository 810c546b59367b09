/* timekeeper.h: all that delivery knows of time: the stamp for a new batch, and the correction for an old one.
 * Threads: no locking inside. */
#pragma once

#include "reporter/delivery/boot_times.h"
#include "reporter/delivery/skew.h"
#include "reporter/delivery/spool.h"

struct timekeeper {
    const struct tm_clock *clock;
    struct spool *spool;
    struct instant started;
    struct skew skew;
    bool agreed; /* the collector's last date in this run fitted the time in use */
    struct boot_times boots;
    struct boot_time estimated; /* the earlier boot that was last placed from its own stamps */
};

struct stamp {
    int64_t time_ms;
    int64_t unchecked_base_ms; /* see struct batch */
};

/* Borrows both. */
struct timekeeper timekeeper_of(const struct tm_clock *clock, struct spool *spool);
/* Logs when a dispute begins or ends. */
void timekeeper_observe(struct timekeeper *keeper, const struct dated_reply *reply);
struct stamp timekeeper_stamp(const struct timekeeper *keeper);
/* How far the times of a fresh batch, or of the spool's oldest, must move. */
int64_t timekeeper_correction_ms(struct timekeeper *keeper, const struct batch *batch);
