/* timeline.h: when each host or version was first or last seen, to the millisecond.
 * It narrows the time down in a few range queries, so a year costs little more than a day. */
#pragma once

#include "collector/history/reader.h"

enum edge { EDGE_FIRST, EDGE_LAST };

struct moment {
    struct tm_slice name;
    int64_t time_ms; /* 0: never seen */
};

struct timeline {
    const char *matchers; /* a selector without its braces */
    const char *label;    /* whose values the names are */
    int64_t start_ms;     /* only later samples count */
};

/* Sets each moment's time, and leaves them sorted by name. */
void timeline_find(struct reader *reader, struct timeline timeline, enum edge edge, struct moment *moments,
                   size_t count);

/* A matcher that takes in at least these names, for a selector. */
const char *timeline_matcher(struct reader *reader, const char *label, const struct moment *moments, size_t count);
