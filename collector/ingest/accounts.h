/* accounts.h: what became of pushes and their samples. */
#pragma once

#include "common/prom/metric.h"

/* Tells a replayed spool or a backfill from a storm of updates. */
enum { BACKLOG_AGE_MS = 10 * 1000 };

enum refusal { REFUSED_TOO_OLD, REFUSED_TOO_NEW, REFUSED_DUPLICATE, REFUSED_SERIES_LIMIT, REFUSED_HISTOGRAM, REFUSALS };

struct accounts {
    /* Each sample received is in one of these. */
    uint64_t stored;
    uint64_t coalesced;
    uint64_t folded;
    uint64_t refused[REFUSALS];

    uint64_t backlog;     /* samples that were over BACKLOG_AGE_MS old on arrival */
    uint64_t displaced;   /* of one push: earlier samples that adding it moves from stored to coalesced */
    uint64_t most_stored; /* of a sum: `stored` at its highest, since a counter must not fall */

    /* Pushes. */
    uint64_t accepted;
    uint64_t deferred;
    uint64_t rejected;
};

const char *refusal_name(enum refusal reason);
uint64_t accounts_refused(const struct accounts *accounts);
uint64_t accounts_received(const struct accounts *accounts);
void accounts_add(struct accounts *sum, const struct accounts *more);
/* Counters that are still zero are left out, but for received, stored and backlog: a fleet has many sources. */
void accounts_report(const struct accounts *accounts, struct tm_slice source, const struct metric_sink *sink);
