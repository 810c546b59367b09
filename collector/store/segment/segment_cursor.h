/* segment_cursor.h: reads those blocks of a segment that the index and the range leave, one at a time. */
#pragma once

#include "collector/store/segment/segment.h"

/* `passed_over` has a flag for each block, or is NULL. */
enum tm_status segment_cursor_open(struct segment *segment, struct scan_context *reading, const bool *passed_over,
                                   struct cursor **out, struct tm_error *err);
