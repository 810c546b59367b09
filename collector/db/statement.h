/* statement.h: SQLite calls that give our errors. */
#pragma once

#include <sqlite3.h>

#include "common/base/error.h"
#include "common/base/slice.h"

typedef enum tm_status db_work(sqlite3 *sql, void *context, struct tm_error *err);

enum tm_status db_error(sqlite3 *sql, struct tm_error *err);
enum tm_status db_exec(sqlite3 *sql, const char *statements, struct tm_error *err);
/* Prepares text and binds one argument for each letter of `types`: i int64_t, d double, t const char *,
 * s struct tm_slice as text, b struct tm_slice as a blob. They are not copied. The caller finalizes *out. */
enum tm_status db_prepare(sqlite3 *sql, sqlite3_stmt **out, struct tm_error *err, const char *text, const char *types,
                          ...);
/* The same for a statement whose rows do not matter, run to its end. */
enum tm_status db_run(sqlite3 *sql, struct tm_error *err, const char *text, const char *types, ...);
/* TM_OK with a row, TM_NOT_FOUND after the last. */
enum tm_status db_step(sqlite3_stmt *stmt, struct tm_error *err);
/* SQLite gives up at a damaged page, but can still seek beyond it. For a statement whose first column is the rowid,
 * from its first parameter on: as db_step, to a later row that can be reached. highest_read is at least -1. */
enum tm_status db_seek_past_damage(sqlite3_stmt *stmt, int64_t highest_read, struct tm_error *err);
/* Ends a loop over rows: finalizes stmt, and returns status with TM_NOT_FOUND as TM_OK. */
enum tm_status db_finish(sqlite3_stmt *stmt, enum tm_status status);
/* Borrowed until the next step. */
struct tm_slice db_column(sqlite3_stmt *stmt, int column);
/* The first column of the first row; 0 without one. */
enum tm_status db_integer(sqlite3 *sql, const char *text, int64_t *out, struct tm_error *err);
/* A file that is opened only to be read is not migrated, so it may lack the newer tables. */
enum tm_status db_has_table(sqlite3 *sql, const char *name, bool *out, struct tm_error *err);
/* Both copy the WAL into the file, as far as a backup that is reading allows. The first keeps the WAL's space, for the
 * next commits to write over, and the second frees it. */
enum tm_status db_rewind_wal(sqlite3 *sql, struct tm_error *err);
enum tm_status db_empty_wal(sqlite3 *sql, struct tm_error *err);
/* Commits if `status` is TM_OK, and otherwise rolls back. Returns how it ended. */
enum tm_status db_end_transaction(sqlite3 *sql, enum tm_status status, struct tm_error *err);
