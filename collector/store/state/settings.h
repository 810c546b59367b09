/* settings.h: the numbers that the store keeps in the table `setting`. */
#pragma once

#include "collector/db/statement.h"

#define SETTING_SEALED_HEAD "sealed_head"
#define SETTING_DAMAGED_PART "damaged_part"

/* Leaves *value as it is if there is none. */
enum tm_status setting_get(sqlite3 *sql, const char *name, int64_t *value, struct tm_error *err);
/* Writes nothing if it has that value. */
enum tm_status setting_put(sqlite3 *sql, const char *name, int64_t value, struct tm_error *err);
