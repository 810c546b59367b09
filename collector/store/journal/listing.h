/* listing.h: reads the journal's rows in order, and steps over those on damaged pages. */
#pragma once

#include "collector/db/statement.h"

struct journal_row {
    int64_t number;
    int64_t head;
    int64_t committed_ms;
    int64_t total_bytes; /* of all rows so far, this one included */
    int64_t bytes;
    bool follows_damage; /* rows before it were stepped over */
};

/* Fill the first two, and zero the rest. */
struct journal_listing {
    sqlite3 *sql;
    int64_t after; /* a row's number */

    sqlite3_stmt *stmt;
};

/* TM_NOT_FOUND after the last. TM_CORRUPT only when the journal's end is damaged. */
enum tm_status journal_listing_next(struct journal_listing *rows, struct journal_row *row, struct tm_error *err);
/* Returns status, with TM_NOT_FOUND as TM_OK. */
enum tm_status journal_listing_finish(struct journal_listing *rows, enum tm_status status);
