/* backup.h: a consistent copy of a database, also of one that a collector is writing to. */
#pragma once

#include "collector/db/salvage.h"

/* The copy appears whole or not at all, and never replaces a file. It is made page by page if `salvage` is NULL. */
enum tm_status db_backup(struct db *db, const char *path, const struct salvage_options *salvage, struct tm_error *err);
