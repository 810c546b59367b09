/* salvage.h: copies a damaged database row by row, without the rows that SQLite cannot read. */
#pragma once

#include "collector/db/db.h"

struct salvage_options {
    bool (*is_usable)(const char *table, sqlite3_stmt *row); /* a row that is not is left out too */
    /* Called for each table of which rows, or runs of rows, were left out. */
    void (*report)(void *context, const char *table, int64_t places);
    void *context;
};

/* `copy` must be empty. */
enum tm_status salvage_rows(sqlite3 *source, sqlite3 *copy, const struct salvage_options *options,
                            struct tm_error *err);
