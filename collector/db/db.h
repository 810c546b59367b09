/* db.h: the one SQLite file: its lock and format, the writer thread, and a pool of read connections.
 * Threads: any thread may call anything, apart from db_close. */
#pragma once

#include "collector/db/reserve.h"
#include "collector/db/writer.h"

struct db;

struct db_options {
    const char *path;
    /* Takes no lock, writes nothing, and reads one snapshot throughout, so a collector may be running.
     * One thread at a time may use such a db. */
    bool read_only;
    bool keeps_reserve; /* of disk space: see reserve.h */
    const char *vfs;    /* NULL for SQLite's own; tests inject faults through another */
};

/* Creates or migrates the file. One that is in use (TM_BUSY), not Tidemark's (TM_INVALID) or of a newer format
 * (TM_UNSUPPORTED) is refused and left untouched. */
enum tm_status db_open(const struct db_options *options, struct db **out, struct tm_error *err);
void db_close(struct db *db); /* Accepts NULL. */
/* TM_CORRUPT, and what to do about a file whose damage cannot be read around. */
enum tm_status db_fail_damaged(const char *path, struct tm_error *err);

/* Runs work on the writer thread in one transaction, and returns when that is on disk or rolled back.
 * Pushes wait meanwhile, so keep it short. Not from the writer thread itself. If the disk is full, work runs
 * again, with more and more of the reserve. */
enum tm_status db_write(struct db *db, db_work *work, void *context, struct tm_error *err);
/* The same for work that adds this many bytes. TM_LIMIT if it would leave no room even to delete them again. */
enum tm_status db_write_bulk(struct db *db, int64_t bytes, db_work *work, void *context, struct tm_error *err);
/* Runs work on the calling thread. Each statement reads its own snapshot. Finalize or reset them all before
 * returning: an open one makes the WAL grow. */
enum tm_status db_read(struct db *db, db_work *work, void *context, struct tm_error *err);

/* For the journal, which cannot afford a thread that waits: runs on the writer thread, in turn with db_write's work
 * and outside any transaction. The job must last until run is called, and may be posted again from then on. */
void db_post(struct db *db, struct db_job *job);
/* As db_write, but outside a transaction. */
enum tm_status db_on_writer(struct db *db, db_work *work, void *context, struct tm_error *err);

bool db_is_read_only(const struct db *db);
struct disk_reserve *db_reserve(struct db *db);
