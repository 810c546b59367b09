#include "collector/db/statement.h"

#include <stdarg.h>

enum { SINGLE_STEPS = 1024 };

static enum tm_status status_of(int code)
{
    switch (code) {
    case SQLITE_NOMEM:
        return TM_NO_MEMORY;
    case SQLITE_NOTADB:
        return TM_INVALID;
    case SQLITE_BUSY:
        return TM_BUSY;
    default:
        return TM_IO;
    }
}

enum tm_status db_error(sqlite3 *sql, struct tm_error *err)
{
    int code = sqlite3_errcode(sql) & 0xFF;
    int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(sql) : 0;
    if (cause)
        return tm_fail(err, TM_IO, "%s (%s)", sqlite3_errmsg(sql), strerror(cause));
    if (code == SQLITE_CORRUPT)
        return tm_fail(err, TM_CORRUPT, "%s (see `tidemark check` and `tidemark backup --salvage`)",
                       sqlite3_errmsg(sql));
    return tm_fail(err, status_of(code), "%s", sqlite3_errmsg(sql));
}

enum tm_status db_exec(sqlite3 *sql, const char *statements, struct tm_error *err)
{
    return sqlite3_exec(sql, statements, NULL, NULL, NULL) == SQLITE_OK ? TM_OK : db_error(sql, err);
}

static int bind_one(sqlite3_stmt *stmt, int place, char type, va_list *arguments)
{
    if (type == 'i')
        return sqlite3_bind_int64(stmt, place, va_arg(*arguments, int64_t));
    if (type == 'd')
        return sqlite3_bind_double(stmt, place, va_arg(*arguments, double));
    if (type == 't')
        return sqlite3_bind_text(stmt, place, va_arg(*arguments, const char *), -1, SQLITE_STATIC);
    struct tm_slice bytes = va_arg(*arguments, struct tm_slice);
    const char *start = bytes.len ? bytes.ptr : ""; /* A null pointer would bind NULL. */
    return type == 's' ? sqlite3_bind_text64(stmt, place, start, bytes.len, SQLITE_STATIC, SQLITE_UTF8)
                       : sqlite3_bind_blob64(stmt, place, start, bytes.len, SQLITE_STATIC);
}

static enum tm_status prepare(sqlite3 *sql, sqlite3_stmt **out, struct tm_error *err, const char *text,
                              const char *types, va_list *arguments)
{
    int code = sqlite3_prepare_v2(sql, text, -1, out, NULL);
    for (int i = 0; code == SQLITE_OK && types[i]; i++)
        code = bind_one(*out, i + 1, types[i], arguments);
    if (code == SQLITE_OK)
        return TM_OK;
    enum tm_status status = db_error(sql, err);
    sqlite3_finalize(*out);
    *out = NULL;
    return status;
}

enum tm_status db_prepare(sqlite3 *sql, sqlite3_stmt **out, struct tm_error *err, const char *text, const char *types,
                          ...)
{
    va_list arguments;
    va_start(arguments, types);
    enum tm_status status = prepare(sql, out, err, text, types, &arguments);
    va_end(arguments);
    return status;
}

enum tm_status db_run(sqlite3 *sql, struct tm_error *err, const char *text, const char *types, ...)
{
    sqlite3_stmt *stmt = NULL;
    va_list arguments;
    va_start(arguments, types);
    enum tm_status status = prepare(sql, &stmt, err, text, types, &arguments);
    va_end(arguments);
    while (status == TM_OK)
        status = db_step(stmt, err);
    return db_finish(stmt, status);
}

enum tm_status db_step(sqlite3_stmt *stmt, struct tm_error *err)
{
    int code = sqlite3_step(stmt);
    if (code == SQLITE_ROW)
        return TM_OK;
    return code == SQLITE_DONE ? TM_NOT_FOUND : db_error(sqlite3_db_handle(stmt), err);
}

static enum tm_status seek(sqlite3_stmt *stmt, int64_t id, struct tm_error *err)
{
    sqlite3_reset(stmt);
    sqlite3_bind_int64(stmt, 1, id);
    TM_TRY(db_step(stmt, err));
    return sqlite3_column_int64(stmt, 0) >= id ? TM_OK : tm_fail(err, TM_CORRUPT, "rows are out of order");
}

/* Ids may lie far apart, so after a page's worth of single steps, they double. */
enum tm_status db_seek_past_damage(sqlite3_stmt *stmt, int64_t highest_read, struct tm_error *err)
{
    int64_t damaged = highest_read;
    int64_t readable = INT64_MAX - 1;
    for (int64_t tries = 0, step = 1; damaged < readable - 1; tries++) {
        int64_t probe = damaged + TM_MIN(step, (readable - damaged) / 2);
        enum tm_status status = seek(stmt, probe, err);
        if (status != TM_OK && status != TM_NOT_FOUND && status != TM_CORRUPT)
            return status;
        *(status == TM_CORRUPT ? &damaged : &readable) = probe;
        step = tries < SINGLE_STEPS ? 1 : TM_MIN(step, INT64_MAX / 4) * 2;
    }
    return readable > highest_read ? seek(stmt, readable, err) : TM_CORRUPT;
}

enum tm_status db_finish(sqlite3_stmt *stmt, enum tm_status status)
{
    sqlite3_finalize(stmt);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

struct tm_slice db_column(sqlite3_stmt *stmt, int column)
{
    const char *bytes = sqlite3_column_blob(stmt, column);
    return bytes ? (struct tm_slice){bytes, (size_t)sqlite3_column_bytes(stmt, column)} : TM_SLICE("");
}

enum tm_status db_integer(sqlite3 *sql, const char *text, int64_t *out, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, text, ""));
    enum tm_status status = db_step(stmt, err);
    *out = status == TM_OK ? sqlite3_column_int64(stmt, 0) : 0;
    return db_finish(stmt, status);
}

enum tm_status db_has_table(sqlite3 *sql, const char *name, bool *out, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT 1 FROM sqlite_schema WHERE name = ?", "t", name));
    enum tm_status status = db_step(stmt, err);
    *out = status == TM_OK;
    return db_finish(stmt, status);
}

static enum tm_status checkpoint(sqlite3 *sql, int mode, struct tm_error *err)
{
    int code = sqlite3_wal_checkpoint_v2(sql, NULL, mode, NULL, NULL);
    return code == SQLITE_OK || code == SQLITE_BUSY ? TM_OK : db_error(sql, err);
}

enum tm_status db_rewind_wal(sqlite3 *sql, struct tm_error *err)
{
    return checkpoint(sql, SQLITE_CHECKPOINT_RESTART, err);
}

enum tm_status db_empty_wal(sqlite3 *sql, struct tm_error *err)
{
    return checkpoint(sql, SQLITE_CHECKPOINT_TRUNCATE, err);
}

enum tm_status db_end_transaction(sqlite3 *sql, enum tm_status status, struct tm_error *err)
{
    if (status == TM_OK)
        status = db_exec(sql, "COMMIT", err);
    /* A full disk or an I/O error may have rolled it back already. */
    if (!sqlite3_get_autocommit(sql))
        db_exec(sql, "ROLLBACK", NULL);
    return status;
}
