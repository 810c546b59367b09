/* merge.h: rewrites segments: several small ones into a larger one, or one without what is to go. */
#pragma once

#include "collector/store/upkeep/worker.h"

/* Replaces `count` neighbouring segments of the present view with one that has their samples from floor_ms on. Heads
 * that fall due meanwhile are sealed. */
enum tm_status merge_segments(struct upkeep *upkeep, size_t first, size_t count, int64_t floor_ms,
                              struct tm_error *err);
enum tm_status merge_where_worth_it(struct upkeep *upkeep, struct tm_error *err);
