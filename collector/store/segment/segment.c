#include "collector/store/segment/segment.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/format/checksum.h"
#include "collector/store/format/pair.h"
#include "common/base/log.h"
#include "common/base/map.h"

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

static uint64_t hash_columns(const int64_t *numbers, size_t count, struct tm_slice rest)
{
    uint64_t seed = 0;
    for (size_t i = 0; i < count; i++)
        seed = tm_hash(TM_SLICE(""), seed ^ (uint64_t)numbers[i]);
    return tm_hash(rest, seed) & UINT32_MAX;
}

static uint64_t identity_checksum(int64_t id, int64_t last_head, int64_t blocks)
{
    return hash_columns((int64_t[]){id, last_head, blocks}, 3, TM_SLICE(""));
}

static uint64_t index_checksum(const struct segment *segment)
{
    return hash_columns((int64_t[]){segment->span.from_ms, segment->span.to_ms}, 2,
                        tm_buffer_slice(&segment->packed_page_keys));
}

static uint64_t checksums_of(sqlite3_stmt *row)
{
    return (uint64_t)sqlite3_column_int64(row, SEGMENT_COLUMNS - 1);
}

bool segment_identity_is_sound(int64_t id, int64_t last_head, int64_t blocks, int64_t checksums)
{
    return (uint64_t)checksums >> 32 == identity_checksum(id, last_head, blocks);
}

enum tm_status segment_from_row(sqlite3_stmt *row, struct segment **out, struct tm_error *err)
{
    if (!segment_identity_is_sound(sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                   sqlite3_column_int64(row, 4), (int64_t)checksums_of(row)))
        return tm_fail(err, TM_CORRUPT, "the row of segment %lld fails its checksum", sqlite3_column_int64(row, 0));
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
    if (!segment->packed_page_keys.failed && (checksums_of(row) & UINT32_MAX) != index_checksum(segment)) {
        segment->has_damaged_row = true;
        segment->span = RANGE_ALL;
        tm_buffer_free(&segment->packed_page_keys);
    }
    if (!segment_unpack_keys(segment)) {
        segment_release(segment);
        return tm_fail_memory(err);
    }
    *out = segment;
    return TM_OK;
}

enum tm_status segment_describe(sqlite3 *sql, const struct segment *segment, struct tm_error *err)
{
    struct segment_description description = {segment->last_head, segment->blocks, segment->samples, segment->span};
    return segment_description_put(sql, segment->id, description, err);
}

enum tm_status segment_delete(sqlite3 *sql, int64_t from_head, int64_t to_head, bool rows_only, struct tm_error *err)
{
    if (!rows_only)
        TM_TRY(db_run(sql, err,
                      "DELETE FROM part WHERE id IN (SELECT id << ? | ? FROM segment WHERE last_head BETWEEN ? AND ?)",
                      "iiii", (int64_t)SEGMENT_PART_BITS, (int64_t)SEGMENT_DESCRIPTION_PART, from_head, to_head));
    return db_run(sql, err, "DELETE FROM segment WHERE last_head BETWEEN ? AND ?", "ii", from_head, to_head);
}

enum tm_status segment_insert(sqlite3 *sql, const struct segment *segment, struct tm_error *err)
{
    uint64_t checksums =
        identity_checksum(segment->id, segment->last_head, segment->blocks) << 32 | index_checksum(segment);
    TM_TRY(segment_describe(sql, segment, err));
    return db_run(sql, err, "INSERT INTO segment VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiiiiibi", segment->id,
                  segment->last_head, segment->span.from_ms, segment->span.to_ms, segment->blocks, segment->series,
                  segment->samples, segment->longest, segment->bytes, tm_buffer_slice(&segment->packed_page_keys),
                  (int64_t)checksums);
}

static enum tm_status read_part(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct part_request *request = context;
    return checksum_read(sql, "part", request->id, request->out, err);
}

enum tm_status segment_read_part(struct db *db, const struct segment *segment, size_t part, struct tm_buffer *out,
                                 struct tm_error *err)
{
    enum tm_status status =
        db_read(db, read_part, &(struct part_request){segment_part_id(segment->id, part), out}, err);
    if (status == TM_CORRUPT)
        return tm_fail(err, TM_CORRUPT,
                       "block %zu of segment %" PRId64 " is damaged: it is missing or fails its checksum", part,
                       segment->id);
    return status;
}

void segment_note_damage(struct segment *segment, struct scan_context *reading, size_t part)
{
    if (part < (size_t)segment->blocks) {
        reading->damaged++;
        segment->damaged_part = segment_part_id(segment->id, part);
    }
    if (!atomic_exchange(&segment->damage_logged, true))
        tm_log("block %zu of segment %" PRId64 " is damaged and was skipped; `tidemark check` lists all damage", part,
               segment->id);
}
