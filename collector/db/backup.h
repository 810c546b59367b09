/* backup.h: a consistent copy of a database, also of one that a collector is writing to. */
#pragma once

#include "collector/db/db.h"

/* The copy appears whole or not at all, and never replaces a file. */
enum tm_status db_backup(struct db *db, const char *path, struct tm_error *err);
/* The same, but row by row, and without what lies on damaged pages: *skipped is in how many places. */
enum tm_status db_salvage(struct db *db, const char *path, int64_t *skipped, struct tm_error *err);
