/* trend.h: is this memory leaking as of its last sample? Numbers in, verdict out.
 * docs/leak-analysis.md has the method.
 *
 * Cost: linear in the samples, with no allocation and no I/O. A series that never rises by min_growth_bytes is
 * dismissed in one pass. Threads: pure functions. */
#pragma once

#include "analysis/trend/verdict.h"

struct trend trend_analyze(struct trend_series series, struct trend_options options);

/* How long until the growth has used up headroom_bytes: the least of what the address-space limit, the cgroup and the
 * host leave. Infinite unless the verdict is a leak. */
double trend_seconds_to_limit(const struct trend *trend, double headroom_bytes);

/* "leak", "steady" or "inconclusive". */
const char *trend_verdict_name(enum trend_verdict verdict);
/* A stable word for programs, such as "levelled_off". */
const char *trend_shape_name(enum trend_shape shape);
/* The reason, as a sentence without numbers. */
const char *trend_shape_reason(enum trend_shape shape);
