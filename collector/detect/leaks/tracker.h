/* tracker.h: a summary of one quantity for each live subject, kept from pass to pass so that a pass reads only new
 * samples.
 *
 * A new subject's summary is built from history. It is built again after it has been known for 1, 2, 4... passes, since
 * older samples may have been imported meanwhile. An allowance bounds both, and spreads a cold start over several
 * passes. Threads: one pass at a time. */
#pragma once

#include "analysis/growth/growth.h"
#include "collector/detect/pass.h"

struct tracked {
    struct tm_slice labels;
    struct tm_slice key; /* the labels of its finding */
    uint64_t host;       /* a hash of that label */
    double value;        /* the latest */
    int64_t first_seen_ms, seen_ms;
    int64_t newest_ms; /* the latest sample in the summary */
    int64_t built_ms;  /* 0: not yet, and the summary means nothing */
    struct growth_summary summary;

    /* The tracker's user keeps here what it last found out about the subject. */
    int64_t examined_ms;
    double examined_ceiling;
    enum growth_restarts examined_restarts;
};

/* How many whole histories one detector may still read in this pass. */
struct tracker_allowance {
    size_t builds, rebuilds;
    int64_t rebuild_after_ms; /* at the latest */
    int64_t rebuild_until_ms; /* a subject that has been known for longer is never read again */
};

struct tracker_allowance tracker_allowance_for(const struct pass *pass);

/* Start it zeroed. */
struct tracker {
    struct tm_map labels;
    struct tracked **items; /* by number in `labels`; NULL for a subject that has gone */
    size_t capacity, live;
    int64_t updated_ms;
};

/* Brings it up to the pass's time, for the subjects of the question. One that has never been seen at least_value or
 * above is left out. If the reader fails, the next pass goes on from where this one stopped. */
void tracker_update(struct tracker *tracker, struct pass *pass, struct question question, double least_value,
                    struct tracker_allowance *allowance);
/* Or NULL. */
struct tracked *tracker_find(const struct tracker *tracker, struct tm_slice labels);
void tracker_free(struct tracker *tracker);
