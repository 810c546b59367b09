/* replay.h: rebuilds the heads that were not sealed from their journal rows. A damaged row is skipped, and becomes one
 * of the store's losses. */
#pragma once

#include "collector/store/state/state.h"

/* Notes which rows each head has, in the store's spans. */
enum tm_status replay_list_rows(sqlite3 *sql, struct store *store, struct tm_error *err);
/* Fills the new head from the rows of its span. */
enum tm_status replay_head(sqlite3 *sql, struct store *store, struct journal_span span, struct head *head,
                           struct tm_error *err);
