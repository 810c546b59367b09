/* embedded.h: the files of schema/ and web/, compiled into the programs that use them.
 * Each table is sorted by path, as strcmp() orders them, and ends with a NULL path. */
#pragma once

#include <stddef.h>
#include <string.h>

struct tm_embedded {
    const char *path; /* Relative to its folder, as in "pages/hosts.js". */
    const char *data; /* Followed by a NUL that len does not count. */
    size_t len;
};

extern const struct tm_embedded tm_embedded_schema[];
/* Also holds vendor/uPlot.iife.min.js and vendor/uPlot.min.css. */
extern const struct tm_embedded tm_embedded_web[];

/* The table's last entry, whose path is NULL, if it has no such file. */
static inline const struct tm_embedded *tm_embedded_find(const struct tm_embedded *table, const char *path)
{
    while (table->path && strcmp(table->path, path) != 0)
        table++;
    return table;
}
