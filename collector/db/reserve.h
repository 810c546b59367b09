/* reserve.h: disk space that is set aside, so that a full disk can still be cured and told of.
 *
 * Deleting rows, rewriting a segment and queueing a notification all need room before they give any back. So room is
 * allocated in a file without a name beside the database, where no other program can take it. When the rest of the disk
 * runs out, pushes are refused and the other writes get the reserve. Pushes resume once it is whole again.
 * Threads: any. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/error.h"

struct disk_reserve {
    int database_fd; /* borrowed */
    int fd;          /* -1 when there is no reserve, and the disk is only measured */
    pthread_mutex_t lock;
    int64_t held_bytes;
    int64_t target_bytes;
    int64_t wal_bytes; /* the least target: to checkpoint a whole WAL, and then to write the next. It never changes. */
    atomic_bool is_full;
};

/* On a file system that does not tell its size, the first two are very large. */
struct disk_space {
    int64_t usable_bytes; /* free or in the reserve */
    int64_t spare_bytes;  /* what pushes may still take */
    bool is_short;        /* that is less than the reserve */
    bool is_full;
};

/* Holds nothing until it is refilled, and with a NULL `database_path` never does. */
void disk_reserve_open(struct disk_reserve *reserve, int database_fd, const char *database_path);
void disk_reserve_close(struct disk_reserve *reserve);
/* Sets aside enough for the WAL and, as far as the disk can spare it, `extra_bytes` more. Call it now and then: it
 * also decides whether the disk is full. */
void disk_reserve_refill(struct disk_reserve *reserve, int64_t extra_bytes);
/* After a failed write: whether that was because the disk has run out. */
bool disk_reserve_has_run_out(struct disk_reserve *reserve);
/* Frees this much for a write, or what is left. False if nothing is. */
bool disk_reserve_spend(struct disk_reserve *reserve, int64_t bytes);
/* Takes back what was spent and is free again, before another program does. */
void disk_reserve_take_back(struct disk_reserve *reserve);
/* Fails if a push of this size would need the reserve. */
enum tm_status disk_reserve_admit(struct disk_reserve *reserve, int64_t bytes, struct tm_error *err);
struct disk_space disk_reserve_measure(struct disk_reserve *reserve);
