#include "collector/ingest/metadata.h"

#include "common/map.h"
#include "common/series.h"

#include <pthread.h>
#include <stdlib.h>

/* A restart keeps this many, the most recently changed, so that a full table makes room for names still in use. */
enum { NAMES_KEPT_AT_START = METADATA_MAX_NAMES / 4 * 3 };

struct family {
    enum promtext_type type;
    struct tm_buffer help;
    struct tm_buffer unit;
    bool unsaved;
};

struct metadata {
    struct db *db;
    pthread_mutex_t lock;
    struct tm_map names;
    struct family *families; /* by the name's number */
    size_t capacity;
};

struct entries {
    struct metadata_entry *items;
    size_t count;
};

static bool update_text(struct tm_buffer *kept, struct tm_slice text)
{
    if (text.len > METADATA_MAX_TEXT_BYTES)
        for (text.len = METADATA_MAX_TEXT_BYTES; text.len && (text.ptr[text.len] & 0xC0) == 0x80;)
            text.len--;
    if (text.len == 0 || tm_slice_equal(tm_buffer_slice(kept), text))
        return false;
    tm_buffer_clear(kept);
    tm_buffer_add_slice(kept, text);
    return true;
}

/* NULL when there is no room for it, or no series can have that name. */
static struct family *find_or_add(struct metadata *metadata, struct tm_slice name)
{
    size_t number = tm_map_find(&metadata->names, name);
    if (number != TM_MAP_NONE)
        return &metadata->families[number];
    number = metadata->names.count;
    if (number == METADATA_MAX_NAMES || name.len == 0 || name.len > SERIES_MAX_NAME_BYTES || !tm_utf8_valid(name) ||
        !TM_RESERVE(metadata->families, metadata->capacity, number + 1) ||
        tm_map_add(&metadata->names, name) == TM_MAP_NONE)
        return NULL;
    metadata->families[number] = (struct family){.unsaved = true};
    return &metadata->families[number];
}

void metadata_set(struct metadata *metadata, const struct metadata_entry *entry)
{
    pthread_mutex_lock(&metadata->lock);
    struct family *family = find_or_add(metadata, entry->name);
    if (family) {
        if (entry->type != PROMTEXT_UNKNOWN && entry->type != family->type) {
            family->type = entry->type;
            family->unsaved = true;
        }
        family->unsaved |= update_text(&family->help, entry->help);
        family->unsaved |= update_text(&family->unit, entry->unit);
    }
    pthread_mutex_unlock(&metadata->lock);
}

static enum tm_status load(sqlite3 *sql, void *context, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    enum tm_status status =
        db_prepare(sql, &stmt, err, "SELECT name, type, help, unit FROM metadata ORDER BY id DESC LIMIT ?", "i",
                   (int64_t)NAMES_KEPT_AT_START);
    while (status == TM_OK && (status = db_step(stmt, err)) == TM_OK) {
        struct metadata_entry entry = {db_column(stmt, 0), (enum promtext_type)sqlite3_column_int(stmt, 1),
                                       db_column(stmt, 2), db_column(stmt, 3)};
        metadata_set(context, &entry);
    }
    sqlite3_finalize(stmt);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static void mark_all(struct metadata *metadata, bool unsaved)
{
    pthread_mutex_lock(&metadata->lock);
    for (size_t i = 0; i < metadata->names.count; i++)
        metadata->families[i].unsaved = unsaved;
    pthread_mutex_unlock(&metadata->lock);
}

enum tm_status metadata_open(struct db *db, struct metadata **out, struct tm_error *err)
{
    struct metadata *metadata = calloc(1, sizeof *metadata);
    if (!metadata)
        return tm_fail_memory(err);
    metadata->db = db;
    pthread_mutex_init(&metadata->lock, NULL);
    enum tm_status status = db_read(db, load, metadata, err);
    if (status != TM_OK) {
        metadata_close(metadata);
        return tm_wrap(err, status, "read metric metadata");
    }
    mark_all(metadata, false);
    *out = metadata;
    return TM_OK;
}

void metadata_close(struct metadata *metadata)
{
    if (!metadata)
        return;
    for (size_t i = 0; i < metadata->names.count; i++) {
        tm_buffer_free(&metadata->families[i].help);
        tm_buffer_free(&metadata->families[i].unit);
    }
    free(metadata->families);
    tm_map_free(&metadata->names);
    pthread_mutex_destroy(&metadata->lock);
    free(metadata);
}

static bool copy_entry(const struct metadata *metadata, size_t number, struct tm_arena *arena,
                       struct metadata_entry *out)
{
    const struct family *family = &metadata->families[number];
    *out = (struct metadata_entry){
        .name = tm_arena_copy(arena, metadata->names.keys[number]),
        .type = family->type,
        .help = tm_arena_copy(arena, tm_buffer_slice(&family->help)),
        .unit = tm_arena_copy(arena, tm_buffer_slice(&family->unit)),
    };
    return out->name.ptr && out->help.ptr && out->unit.ptr;
}

/* Copies all entries, or takes the unsaved ones. */
static bool copy_entries(struct metadata *metadata, bool take_unsaved, struct tm_arena *arena, struct entries *out)
{
    pthread_mutex_lock(&metadata->lock);
    *out = (struct entries){TM_NEW(arena, struct metadata_entry, metadata->names.count + 1), 0};
    bool copied = out->items != NULL;
    for (size_t i = 0; copied && i < metadata->names.count; i++) {
        if (take_unsaved && !metadata->families[i].unsaved)
            continue;
        copied = copy_entry(metadata, i, arena, &out->items[out->count++]);
        if (take_unsaved)
            metadata->families[i].unsaved = false;
    }
    pthread_mutex_unlock(&metadata->lock);
    return copied;
}

static enum tm_status write_entries(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct entries *entries = context;
    for (const struct metadata_entry *entry = entries->items; entry < entries->items + entries->count; entry++)
        TM_TRY(db_run(sql, err, "REPLACE INTO metadata (name, type, help, unit) VALUES (?, ?, ?, ?)", "siss",
                      entry->name, (int64_t)entry->type, entry->help, entry->unit));
    return db_run(sql, err,
                  "DELETE FROM metadata WHERE id <= (SELECT id FROM metadata ORDER BY id DESC LIMIT 1 OFFSET ?)", "i",
                  (int64_t)METADATA_MAX_NAMES);
}

enum tm_status metadata_save(struct metadata *metadata, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct entries entries;
    enum tm_status status = copy_entries(metadata, true, &arena, &entries) ? TM_OK : tm_fail_memory(err);
    if (status == TM_OK && entries.count)
        status = db_write(metadata->db, write_entries, &entries, err);
    tm_arena_free(&arena);
    if (status == TM_OK)
        return TM_OK;
    mark_all(metadata, true);
    return tm_wrap(err, status, "save metric metadata");
}

enum tm_status metadata_find(struct metadata *metadata, struct tm_slice name, struct tm_arena *arena,
                             struct metadata_entry *out, struct tm_error *err)
{
    pthread_mutex_lock(&metadata->lock);
    size_t number = tm_map_find(&metadata->names, name);
    bool copied = number != TM_MAP_NONE && copy_entry(metadata, number, arena, out);
    pthread_mutex_unlock(&metadata->lock);
    if (number == TM_MAP_NONE)
        return TM_NOT_FOUND;
    return copied ? TM_OK : tm_fail_memory(err);
}

static int by_name(const void *a, const void *b)
{
    return tm_slice_compare(((const struct metadata_entry *)a)->name, ((const struct metadata_entry *)b)->name);
}

enum tm_status metadata_list(struct metadata *metadata, struct tm_arena *arena, struct metadata_entry **out,
                             size_t *count, struct tm_error *err)
{
    struct entries entries;
    if (!copy_entries(metadata, false, arena, &entries))
        return tm_fail_memory(err);
    qsort(entries.items, entries.count, sizeof *entries.items, by_name);
    *out = entries.items;
    *count = entries.count;
    return TM_OK;
}
