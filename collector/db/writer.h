/* writer.h: the thread that owns the one writing connection. It runs jobs in order, and checkpoints between them. */
#pragma once

#include "collector/db/db.h"

struct db_writer;

/* Borrows sql until db_writer_stop. */
enum tm_status db_writer_start(sqlite3 *sql, struct db_writer **out, struct tm_error *err);
/* Runs the jobs that wait first. Accepts NULL. */
void db_writer_stop(struct db_writer *writer);
void db_writer_post(struct db_writer *writer, struct db_job *job);
enum tm_status db_writer_call(struct db_writer *writer, db_work *work, void *context, struct tm_error *err);
