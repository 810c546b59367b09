#include "collector/findings/rows.h"

#include "common/base/buffer.h"

struct tm_slice rows_copy(struct rows *rows, sqlite3_stmt *stmt, int column)
{
    struct tm_slice copy = tm_arena_copy(rows->arena, db_column(stmt, column));
    rows->out_of_memory |= !copy.ptr;
    return copy.ptr ? copy : TM_SLICE("");
}

static enum tm_status gather(struct rows *rows, sqlite3_stmt *stmt, struct tm_buffer *items, struct tm_error *err)
{
    enum tm_status status;
    while ((status = db_step(stmt, err)) == TM_OK) {
        char *item = tm_buffer_reserve(items, rows->item_size);
        if (!item)
            return tm_fail_memory(err);
        if (rows->read(rows, stmt, memset(item, 0, rows->item_size)))
            items->len += rows->item_size;
    }
    if (status != TM_NOT_FOUND)
        return status;
    char *copy = tm_arena_alloc(rows->arena, items->len + 1, 1);
    if (!copy || rows->out_of_memory)
        return tm_fail_memory(err);
    rows->items = memcpy(copy, tm_buffer_slice(items).ptr, items->len);
    rows->count = items->len / rows->item_size;
    return TM_OK;
}

static enum tm_status rows_read(struct rows *rows, sqlite3_stmt *stmt, struct tm_error *err)
{
    struct tm_buffer items = {0};
    enum tm_status status = gather(rows, stmt, &items, err);
    tm_buffer_free(&items);
    sqlite3_finalize(stmt);
    return status;
}

struct rows_query {
    struct rows *rows;
    const char *text;
    struct tm_slice key;
    int64_t number;
};

static enum tm_status select_rows(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct rows_query *selection = context;
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, selection->text, ""));
    /* SQLite refuses, harmlessly, to bind a parameter that the statement lacks. */
    sqlite3_bind_text(stmt, sqlite3_bind_parameter_index(stmt, ":key"), selection->key.len ? selection->key.ptr : "",
                      (int)selection->key.len, SQLITE_STATIC);
    sqlite3_bind_int64(stmt, sqlite3_bind_parameter_index(stmt, ":number"), selection->number);
    return rows_read(selection->rows, stmt, err);
}

enum tm_status rows_select(struct db *db, struct rows *rows, const char *text, struct tm_slice key, int64_t number,
                           struct tm_error *err)
{
    return db_read(db, select_rows, &(struct rows_query){rows, text, key, number}, err);
}
