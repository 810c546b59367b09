/* sender.h: delivers batches from a thread of its own, so that a slow collector delays no sample.
 *
 * The newest batch goes first. One that fails, or that a newer one overtakes, waits in the spool; while pushes work,
 * the disk is not touched. Threads: one thread calls these functions. */
#pragma once

#include "reporter/delivery/skew.h"
#include "reporter/delivery/uplink.h"
#include "reporter/samples.h"

struct sender_options {
    struct uplink_options uplink; /* its cancel is ignored */
    const char *spool_dir;        /* NULL: memory only */
    uint64_t spool_bytes;
    int64_t interval_ms;
};

struct sender;

/* Borrows the options' texts. */
enum tm_status sender_open(const struct sender_options *options, struct sender **out, struct tm_error *err);
/* Gives the newest batch a moment to go, and spools it otherwise. Accepts NULL. */
void sender_close(struct sender *sender);

struct stamp {
    int64_t time_ms;
    int64_t unchecked_base_ms; /* see struct batch */
};

/* The time for samples taken now: the collector's, if ours is far from it. */
struct stamp sender_stamp(struct sender *sender);
/* Queues a gzipped batch whose times come from that stamp. Takes over its memory. */
void sender_submit(struct sender *sender, struct tm_buffer gzipped, struct stamp stamp);

/* Before the next push. */
void sender_reread_token(struct sender *sender);
/* Adds the series of delivery's health. */
void sender_report(struct sender *sender, struct samples *samples);
