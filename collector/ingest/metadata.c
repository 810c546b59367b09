/* It is stored as one blob, the least recently changed family first:
 *
 *     zstd of | count | type | name | help | unit | type | ...        each text after its length; then a checksum */
#include "collector/ingest/metadata.h"

#include "collector/store/format/checksum.h"
#include "collector/store/format/zstd_frame.h"
#include "common/base/log.h"
#include "common/base/map.h"
#include "common/prom/series.h"

#include <pthread.h>
#include <stdlib.h>

/* A restart keeps this many, the most recently changed, so that a full table makes room for names still in use. */
enum { NAMES_KEPT_AT_START = METADATA_MAX_NAMES / 4 * 3, ZSTD_LEVEL = 3, ROW_ID = 1 };

struct description {
    enum promtext_type type;
    struct tm_buffer help;
    struct tm_buffer unit;
    uint64_t changed; /* the count of changes then */
};

struct metadata {
    struct db *db;
    pthread_mutex_t lock;
    struct tm_map names;
    struct description *families; /* by the name's number */
    size_t capacity;
    uint64_t changes;
    uint64_t saved_changes;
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
static struct description *find_or_add(struct metadata *metadata, struct tm_slice name)
{
    size_t number = tm_map_find(&metadata->names, name);
    if (number != TM_MAP_NONE)
        return &metadata->families[number];
    number = metadata->names.count;
    if (number == METADATA_MAX_NAMES || name.len == 0 || name.len > SERIES_MAX_NAME_BYTES || !tm_utf8_valid(name) ||
        !TM_RESERVE(metadata->families, metadata->capacity, number + 1) ||
        tm_map_add(&metadata->names, name) == TM_MAP_NONE)
        return NULL;
    metadata->families[number] = (struct description){.changed = ++metadata->changes};
    return &metadata->families[number];
}

void metadata_set(struct metadata *metadata, const struct metadata_entry *entry)
{
    pthread_mutex_lock(&metadata->lock);
    struct description *family = find_or_add(metadata, entry->name);
    if (family) {
        bool changed = entry->type != PROMTEXT_UNKNOWN && entry->type != family->type;
        if (changed)
            family->type = entry->type;
        changed |= update_text(&family->help, entry->help);
        changed |= update_text(&family->unit, entry->unit);
        if (changed)
            family->changed = ++metadata->changes;
    }
    pthread_mutex_unlock(&metadata->lock);
}

uint64_t metadata_changes(struct metadata *metadata)
{
    pthread_mutex_lock(&metadata->lock);
    uint64_t changes = metadata->changes;
    pthread_mutex_unlock(&metadata->lock);
    return changes;
}

static bool unpack(struct metadata *metadata, struct tm_slice blob)
{
    struct tm_buffer plain = {0};
    bool sound = checksum_strip(&blob, ROW_ID) && zstd_frame_take(&blob, &plain);
    struct tm_slice rest = tm_buffer_slice(&plain);
    uint64_t left = 0;
    for (sound = sound && tm_slice_take_varint(&rest, &left); sound && left; left--) {
        uint64_t type = 0;
        struct metadata_entry entry = {0};
        sound = tm_slice_take_varint(&rest, &type) && tm_slice_take_sized(&rest, &entry.name) &&
                tm_slice_take_sized(&rest, &entry.help) && tm_slice_take_sized(&rest, &entry.unit);
        entry.type = (enum promtext_type)type;
        if (sound && left <= NAMES_KEPT_AT_START)
            metadata_set(metadata, &entry);
    }
    tm_buffer_free(&plain);
    return sound;
}

static enum tm_status load(sqlite3 *sql, void *context, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT data FROM metadata", ""));
    enum tm_status status = db_step(stmt, err);
    if (status == TM_CORRUPT || (status == TM_OK && !unpack(context, db_column(stmt, 0)))) {
        tm_log("the stored descriptions of metrics cannot be read; they return as senders repeat them");
        status = TM_OK;
    }
    return db_finish(stmt, status);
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
    metadata->saved_changes = metadata->changes;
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
    const struct description *family = &metadata->families[number];
    *out = (struct metadata_entry){
        .name = tm_arena_copy(arena, metadata->names.keys[number]),
        .type = family->type,
        .help = tm_arena_copy(arena, tm_buffer_slice(&family->help)),
        .unit = tm_arena_copy(arena, tm_buffer_slice(&family->unit)),
    };
    return out->name.ptr && out->help.ptr && out->unit.ptr;
}

static int by_change(const void *a, const void *b, void *context)
{
    const struct description *families = context;
    uint64_t left = families[*(const size_t *)a].changed;
    uint64_t right = families[*(const size_t *)b].changed;
    return (left > right) - (left < right);
}

/* Under the lock. */
static void pack(struct metadata *metadata, struct tm_buffer *plain)
{
    size_t count = metadata->names.count;
    size_t *order = calloc(count + 1, sizeof *order);
    if (!order) {
        plain->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_change, metadata->families);
    tm_buffer_add_varint(plain, count);
    for (size_t i = 0; i < count; i++) {
        const struct description *family = &metadata->families[order[i]];
        tm_buffer_add_varint(plain, family->type);
        tm_buffer_add_sized(plain, metadata->names.keys[order[i]]);
        tm_buffer_add_sized(plain, tm_buffer_slice(&family->help));
        tm_buffer_add_sized(plain, tm_buffer_slice(&family->unit));
    }
    free(order);
}

static enum tm_status write_blob(sqlite3 *sql, void *blob, struct tm_error *err)
{
    return db_run(sql, err, "REPLACE INTO metadata VALUES (?, ?)", "ib", (int64_t)ROW_ID, tm_buffer_slice(blob));
}

static enum tm_status store_packed(struct db *db, const struct tm_buffer *plain, struct tm_error *err)
{
    struct tm_buffer blob = {0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (zstd)
        zstd_frame_put(zstd, tm_buffer_slice(plain), ZSTD_LEVEL, &blob);
    checksum_add(&blob, ROW_ID);
    enum tm_status status =
        !zstd || plain->failed || blob.failed ? tm_fail_memory(err) : db_write(db, write_blob, &blob, err);
    ZSTD_freeCCtx(zstd);
    tm_buffer_free(&blob);
    return status;
}

enum tm_status metadata_save(struct metadata *metadata, struct tm_error *err)
{
    struct tm_buffer plain = {0};
    pthread_mutex_lock(&metadata->lock);
    uint64_t changes = metadata->changes;
    bool is_saved = changes == metadata->saved_changes;
    if (!is_saved)
        pack(metadata, &plain);
    pthread_mutex_unlock(&metadata->lock);
    enum tm_status status = is_saved ? TM_OK : store_packed(metadata->db, &plain, err);
    tm_buffer_free(&plain);
    if (status != TM_OK)
        return tm_wrap(err, status, "save metric metadata");
    pthread_mutex_lock(&metadata->lock);
    metadata->saved_changes = changes;
    pthread_mutex_unlock(&metadata->lock);
    return TM_OK;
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
    pthread_mutex_lock(&metadata->lock);
    *count = metadata->names.count;
    bool copied = (*out = TM_NEW(arena, struct metadata_entry, *count + 1));
    for (size_t i = 0; copied && i < *count; i++)
        copied = copy_entry(metadata, i, arena, &(*out)[i]);
    pthread_mutex_unlock(&metadata->lock);
    if (!copied)
        return tm_fail_memory(err);
    qsort(*out, *count, sizeof **out, by_name);
    return TM_OK;
}
