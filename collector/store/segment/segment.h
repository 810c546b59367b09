/* segment.h: the result of one seal or merge: blocks in label order, and an index from pairs to blocks. It never
 * changes, so a reader needs no transaction, only a reference that keeps its parts from being swept away. */
#pragma once

#include "collector/store/cursor/cursor.h"

enum { SEGMENT_PART_BITS = 24 };

struct segment {
    atomic_int references;
    atomic_bool damage_logged;
    bool has_damaged_row; /* so it is read without its span and its index */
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

static inline int64_t segment_part_id(int64_t segment_id, size_t part)
{
    return (int64_t)((uint64_t)segment_id << SEGMENT_PART_BITS | part);
}

/* With one reference. */
struct segment *segment_new(int64_t id, int64_t last_head);
void segment_release(struct segment *segment); /* Accepts NULL. */
/* Makes page_keys from packed_page_keys. */
bool segment_unpack_keys(struct segment *segment);

#define SEGMENT_ROWS "SELECT * FROM segment ORDER BY last_head"
/* False if the row is damaged where it says which parts are the segment's, and what its place is. Any use of it could
 * then destroy other data, so segment_from_row fails with TM_CORRUPT. */
bool segment_row_is_usable(sqlite3_stmt *row);
enum tm_status segment_from_row(sqlite3_stmt *row, struct segment **out, struct tm_error *err);
enum tm_status segment_insert(sqlite3 *sql, const struct segment *segment, struct tm_error *err);

/* Replaces the content of `out` with the part, less its checksum. TM_CORRUPT when that fails or the part is missing. */
enum tm_status segment_read_part(struct db *db, const struct segment *segment, size_t part, struct tm_buffer *out,
                                 struct tm_error *err);
/* Counts a part that a reader must do without, and logs the first of each segment. */
void segment_note_damage(struct segment *segment, struct scan_context *reading, size_t part);

/* `passed_over` has a flag for each block, or is NULL. */
enum tm_status segment_cursor_open(struct segment *segment, struct scan_context *reading, const bool *passed_over,
                                   struct cursor **out, struct tm_error *err);

/* Writes a segment's parts in slices, between which pushes get their turn. They are garbage until its row is there. */
struct segment_writer;

/* Borrows the segment, and fills it in. */
struct segment_writer *segment_writer_new(struct db *db, struct segment *segment);
void segment_writer_free(struct segment_writer *writer); /* Accepts NULL. */
/* Series come in order. One without samples is left out. */
enum tm_status segment_writer_add(struct segment_writer *writer, struct tm_slice labels, struct tm_points points,
                                  struct tm_error *err);
enum tm_status segment_writer_finish(struct segment_writer *writer, struct tm_error *err);
