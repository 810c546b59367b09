/* runs.h: growth that restarts hide.
 *
 *       /|   /|   /     Each run grows at the same rate until its end, and falls back.
 *      / |  / |  /
 *     |  | |  | |       A collector's teeth look the same, but are shallower, and come with no start.
 */
#pragma once

#include "analysis/growth/floor.h"

/* What is known of the subject's starts, apart from its memory. */
enum growth_restarts { GROWTH_RESTARTS_UNKNOWN, GROWTH_RESTARTS_NONE, GROWTH_RESTARTS_SOME };

enum { GROWTH_RUNS_LISTED = 12 };

struct growth_run {
    int64_t start_ms, end_ms;
    int64_t ended_by_ms; /* its true end lies between end_ms and this */
    double peak;
};

struct growth_runs {
    size_t latest;    /* the first block of the latest run */
    unsigned leaking; /* how many of the runs just before it grew to their end, at one rate */
    /* Of those: */
    size_t oldest;                              /* the first block of the oldest */
    double total_ms;                            /* the length of all */
    double length_ms, per_ms, top;              /* of the newest */
    double rest_ms;                             /* for how long nothing ran after that one */
    struct growth_run list[GROWTH_RUNS_LISTED]; /* the newest first */
};

struct growth_runs growth_runs_find(const struct growth_block *blocks, size_t count, enum growth_restarts restarts,
                                    double least);
