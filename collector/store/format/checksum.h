/* checksum.h: the XXH3 that ends every stored blob. The row's id is the seed, so a blob in the wrong row fails too. */
#pragma once

#include "collector/db/statement.h"
#include "common/base/buffer.h"

void checksum_add(struct tm_buffer *blob, int64_t id);
/* Cuts it off again. False when it does not match. */
bool checksum_strip(struct tm_slice *blob, int64_t id);
/* Replaces the content of `out` with the column `data` of a row, less its checksum. TM_CORRUPT, which the caller is to
 * describe, when the row is missing or damaged. */
enum tm_status checksum_read(sqlite3 *sql, const char *table, int64_t id, struct tm_buffer *out, struct tm_error *err);
