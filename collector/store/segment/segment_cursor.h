/* segment_cursor.h: reads those blocks of a segment that the index and the range leave, one at a time. */
#pragma once

#include "collector/store/segment/segment.h"

/* Sets a flag for each block: whether the index and the range leave it. */
enum tm_status segment_choose_blocks(struct segment *segment, struct scan_context *reading, bool *wanted,
                                     struct tm_error *err);
/* Reads the wanted blocks, or with NULL those that it chooses. */
enum tm_status segment_cursor_open(struct segment *segment, struct scan_context *reading, const bool *wanted,
                                   struct cursor **out, struct tm_error *err);
