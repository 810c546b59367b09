/* feed_cursors.c: how far each feed has come. Cursors move only on the writer thread, and only forward. */
#include <stdlib.h>

#include "collector/store/journal/listing.h"
#include "collector/store/upkeep/upkeep.h"
#include "common/text/json.h"

struct move {
    struct store *store;
    struct feed_cursor *cursor;
    int64_t row;
    bool loses_rows;
};

/* The journal's running total after this row. */
static enum tm_status bytes_through(sqlite3 *sql, struct store *store, int64_t row, int64_t *bytes,
                                    struct tm_error *err)
{
    struct journal_row next;
    struct journal_listing rows = {.sql = sql, .after = row};
    enum tm_status status = journal_listing_next(&rows, &next, err);
    *bytes = status == TM_OK ? next.total_bytes - next.bytes : store->journal_bytes;
    return journal_listing_finish(&rows, status);
}

static enum tm_status open_cursor(sqlite3 *sql, struct store *store, struct feed_cursor *cursor, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT confirmed FROM feed WHERE name = ?", "t", cursor->name));
    enum tm_status status = db_step(stmt, err);
    cursor->confirmed = status == TM_OK ? sqlite3_column_int64(stmt, 0) : store->last_row;
    TM_TRY(db_finish(stmt, status));
    return bytes_through(sql, store, cursor->confirmed, &cursor->confirmed_bytes, err);
}

/* With the same feeds as before it writes nothing, so that a collector can start on a full disk. */
static enum tm_status store_differences(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct store *store = context;
    struct tm_buffer names = {0};
    struct tm_json json = {.out = &names};
    enum tm_status status = TM_OK;
    tm_json_open(&json, '[');
    for (const struct feed_cursor *feed = store->feeds; status == TM_OK && feed < store->feeds + store->feed_count;
         feed++) {
        tm_json_text(&json, feed->name);
        status = db_run(sql, err, "INSERT OR IGNORE INTO feed VALUES (?, ?)", "ti", feed->name, feed->confirmed);
    }
    tm_json_close(&json, ']');
    if (status == TM_OK)
        status = names.failed ? tm_fail_memory(err)
                              : db_run(sql, err, "DELETE FROM feed WHERE name NOT IN (SELECT value FROM json_each(?))",
                                       "s", tm_buffer_slice(&names));
    tm_buffer_free(&names);
    return status;
}

static enum tm_status open_cursors(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct store *store = context;
    /* The journal may be empty, and row numbers must still not go back behind a cursor. */
    int64_t confirmed = 0;
    TM_TRY(db_integer(sql, "SELECT max(confirmed) FROM feed", &confirmed, err));
    store->last_row = TM_MAX(store->last_row, confirmed);
    for (size_t i = 0; i < store->feed_count; i++)
        TM_TRY(open_cursor(sql, store, &store->feeds[i], err));
    return TM_OK;
}

enum tm_status feed_cursors_open(struct store *store, struct tm_error *err)
{
    if (!(store->feeds = calloc(store->options.feed_count + 1, sizeof *store->feeds)))
        return tm_fail_memory(err);
    for (; store->feed_count < store->options.feed_count; store->feed_count++)
        if (!(store->feeds[store->feed_count].name = strdup(store->options.feeds[store->feed_count])))
            return tm_fail_memory(err);
    /* Apart, since a transaction that has met a damaged page may not write. */
    TM_TRY(db_read(store->db, open_cursors, store, err));
    return db_write(store->db, store_differences, store, err);
}

static enum tm_status move_cursor(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct move *move = context;
    struct feed_cursor *cursor = move->cursor;
    if (move->row <= cursor->confirmed)
        return TM_OK;
    int64_t bytes = 0;
    TM_TRY(bytes_through(sql, move->store, move->row, &bytes, err));
    TM_TRY(db_run(sql, err, "UPDATE feed SET confirmed = ? WHERE name = ?", "it", move->row, cursor->name));
    pthread_mutex_lock(&move->store->lock);
    cursor->lost_rows += move->loses_rows ? move->row - cursor->confirmed : 0;
    cursor->confirmed = move->row;
    cursor->confirmed_bytes = bytes;
    pthread_mutex_unlock(&move->store->lock);
    return TM_OK;
}

enum tm_status feed_cursor_move(struct store *store, struct feed_cursor *cursor, int64_t row, struct tm_error *err)
{
    return db_on_writer(store->db, move_cursor, &(struct move){store, cursor, row, false}, err);
}

/* Finds the first row after which no more than the buffer waits. The newest always stays, however large it is. */
static enum tm_status find_overflow(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct move *move = context;
    struct store *store = move->store;
    pthread_mutex_lock(&store->lock);
    int64_t least_bytes = store->journal_bytes - store->options.feed_buffer_bytes;
    int64_t newest_row = store->last_row;
    move->row = move->cursor->confirmed;
    pthread_mutex_unlock(&store->lock);
    struct journal_listing rows = {.sql = sql, .after = move->row};
    struct journal_row row;
    enum tm_status status;
    while ((status = journal_listing_next(&rows, &row, err)) == TM_OK && row.total_bytes < least_bytes)
        continue;
    if (status == TM_OK)
        move->row = TM_MIN(row.number, newest_row - 1);
    return journal_listing_finish(&rows, status);
}

enum tm_status feed_cursors_limit(struct store *store, struct tm_error *err)
{
    for (size_t i = 0; i < store->feed_count; i++) {
        struct move move = {.store = store, .cursor = &store->feeds[i], .loses_rows = true};
        pthread_mutex_lock(&store->lock);
        bool overflows = store->journal_bytes - move.cursor->confirmed_bytes > store->options.feed_buffer_bytes;
        pthread_mutex_unlock(&store->lock);
        if (!overflows)
            continue;
        TM_TRY(db_read(store->db, find_overflow, &move, err));
        TM_TRY(db_on_writer(store->db, move_cursor, &move, err));
    }
    return TM_OK;
}
