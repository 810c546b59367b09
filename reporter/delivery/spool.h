/* spool.h: batches that wait for the collector, oldest first, in memory or as one file each (see record.h).
 * When it is full, the oldest goes. A batch that the disk will not take waits in memory.
 * Threads: no locking inside; one thread uses a spool at a time. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct spool;

struct batch {
    struct tm_buffer body; /* gzipped Prometheus text */
    /* For a batch stamped before the collector's clock was known: the stamp less the time since boot, by which it can
     * be corrected. Else 0. It does not outlive the boot. */
    int64_t unchecked_base_ms;
};

struct spool_counts {
    uint64_t batches;
    uint64_t bytes;
    uint64_t dropped_full;
    uint64_t dropped_damaged;
};

/* dir is NULL for memory only; else it is made, locked and taken over as it is. TM_BUSY if another process has it. */
enum tm_status spool_open(const char *dir, uint64_t max_bytes, struct spool **out, struct tm_error *err);
void spool_close(struct spool *spool); /* Accepts NULL. */

/* Copies the batch. One that cannot be kept at all is counted as dropped. */
void spool_add(struct spool *spool, const struct batch *batch);
/* Copies the oldest into *out, and drops damaged ones on the way. TM_NOT_FOUND when empty; other failures may pass. */
enum tm_status spool_peek(struct spool *spool, struct batch *out, uint64_t *id, struct tm_error *err);
/* Does nothing if that batch was dropped meanwhile. */
void spool_remove(struct spool *spool, uint64_t id);

struct spool_counts spool_counts(const struct spool *spool);
