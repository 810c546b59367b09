#include "collector/store/samples_table.h"

#include <stdlib.h>

#include "collector/store/format/range.h"
#include "collector/store/scan.h"
#include "common/text/json.h"

enum column { COLUMN_NAME, COLUMN_LABELS, COLUMN_TIME, COLUMN_VALUE };

struct samples_vtab {
    sqlite3_vtab base;
    struct store *store;
};

struct samples_walk {
    sqlite3_vtab_cursor base;
    struct tm_buffer name;
    struct matcher matcher;
    struct store_scan *scan; /* NULL at the end */
    struct tm_slice labels;
    struct tm_buffer labels_json;
    struct tm_points points;
    size_t next_point;
};

static int connect_table(sqlite3 *sql, void *store, int argc, const char *const *argv, sqlite3_vtab **out,
                         char **message)
{
    (void)argc;
    (void)argv;
    (void)message;
    int code = sqlite3_declare_vtab(sql, "CREATE TABLE samples (name TEXT, labels TEXT, time_ms INTEGER, value REAL)");
    struct samples_vtab *table = code == SQLITE_OK ? calloc(1, sizeof *table) : NULL;
    if (!table)
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    table->store = store;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* What an argument of start_walk means: n for the name, and for the time f from, t to, or a at. 0 if it is of no use.
 */
static char role_of(sqlite3_index_info *plan, int place)
{
    const struct sqlite3_index_constraint *constraint = &plan->aConstraint[place];
    int op = constraint->op;
    if (!constraint->usable)
        return 0;
    if (constraint->iColumn == COLUMN_NAME)
        return op == SQLITE_INDEX_CONSTRAINT_EQ && sqlite3_stricmp(sqlite3_vtab_collation(plan, place), "BINARY") == 0
                   ? 'n'
                   : 0;
    if (constraint->iColumn != COLUMN_TIME)
        return 0;
    if (op == SQLITE_INDEX_CONSTRAINT_GT || op == SQLITE_INDEX_CONSTRAINT_GE)
        return 'f';
    if (op == SQLITE_INDEX_CONSTRAINT_LT || op == SQLITE_INDEX_CONSTRAINT_LE)
        return 't';
    return op == SQLITE_INDEX_CONSTRAINT_EQ ? 'a' : 0;
}

/* SQLite tests each condition again, so narrowing need not be exact. */
static int plan_walk(sqlite3_vtab *table, sqlite3_index_info *plan)
{
    (void)table;
    char *roles = plan->idxStr = sqlite3_malloc(plan->nConstraint + 1);
    if (!roles)
        return SQLITE_NOMEM;
    plan->needToFreeIdxStr = 1;
    plan->estimatedCost = 1e12;
    int count = 0;
    for (int i = 0; i < plan->nConstraint; i++) {
        if (!(roles[count] = role_of(plan, i)))
            continue;
        plan->aConstraintUsage[i].argvIndex = ++count;
        plan->estimatedCost /= 10;
    }
    roles[count] = '\0';
    return SQLITE_OK;
}

static int open_walk(sqlite3_vtab *table, sqlite3_vtab_cursor **out)
{
    (void)table;
    struct samples_walk *walk = calloc(1, sizeof *walk);
    *out = (sqlite3_vtab_cursor *)walk;
    return walk ? SQLITE_OK : SQLITE_NOMEM;
}

static int end_scan(struct samples_walk *walk, enum tm_status status, const struct tm_error *err)
{
    struct samples_vtab *table = (struct samples_vtab *)walk->base.pVtab;
    store_scan_close(walk->scan);
    walk->scan = NULL;
    if (status == TM_OK || status == TM_NOT_FOUND)
        return SQLITE_OK;
    sqlite3_free(table->base.zErrMsg);
    table->base.zErrMsg = sqlite3_mprintf("%s", err->message);
    return SQLITE_ERROR;
}

static int close_walk(sqlite3_vtab_cursor *cursor)
{
    struct samples_walk *walk = (struct samples_walk *)cursor;
    end_scan(walk, TM_OK, NULL);
    tm_buffer_free(&walk->name);
    tm_buffer_free(&walk->labels_json);
    free(walk);
    return SQLITE_OK;
}

static enum tm_status next_series(struct samples_walk *walk, struct tm_error *err)
{
    TM_TRY(store_scan_next(walk->scan, &walk->labels, err));
    TM_TRY(store_scan_points(walk->scan, NULL, &walk->points, err));
    walk->next_point = 0;
    tm_buffer_clear(&walk->labels_json);
    tm_json_labels(&(struct tm_json){.out = &walk->labels_json}, labels_without_name(walk->labels));
    return walk->labels_json.failed ? tm_fail_memory(err) : TM_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor)
{
    struct samples_walk *walk = (struct samples_walk *)cursor;
    for (;;) {
        while (walk->next_point < walk->points.count)
            if (!tm_is_stale(walk->points.values[walk->next_point++]))
                return SQLITE_OK;
        struct tm_error err;
        enum tm_status status = next_series(walk, &err);
        if (status != TM_OK)
            return end_scan(walk, status, &err);
    }
}

static int start_walk(sqlite3_vtab_cursor *cursor, int plan, const char *roles, int count, sqlite3_value **arguments)
{
    (void)plan;
    struct samples_walk *walk = (struct samples_walk *)cursor;
    end_scan(walk, TM_OK, NULL);
    tm_buffer_clear(&walk->name);
    struct store_range range = RANGE_ALL;
    for (int i = 0; i < count; i++) {
        int type = sqlite3_value_type(arguments[i]);
        if (roles[i] == 'n' && type == SQLITE_TEXT && !walk->name.len) {
            const unsigned char *text = sqlite3_value_text(arguments[i]);
            tm_buffer_add(&walk->name, text, (size_t)sqlite3_value_bytes(arguments[i]));
        }
        if ((roles[i] == 'f' || roles[i] == 'a') && type == SQLITE_INTEGER)
            range.from_ms = TM_MAX(range.from_ms, sqlite3_value_int64(arguments[i]));
        if ((roles[i] == 't' || roles[i] == 'a') && type == SQLITE_INTEGER)
            range.to_ms = TM_MIN(range.to_ms, sqlite3_value_int64(arguments[i]));
    }
    walk->matcher = (struct matcher){.name = TM_SLICE(LABEL_METRIC_NAME), .value = tm_buffer_slice(&walk->name)};
    walk->points.count = 0;
    struct tm_error err;
    struct store *store = ((struct samples_vtab *)cursor->pVtab)->store;
    enum tm_status status =
        store_scan_open(store, (struct selector){&walk->matcher, walk->name.len > 0}, range, &walk->scan, &err);
    return status == TM_OK ? next_row(cursor) : end_scan(walk, status, &err);
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
    return !((struct samples_walk *)cursor)->scan;
}

static int give_column(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column)
{
    const struct samples_walk *walk = (struct samples_walk *)cursor;
    if (column == COLUMN_TIME) {
        sqlite3_result_int64(result, walk->points.times_ms[walk->next_point - 1]);
    } else if (column == COLUMN_VALUE) {
        sqlite3_result_double(result, walk->points.values[walk->next_point - 1]);
    } else {
        struct tm_slice text = column == COLUMN_NAME ? labels_get(walk->labels, TM_SLICE(LABEL_METRIC_NAME))
                                                     : tm_buffer_slice(&walk->labels_json);
        sqlite3_result_text(result, text.ptr, (int)text.len, SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

/* SQLite joins the walks for the sides of an OR by this, so it must be the same for a sample in each. */
static int give_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    const struct samples_walk *walk = (struct samples_walk *)cursor;
    *rowid = (int64_t)tm_hash(walk->labels, (uint64_t)walk->points.times_ms[walk->next_point - 1]);
    return SQLITE_OK;
}

/* Without xCreate, the table is simply there under the module's name, and the file need not be written. */
static const sqlite3_module module = {
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xBestIndex = plan_walk,
    .xOpen = open_walk,
    .xClose = close_walk,
    .xFilter = start_walk,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

enum tm_status samples_table_register(sqlite3 *sql, struct store *store, struct tm_error *err)
{
    return sqlite3_create_module(sql, "samples", &module, store) == SQLITE_OK ? TM_OK : db_error(sql, err);
}
