#include "collector/store/segment/description.h"

#include "collector/store/format/checksum.h"

enum tm_status segment_description_put(sqlite3 *sql, int64_t id, struct segment_description description,
                                       struct tm_error *err)
{
    int64_t part_id = segment_part_id(id, SEGMENT_DESCRIPTION_PART);
    struct tm_buffer blob = {0};
    tm_buffer_add_varint(&blob, (uint64_t)description.last_head);
    tm_buffer_add_varint(&blob, (uint64_t)description.blocks);
    tm_buffer_add_varint(&blob, (uint64_t)description.samples);
    range_put(&blob, description.span);
    checksum_add(&blob, part_id);
    enum tm_status status = blob.failed ? tm_fail_memory(err)
                                        : db_run(sql, err, "INSERT OR IGNORE INTO part VALUES (?, ?)", "ib", part_id,
                                                 tm_buffer_slice(&blob));
    tm_buffer_free(&blob);
    return status;
}

enum tm_status segment_description_get(sqlite3 *sql, int64_t id, struct segment_description *out, struct tm_error *err)
{
    struct tm_buffer blob = {0};
    enum tm_status status = checksum_read(sql, "part", segment_part_id(id, SEGMENT_DESCRIPTION_PART), &blob, err);
    struct tm_slice rest = tm_buffer_slice(&blob);
    uint64_t last_head = 0;
    uint64_t blocks = 0;
    uint64_t samples = 0;
    struct store_range span = RANGE_ALL;
    if (status == TM_OK && !(tm_slice_take_varint(&rest, &last_head) && tm_slice_take_varint(&rest, &blocks) &&
                             tm_slice_take_varint(&rest, &samples) && range_take(&rest, &span)))
        status = TM_CORRUPT;
    *out = (struct segment_description){(int64_t)last_head, (int64_t)blocks, (int64_t)samples, span};
    tm_buffer_free(&blob);
    return status;
}
