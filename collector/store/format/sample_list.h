/* sample_list.h: a growable list of one series' samples. A zeroed struct is an empty one. */
#pragma once

#include "common/prom/sample.h"

struct sample_list {
    int64_t *times_ms;
    double *values;
    size_t count;
    size_t capacity;

    /* Only once samples are left out: the place that each of the first `placed` would have with them. */
    size_t left_out;
    size_t *places;
    size_t placed, place_capacity;
};

bool sample_list_grow(struct sample_list *list, size_t extra);

static inline bool sample_list_reserve(struct sample_list *list, size_t extra)
{
    return list->capacity - list->count >= extra || sample_list_grow(list, extra);
}

static inline bool sample_list_add(struct sample_list *list, struct tm_sample sample)
{
    if (!sample_list_reserve(list, 1))
        return false;
    list->times_ms[list->count] = sample.time_ms;
    list->values[list->count++] = sample.value;
    return true;
}

static inline void sample_list_clear(struct sample_list *list)
{
    list->count = list->left_out = list->placed = 0;
}

/* Gives every sample so far its place, and makes room for `extra` more places. False without memory. */
bool sample_list_place_all(struct sample_list *list, size_t extra);
/* Sorts the samples from `start` on by time. Of those with one time, the first stays. False without memory. */
bool sample_list_sort(struct sample_list *list, size_t start);
/* Of the sorted samples from `start` on, keeps those from from_ms to to_ms. */
void sample_list_clip(struct sample_list *list, size_t start, int64_t from_ms, int64_t to_ms);
void sample_list_free(struct sample_list *list);
