#include "collector/store/journal_rows.h"

#include "collector/store/checksum.h"

enum tm_status journal_rows_next(struct journal_rows *rows, struct journal_row *row, struct tm_error *err)
{
    if (!rows->stmt)
        TM_TRY(db_prepare(rows->sql, &rows->stmt, err,
                          "SELECT number, head, committed_ms, journal_bytes, length(data) FROM journal "
                          "WHERE number >= ? ORDER BY number",
                          "i", rows->after + 1));
    sqlite3_stmt *stmt = rows->stmt;
    enum tm_status status = db_step(stmt, err);
    TM_TRY(status == TM_CORRUPT ? db_seek_past_damage(stmt, rows->after, err) : status);
    *row = (struct journal_row){.number = sqlite3_column_int64(stmt, 0),
                                .head = sqlite3_column_int64(stmt, 1),
                                .committed_ms = sqlite3_column_int64(stmt, 2),
                                .total_bytes = sqlite3_column_int64(stmt, 3),
                                .bytes = sqlite3_column_int64(stmt, 4)};
    row->follows_damage = status == TM_CORRUPT && row->number > rows->after + 1;
    rows->after = row->number;
    return TM_OK;
}

enum tm_status journal_rows_finish(struct journal_rows *rows, enum tm_status status)
{
    return db_finish(rows->stmt, status);
}

enum tm_status journal_row_after(sqlite3 *sql, int64_t number, struct journal_row *row, struct tm_error *err)
{
    struct journal_rows rows = {.sql = sql, .after = number};
    enum tm_status status = journal_rows_next(&rows, row, err);
    journal_rows_finish(&rows, status);
    return status;
}

enum tm_status journal_row_read(sqlite3 *sql, int64_t number, struct tm_buffer *out, struct tm_error *err)
{
    /* SQLite reports a passing read error as damage, and a row that is skipped is soon gone for good. */
    enum tm_status status = checksum_read(sql, "journal", number, out, err);
    return status == TM_CORRUPT ? checksum_read(sql, "journal", number, out, err) : status;
}
