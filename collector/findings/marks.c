#include "collector/findings/marks.h"

#include <inttypes.h>

#include "collector/findings/rows.h"
#include "common/prom/matchers.h"

static enum tm_status add(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct mark *mark = context;
    TM_TRY(db_run(sql, err, "INSERT INTO mark (selector, time_ms, text) VALUES (?,?,?)", "sis", mark->match,
                  mark->time_ms, mark->text));
    mark->id = sqlite3_last_insert_rowid(sql);
    return db_run(sql, err, "DELETE FROM mark WHERE id IN (SELECT id FROM mark ORDER BY id DESC LIMIT -1 OFFSET ?)",
                  "i", (int64_t)MARKS_MAX);
}

enum tm_status marks_add(struct db *db, struct mark *mark, struct tm_error *err)
{
    return db_write(db, add, mark, err);
}

static enum tm_status delete_one(sqlite3 *sql, void *context, struct tm_error *err)
{
    int64_t id = *(int64_t *)context;
    TM_TRY(db_run(sql, err, "DELETE FROM mark WHERE id = ?", "i", id));
    return sqlite3_changes(sql) ? TM_OK : tm_fail(err, TM_NOT_FOUND, "no mark has the id %" PRId64, id);
}

enum tm_status marks_delete(struct db *db, int64_t id, struct tm_error *err)
{
    return db_write(db, delete_one, &id, err);
}

static bool read_mark(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct mark *)item = (struct mark){sqlite3_column_int64(stmt, 0), rows_copy(rows, stmt, 1),
                                         sqlite3_column_int64(stmt, 2), rows_copy(rows, stmt, 3)};
    return true;
}

static bool may_apply(const struct mark *mark, struct tm_slice labels)
{
    struct tm_arena arena = {0};
    struct selector selector = {0};
    struct tm_error err;
    bool matches = !mark->match.len || !labels.len || selector_parse(mark->match, &arena, &selector, &err) == TM_OK;
    for (size_t i = 0; matches && i < selector.count; i++) {
        struct tm_slice value = labels_get(labels, selector.matchers[i].name);
        if (value.len && matcher_test(&selector.matchers[i], value, &matches, &err) != TM_OK)
            matches = false;
    }
    tm_arena_free(&arena);
    return matches;
}

enum tm_status marks_load(struct db *db, int64_t start_ms, int64_t end_ms, struct tm_slice labels,
                          struct tm_arena *arena, struct mark **out, size_t *count, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof **out, .read = read_mark};
    TM_TRY(rows_select(db, &rows,
                       "SELECT id, selector, time_ms, text FROM mark WHERE time_ms >= :number "
                       "ORDER BY time_ms, id",
                       TM_SLICE(""), start_ms, err));
    struct mark *marks = *out = rows.items;
    *count = 0;
    for (size_t i = 0; i < rows.count && marks[i].time_ms <= end_ms; i++)
        if (may_apply(&marks[i], labels))
            marks[(*count)++] = marks[i];
    return TM_OK;
}
