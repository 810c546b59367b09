/* pool.h: a fixed set of threads behind one bounded queue, first come first served.
 * Threads: any. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>

struct pool;

/* The submitter's memory, which the pool no longer touches once run() begins. */
struct pool_job {
    void (*run)(void *context, size_t worker); /* workers count from 0 */
    void *context;
    struct pool_job *next;
};

struct pool_load {
    size_t workers;
    size_t running;
    size_t waiting;
};

/* The name is for `top -H`. queue_limit counts the jobs that wait while every worker is busy. */
enum tm_status pool_open(const char *name, size_t worker_count, size_t queue_limit, struct pool **out,
                         struct tm_error *err);
/* False at once when the queue is full. */
bool pool_submit(struct pool *pool, struct pool_job *job);
/* Joins the queue even when it is full: for the next step of work that was already admitted. */
void pool_continue(struct pool *pool, struct pool_job *job);
struct pool_load pool_load(struct pool *pool);
/* Runs what still waits, then ends the threads. Accepts NULL. */
void pool_close(struct pool *pool);
