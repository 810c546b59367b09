/* spool.h: batches that wait for the collector, oldest first, in memory or as one file each (see record.h).
 * When it is full, the oldest goes. A batch that the disk will not take waits in memory, and leaves an empty
 * file, by which the next run counts it if it is lost.
 * Threads: no locking inside; one thread uses a spool at a time. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

struct spool;

struct batch {
    struct tm_buffer body; /* gzipped Prometheus text */
    /* For a batch stamped before the collector's clock was known: the stamp less the time since boot, by which it can
     * be corrected. Else 0. */
    int64_t unchecked_base_ms;
    uint64_t earlier_boot; /* the boot in which it was made, or 0 for this one */
};

struct spool_counts {
    uint64_t batches;
    uint64_t bytes;
    uint64_t dropped_full;
    uint64_t dropped_damaged;
};

/* dir is NULL for memory only; else it is made, locked and taken over as it is. TM_BUSY if another process has it. */
enum tm_status spool_open(const char *dir, uint64_t max_bytes, struct spool **out, struct tm_error *err);
/* Logs the loss of what waits in memory, if the disk will not take it now either. Accepts NULL. */
void spool_close(struct spool *spool);

/* Copies the batch, and returns its id. One that cannot be kept at all is counted as dropped. */
uint64_t spool_add(struct spool *spool, const struct batch *batch);
/* Waits until that batch would survive a power cut. Any thread may call this at any time, so hold no lock for it. */
void spool_sync(const struct spool *spool, uint64_t id);
/* Copies the oldest into *out, and drops damaged ones on the way. TM_NOT_FOUND when empty; other failures may pass. */
enum tm_status spool_peek(struct spool *spool, struct batch *out, uint64_t *id, struct tm_error *err);
/* Copies the newest sound batch of an earlier boot that can be corrected. */
enum tm_status spool_peek_last_of_boot(struct spool *spool, uint64_t boot, struct batch *out, struct tm_error *err);
/* Does nothing if that batch was dropped meanwhile. */
void spool_remove(struct spool *spool, uint64_t id);

struct spool_counts spool_counts(const struct spool *spool);
/* The open folder, or -1. */
int spool_folder(const struct spool *spool);
/* Tells this boot from others; 0 when that is unknown, or there is no folder. */
uint64_t spool_boot(const struct spool *spool);
