/*     page:    | kind | 2 bytes | count of cells:16 | 3 bytes | if interior, last child:32 | each cell's offset:16 |
 * ... cell:    | if interior, child:32 | length of the record | rowid | its start | if more, first overflow page:32 |
 *     record:  | length of the header | each column's type | each column's value |
 *
 * A table's interior cells have no record, and the cells of a table without rowids have no rowid. */
#include "collector/db/raw_rows.h"

#include <stdlib.h>

enum { INDEX_INTERIOR = 2, TABLE_INTERIOR = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };
enum page_role { ROLE_UNKNOWN, ROLE_ROOT, ROLE_FREE, ROLE_FIRST_OVERFLOW, ROLE_OVERFLOW, ROLE_CHILD };

enum {
    FILE_HEADER_BYTES = 100,
    FREE_LIST_OFFSET = 32,
    MAP_ENTRY_BYTES = 5,
    MAP_STRIDE = DB_PAGE_BYTES / MAP_ENTRY_BYTES + 1,
    LOCK_PAGE = (1 << 30) / DB_PAGE_BYTES + 1, /* SQLite leaves it unused */
    OVERFLOW_BYTES = DB_PAGE_BYTES - 4,
    /* How much of a record lies in its cell. */
    LEAST_IN_CELL = (DB_PAGE_BYTES - 12) * 32 / 255 - 23,
    MOST_IN_INDEX_CELL = (DB_PAGE_BYTES - 12) * 64 / 255 - 23,
    MOST_IN_TABLE_CELL = DB_PAGE_BYTES - 35,
};

struct page_note {
    uint32_t first_child; /* these three are by the pointer map */
    uint32_t next_sibling;
    uint8_t role;
    bool is_visited;
};

struct raw_rows {
    const struct db_pages *pages;
    struct page_note *notes;
    uint32_t *pending; /* pages that are yet to be read */
    size_t pending_count;
    struct tm_buffer record;
};

static bool exists(const struct raw_rows *rows, uint32_t page)
{
    return page >= 1 && page <= rows->pages->count;
}

static bool claim(struct raw_rows *rows, uint32_t page)
{
    if (!exists(rows, page) || rows->notes[page].is_visited)
        return false;
    return rows->notes[page].is_visited = true;
}

static void read_pointer_map(struct raw_rows *rows)
{
    unsigned char map[DB_PAGE_BYTES];
    for (uint64_t place = 2; place <= rows->pages->count; place += MAP_STRIDE) {
        uint32_t page = (uint32_t)place + (place == LOCK_PAGE);
        db_pages_read(rows->pages, page, map);
        claim(rows, page);
        for (const unsigned char *entry = map; ++page < place + MAP_STRIDE && exists(rows, page);
             entry += MAP_ENTRY_BYTES) {
            uint32_t parent = big_endian_32(entry + 1);
            bool has_parent = entry[0] >= ROLE_FIRST_OVERFLOW;
            if (entry[0] > ROLE_CHILD || (has_parent ? !exists(rows, parent) : parent != 0))
                continue;
            rows->notes[page].role = entry[0];
            if (entry[0] == ROLE_CHILD) {
                rows->notes[page].next_sibling = rows->notes[parent].first_child;
                rows->notes[parent].first_child = page;
            }
        }
    }
}

/* It tells what a damaged page of the map does not. A page of it is | next page | count | that many free pages |. */
static void read_free_list(struct raw_rows *rows)
{
    unsigned char list[DB_PAGE_BYTES];
    db_pages_read(rows->pages, 1, list);
    for (uint32_t page = big_endian_32(list + FREE_LIST_OFFSET);
         exists(rows, page) && (rows->notes[page].role == ROLE_FREE || !rows->notes[page].role) && claim(rows, page);
         page = big_endian_32(list)) {
        db_pages_read(rows->pages, page, list);
        for (size_t i = 0; i < TM_MIN(big_endian_32(list + 4), DB_PAGE_BYTES / 4 - 2); i++) {
            uint32_t free_page = big_endian_32(list + 8 + 4 * i);
            if (exists(rows, free_page) && !rows->notes[free_page].role)
                rows->notes[free_page].role = ROLE_FREE;
        }
    }
}

struct raw_rows *raw_rows_new(const struct db_pages *pages)
{
    struct raw_rows *rows = malloc(sizeof *rows);
    if (!rows)
        return NULL;
    *rows = (struct raw_rows){.pages = pages,
                              .notes = calloc((size_t)pages->count + 1, sizeof *rows->notes),
                              .pending = calloc((size_t)pages->count + 1, sizeof *rows->pending)};
    if (!rows->notes || !rows->pending) {
        raw_rows_free(rows);
        return NULL;
    }
    read_pointer_map(rows);
    read_free_list(rows);
    return rows;
}

void raw_rows_free(struct raw_rows *rows)
{
    if (!rows)
        return;
    free(rows->notes);
    free(rows->pending);
    tm_buffer_free(&rows->record);
    free(rows);
}

bool raw_rows_may_be_root(const struct raw_rows *rows, uint32_t page)
{
    return exists(rows, page) && !rows->notes[page].is_visited && rows->notes[page].role <= ROLE_ROOT;
}

/* SQLite's varint: highest bits first, and all eight bits of a ninth byte. */
static bool take_varint(struct tm_slice *rest, uint64_t *out)
{
    *out = 0;
    for (int place = 1; rest->len; place++) {
        unsigned byte = (unsigned char)*tm_slice_take(rest, 1).ptr;
        *out = place == 9 ? *out << 8 | byte : *out << 7 | (byte & 0x7F);
        if (place == 9 || byte < 0x80)
            return true;
    }
    return false;
}

static bool take_page_number(struct tm_slice *rest, uint32_t *out)
{
    struct tm_slice bytes = tm_slice_take(rest, 4);
    *out = bytes.len == 4 ? big_endian_32((const unsigned char *)bytes.ptr) : 0;
    return *out != 0;
}

/* Types: 0 NULL, 1 to 6 integers, 7 a float, 8 and 9 the integers 0 and 1; from 12, blobs and texts by their length. */
static bool take_value(struct tm_slice *rest, uint64_t type, struct raw_value *out)
{
    static const uint8_t lengths[12] = {0, 1, 2, 3, 4, 6, 8, 8};
    uint64_t length = type < 12 ? lengths[type] : (type - 12) / 2;
    if (length > rest->len || type == 10 || type == 11)
        return false;
    *out = (struct raw_value){.bytes = tm_slice_take(rest, length)};
    if (type >= 12) {
        out->type = type % 2 ? RAW_TEXT : RAW_BLOB;
        return true;
    }
    uint64_t bits = length && (out->bytes.ptr[0] & 0x80) ? UINT64_MAX : type == 9;
    for (size_t i = 0; i < length; i++)
        bits = bits << 8 | (unsigned char)out->bytes.ptr[i];
    out->type = type == 0 ? RAW_NULL : type == 7 ? RAW_REAL : RAW_INTEGER;
    out->integer = (int64_t)bits;
    memcpy(&out->real, &bits, sizeof bits);
    return true;
}

static bool parse_record(struct tm_slice record, struct raw_row *row)
{
    struct tm_slice values = record;
    uint64_t header_length = 0;
    if (!take_varint(&record, &header_length) || header_length > values.len)
        return false;
    struct tm_slice types = tm_slice_take(&values, header_length);
    take_varint(&types, &header_length);
    for (uint64_t type; take_varint(&types, &type);)
        if (row->count == RAW_MAX_COLUMNS || !take_value(&values, type, &row->values[row->count++]))
            return false;
    return row->count > 0 && values.len == 0;
}

static bool is_blank(const unsigned char *page)
{
    return page[0] == 0 && memcmp(page, page + 1, DB_PAGE_BYTES - 1) == 0;
}

/* Puts a record together from its cell and its chain of overflow pages. */
static bool gather_record(struct raw_rows *rows, struct tm_slice cell, uint64_t length, size_t most_in_cell)
{
    uint64_t in_cell = length <= most_in_cell ? length : LEAST_IN_CELL + (length - LEAST_IN_CELL) % OVERFLOW_BYTES;
    if (in_cell > most_in_cell)
        in_cell = LEAST_IN_CELL;
    tm_buffer_clear(&rows->record);
    tm_buffer_add_slice(&rows->record, tm_slice_take(&cell, in_cell));
    uint32_t next = 0;
    take_page_number(&cell, &next);
    for (unsigned char page[DB_PAGE_BYTES]; rows->record.len < length && claim(rows, next);
         next = big_endian_32(page)) {
        db_pages_read(rows->pages, next, page);
        if (is_blank(page))
            return false;
        tm_buffer_add(&rows->record, page + 4, TM_MIN(length - rows->record.len, OVERFLOW_BYTES));
    }
    return rows->record.len == length;
}

static enum tm_status visit_record(struct raw_rows *rows, struct tm_slice cell, bool has_rowid,
                                   struct raw_visitor *visitor, struct tm_error *err)
{
    uint64_t length = 0;
    uint64_t rowid = 0;
    struct raw_row row = {.has_rowid = has_rowid};
    bool is_whole = take_varint(&cell, &length) && (!has_rowid || take_varint(&cell, &rowid)) &&
                    gather_record(rows, cell, length, has_rowid ? MOST_IN_TABLE_CELL : MOST_IN_INDEX_CELL);
    if (rows->record.failed)
        return tm_fail_memory(err);
    row.rowid = (int64_t)rowid;
    if (is_whole && parse_record(tm_buffer_slice(&rows->record), &row))
        return visitor->visit(visitor->context, &row, err);
    visitor->lost_places++;
    return TM_OK;
}

static bool add_pending(struct raw_rows *rows, uint32_t page)
{
    bool is_new = claim(rows, page);
    if (is_new)
        rows->pending[rows->pending_count++] = page;
    return is_new;
}

/* Visits the page's own rows, and adds its children to those pending. */
static enum tm_status visit_page(struct raw_rows *rows, uint32_t number, const unsigned char *page,
                                 struct raw_visitor *visitor, struct tm_error *err)
{
    const unsigned char *header = page + (number == 1 ? FILE_HEADER_BYTES : 0);
    unsigned kind = header[0];
    bool is_interior = kind == TABLE_INTERIOR || kind == INDEX_INTERIOR;
    const unsigned char *offsets = header + (is_interior ? 12 : 8);
    size_t count = big_endian_16(header + 3);
    if ((!is_interior && kind != TABLE_LEAF && kind != INDEX_LEAF) ||
        2 * count > (size_t)(page + DB_PAGE_BYTES - offsets))
        return TM_CORRUPT;
    if (is_interior)
        visitor->lost_places += !add_pending(rows, big_endian_32(header + 8));
    /* Backwards, so that the pending children come off in order. */
    for (size_t i = 0; i < count; i++) {
        size_t offset = TM_MIN(big_endian_16(offsets + 2 * (is_interior ? count - 1 - i : i)), DB_PAGE_BYTES);
        struct tm_slice cell = {(const char *)page + offset, DB_PAGE_BYTES - offset};
        uint32_t child = 0;
        if (is_interior)
            visitor->lost_places += !take_page_number(&cell, &child) || !add_pending(rows, child);
        if (kind != TABLE_INTERIOR)
            TM_TRY(visit_record(rows, cell, kind == TABLE_LEAF, visitor, err));
    }
    return TM_OK;
}

enum tm_status raw_rows_visit_tree(struct raw_rows *rows, uint32_t root, struct raw_visitor *visitor,
                                   struct tm_error *err)
{
    unsigned char page[DB_PAGE_BYTES];
    visitor->lost_places += !add_pending(rows, root);
    for (bool has_rowids = false; rows->pending_count;) {
        uint32_t number = rows->pending[--rows->pending_count];
        db_pages_read(rows->pages, number, page);
        enum tm_status status = visit_page(rows, number, page, visitor, err);
        if (status != TM_OK && status != TM_CORRUPT)
            return status;
        uint32_t child = rows->notes[number].first_child;
        if (status == TM_CORRUPT && child) {
            db_pages_read(rows->pages, child, page);
            has_rowids = page[0] == TABLE_LEAF || page[0] == TABLE_INTERIOR;
        }
        /* Only with rowids does an interior page hold no rows itself. */
        visitor->lost_places += status == TM_CORRUPT && !(child && has_rowids);
        for (; child; child = rows->notes[child].next_sibling)
            add_pending(rows, child);
    }
    return TM_OK;
}

enum tm_status raw_rows_visit_strays(struct raw_rows *rows, struct raw_visitor *visitor, struct tm_error *err)
{
    unsigned char page[DB_PAGE_BYTES];
    for (uint32_t number = 2; exists(rows, number); number++) {
        enum page_role role = rows->notes[number].role;
        if (rows->notes[number].is_visited || (role > ROLE_ROOT && role != ROLE_CHILD))
            continue;
        db_pages_read(rows->pages, number, page);
        enum tm_status status = page[0] == TABLE_LEAF ? visit_page(rows, number, page, visitor, err) : TM_OK;
        if (status != TM_OK && status != TM_CORRUPT)
            return status;
    }
    return TM_OK;
}
