/* db.h: the one SQLite file: its lock and format, the writer thread, and a pool of read connections.
 * Threads: any thread may call anything, apart from db_close. */
#pragma once

#include <sqlite3.h>

#include "common/base/error.h"
#include "common/base/slice.h"

struct db;

struct db_options {
    const char *path;
    /* Takes no lock, writes nothing, and reads one snapshot throughout, so a collector may be running.
     * One thread at a time may use such a db. */
    bool read_only;
    const char *vfs; /* NULL for SQLite's own; tests inject faults through another */
};

/* Creates or migrates the file. One that is in use (TM_BUSY), not Tidemark's (TM_INVALID) or of a newer format
 * (TM_UNSUPPORTED) is refused and left untouched. */
enum tm_status db_open(const struct db_options *options, struct db **out, struct tm_error *err);
void db_close(struct db *db); /* Accepts NULL. */
/* TM_CORRUPT, and what to do about a file whose damage cannot be read around. */
enum tm_status db_fail_damaged(const char *path, struct tm_error *err);

typedef enum tm_status db_work(sqlite3 *sql, void *context, struct tm_error *err);

/* Runs work on the writer thread in one transaction, and returns when that is on disk or rolled back.
 * Pushes wait meanwhile, so keep it short. Not from the writer thread itself. */
enum tm_status db_write(struct db *db, db_work *work, void *context, struct tm_error *err);
/* Runs work on the calling thread. Each statement reads its own snapshot. Finalize or reset them all before
 * returning: an open one makes the WAL grow. */
enum tm_status db_read(struct db *db, db_work *work, void *context, struct tm_error *err);

/* For the journal, which cannot afford a thread that waits: runs on the writer thread, in turn with db_write's work
 * and outside any transaction. The job must last until run is called, and may be posted again from then on. */
struct db_job {
    void (*run)(sqlite3 *sql, void *context);
    void *context;
    struct db_job *next;
};
void db_post(struct db *db, struct db_job *job);
/* As db_write, but outside a transaction. */
enum tm_status db_on_writer(struct db *db, db_work *work, void *context, struct tm_error *err);

bool db_is_read_only(const struct db *db);
/* What is left on the file's disk; INT64_MAX when that is unknown. */
int64_t db_disk_room(const struct db *db);

/* Statement helpers that turn SQLite's errors into ours. */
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
