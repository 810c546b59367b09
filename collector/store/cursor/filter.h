/* filter.h: a selector as a verdict on each pair, so that a regex runs once for a value and not once for a series.
 *
 * A matcher is "required" if an absent label fails it. A pair scores the number of required matchers that it satisfies.
 * A series passes if no pair of it is rejected, and the scores add up to the number required. */
#pragma once

#include "collector/store/cursor/purge.h"

struct filter {
    struct selector selector;
    bool *required; /* for each matcher */
    size_t required_count;
    const struct purge *purges;
    size_t purge_count;
};

/* Remembered for each pair; a zeroed one is unknown. Otherwise it is FILTER_SCORE_ZERO plus the score. */
typedef uint32_t filter_verdict;
enum { FILTER_UNKNOWN, FILTER_REJECTED, FILTER_SCORE_ZERO };

/* Borrows the selector. The caller frees filter->required. */
enum tm_status filter_init(struct filter *filter, struct selector selector, struct tm_error *err);
enum tm_status filter_judge(const struct filter *filter, struct tm_slice pair, filter_verdict *out,
                            struct tm_error *err);
/* For these two, `head` is the last head in the source that the series come from. */
bool filter_is_purged(const struct filter *filter, int64_t head, struct tm_slice labels);
bool filter_has_purges(const struct filter *filter, int64_t head);
