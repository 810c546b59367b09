#include "collector/findings/records.h"

#include <stdio.h>

#include "collector/findings/rows.h"
#include "common/base/clock.h"

enum { CHANGES_A_TRANSACTION = 100 };

#define COLUMNS                                                                                            \
    "id, kind, labels, severity, summary, advice, command, evidence, chart, seconds_to_limit, processes, " \
    "since_ms, opened_ms, updated_ms, fading_ms, resolved_ms"

static bool read_finding(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    struct finding *finding = item;
    snprintf(finding->id.text, sizeof finding->id.text, "%s", rows_copy(rows, stmt, 0).ptr);
    finding->labels = rows_copy(rows, stmt, 2);
    finding->summary = rows_copy(rows, stmt, 4).ptr;
    finding->advice = rows_copy(rows, stmt, 5).ptr;
    finding->command = rows_copy(rows, stmt, 6).ptr;
    finding->evidence = rows_copy(rows, stmt, 7).ptr;
    finding->chart = rows_copy(rows, stmt, 8).ptr;
    finding->seconds_to_limit = sqlite3_column_double(stmt, 9);
    finding->processes = sqlite3_column_int64(stmt, 10);
    finding->since_ms = sqlite3_column_int64(stmt, 11);
    finding->opened_ms = sqlite3_column_int64(stmt, 12);
    finding->updated_ms = sqlite3_column_int64(stmt, 13);
    finding->fading_ms = sqlite3_column_int64(stmt, 14);
    finding->resolved_ms = sqlite3_column_int64(stmt, 15);
    /* A later version may have written kinds that this one does not know. */
    return finding_kind_parse(db_column(stmt, 1), &finding->kind) &&
           severity_parse(db_column(stmt, 3), &finding->severity) && labels_valid(finding->labels);
}

static enum tm_status load(struct db *db, const char *text, struct tm_slice key, int64_t number, struct tm_arena *arena,
                           struct finding_list *out, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof(struct finding), .read = read_finding};
    enum tm_status status = rows_select(db, &rows, text, key, number, err);
    *out = (struct finding_list){rows.items, rows.count};
    return status;
}

enum tm_status records_load_open(struct db *db, struct tm_arena *arena, struct finding_list *out, struct tm_error *err)
{
    return load(db, "SELECT " COLUMNS " FROM finding WHERE resolved_ms = 0", TM_SLICE(""), 0, arena, out, err);
}

enum tm_status records_load_kind(struct db *db, enum finding_kind kind, struct tm_arena *arena,
                                 struct finding_list *out, struct tm_error *err)
{
    return load(db, "SELECT " COLUMNS " FROM finding WHERE resolved_ms = 0 AND kind = :key",
                tm_slice_of(finding_kind_name(kind)), 0, arena, out, err);
}

enum tm_status records_load_resolved(struct db *db, int64_t since_ms, struct tm_arena *arena, struct finding_list *out,
                                     struct tm_error *err)
{
    return load(db, "SELECT " COLUMNS " FROM finding WHERE resolved_ms >= :number", TM_SLICE(""), TM_MAX(since_ms, 1),
                arena, out, err);
}

enum tm_status records_load_all(struct db *db, struct tm_arena *arena, struct finding_list *out, struct tm_error *err)
{
    return load(db, "SELECT " COLUMNS " FROM finding", TM_SLICE(""), 0, arena, out, err);
}

enum tm_status records_load_one(struct db *db, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                                struct tm_error *err)
{
    struct finding_list list;
    TM_TRY(load(db, "SELECT " COLUMNS " FROM finding WHERE id = :key", id, 0, arena, &list, err));
    if (list.count == 0)
        return tm_fail(err, TM_NOT_FOUND, "no finding has the id \"%.*s\"", TM_SLICE_ARG(id));
    *out = list.items[0];
    return TM_OK;
}

static bool read_event(struct rows *rows, sqlite3_stmt *stmt, void *item)
{
    *(struct finding_event *)item = (struct finding_event){sqlite3_column_int64(stmt, 0), rows_copy(rows, stmt, 1).ptr,
                                                           rows_copy(rows, stmt, 2).ptr, rows_copy(rows, stmt, 3).ptr};
    return true;
}

enum tm_status records_load_events(struct db *db, struct tm_slice id, struct tm_arena *arena,
                                   struct finding_event **out, size_t *count, struct tm_error *err)
{
    struct rows rows = {.arena = arena, .item_size = sizeof **out, .read = read_event};
    TM_TRY(rows_select(db, &rows,
                       "SELECT time_ms, event, severity, summary FROM finding_event WHERE finding = :key "
                       "ORDER BY id",
                       id, 0, err));
    *out = rows.items;
    *count = rows.count;
    return TM_OK;
}

static enum tm_status store_change(sqlite3 *sql, const struct finding_change *change, struct tm_error *err)
{
    const struct finding *f = &change->finding;
    struct tm_slice labels = f->labels.len ? f->labels : TM_SLICE("");
    TM_TRY(db_run(sql, err, "REPLACE INTO finding (" COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                  "ttbttttttdiiiiii", f->id.text, finding_kind_name(f->kind), labels, severity_name(f->severity),
                  f->summary, f->advice, f->command ? f->command : "", f->evidence, f->chart, f->seconds_to_limit,
                  f->processes, f->since_ms, f->opened_ms, f->updated_ms, f->fading_ms, f->resolved_ms));
    if (!change->event)
        return TM_OK;
    TM_TRY(db_run(sql, err, "INSERT INTO finding_event (finding, time_ms, event, severity, summary) VALUES (?,?,?,?,?)",
                  "tittt", f->id.text, f->resolved_ms ? f->resolved_ms : f->updated_ms, change->event,
                  severity_name(f->severity), f->summary));
    return db_run(sql, err,
                  "DELETE FROM finding_event WHERE id IN "
                  "(SELECT id FROM finding_event WHERE finding = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                  "ti", f->id.text, (int64_t)RECORDS_MAX_EVENTS);
}

struct changes {
    const struct finding_change *items;
    size_t count;
};

static enum tm_status store_changes(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct changes *changes = context;
    for (size_t i = 0; i < changes->count; i++)
        TM_TRY(store_change(sql, &changes->items[i], err));
    return TM_OK;
}

enum tm_status records_store(struct db *db, const struct finding_change *changes, size_t count, struct tm_error *err)
{
    for (size_t done = 0; done < count; done += CHANGES_A_TRANSACTION)
        TM_TRY(db_write(db, store_changes,
                        &(struct changes){changes + done, TM_MIN(count - done, CHANGES_A_TRANSACTION)}, err));
    return TM_OK;
}

#define OLD_FINDINGS                                                                                    \
    "(SELECT id FROM finding WHERE resolved_ms BETWEEN 1 AND max(?, coalesce((SELECT resolved_ms FROM " \
    "finding ORDER BY resolved_ms DESC LIMIT 1 OFFSET ?), 0)) ORDER BY resolved_ms, id LIMIT 1000)"

static enum tm_status forget_old(sqlite3 *sql, int64_t now_ms, struct tm_error *err)
{
    int64_t cutoff_ms = now_ms - TM_DAYS(RECORDS_KEPT_DAYS), most = RECORDS_MAX_RESOLVED;
    TM_TRY(db_run(sql, err, "DELETE FROM finding_event WHERE finding IN " OLD_FINDINGS, "ii", cutoff_ms, most));
    TM_TRY(db_run(sql, err, "DELETE FROM finding WHERE id IN " OLD_FINDINGS, "ii", cutoff_ms, most));
    TM_TRY(db_run(sql, err, "DELETE FROM mute WHERE until_ms < ?", "i", cutoff_ms));
    return db_run(sql, err, "DELETE FROM outbox WHERE created_ms < ?", "i", now_ms - TM_DAYS(RECORDS_OUTBOX_DAYS));
}

static enum tm_status end_pass(sqlite3 *sql, void *context, struct tm_error *err)
{
    int64_t now_ms = *(int64_t *)context;
    TM_TRY(forget_old(sql, now_ms, err));
    return db_run(sql, err, "REPLACE INTO setting VALUES ('last_pass_ms', ?)", "i", now_ms);
}

enum tm_status records_end_pass(struct db *db, int64_t now_ms, struct tm_error *err)
{
    return db_write(db, end_pass, &now_ms, err);
}

static enum tm_status last_pass(sqlite3 *sql, void *out_ms, struct tm_error *err)
{
    return db_integer(sql, "SELECT value FROM setting WHERE name = 'last_pass_ms'", out_ms, err);
}

enum tm_status records_last_pass(struct db *db, int64_t *out_ms, struct tm_error *err)
{
    return db_read(db, last_pass, out_ms, err);
}
