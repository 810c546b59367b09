/* format.h: tells Tidemark's files from others, and brings them up to date with the migrations in schema/. */
#pragma once

#include "collector/db/statement.h"

#define DB_FORMAT_NEWEST INT64_MAX

/* Judges a file by its first bytes, before SQLite may write to it. An empty file passes. */
enum tm_status db_format_check_header(int fd, struct tm_error *err);
enum tm_status db_format_check(sqlite3 *sql, struct tm_error *err);
/* The format of the file with this first page: 0 if the page is damaged. Fails for a file that we do not read. */
enum tm_status db_format_of(const unsigned char *first_page, int64_t *version, struct tm_error *err);
/* Applies the migrations up to `last`. It also creates the tables in an empty file. */
enum tm_status db_format_migrate(sqlite3 *sql, int64_t last, struct tm_error *err);
