#include "collector/store/segment.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

#include "collector/store/checksum.h"
#include "collector/store/pair.h"
#include "common/log.h"
#include "common/map.h"

enum { CHECKSUM_COLUMN = 10 };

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

static int64_t row_checksum(const struct segment *segment)
{
    uint64_t numbers[] = {htole64((uint64_t)segment->id), htole64((uint64_t)segment->last_head),
                          htole64((uint64_t)segment->span.from_ms), htole64((uint64_t)segment->span.to_ms),
                          htole64((uint64_t)segment->blocks)};
    uint64_t seed = tm_hash((struct tm_slice){(const char *)numbers, sizeof numbers}, 0);
    return (int64_t)tm_hash(tm_buffer_slice(&segment->packed_page_keys), seed);
}

/* A row from before format 4 has no checksum, and a file that was opened only to be read may lack the column. */
static bool fails_checksum(sqlite3_stmt *row, const struct segment *segment)
{
    return sqlite3_column_count(row) > CHECKSUM_COLUMN && sqlite3_column_type(row, CHECKSUM_COLUMN) != SQLITE_NULL &&
           sqlite3_column_int64(row, CHECKSUM_COLUMN) != row_checksum(segment);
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
    if (!segment->packed_page_keys.failed && (segment->has_damaged_row = fails_checksum(row, segment))) {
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

enum tm_status segment_insert(sqlite3 *sql, const struct segment *segment, struct tm_error *err)
{
    return db_run(sql, err, "INSERT INTO segment VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", "iiiiiiiiibi", segment->id,
                  segment->last_head, segment->span.from_ms, segment->span.to_ms, segment->blocks, segment->series,
                  segment->samples, segment->longest, segment->bytes, tm_buffer_slice(&segment->packed_page_keys),
                  row_checksum(segment));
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

void segment_note_damage(struct segment *segment, struct reading *reading, size_t part)
{
    reading->damaged++;
    if (!atomic_exchange(&segment->damage_logged, true))
        tm_log("block %zu of segment %" PRId64 " is damaged and was skipped; `tidemark check` lists all damage", part,
               segment->id);
}
