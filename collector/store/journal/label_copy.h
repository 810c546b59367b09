/* label_copy.h: a second copy of the labels that a journal row introduces.
 *
 * A head's rows name series by number, and give each one's labels only once. So the header of a row with labels is also
 * stored in `journal_labels`, on other pages, as a row without pushes. It is read only after damage. */
#pragma once

#include "collector/db/statement.h"
#include "common/base/buffer.h"

/* Of its checksum. It differs from that of the row, so that a salvage can tell the two apart. */
static inline int64_t label_copy_seed(int64_t number)
{
    return ~number;
}

/* Prepares *insert if it is NULL. The caller finalizes it. */
enum tm_status label_copy_insert(sqlite3_stmt **insert, sqlite3 *sql, int64_t number, int64_t head,
                                 struct tm_slice header, struct tm_error *err);

/* Gives each sound copy of this head's to `take`, for row_open. That returns TM_NO_MEMORY to stop. */
enum tm_status label_copies_read(sqlite3 *sql, int64_t head, enum tm_status (*take)(void *context, struct tm_slice row),
                                 void *context, struct tm_error *err);
