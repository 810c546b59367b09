#include "collector/db/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/db/db.h"
#include "collector/db/format.h"

enum {
    MAX_TABLES = 64,
    MAX_NAME_BYTES = 64,
    VERSION_WITH_FINDINGS = 6, /* a file of format 5 may have their tables too */
    SCHEMA_NAME = 1,           /* columns of sqlite_schema */
    SCHEMA_ROOT = 3,
};

/* A table of the copy. */
struct target_table {
    char name[MAX_NAME_BYTES];
    bool has_rowids;
    size_t column_count;
    uint32_t usual_root; /* in any file that Tidemark made, as they all went through the same migrations */
    uint32_t root;       /* by the source's list of tables; 0 if that does not say */
    int64_t lost_places;
    sqlite3_stmt *insert;
    size_t insert_count; /* of values; a row from before a column was added has fewer */
};

struct salvage {
    const struct db_salvage_options *options;
    sqlite3 *copy;
    struct raw_rows *rows;
    struct target_table tables[MAX_TABLES];
    size_t table_count;
    struct target_table *present; /* whose tree is being read; NULL among the strays */
    int64_t copied_rows;
};

static enum tm_status list_tables(struct salvage *salvage, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(salvage->copy, &stmt, err,
                      "SELECT name, rootpage, wr, ncol FROM sqlite_schema JOIN pragma_table_list USING (name, type) "
                      "WHERE type = 'table' ORDER BY rootpage",
                      ""));
    enum tm_status status;
    while ((status = db_step(stmt, err)) == TM_OK && salvage->table_count < MAX_TABLES) {
        struct target_table *table = &salvage->tables[salvage->table_count++];
        *table = (struct target_table){.usual_root = (uint32_t)sqlite3_column_int64(stmt, 1),
                                       .has_rowids = !sqlite3_column_int(stmt, 2),
                                       .column_count = (size_t)sqlite3_column_int(stmt, 3)};
        sqlite3_snprintf(sizeof table->name, table->name, "%s", sqlite3_column_text(stmt, 0));
    }
    return db_finish(stmt, status);
}

static struct target_table *find_table(struct salvage *salvage, struct tm_slice name)
{
    for (size_t i = 0; i < salvage->table_count; i++)
        if (tm_slice_is(name, salvage->tables[i].name))
            return &salvage->tables[i];
    return NULL;
}

static enum tm_status note_root(void *context, const struct raw_row *row, struct tm_error *err)
{
    (void)err;
    struct target_table *table = row->count > SCHEMA_ROOT ? find_table(context, row->values[SCHEMA_NAME].bytes) : NULL;
    if (table)
        table->root = (uint32_t)row->values[SCHEMA_ROOT].integer;
    return TM_OK;
}

/* Its parameters are the row's values in their stored order, and then its rowid. */
static enum tm_status prepare_insert(sqlite3 *copy, struct target_table *table, size_t count, struct tm_error *err)
{
    sqlite3_stmt *text = NULL;
    TM_TRY(db_prepare(copy, &text, err,
                      "SELECT format('INSERT OR IGNORE INTO \"%w\" (%s) VALUES (%s)', ?1, group_concat(name), "
                      "group_concat(iif(?2 AND pk AND type = 'INTEGER', format('coalesce(?%d, ?%d)', place, ?3 + 1), "
                      "'?' || place))) "
                      "FROM (SELECT format('\"%w\"', name) AS name, type, pk, "
                      "row_number() OVER (ORDER BY iif(NOT ?2 AND pk, pk - 1000, cid)) AS place "
                      "FROM pragma_table_info(?1)) WHERE place <= ?3",
                      "tii", table->name, (int64_t)table->has_rowids, (int64_t)count));
    sqlite3_finalize(table->insert);
    table->insert = NULL;
    table->insert_count = count;
    enum tm_status status = db_step(text, err);
    if (status == TM_OK)
        status = db_prepare(copy, &table->insert, err, (const char *)sqlite3_column_text(text, 0), "");
    return db_finish(text, status);
}

static int bind_value(sqlite3_stmt *stmt, int place, const struct raw_value *value)
{
    switch (value->type) {
    case RAW_INTEGER:
        return sqlite3_bind_int64(stmt, place, value->integer);
    case RAW_REAL:
        return sqlite3_bind_double(stmt, place, value->real);
    case RAW_TEXT:
        return sqlite3_bind_text64(stmt, place, value->bytes.ptr, value->bytes.len, SQLITE_STATIC, SQLITE_UTF8);
    case RAW_BLOB:
        return sqlite3_bind_blob64(stmt, place, value->bytes.ptr, value->bytes.len, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(stmt, place);
    }
}

/* TM_CORRUPT if the row does not fit the table, or is there already. */
static enum tm_status insert_row(struct salvage *salvage, struct target_table *table, const struct raw_row *row,
                                 struct tm_error *err)
{
    if (row->has_rowid != table->has_rowids || row->count > table->column_count)
        return TM_CORRUPT;
    if (table->insert_count != row->count)
        TM_TRY(prepare_insert(salvage->copy, table, row->count, err));
    for (size_t i = 0; i < row->count; i++)
        if (bind_value(table->insert, (int)i + 1, &row->values[i]) != SQLITE_OK)
            return TM_CORRUPT;
    sqlite3_bind_int64(table->insert, (int)row->count + 1, row->rowid); /* refused, harmlessly, if it has no use */
    int code = sqlite3_step(table->insert);
    enum tm_status status = code == SQLITE_DONE || code == SQLITE_MISMATCH ? TM_OK : db_error(salvage->copy, err);
    sqlite3_reset(table->insert);
    return status == TM_OK && (code != SQLITE_DONE || !sqlite3_changes(salvage->copy)) ? TM_CORRUPT : status;
}

static enum tm_status copy_row(void *context, const struct raw_row *row, struct tm_error *err)
{
    struct salvage *salvage = context;
    struct target_table *present = salvage->present;
    const char *proven = salvage->options->identify(row);
    struct target_table *table = proven ? find_table(salvage, tm_slice_of(proven))
                                 : present && !salvage->options->has_checksums(present->name) ? present
                                                                                              : NULL;
    enum tm_status status = table ? insert_row(salvage, table, row, err) : TM_CORRUPT;
    salvage->copied_rows += status == TM_OK;
    if (status == TM_CORRUPT && present)
        present->lost_places++;
    return status == TM_CORRUPT ? TM_OK : status;
}

static enum tm_status copy_tree(struct salvage *salvage, struct target_table *table, uint32_t root,
                                struct tm_error *err)
{
    struct raw_visitor visitor = {copy_row, salvage, 0};
    salvage->present = table;
    enum tm_status status = raw_rows_visit_tree(salvage->rows, root, &visitor, err);
    salvage->present = NULL;
    table->lost_places += visitor.lost_places;
    return status;
}

static enum tm_status copy_tables(struct salvage *salvage, bool has_header, struct tm_error *err)
{
    struct raw_visitor schema = {note_root, salvage, !has_header};
    TM_TRY(raw_rows_visit_tree(salvage->rows, 1, &schema, err));
    struct target_table *end = salvage->tables + salvage->table_count;
    for (struct target_table *table = salvage->tables; table < end; table++)
        if (table->root)
            TM_TRY(copy_tree(salvage, table, table->root, err));
    bool is_damaged = schema.lost_places;
    for (struct target_table *table = salvage->tables; table < end; table++) {
        if (!table->root && schema.lost_places && raw_rows_may_be_root(salvage->rows, table->usual_root))
            TM_TRY(copy_tree(salvage, table, table->usual_root, err));
        is_damaged |= table->lost_places > 0;
    }
    if (is_damaged)
        TM_TRY(raw_rows_visit_strays(salvage->rows, &(struct raw_visitor){copy_row, salvage, 0}, err));
    if (!has_header && !salvage->copied_rows)
        return tm_fail(err, TM_INVALID, "not a Tidemark database, or nothing is left of it");
    for (struct target_table *table = salvage->tables; table < end; table++)
        if (table->lost_places)
            salvage->options->report(salvage->options->context, table->name, table->lost_places);
    return TM_OK;
}

static enum tm_status fill_copy(struct salvage *salvage, const struct db_pages *pages, struct tm_error *err)
{
    unsigned char first_page[DB_PAGE_BYTES];
    int64_t version = 0;
    db_pages_read(pages, 1, first_page);
    TM_TRY(db_format_of(first_page, &version, err));
    TM_TRY(db_format_migrate(salvage->copy, version ? TM_MAX(version, VERSION_WITH_FINDINGS) : DB_FORMAT_NEWEST, err));
    TM_TRY(list_tables(salvage, err));
    if (!(salvage->rows = raw_rows_new(pages)))
        return tm_fail_memory(err);
    TM_TRY(db_exec(salvage->copy, "BEGIN", err));
    TM_TRY(copy_tables(salvage, version != 0, err));
    /* SQLite has added its own note of each table's highest id, beside the one that was copied. */
    return db_exec(salvage->copy,
                   "DELETE FROM sqlite_sequence WHERE rowid NOT IN "
                   "(SELECT id FROM (SELECT rowid AS id, max(seq) FROM sqlite_sequence GROUP BY name)); COMMIT",
                   err);
}

static enum tm_status copy_pages(const struct db_pages *pages, const char *copy_path,
                                 const struct db_salvage_options *options, struct tm_error *err)
{
    struct salvage salvage = {.options = options};
    enum tm_status status = sqlite3_open_v2(copy_path, &salvage.copy, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK
                                ? fill_copy(&salvage, pages, err)
                                : db_error(salvage.copy, err);
    for (size_t i = 0; i < salvage.table_count; i++)
        sqlite3_finalize(salvage.tables[i].insert);
    sqlite3_close(salvage.copy);
    raw_rows_free(salvage.rows);
    return status;
}

enum tm_status db_salvage(const char *path, const char *copy_path, const struct db_salvage_options *options,
                          struct tm_error *err)
{
    char wal_path[PATH_MAX + sizeof "-wal"];
    int fd = realpath(path, wal_path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return tm_fail(err, TM_IO, "%s: %s", path, strerror(errno));
    memcpy(wal_path + strlen(wal_path), "-wal", sizeof "-wal");
    /* Its transaction holds off a running collector's checkpoints. No collector runs on a file that does not open. */
    struct db *snapshot = NULL;
    db_open(&(struct db_options){.path = path, .read_only = true}, &snapshot, NULL);
    int wal_fd = open(wal_path, O_RDONLY | O_CLOEXEC);
    struct db_pages pages = {0};
    enum tm_status status = wal_fd >= 0 || errno == ENOENT ? db_pages_open(&pages, fd, wal_fd, err)
                                                           : tm_fail(err, TM_IO, "its WAL: %s", strerror(errno));
    if (status == TM_OK)
        status = copy_pages(&pages, copy_path, options, err);
    db_pages_free(&pages);
    db_close(snapshot);
    if (wal_fd >= 0)
        close(wal_fd);
    close(fd);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "salvage %s", path);
}
