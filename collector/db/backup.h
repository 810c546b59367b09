/* backup.h: a consistent copy of a database, also of one that a collector is writing to. */
#pragma once

#include "collector/db/db.h"

/* Makes a database in the empty file at `path`, and closes it. */
typedef enum tm_status db_fill(const char *path, void *context, struct tm_error *err);

/* The copy appears whole or not at all, never replaces a file, and only its owner can read it. */
enum tm_status db_make_copy(const char *path, db_fill *fill, void *context, struct tm_error *err);
/* The same, page by page. */
enum tm_status db_backup(struct db *db, const char *path, struct tm_error *err);
