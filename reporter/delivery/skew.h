/* skew.h: what time it is at the collector, from the Date header of its replies. No I/O but skew_now().
 *
 * The collector's time is kept against the time since boot, not against our wall clock, so a step of that clock
 * misplaces no sample. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

/* Up to this, our own clock stamps. */
enum { SKEW_TOLERATED_MS = 60000 };

struct instant {
    int64_t wall_ms;
    int64_t boot_ms; /* runs on through a suspend */
};

/* Start with it zeroed. */
struct skew {
    bool known;
    int64_t base_ms; /* the collector's time less boot_ms */
};

struct instant skew_now(void);

/* Takes in a reply's date, which has whole seconds and was made between `sent` and `received`. */
void skew_observe(struct skew *skew, int64_t date_ms, struct instant sent, struct instant received);
/* The collector's clock less ours; 0 while it is unknown. */
int64_t skew_offset_ms(const struct skew *skew, struct instant now);
/* The time for a sample taken now. */
int64_t skew_stamp_ms(const struct skew *skew, struct instant now);

/* Moves every time in one of our own gzipped batches. On failure the batch is unchanged. */
enum tm_status skew_restamp(struct tm_buffer *batch, int64_t by_ms, struct tm_error *err);
