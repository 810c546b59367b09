#include "collector/findings/mutes.h"

#include <inttypes.h>

#include "collector/findings/rows.h"

static enum tm_status add(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct mute *mute = context;
    TM_TRY(db_run(sql, err,
                  "INSERT INTO mute (selector, until_ms, comment, created_ms) SELECT ?1, ?2, ?3, ?4 "
                  "WHERE (SELECT count(*) FROM mute WHERE until_ms > ?4) < ?5",
                  "sisii", mute->match, mute->until_ms, mute->comment, mute->created_ms, (int64_t)MUTES_MAX));
    if (sqlite3_changes(sql) == 0)
        return tm_fail(err, TM_LIMIT, "%d mutes are in force, which is the limit: delete some", MUTES_MAX);
    mute->id = sqlite3_last_insert_rowid(sql);
    return TM_OK;
}

enum tm_status mutes_add(struct db *db, struct mute *mute, struct tm_error *err)
{
    return db_write(db, add, mute, err);
}

static enum tm_status delete_one(sqlite3 *sql, void *context, struct tm_error *err)
{
    int64_t id = *(int64_t *)context;
    TM_TRY(db_run(sql, err, "DELETE FROM mute WHERE id = ?", "i", id));
    return sqlite3_changes(sql) ? TM_OK : tm_fail(err, TM_NOT_FOUND, "no mute has the id %" PRId64, id);
}

enum tm_status mutes_delete(struct db *db, int64_t id, struct tm_error *err)
{
    return db_write(db, delete_one, &id, err);
}

static bool read_mute(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct mute *)item =
        (struct mute){sqlite3_column_int64(stmt, 0), rows_copy(rows, stmt, 1), sqlite3_column_int64(stmt, 2),
                      rows_copy(rows, stmt, 3), sqlite3_column_int64(stmt, 4)};
    return true;
}

enum tm_status mutes_load(struct db *db, int64_t now_ms, struct tm_arena *arena, struct mute **out, size_t *count,
                          struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof **out, .read = read_mute};
    TM_TRY(rows_select(db, &rows,
                       "SELECT id, selector, until_ms, comment, created_ms FROM mute "
                       "WHERE until_ms > :number ORDER BY id",
                       TM_SLICE(""), now_ms, err));
    *out = rows.items;
    *count = rows.count;
    return TM_OK;
}

enum tm_status mutes_apply(struct db *db, int64_t now_ms, struct tm_arena *arena, struct finding_list findings,
                           struct tm_error *err)
{
    struct mute *mutes;
    size_t count;
    TM_TRY(mutes_load(db, now_ms, arena, &mutes, &count, err));
    for (size_t m = 0; m < count; m++) {
        struct selector selector;
        TM_TRY(selector_parse(mutes[m].match, arena, &selector, err));
        for (size_t i = 0; i < findings.count; i++) {
            struct finding *finding = &findings.items[i];
            bool matches = false;
            /* A regex that runs out of work mutes nothing, and must not hide every other finding behind its error. */
            if (!finding->muted_by && finding_test(finding, selector, &matches, err) == TM_OK && matches)
                finding->muted_by = mutes[m].id;
        }
    }
    return TM_OK;
}
