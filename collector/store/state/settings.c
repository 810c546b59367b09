#include "collector/store/state/settings.h"

enum tm_status setting_get(sqlite3 *sql, const char *name, int64_t *value, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT value FROM setting WHERE name = ?", "t", name));
    enum tm_status status = db_step(stmt, err);
    if (status == TM_OK)
        *value = sqlite3_column_int64(stmt, 0);
    return db_finish(stmt, status);
}

enum tm_status setting_put(sqlite3 *sql, const char *name, int64_t value, struct tm_error *err)
{
    return db_run(sql, err,
                  "INSERT INTO setting VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value IS NOT ?2",
                  "ti", name, value);
}
