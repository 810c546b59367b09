/* salvage.h: copies a damaged database row by row, without the rows that SQLite cannot read. */
#pragma once

#include "collector/db/db.h"

/* `copy` must be empty. Adds to *skipped the rows, and runs of rows, that it left out. */
enum tm_status salvage_rows(sqlite3 *source, sqlite3 *copy, int64_t *skipped, struct tm_error *err);
