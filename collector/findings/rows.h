/* rows.h: the way to the tables of schema/findings.sql, which a file has only once something is written to them. */
#pragma once

#include "collector/db/db.h"
#include "common/base/arena.h"

/* Fill the first three, and zero the rest. */
struct rows {
    struct tm_arena *arena;
    size_t item_size;
    /* Fills a zeroed item. False skips the row. */
    bool (*read)(struct rows *rows, sqlite3_stmt *stmt, void *item);

    void *items;
    size_t count;
    bool out_of_memory;
};

/* Reads a statement's rows into an array in the arena. It may use the parameters :key and :number. */
enum tm_status rows_select(struct db *db, struct rows *rows, const char *text, struct tm_slice key, int64_t number,
                           struct tm_error *err);
/* A column, copied into the arena with a NUL after it. */
struct tm_slice rows_copy(struct rows *rows, sqlite3_stmt *stmt, int column);

/* As db_write, but makes the tables first if need be. */
enum tm_status rows_write(struct db *db, db_work *work, void *context, struct tm_error *err);
enum tm_status rows_have_tables(sqlite3 *sql, bool *out, struct tm_error *err);
