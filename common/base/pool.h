/* pool.h: a fixed set of threads behind one bounded queue, first come first served.
 * Threads: any. */
#pragma once

#include "common/base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct pool;

/* The submitter's memory, which the pool no longer touches once run() begins. */
struct pool_job {
    void (*run)(void *context, size_t worker); /* workers count from 0 */
    void *context;
    struct pool_job *next;
    bool is_borrowing;
};

struct pool_options {
    const char *name; /* for `top -H` */
    size_t workers;
    size_t queue_limit; /* jobs that may wait while every worker is busy */
    /* Unless 0, the workers give way to other threads (background.h), and this many of them take every core. */
    size_t background_cores;
    size_t (*idle_cores)(void); /* of the machine, past which no worker is spare; may be NULL */
};

struct pool_load {
    size_t workers;
    size_t running;
    size_t waiting;
    size_t borrowings; /* so far; the other figures leave those jobs out */
};

enum tm_status pool_open(const struct pool_options *options, struct pool **out, struct tm_error *err);
/* False at once when the queue is full. */
bool pool_submit(struct pool *pool, struct pool_job *job);
/* Joins the queue even when it is full: for the next step of work that was already admitted. */
void pool_continue(struct pool *pool, struct pool_job *job);
/* For a pool in the background: the idle workers that would have a core to themselves. */
size_t pool_spare_workers(struct pool *pool);
/* Starts the job on one of those, or returns false. It takes no place in the queue, so it must end soon after another
 * job has begun to wait. */
bool pool_borrow(struct pool *pool, struct pool_job *job);
struct pool_load pool_load(struct pool *pool);
/* Runs what still waits, then ends the threads. Accepts NULL. */
void pool_close(struct pool *pool);
