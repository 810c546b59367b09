#include "cli/commands.h"
#include "cli/listing.h"
#include "collector/store/samples_table.h"
#include "common/text/json.h"
#include "common/text/number.h"

#include <math.h>

enum { MAX_LISTED_ROWS = 1000000, JSON_PIECE_BYTES = 64 * 1024 };

struct sql_config {
    bool json;
};

struct sql_request {
    const char *text;
    bool json;
    struct store *store;
};

static const struct flag sql_flags[] = {
    {.name = "json",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct sql_config, json),
     .help = "Print a JSON list with an object for each row, as the rows come."},
    {0},
};

/* SQLite's own text for a float has only 15 digits. NULL for NULL. */
static const char *text_of(sqlite3_stmt *row, int column, char number[TM_NUMBER_SIZE])
{
    if (sqlite3_column_type(row, column) == SQLITE_BLOB)
        return "(blob)";
    if (sqlite3_column_type(row, column) != SQLITE_FLOAT)
        return (const char *)sqlite3_column_text(row, column);
    tm_format_double(sqlite3_column_double(row, column), number);
    return number;
}

static bool is_number(sqlite3_stmt *row, int column)
{
    int type = sqlite3_column_type(row, column);
    return type == SQLITE_INTEGER || (type == SQLITE_FLOAT && isfinite(sqlite3_column_double(row, column)));
}

static enum tm_status print_table(sqlite3_stmt *stmt, struct tm_error *err)
{
    struct listing listing = {0};
    int columns = sqlite3_column_count(stmt);
    enum tm_status status = db_step(stmt, err);
    if (columns == 0 || (status != TM_OK && status != TM_NOT_FOUND))
        return status;
    for (int i = 0; i < columns; i++)
        listing_column(&listing, sqlite3_column_name(stmt, i),
                       status == TM_OK && is_number(stmt, i) ? LISTING_RIGHT : LISTING_LEFT);
    for (size_t rows = 0; status == TM_OK && rows < MAX_LISTED_ROWS; rows++, status = db_step(stmt, err))
        for (int i = 0; i < columns; i++)
            listing_cell(&listing, text_of(stmt, i, (char[TM_NUMBER_SIZE]){0}));
    TM_TRY(listing_print(&listing, stdout, err));
    if (status == TM_OK)
        return tm_fail(err, TM_LIMIT, "a table ends after %d rows; --json prints any number", MAX_LISTED_ROWS);
    return status;
}

static void add_row(struct tm_json *json, sqlite3_stmt *row)
{
    tm_json_open(json, '{');
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        char number[TM_NUMBER_SIZE];
        bool bare = is_number(row, i);
        const char *text = text_of(row, i, number);
        tm_json_key(json, sqlite3_column_name(row, i));
        if (bare || !text)
            tm_json_raw(json, tm_slice_of(text ? text : "null"));
        else
            tm_json_text(json, text);
    }
    tm_json_close(json, '}');
}

static enum tm_status print_json(sqlite3_stmt *stmt, struct tm_error *err)
{
    struct tm_buffer out = {0};
    struct tm_json json = {.out = &out};
    enum tm_status status = TM_OK;
    tm_json_open(&json, '[');
    while (!ferror(stdout) && (status = db_step(stmt, err)) == TM_OK) {
        add_row(&json, stmt);
        if (out.len >= JSON_PIECE_BYTES && !out.failed) {
            fwrite(out.data, 1, out.len, stdout);
            out.len = 0;
        }
    }
    tm_json_close(&json, ']');
    if (status == TM_NOT_FOUND)
        return terminal_print_json(stdout, &out, err);
    tm_buffer_free(&out);
    return status;
}

static enum tm_status prepare_one(sqlite3 *sql, const char *text, sqlite3_stmt **stmt, struct tm_error *err)
{
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(sql, text, -1, stmt, &text) != SQLITE_OK ||
        sqlite3_prepare_v2(sql, text, -1, &second, NULL) != SQLITE_OK)
        return db_error(sql, err);
    bool several = second != NULL;
    sqlite3_finalize(second);
    if (!*stmt || several)
        return tm_fail(err, TM_INVALID, "give exactly one SQL statement");
    return sqlite3_stmt_readonly(*stmt) ? TM_OK
                                        : tm_fail(err, TM_INVALID, "the statement would write, and `sql` only reads");
}

static enum tm_status answer(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct sql_request *question = context;
    TM_TRY(samples_table_register(sql, question->store, err));
    sqlite3_stmt *stmt = NULL;
    enum tm_status status = prepare_one(sql, question->text, &stmt, err);
    if (status == TM_OK)
        status = question->json ? print_json(stmt, err) : print_table(stmt, err);
    return db_finish(stmt, status);
}

static int run_sql(const struct flags *flags)
{
    const struct sql_config *config = flags->config;
    struct sql_request question = {.text = flags->arguments[1], .json = config->json};
    struct tm_error err;
    struct db *db = NULL;
    enum tm_status status = db_open(&(struct db_options){.path = flags->arguments[0], .read_only = true}, &db, &err);
    if (status == TM_OK)
        status = store_open(db, &(struct store_options){0}, &question.store, &err);
    if (status == TM_CORRUPT)
        status = db_fail_damaged(flags->arguments[0], &err);
    if (status == TM_OK)
        status = db_read(db, answer, &question, &err);
    bool met_damage = status == TM_OK && store_damage_count(question.store);
    store_close(question.store);
    db_close(db);
    return met_damage ? CLI_FOUND : cli_finish(status, &err);
}

const struct flag_command sql_command = {
    .name = "sql",
    .summary = "Query a database with SQL, also while its collector runs",
    .description =
        "The table samples(name, labels, time_ms, value) has every sample. The labels are a JSON object, and "
        "NaN is NULL. Conditions on name and time_ms narrow what is read. Exits 1 if damage has "
        "cost any samples.\n\n"
        " tidemark sql tidemark.db \"SELECT name, count(*) FROM samples\n"
        "     WHERE labels ->> 'host' = 'db1' GROUP BY 1\"",
    .flags = sql_flags,
    .config_size = sizeof(struct sql_config),
    .arguments = "DB STATEMENT",
    .min_arguments = 2,
    .max_arguments = 2,
    .run = run_sql,
};
