/* run.h: a growable list of one series' samples. A zeroed struct is an empty one. */
#pragma once

#include "common/prom/sample.h"

struct run {
    int64_t *times_ms;
    double *values;
    size_t count;
    size_t capacity;

    /* Only once samples are left out: the place that each of the first `placed` would have with them. */
    size_t left_out;
    size_t *places;
    size_t placed, place_capacity;
};

bool run_grow(struct run *run, size_t extra);

static inline bool run_reserve(struct run *run, size_t extra)
{
    return run->capacity - run->count >= extra || run_grow(run, extra);
}

static inline bool run_add(struct run *run, struct tm_sample sample)
{
    if (!run_reserve(run, 1))
        return false;
    run->times_ms[run->count] = sample.time_ms;
    run->values[run->count++] = sample.value;
    return true;
}

static inline void run_clear(struct run *run)
{
    run->count = run->left_out = run->placed = 0;
}

/* Gives every sample so far its place, and makes room for `extra` more places. False without memory. */
bool run_place_all(struct run *run, size_t extra);
/* Sorts the samples from `start` on by time. Of those with one time, the first stays. False without memory. */
bool run_sort(struct run *run, size_t start);
/* Of the sorted samples from `start` on, keeps those from from_ms to to_ms. */
void run_clip(struct run *run, size_t start, int64_t from_ms, int64_t to_ms);
void run_free(struct run *run);
