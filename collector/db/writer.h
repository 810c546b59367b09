/* writer.h: the thread that owns the one writing connection. It runs jobs in order, and checkpoints between them. */
#pragma once

#include "collector/db/db.h"

struct writer;

/* Borrows sql until writer_stop. */
enum tm_status writer_start(sqlite3 *sql, struct writer **out, struct tm_error *err);
/* Runs the jobs that wait first. Accepts NULL. */
void writer_stop(struct writer *writer);
void writer_post(struct writer *writer, struct db_job *job);
enum tm_status writer_call(struct writer *writer, db_work *work, void *context, struct tm_error *err);
