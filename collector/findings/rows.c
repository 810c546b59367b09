#include "collector/findings/rows.h"

#include "common/base/buffer.h"
#include "common/base/embedded.h"

enum tm_status rows_have_tables(sqlite3 *sql, bool *out, struct tm_error *err)
{
    int64_t count = 0;
    TM_TRY(db_integer(sql, "SELECT count(*) FROM sqlite_schema WHERE name = 'finding'", &count, err));
    *out = count > 0;
    return TM_OK;
}

struct writing {
    db_work *work;
    void *context;
};

static enum tm_status write_rows(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct writing *writing = context;
    bool has_tables = false;
    TM_TRY(rows_have_tables(sql, &has_tables, err));
    if (!has_tables)
        TM_TRY(db_exec(sql, tm_embedded_find(tm_embedded_schema, "findings.sql")->data, err));
    return writing->work(sql, writing->context, err);
}

enum tm_status rows_write(struct db *db, db_work *work, void *context, struct tm_error *err)
{
    return db_write(db, write_rows, &(struct writing){work, context}, err);
}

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

struct selection {
    struct rows *rows;
    const char *text;
    struct tm_slice key;
    int64_t number;
};

static enum tm_status select_rows(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct selection *selection = context;
    sqlite3_stmt *stmt = NULL;
    bool has_tables = false;
    TM_TRY(rows_have_tables(sql, &has_tables, err));
    TM_TRY(db_prepare(sql, &stmt, err, has_tables ? selection->text : "SELECT 1 WHERE false", ""));
    /* SQLite refuses, harmlessly, to bind a parameter that the statement lacks. */
    sqlite3_bind_text(stmt, sqlite3_bind_parameter_index(stmt, ":key"), selection->key.len ? selection->key.ptr : "",
                      (int)selection->key.len, SQLITE_STATIC);
    sqlite3_bind_int64(stmt, sqlite3_bind_parameter_index(stmt, ":number"), selection->number);
    return rows_read(selection->rows, stmt, err);
}

enum tm_status rows_select(struct db *db, struct rows *rows, const char *text, struct tm_slice key, int64_t number,
                           struct tm_error *err)
{
    return db_read(db, select_rows, &(struct selection){rows, text, key, number}, err);
}
