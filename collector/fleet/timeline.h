/* timeline.h: when each host or version was first or last seen, to the millisecond.
 * It narrows the time down in a few range queries, so a year costs little more than a day. */
#pragma once

#include "collector/fleet/fleet.h"

enum edge { EDGE_FIRST, EDGE_LAST };

struct appearance {
    struct tm_slice name;
    int64_t time_ms; /* 0: never seen */
    double series;   /* scratch: how many it has had at a time */
};

struct timeline {
    struct question question; /* which series */
    const char *label;        /* whose values the names are */
    int64_t start_ms;         /* only later samples count */
};

int appearance_order_by_time(const void *a, const void *b);
size_t appearances_count_unseen(const struct appearance *appearances, size_t count);
/* Moves each time out to the first or last point of the series with that name. They are sorted by name. */
void appearances_take_edges(struct appearance *appearances, size_t count, const struct readings *seen,
                            const char *label, enum edge edge);

/* Sets each appearance's time, and leaves them sorted by name. */
void timeline_find(struct fleet *fleet, struct timeline timeline, enum edge edge, struct appearance *appearances,
                   size_t count);
