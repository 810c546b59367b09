/* format.h: tells Tidemark's files from others, and brings them up to date with the migrations in schema/. */
#pragma once

#include "collector/db/db.h"

/* Judges a file by its first bytes, before SQLite may write to it. An empty file passes. */
enum tm_status db_format_check_header(int fd, struct tm_error *err);
enum tm_status db_format_check(sqlite3 *sql, struct tm_error *err);
/* Also creates the tables in an empty file. */
enum tm_status db_format_migrate(sqlite3 *sql, struct tm_error *err);
