/* raw_rows.h: finds the rows on a damaged database's pages, where SQLite would give up.
 *
 * A table is a tree of pages, with its rows in the leaves. SQLite knows only the way down, so it loses all below a bad
 * page. But a file with auto_vacuum also has a pointer map, which names each page's parent, and so gives the same tree
 * from below:
 *
 *         5          With page 5 blank, the map still says that 31 and 40 have it as their parent, and no row is lost.
 *       /   \        With page 40 blank, the rows on it are lost, and only those.
 *     31     40      With a page of the map blank, the way down is enough.
 *
 * Free pages still hold rows that were deleted. Neither way leads to them. */
#pragma once

#include "collector/db/pages.h"

enum { RAW_MAX_COLUMNS = 64 };

enum raw_type { RAW_NULL, RAW_INTEGER, RAW_REAL, RAW_TEXT, RAW_BLOB };

struct raw_value {
    enum raw_type type;
    int64_t integer;
    double real;
    struct tm_slice bytes;
};

/* A column that stands for the rowid is NULL. Without a rowid, the columns of the key come first. */
struct raw_row {
    bool has_rowid;
    int64_t rowid;
    size_t count;
    struct raw_value values[RAW_MAX_COLUMNS];
};

struct raw_visitor {
    /* The row is borrowed for the call. */
    enum tm_status (*visit)(void *context, const struct raw_row *row, struct tm_error *err);
    void *context;
    int64_t lost_places; /* counted up for each page or row that could not be read */
};

struct raw_rows;

/* Borrows the pages. NULL without memory. */
struct raw_rows *raw_rows_new(const struct db_pages *pages);
void raw_rows_free(struct raw_rows *rows); /* Accepts NULL. */
/* Whether a tree that has not been visited may start at this page. */
bool raw_rows_may_be_root(const struct raw_rows *rows, uint32_t page);
/* No page is visited twice, however the damage links them. */
enum tm_status raw_rows_visit_tree(struct raw_rows *rows, uint32_t root, struct raw_visitor *visitor,
                                   struct tm_error *err);
/* The rows with rowids on every page that is neither visited nor known to be free. Their table is not known. */
enum tm_status raw_rows_visit_strays(struct raw_rows *rows, struct raw_visitor *visitor, struct tm_error *err);
