/* segment.h: the result of one seal or merge: blocks in label order, and an index from pairs to blocks. It never
 * changes, so a reader needs no transaction, only a reference that keeps its parts from being swept away. */
#pragma once

#include "collector/store/cursor/cursor.h"
#include "collector/store/segment/description.h"

enum { SEGMENT_COLUMNS = 11 };

struct segment {
    atomic_int references;
    atomic_bool damage_logged;
    _Atomic int64_t damaged_part; /* the id of a block that a reader had to skip, or 0 */
    bool has_damaged_row;         /* so it is read without its span and its index */
    int64_t id;
    int64_t last_head;
    struct store_range span;
    int64_t blocks;
    int64_t series;
    int64_t samples;
    int64_t longest; /* the most samples of one series */
    int64_t bytes;

    /* The first pair of each page of the index. A segment of one block may have none. */
    struct tm_buffer packed_page_keys;
    struct tm_slice *page_keys;
    size_t page_count;
};

/* The parts of a segment are numbered: first its blocks, then these. */
static inline size_t segment_spans_part(const struct segment *segment)
{
    return (size_t)segment->blocks;
}

static inline size_t segment_page_part(const struct segment *segment, size_t page)
{
    return (size_t)segment->blocks + 1 + page;
}

/* With one reference. */
struct segment *segment_new(int64_t id, int64_t last_head);
void segment_release(struct segment *segment); /* Accepts NULL. */
/* Makes page_keys from packed_page_keys. */
bool segment_unpack_keys(struct segment *segment);

#define SEGMENT_ROWS "SELECT * FROM segment ORDER BY last_head"
/* Whether these columns of a row are sound. They say which parts are the segment's, and what its place is. */
bool segment_identity_is_sound(int64_t id, int64_t last_head, int64_t blocks, int64_t checksums);
/* TM_CORRUPT if they are not, as any use of the row could then destroy other data. */
enum tm_status segment_from_row(sqlite3_stmt *row, struct segment **out, struct tm_error *err);
/* Stores its row and its description. */
enum tm_status segment_insert(sqlite3 *sql, const struct segment *segment, struct tm_error *err);
/* Only the description, which segments of format 5 lack. */
enum tm_status segment_describe(sqlite3 *sql, const struct segment *segment, struct tm_error *err);
/* Deletes both, for the segments whose last heads are in this range. Their parts become garbage. */
enum tm_status segment_delete(sqlite3 *sql, int64_t from_head, int64_t to_head, bool rows_only, struct tm_error *err);

/* Replaces the content of `out` with the part, less its checksum. TM_CORRUPT when that fails or the part is missing. */
enum tm_status segment_read_part(struct db *db, const struct segment *segment, size_t part, struct tm_buffer *out,
                                 struct tm_error *err);
/* Logs the first part of each segment that a reader must do without. Only a block costs samples, and is counted. */
void segment_note_damage(struct segment *segment, struct scan_context *reading, size_t part);
