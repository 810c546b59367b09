/* embedded.h: the files of schema/ and web/, compiled into the programs that use them.
 * Each table is sorted by path, as strcmp() orders them, and ends with a NULL path. */
#pragma once

#include <stddef.h>

struct tm_embedded {
    const char *path; /* Relative to its folder, as in "pages/hosts.js". */
    const char *data; /* Followed by a NUL that len does not count. */
    size_t len;
};

extern const struct tm_embedded tm_embedded_schema[];
/* Also holds vendor/uPlot.esm.js and vendor/uPlot.min.css. */
extern const struct tm_embedded tm_embedded_web[];
