#include "collector/store/journal/listing.h"

enum tm_status journal_listing_next(struct journal_listing *rows, struct journal_row *row, struct tm_error *err)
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
    rows->after = TM_MAX(rows->after, row->number);
    return TM_OK;
}

enum tm_status journal_listing_finish(struct journal_listing *rows, enum tm_status status)
{
    return db_finish(rows->stmt, status);
}
