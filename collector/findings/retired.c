#include "collector/findings/retired.h"

#include <stdlib.h>

#include "collector/findings/rows.h"

static enum tm_status add(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct retired_host *host = context;
    return db_run(sql, err, "REPLACE INTO retired_host VALUES (?,?)", "si", host->name, host->retired_ms);
}

enum tm_status retired_add(struct db *db, struct retired_host host, struct tm_error *err)
{
    return db_write(db, add, &host, err);
}

static enum tm_status remove_one(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct retired_host *host = context;
    return db_run(sql, err, "DELETE FROM retired_host WHERE host = ? AND retired_ms = ?", "si", host->name,
                  host->retired_ms);
}

enum tm_status retired_remove(struct db *db, struct retired_host host, struct tm_error *err)
{
    return db_write(db, remove_one, &host, err);
}

static bool read_host(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct retired_host *)item = (struct retired_host){rows_copy(rows, stmt, 0), sqlite3_column_int64(stmt, 1)};
    return true;
}

enum tm_status retired_load(struct db *db, struct tm_arena *arena, struct retired_hosts *out, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof *out->items, .read = read_host};
    enum tm_status status =
        rows_select(db, &rows, "SELECT host, retired_ms FROM retired_host ORDER BY host", TM_SLICE(""), 0, err);
    *out = (struct retired_hosts){rows.items, rows.count};
    return status;
}

int64_t retired_since_ms(struct retired_hosts retired, struct tm_slice name)
{
    const struct retired_host *found =
        retired.count ? bsearch(&name, retired.items, retired.count, sizeof *retired.items, tm_slice_order) : NULL;
    return found ? found->retired_ms : 0;
}
