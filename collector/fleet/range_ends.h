/* range_ends.h: a quantity at the two ends of a range. For a host that was not reporting at one of them, its first or
 * last report within the range stands in. */
#pragma once

#include "collector/fleet/fleet.h"

enum range_end {
    END_FIRST,
    END_PRESENT,
    END_LAST_REPORT, /* of a host that has gone since */
};

/* The series' first point is its value at that end. Its labels are at least those of the question's `by`. */
typedef void range_end_visitor(void *context, const struct history_series *series, enum range_end end);

/* How far into the range the reports lie that stood in; without any, the range's own ends. */
struct range_ends {
    int64_t first_until_ms, last_since_ms;
};

/* The question is a sum by host and more. The range ends at the reader's time. */
struct range_ends range_ends_read(struct fleet *fleet, struct question question, int64_t start_ms,
                                  range_end_visitor *visit, void *context);
