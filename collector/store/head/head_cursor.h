/* head_cursor.h: reads a head's series as they were at one moment. */
#pragma once

#include "collector/store/cursor/cursor.h"
#include "collector/store/head/head.h"

enum tm_status head_cursor_open(struct head *head, struct scan_context *reading, struct cursor **out,
                                struct tm_error *err);
/* Under the head's lock: fixes the moment that the cursor reads. It must come before the first move, unless nothing
 * more is added to the head. */
enum tm_status head_cursor_capture(struct cursor *cursor, struct tm_error *err);
