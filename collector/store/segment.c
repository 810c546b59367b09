#include "collector/store/segment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/pair.h"
#include "common/log.h"

struct part_request {
    int64_t id;
    struct tm_buffer *out;
};

struct segment *segment_new(int64_t id, int64_t last_head)
{
    struct segment *segment = malloc(sizeof *segment);
    if (segment)
        *segment = (struct segment){.references = 1, .id = id, .last_head = last_head, .span = RANGE_EMPTY};
    return segment;
}

void segment_release(struct segment *segment)
{
    if (!segment || atomic_fetch_sub(&segment->references, 1) > 1)
        return;
    tm_buffer_free(&segment->packed_page_keys);
    free(segment->page_keys);
    free(segment);
}

bool segment_unpack_keys(struct segment *segment)
{
    size_t capacity = 0;
    struct tm_slice rest = tm_buffer_slice(&segment->packed_page_keys);
    for (struct tm_slice key; pair_take(&rest, &key);) {
        if (!TM_RESERVE(segment->page_keys, capacity, segment->page_count + 1))
            return false;
        segment->page_keys[segment->page_count++] = key;
    }
    return !segment->packed_page_keys.failed;
}

enum tm_status segment_from_row(sqlite3_stmt *row, struct segment **out, struct tm_error *err)
{
    struct segment *segment = segment_new(sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1));
    if (!segment)
        return tm_fail_memory(err);
    segment->span = (struct store_range){sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
    segment->blocks = sqlite3_column_int64(row, 4) & ((1 << SEGMENT_PART_BITS) - 1);
    segment->series = sqlite3_column_int64(row, 5);
    segment->samples = sqlite3_column_int64(row, 6);
    segment->longest = sqlite3_column_int64(row, 7);
    segment->bytes = sqlite3_column_int64(row, 8);
    tm_buffer_add_slice(&segment->packed_page_keys, db_column(row, 9));
    if (!segment_unpack_keys(segment)) {
        segment_release(segment);
        return tm_fail_memory(err);
    }
    *out = segment;
    return TM_OK;
}

enum tm_status segment_insert(sqlite3 *sql, const struct segment *segment, struct tm_error *err)
{
    return db_run(sql, err, "INSERT INTO segment (" SEGMENT_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  "iiiiiiiiib", segment->id, segment->last_head, segment->span.from_ms, segment->span.to_ms,
                  segment->blocks, segment->series, segment->samples, segment->longest, segment->bytes,
                  tm_buffer_slice(&segment->packed_page_keys));
}

/* The blob interface copies once, where a SELECT would copy twice. */
static enum tm_status read_blob(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct part_request *request = context;
    sqlite3_blob *blob = NULL;
    int code = sqlite3_blob_open(sql, "main", "part", "data", request->id, 0, &blob);
    if (code != SQLITE_OK)
        return code == SQLITE_ERROR ? TM_CORRUPT : db_error(sql, err);
    enum tm_status status = TM_OK;
    int length = sqlite3_blob_bytes(blob);
    if (!tm_buffer_reserve(request->out, (size_t)length))
        status = tm_fail_memory(err);
    else if (sqlite3_blob_read(blob, request->out->data, length, 0) != SQLITE_OK)
        status = db_error(sql, err);
    else
        request->out->len = (size_t)length;
    sqlite3_blob_close(blob);
    return status;
}

enum tm_status segment_read_part(struct db *db, const struct segment *segment, size_t part, struct tm_buffer *out,
                                 struct tm_error *err)
{
    tm_buffer_clear(out);
    struct part_request request = {segment_part_id(segment->id, part), out};
    enum tm_status status = db_read(db, read_blob, &request, err);
    struct tm_slice content = tm_buffer_slice(out);
    if (status == TM_CORRUPT || (status == TM_OK && !checksum_strip(&content, request.id)))
        return tm_fail(err, TM_CORRUPT,
                       "block %zu of segment %" PRId64 " is damaged: it is missing or fails its checksum", part,
                       segment->id);
    out->len = content.len;
    return status;
}

void segment_note_damage(struct segment *segment, struct reading *reading, size_t part)
{
    reading->damaged++;
    if (!atomic_exchange(&segment->damage_logged, true))
        tm_log("block %zu of segment %" PRId64 " is damaged and was skipped; `tidemark check` lists all damage", part,
               segment->id);
}
