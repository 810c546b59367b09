#include "collector/store/journal/label_copy.h"

#include "collector/store/format/checksum.h"

enum tm_status label_copy_insert(sqlite3_stmt **insert, sqlite3 *sql, int64_t number, int64_t head,
                                 struct tm_slice header, struct tm_error *err)
{
    if (!*insert)
        TM_TRY(db_prepare(sql, insert, err, "REPLACE INTO journal_labels VALUES (?, ?, ?)", ""));
    struct tm_buffer blob = {0};
    tm_buffer_add_slice(&blob, header);
    checksum_add(&blob, label_copy_seed(number));
    sqlite3_bind_int64(*insert, 1, number);
    sqlite3_bind_int64(*insert, 2, head);
    sqlite3_bind_blob64(*insert, 3, blob.data, blob.len, SQLITE_STATIC);
    enum tm_status status = blob.failed ? tm_fail_memory(err) : db_step(*insert, err);
    sqlite3_reset(*insert);
    tm_buffer_free(&blob);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

enum tm_status label_copies_read(sqlite3 *sql, int64_t head, enum tm_status (*take)(void *context, struct tm_slice row),
                                 void *context, struct tm_error *err)
{
    bool has_table = false;
    TM_TRY(db_has_table(sql, "journal_labels", &has_table, err));
    if (!has_table)
        return TM_OK;
    sqlite3_stmt *stmt = NULL;
    enum tm_status status =
        db_prepare(sql, &stmt, err, "SELECT number, data FROM journal_labels WHERE head = ?", "i", head);
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct tm_slice row = db_column(stmt, 1);
        if (checksum_strip(&row, label_copy_seed(sqlite3_column_int64(stmt, 0))) && take(context, row) == TM_NO_MEMORY)
            status = tm_fail_memory(err);
    }
    return db_finish(stmt, status == TM_CORRUPT ? TM_OK : status);
}
