/* growth.h: is this subject growing towards a limit, and is that worth telling anyone? A summary in, a verdict out.
 * docs/leak-analysis.md has the method. The values may be bytes, descriptors or threads.
 *
 * Say a service has swung between 400 and 500 MiB for a week. For the last 12 hours its floor has risen by 20 MiB an
 * hour. That is a rise (rise.h), and it has passed the old high by more than twice the old swing. With 2 GiB of room,
 * the limit is four days away: eight times as long as the rise has lasted. After a settled week that is not too far to
 * look ahead, so it is a warning. With 60 GiB of room it is info.
 *
 * Cost: microseconds for a level series; no allocation and no I/O. Threads: pure functions. */
#pragma once

#include <stdbool.h>

#include "analysis/growth/runs.h"
#include "analysis/growth/summary.h"

enum growth_severity { GROWTH_NONE, GROWTH_INFO, GROWTH_WARNING, GROWTH_CRITICAL };

/* What is known beside the summary. */
struct growth_context {
    double least;       /* less growth than this is none */
    double room;        /* what the nearest limit leaves now; infinite if none is known */
    int64_t warmup_ms;  /* younger growth is info unless the limit is hours away; 0 leaves that to the rules */
    double usual;       /* the level at which the same program has settled elsewhere, or 0 */
    double uncollected; /* up to this level, a rise may be garbage that no collector has looked at yet */
    enum growth_restarts restarts;
    bool was_killed; /* for want of memory */
    /* What has been told already. Less is asked of growth for staying than for being told. */
    enum growth_severity told;
    int64_t told_onset_ms;
};

enum growth_shape {
    GROWTH_MAY_BE_WARMUP,
    GROWTH_LASTING,
    GROWTH_NEW_HIGH, /* after a settled time */
    GROWTH_EVERY_RUN,
};

/* Only `severity` is set when that is GROWTH_NONE. */
struct growth {
    enum growth_severity severity;
    enum growth_shape shape;
    unsigned runs;                                 /* in which it was seen */
    int64_t since_ms;                              /* the onset in the first of them; never before the first sample */
    struct growth_run earlier[GROWTH_RUNS_LISTED]; /* all of them but the latest, newest first */
    /* The line, within the latest run. */
    int64_t onset_ms, end_ms;
    double onset_value, value;
    double per_second, per_second_low, per_second_high;
    double seconds_to_limit; /* until its peaks meet the limit; infinite if none is known */
};

struct growth growth_judge(const struct growth_summary *summary, const struct growth_context *context);

/* The verdict if there were no room, and each fall were a kill. For most subjects even that is none, which spares the
 * caller finding out how things really stand. */
struct growth growth_at_worst(const struct growth_summary *summary, struct growth_context context);

/* A sentence without numbers. */
const char *growth_shape_reason(enum growth_shape shape);
