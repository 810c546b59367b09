/* salvage.h: copies the rows that a damaged database still has into a new one. It reads the pages itself, so it needs
 * neither the file's header, nor its list of tables, nor the pages that lead to a row. */
#pragma once

#include "collector/db/raw_rows.h"

struct db_salvage_options {
    /* The table that a row proves to be of, by its checksum, or NULL. Such a row is kept wherever it is found. */
    const char *(*identify)(const struct raw_row *row);
    /* Whether every row of this table must prove that. */
    bool (*has_checksums)(const char *table);
    /* Called for each table of which rows, or pages of them, were left out. */
    void (*report)(void *context, const char *table, int64_t places);
    void *context;
};

/* `copy_path` is an empty file. It gets the format of the source, or the newest if that is lost. */
enum tm_status db_salvage(const char *path, const char *copy_path, const struct db_salvage_options *options,
                          struct tm_error *err);
