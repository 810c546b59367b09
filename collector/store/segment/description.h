/* description.h: how a segment's parts tell what they are, without the table of segments.
 *
 * A part's id is its segment's id and its own number, and its checksum is seeded with that. The part with the highest
 * possible number is the segment's description:
 *
 *     | last head | count of blocks | count of samples | span of time |
 *
 * It is stored and deleted together with the segment's row, on another page. So whichever of the two survives tells the
 * parts of a live segment from those that a merge has replaced or never finished. */
#pragma once

#include "collector/db/statement.h"
#include "collector/store/format/range.h"

enum { SEGMENT_PART_BITS = 24, SEGMENT_DESCRIPTION_PART = (1 << SEGMENT_PART_BITS) - 1 };

static inline int64_t segment_part_id(int64_t segment_id, size_t part)
{
    return (int64_t)((uint64_t)segment_id << SEGMENT_PART_BITS | part);
}

struct segment_description {
    int64_t last_head;
    int64_t blocks;
    int64_t samples;
    struct store_range span;
};

/* Writes nothing if the segment has one. */
enum tm_status segment_description_put(sqlite3 *sql, int64_t id, struct segment_description description,
                                       struct tm_error *err);
/* TM_CORRUPT, with no message, if it is missing or damaged. */
enum tm_status segment_description_get(sqlite3 *sql, int64_t id, struct segment_description *out, struct tm_error *err);
