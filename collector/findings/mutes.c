#include "collector/findings/mutes.h"

#include <inttypes.h>

#include "collector/findings/rows.h"
#include "common/text/json_fields.h"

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
    struct mute *mute = item;
    mute->id = sqlite3_column_int64(stmt, 0);
    mute->match = rows_copy(rows, stmt, 1);
    mute->until_ms = sqlite3_column_int64(stmt, 2);
    mute->comment = rows_copy(rows, stmt, 3);
    mute->created_ms = sqlite3_column_int64(stmt, 4);
    struct tm_error err;
    enum tm_status status = selector_parse(mute->match, rows->arena, &mute->selector, &err);
    rows->out_of_memory |= status == TM_NO_MEMORY;
    return status == TM_OK;
}

enum tm_status mutes_load(struct db *db, int64_t now_ms, struct tm_arena *arena, struct mute_list *out,
                          struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof *out->items, .read = read_mute};
    enum tm_status status = rows_select(db, &rows,
                                        "SELECT id, selector, until_ms, comment, created_ms FROM mute "
                                        "WHERE until_ms > :number ORDER BY id",
                                        TM_SLICE(""), now_ms, err);
    *out = (struct mute_list){rows.items, rows.count};
    return status;
}

/* A regex that runs out of work mutes nothing, and must not hide every other finding behind its error. */
static bool selects(const struct mute *mute, const struct finding *finding)
{
    bool matches = false;
    return finding_test(finding, mute->selector, &matches, NULL) == TM_OK && matches;
}

bool mute_holds(const struct mute *mute, const struct finding *finding)
{
    struct finding at_first = *finding;
    at_first.labels = finding->first_labels;
    return selects(mute, finding) || (at_first.labels.len && selects(mute, &at_first));
}

void mutes_mark(struct mute_list mutes, struct finding_list findings)
{
    for (struct finding *finding = findings.items; finding < findings.items + findings.count; finding++) {
        finding->muted_by = 0;
        for (size_t i = 0; i < mutes.count && !finding->muted_by; i++)
            finding->muted_by = mute_holds(&mutes.items[i], finding) ? mutes.items[i].id : 0;
    }
}

void mute_write_json(const struct mute *mute, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_int(tm_json_key(json, "id"), mute->id);
    tm_json_string(tm_json_key(json, "match"), mute->match);
    tm_json_put_time(json, "until", mute->until_ms);
    tm_json_string(tm_json_key(json, "comment"), mute->comment);
    tm_json_put_time(json, "created_at", mute->created_ms);
    tm_json_close(json, '}');
}
