/* writer.h: the thread that owns the one writing connection.
 *
 * SQLite takes one writer at a time, so everything that writes is a job in one queue. Jobs are short, and a long task
 * posts one slice after another, so that pushes get their turn. With a seal under way the thread might run:
 *
 *     journal row | 512 KiB of blocks | journal row | checkpoint | 512 KiB of blocks | a new mute | journal row
 *
 * A commit only appends to the WAL. A checkpoint copies the WAL into the file, and runs between two jobs, on this
 * thread: SQLite before 3.51.3 can corrupt a file when one connection checkpoints while another commits. */
#pragma once

#include "collector/db/statement.h"

struct db_job {
    void (*run)(sqlite3 *sql, void *context);
    void *context;
    struct db_job *next;
};

struct db_writer;

/* Borrows sql until db_writer_stop. A checkpoint comes at the latest when `wal_bytes` wait for one. */
enum tm_status db_writer_start(sqlite3 *sql, int64_t wal_bytes, struct db_writer **out, struct tm_error *err);
/* Runs the jobs that wait first. Accepts NULL. */
void db_writer_stop(struct db_writer *writer);
void db_writer_post(struct db_writer *writer, struct db_job *job);
enum tm_status db_writer_call(struct db_writer *writer, db_work *work, void *context, struct tm_error *err);
