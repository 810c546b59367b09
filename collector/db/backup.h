/* backup.h: a consistent copy of a database, also of one that a collector is writing to. */
#pragma once

#include "collector/db/db.h"

/* The copy appears whole or not at all, and never replaces a file. */
enum tm_status db_backup(struct db *db, const char *path, struct tm_error *err);
