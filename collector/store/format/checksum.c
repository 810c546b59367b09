#include "collector/store/format/checksum.h"

#include <endian.h>

#include "common/base/map.h"

void checksum_add(struct tm_buffer *blob, int64_t id)
{
    uint64_t sum = htole64(tm_hash(tm_buffer_slice(blob), (uint64_t)id));
    tm_buffer_add(blob, &sum, sizeof sum);
}

bool checksum_strip(struct tm_slice *blob, int64_t id)
{
    uint64_t sum = 0;
    if (blob->len < sizeof sum)
        return false;
    blob->len -= sizeof sum;
    sum = htole64(tm_hash(*blob, (uint64_t)id));
    return memcmp(&sum, blob->ptr + blob->len, sizeof sum) == 0;
}

/* The blob interface copies once, where a SELECT would copy twice. */
static enum tm_status read_blob(sqlite3 *sql, const char *table, int64_t id, struct tm_buffer *out,
                                struct tm_error *err)
{
    sqlite3_blob *blob = NULL;
    int code = sqlite3_blob_open(sql, "main", table, "data", id, 0, &blob);
    if (code != SQLITE_OK)
        return code == SQLITE_ERROR ? TM_CORRUPT : db_error(sql, err);
    enum tm_status status = TM_OK;
    int length = sqlite3_blob_bytes(blob);
    if (!tm_buffer_reserve(out, (size_t)length))
        status = tm_fail_memory(err);
    else if (sqlite3_blob_read(blob, out->data, length, 0) != SQLITE_OK)
        status = db_error(sql, err);
    else
        out->len = (size_t)length;
    sqlite3_blob_close(blob);
    return status;
}

enum tm_status checksum_read(sqlite3 *sql, const char *table, int64_t id, struct tm_buffer *out, struct tm_error *err)
{
    tm_buffer_clear(out);
    enum tm_status status = read_blob(sql, table, id, out, err);
    /* SQLite reports a passing read error as damage. */
    TM_TRY(status == TM_CORRUPT ? read_blob(sql, table, id, out, err) : status);
    struct tm_slice content = tm_buffer_slice(out);
    if (!checksum_strip(&content, id))
        return TM_CORRUPT;
    out->len = content.len;
    return TM_OK;
}
