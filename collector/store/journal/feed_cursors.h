/* feed_cursors.h: how far each feed has come. Cursors move only on the writer thread, and only forward. */
#pragma once

#include "collector/store/state/state.h"

/* Loads the cursors that the options name, and forgets all others. A new name takes over the oldest of those, as it is
 * most likely the same target with its address mended. */
enum tm_status feed_cursors_open(struct store *store, struct tm_error *err);
/* Moves on each cursor that has more waiting than the buffer allows. */
enum tm_status feed_cursors_limit(struct store *store, struct tm_error *err);
enum tm_status feed_cursor_move(struct store *store, struct feed_cursor *cursor, int64_t row, struct tm_error *err);
