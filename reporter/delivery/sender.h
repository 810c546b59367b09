/* sender.h: delivers batches from a thread of its own, so that a slow collector delays no sample.
 *
 * The newest batch goes first. One that fails, or that a newer one overtakes, waits in the spool; while pushes work,
 * the disk is not touched. So every batch but the newest is either delivered or on disk.
 * Threads: one thread calls these functions. */
#pragma once

#include "reporter/delivery/timekeeper.h"
#include "reporter/delivery/uplink.h"
#include "reporter/samples.h"

struct sender_options {
    struct uplink_options uplink; /* its cancel is ignored */
    struct spool *spool;          /* the sender's alone, until it is closed */
    int64_t interval_ms;
    const struct tm_clock *clock;
};

struct sender;

/* Borrows all that the options point to. */
enum tm_status sender_open(const struct sender_options *options, struct sender **out, struct tm_error *err);
/* Gives the newest batch a moment to go, and spools it otherwise. Accepts NULL. */
void sender_close(struct sender *sender);

/* The time for samples taken now: the collector's, if ours is far from it. */
struct stamp sender_stamp(struct sender *sender);
/* Queues a gzipped batch whose times come from that stamp. Takes over its memory. */
void sender_submit(struct sender *sender, struct tm_buffer gzipped, struct stamp stamp);

/* Before the next push. */
void sender_reread_token(struct sender *sender);
/* Adds the series of delivery's health. */
void sender_report(struct sender *sender, struct samples *samples);
