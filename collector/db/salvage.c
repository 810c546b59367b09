#include "collector/db/salvage.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/buffer.h"

struct salvage {
    sqlite3 *source;
    sqlite3 *copy;
    const struct salvage_options *options;
};

struct table {
    const char *name;
    int64_t skipped;
    sqlite3_stmt *ids; /* NULL without rowids: such a table is copied only up to its first damage */
    sqlite3_stmt *select;
    sqlite3_stmt *insert;
};

static enum tm_status prepare_for(sqlite3 *sql, const char *format, const char *name, const char *more,
                                  sqlite3_stmt **out, struct tm_error *err)
{
    char *text = sqlite3_mprintf(format, name, more);
    enum tm_status status = text ? db_prepare(sql, out, err, text, "") : tm_fail_memory(err);
    sqlite3_free(text);
    return status;
}

static enum tm_status prepare_table(const struct salvage *salvage, bool has_rowids, struct table *table,
                                    struct tm_error *err)
{
    const char *name = table->name;
    const char *by_id = "WHERE rowid >= ? ORDER BY rowid";
    if (has_rowids)
        TM_TRY(prepare_for(salvage->source, "SELECT rowid FROM \"%w\" %s", name, by_id, &table->ids, err));
    TM_TRY(prepare_for(salvage->source, "SELECT * FROM \"%w\" %s", name, has_rowids ? "WHERE rowid = ?" : "",
                       &table->select, err));
    struct tm_buffer places = {0};
    for (int i = 0; i < sqlite3_column_count(table->select); i++)
        tm_buffer_add_text(&places, i ? ", ?" : "?");
    const char *values = tm_buffer_text(&places);
    enum tm_status status = places.failed ? tm_fail_memory(err)
                                          : prepare_for(salvage->copy, "INSERT OR IGNORE INTO \"%w\" VALUES (%s)", name,
                                                        values, &table->insert, err);
    tm_buffer_free(&places);
    return status;
}

static enum tm_status insert_row(const struct salvage *salvage, struct table *table, struct tm_error *err)
{
    for (int i = 0; i < sqlite3_column_count(table->select); i++)
        if (sqlite3_bind_value(table->insert, i + 1, sqlite3_column_value(table->select, i)) != SQLITE_OK)
            return tm_fail_memory(err);
    enum tm_status status = db_step(table->insert, err);
    sqlite3_reset(table->insert);
    table->skipped += sqlite3_changes(salvage->copy) == 0;
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status copy_selected(const struct salvage *salvage, struct table *table, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    while (status == TM_OK && (status = db_step(table->select, err)) == TM_OK) {
        if (salvage->options->is_usable(table->name, table->select))
            status = insert_row(salvage, table, err);
        else
            table->skipped++;
    }
    sqlite3_reset(table->select);
    table->skipped += status == TM_CORRUPT;
    return status == TM_NOT_FOUND || status == TM_CORRUPT ? TM_OK : status;
}

static enum tm_status copy_by_id(const struct salvage *salvage, struct table *table, struct tm_error *err)
{
    sqlite3_bind_int64(table->ids, 1, 0);
    for (int64_t highest = -1;;) {
        enum tm_status status = db_step(table->ids, err);
        if (status == TM_CORRUPT) {
            table->skipped++;
            status = db_seek_past_damage(table->ids, highest, err);
        }
        if (status != TM_OK)
            return status == TM_NOT_FOUND || status == TM_CORRUPT ? TM_OK : status;
        int64_t id = sqlite3_column_int64(table->ids, 0);
        highest = TM_MAX(highest, id);
        sqlite3_bind_int64(table->select, 1, id);
        TM_TRY(copy_selected(salvage, table, err));
    }
}

static enum tm_status copy_table(const struct salvage *salvage, const char *name, bool has_rowids, struct tm_error *err)
{
    struct table table = {.name = name};
    enum tm_status status = prepare_table(salvage, has_rowids, &table, err);
    if (status == TM_OK)
        status = has_rowids ? copy_by_id(salvage, &table, err) : copy_selected(salvage, &table, err);
    if (status == TM_OK && table.skipped)
        salvage->options->report(salvage->options->context, name, table.skipped);
    sqlite3_finalize(table.ids);
    sqlite3_finalize(table.select);
    return db_finish(table.insert, status);
}

/* A row of sqlite_schema: its statement, its name and, for a table, whether it lacks rowids. */
static enum tm_status copy_entry(const struct salvage *salvage, sqlite3_stmt *entry, struct tm_error *err)
{
    const char *name = (const char *)sqlite3_column_text(entry, 1);
    /* SQLite has made that one itself by now, with the highest ids that were copied. */
    bool is_sequence = strcmp(name, "sqlite_sequence") == 0;
    TM_TRY(db_exec(salvage->copy,
                   is_sequence ? "DELETE FROM sqlite_sequence" : (const char *)sqlite3_column_text(entry, 0), err));
    bool is_table = sqlite3_column_type(entry, 2) != SQLITE_NULL;
    return is_table ? copy_table(salvage, name, !sqlite3_column_int(entry, 2), err) : TM_OK;
}

static enum tm_status begin_copy(const struct salvage *salvage, struct tm_error *err)
{
    int64_t application = 0;
    int64_t version = 0;
    TM_TRY(db_integer(salvage->source, "PRAGMA application_id", &application, err));
    TM_TRY(db_integer(salvage->source, "PRAGMA user_version", &version, err));
    char start[160];
    snprintf(start, sizeof start,
             "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %" PRId64 "; PRAGMA user_version = %" PRId64
             "; BEGIN",
             application, version);
    return db_exec(salvage->copy, start, err);
}

enum tm_status salvage_rows(sqlite3 *source, sqlite3 *copy, const struct salvage_options *options, struct tm_error *err)
{
    struct salvage salvage = {source, copy, options};
    sqlite3_stmt *schema = NULL;
    TM_TRY(begin_copy(&salvage, err));
    TM_TRY(db_prepare(source, &schema, err,
                      "SELECT sql, name, (SELECT wr FROM pragma_table_list(s.name)) FROM sqlite_schema s "
                      "WHERE name NOT LIKE 'sqlite%' OR name = 'sqlite_sequence' "
                      "ORDER BY type = 'index', name = 'sqlite_sequence'",
                      ""));
    enum tm_status status = TM_OK;
    while (status == TM_OK && (status = db_step(schema, err)) == TM_OK)
        status = copy_entry(&salvage, schema, err);
    TM_TRY(db_finish(schema, status));
    return db_exec(copy, "COMMIT", err);
}
