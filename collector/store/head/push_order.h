/* push_order.h: puts one push in order, before it is journalled. */
#pragma once

#include "collector/store/format/row.h"
#include "collector/store/head/outcome.h"

/* Afterwards each series' samples rise in time, and no window has more than coalescing keeps. What goes is counted
 * into *outcome. Returns how many are left. */
size_t push_put_in_order(struct row_sample *samples, size_t count, int64_t interval_ms, struct store_outcome *outcome);
