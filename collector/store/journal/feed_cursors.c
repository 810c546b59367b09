#include "collector/store/journal/feed_cursors.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/journal/listing.h"
#include "common/base/log.h"
#include "common/text/json.h"
#include "common/text/units.h"

struct cursor_move {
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

enum { NOT_STORED = -1 };

static struct feed_cursor *cursor_named(struct store *store, struct tm_slice name)
{
    for (size_t i = 0; i < store->feed_count; i++)
        if (tm_slice_is(name, store->feeds[i].name))
            return &store->feeds[i];
    return NULL;
}

static enum tm_status read_cursors(sqlite3 *sql, struct store *store, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = db_prepare(sql, &stmt, err, "SELECT name, confirmed FROM feed", "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct feed_cursor *cursor = cursor_named(store, db_column(stmt, 0));
        if (cursor)
            cursor->confirmed = sqlite3_column_int64(stmt, 1);
        /* The journal may be empty, and row numbers must still not go back behind a cursor. */
        store->last_row = TM_MAX(store->last_row, sqlite3_column_int64(stmt, 1));
    }
    return db_finish(stmt, status);
}

/* Gives a cursor that is named no longer to each new name that has none yet. */
static enum tm_status hand_over(sqlite3 *sql, struct store *store, struct tm_slice name, int64_t confirmed,
                                bool *is_taken, struct tm_error *err)
{
    int64_t bytes = 0;
    TM_TRY(bytes_through(sql, store, confirmed, &bytes, err));
    struct tm_text backlog = tm_human_bytes((double)(store->journal_bytes - bytes));
    bool has_backlog = bytes < store->journal_bytes;
    for (struct feed_cursor *heir = store->feeds; heir < store->feeds + store->feed_count; heir++) {
        if (heir->confirmed != NOT_STORED)
            continue;
        heir->confirmed = confirmed;
        *is_taken = true;
        if (has_backlog)
            tm_log("%s takes over the backlog of %.*s, which is %s", heir->name, TM_SLICE_ARG(name), backlog.text);
    }
    if (has_backlog && !*is_taken)
        tm_log("%.*s is no longer forwarded to, and was never sent its last %" PRId64 " rows, which are %s",
               TM_SLICE_ARG(name), store->last_row - confirmed, backlog.text);
    return TM_OK;
}

static enum tm_status hand_over_all(sqlite3 *sql, struct store *store, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    bool is_taken = false;
    enum tm_status status = db_prepare(sql, &stmt, err, "SELECT name, confirmed FROM feed ORDER BY confirmed", "");
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK)
        if (!cursor_named(store, db_column(stmt, 0)))
            status = hand_over(sql, store, db_column(stmt, 0), sqlite3_column_int64(stmt, 1), &is_taken, err);
    return db_finish(stmt, status);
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
    for (size_t i = 0; i < store->feed_count; i++)
        store->feeds[i].confirmed = NOT_STORED;
    TM_TRY(read_cursors(sql, store, err));
    TM_TRY(hand_over_all(sql, store, err));
    for (struct feed_cursor *cursor = store->feeds; cursor < store->feeds + store->feed_count; cursor++) {
        if (cursor->confirmed == NOT_STORED)
            cursor->confirmed = store->last_row;
        TM_TRY(bytes_through(sql, store, cursor->confirmed, &cursor->confirmed_bytes, err));
    }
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
    const struct cursor_move *move = context;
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
    return db_on_writer(store->db, move_cursor, &(struct cursor_move){store, cursor, row, false}, err);
}

/* Finds the first row after which no more than the buffer waits. The newest always stays, however large it is. */
static enum tm_status find_overflow(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct cursor_move *move = context;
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
        struct cursor_move move = {.store = store, .cursor = &store->feeds[i], .loses_rows = true};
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
