/* sources.h: who pushes, how much each may, and what became of it.
 *
 * The table is bounded. When it is full, a newcomer takes the place of a source that has been silent for five minutes,
 * whose accounts pass to SOURCES_OTHER; failing that, it shares the limits and accounts of SOURCES_OTHER.
 * Threads: any. */
#pragma once

#include "collector/ingest/accounts.h"
#include "collector/ingest/live_set.h"
#include "common/base/arena.h"
#include "common/base/clock.h"
#include "common/base/error.h"

#define SOURCES_OTHER "[other]"

enum { SOURCES_USUAL_MAX = 10000, SOURCE_MAX_NAME_BYTES = 255 };

struct source_limits {
    uint64_t samples_per_second; /* 0: unlimited */
    uint64_t live_series;        /* 0: unlimited */
    size_t max_sources;          /* 0: SOURCES_USUAL_MAX */
};

struct sources;
struct source;

/* NULL without memory. */
struct sources *sources_new(struct source_limits limits, const struct tm_clock *clock);
/* Waits until every source is released. Accepts NULL. */
void sources_free(struct sources *sources);

/* Whether a push may go on. TM_INVALID for a name that cannot be a label value. TM_BUSY, which is counted, while the
 * source is over its rate: *wait_ms is how long that will last. */
enum tm_status sources_admit(struct sources *sources, struct tm_slice name, int64_t *wait_ms, struct tm_error *err);
/* Counts a push that failed before it was read. */
void sources_count(struct sources *sources, struct tm_slice name, const struct accounts *accounts);

/* Never fails. The source keeps its place until it is released, which adds to its accounts. */
struct source *sources_acquire(struct sources *sources, struct tm_slice name);
/* Returns how long the source had been quiet before this push; 0 for its first. */
int64_t sources_charge(struct sources *sources, struct source *source, uint64_t samples);
void sources_release(struct sources *sources, struct source *source, const struct accounts *accounts);
/* NULL when series are not limited. */
struct live_set *source_live_set(struct source *source);

/* Forgets series that are no longer live, in a few sources at each call. */
void sources_sweep(struct sources *sources);

struct source_view {
    struct tm_slice name;
    struct accounts accounts;
    int64_t last_push_ms; /* wall time */
    bool throttled;       /* now, or at a push of the last minute */
    bool counts_series;
    size_t live_series;
};

/* A copy of the table in the arena, sorted by name. */
enum tm_status sources_list(struct sources *sources, struct tm_arena *arena, struct source_view **out, size_t *count,
                            struct tm_error *err);
/* The accounts of those that pushed in the last five minutes. */
void sources_report(struct sources *sources, const struct metric_sink *sink);
