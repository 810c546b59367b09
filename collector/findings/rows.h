/* rows.h: reads the rows of a statement into an array. */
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
