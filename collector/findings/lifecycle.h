/* lifecycle.h: from what one pass saw to what changes. No I/O.
 *
 * A finding opens, and grows more severe, at once. It resolves, or grows milder, only when it has been absent or
 * milder in every pass for hold_ms. That, with the detectors' own windows, keeps it from flapping. */
#pragma once

#include "collector/findings/records.h"

/* Both lists are of one kind and sorted by id. `changes` has room for the two together. Returns how many it got. */
size_t lifecycle_compare(struct finding_list open, struct finding_list seen, int64_t now_ms, int64_t hold_ms,
                         struct finding_change *changes);

struct finding_change lifecycle_resolve(struct finding finding, int64_t now_ms);
