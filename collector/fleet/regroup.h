/* regroup.h: makes one series of several, where an engine cannot: across dialects, or on raw samples. */
#pragma once

#include "collector/fleet/question.h"
#include "collector/history/reader.h"

/* What becomes of two values at one time. A time that only one has keeps its value, unless that is subtracted, or is
 * only to raise the first. */
enum merge { MERGE_FIRST, MERGE_SUM, MERGE_SUBTRACT, MERGE_MAX, MERGE_MIN, MERGE_RAISE };

/* Set the first two, and zero the rest. */
struct grouping {
    struct reader *reader;
    bool is_raw; /* series have times of their own, so each value holds until its next, in a sum or as the first */

    struct tm_map keys;
    struct group_points *groups;
    size_t capacity;
};

/* Copies the labels and the points. */
void grouping_add(struct grouping *grouping, struct history_series series, enum merge merge);
void grouping_add_all(struct grouping *grouping, const struct readings *readings, enum merge merge);
/* Frees the readings that are newer than `keep`, and then gives the groups. Leaves the grouping empty. */
struct readings *grouping_finish(struct grouping *grouping, const struct readings *keep);

enum merge merge_of(enum combine combine);
/* Applies a question's `rivals`, `combine`, `by` and `without` to readings, which stay as they are. */
struct readings *regroup(struct reader *reader, struct readings *readings, struct question question);
