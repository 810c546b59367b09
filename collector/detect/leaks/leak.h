/* leak.h: one subject's growth, and what a pass has found out about it. */
#pragma once

#include "collector/detect/leaks/measures.h"
#include "collector/detect/leaks/tracker.h"
#include "collector/fleet/room.h"

struct leak {
    const struct measure *measure;
    enum owner owner;
    struct tracked *subject;
    const struct tracker *trackers; /* of its measure, by owner */
    struct growth growth;
    bool is_fresh; /* false: judged on what an earlier pass found out, and the rest is not set */

    struct room room;
    const char *part;    /* the name of the part that grows, or "" */
    const char *runtime; /* or "" */
    unsigned kills;
    bool run_was_killed[GROWTH_RUNS_LISTED];
};

/* How much each series of a question has grown since the leak's onset. The largest is returned, or NaN without any.
 * Unless it is NULL, *labels gets that one's labels, in the reader's arena. */
double leak_largest_gain(struct pass *pass, const struct leak *leak, struct question question, struct tm_slice *labels);
/* How much the leak itself has. */
double leak_gain(const struct leak *leak);
struct tm_slice leak_host(struct pass *pass, const struct leak *leak);
