/* block_writer.c: builds a block; block.h has the layout. */
#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/format/chunk.h"
#include "collector/store/format/deltas.h"
#include "collector/store/format/pair.h"

enum {
    /* A block ends past the first size only where no column would have to be stored twice. */
    ENOUGH_BYTES = 24 * 1024,
    MAX_BYTES = 256 * 1024,
    DIRECTORY_LEVEL = 3,
    COLUMNS_TRIED = 32,
};

struct series_entry {
    size_t first_label;
    size_t label_count;
    int64_t first_ms;
    struct block_stretch stretch; /* its offset is known at the end, as a column can grow at the front */
    size_t chunk_bytes;
};

struct time_column {
    int64_t *times_ms;
    size_t count;
};

struct block_writer {
    struct series_entry entries[BLOCK_MAX_SERIES];
    size_t entry_count;
    struct time_column columns[BLOCK_MAX_SERIES];
    size_t column_count;

    struct tm_map pairs;
    size_t pair_bytes;
    uint32_t *pair_numbers;
    size_t number_count, number_capacity;
    size_t time_count;
    struct tm_buffer column_bytes;
    struct tm_buffer chunk_bytes;
    struct tm_buffer directory;
};

struct block_writer *block_writer_new(void)
{
    return calloc(1, sizeof(struct block_writer));
}

static void free_columns(struct block_writer *writer)
{
    while (writer->column_count)
        free(writer->columns[--writer->column_count].times_ms);
}

void block_writer_free(struct block_writer *writer)
{
    if (!writer)
        return;
    tm_map_free(&writer->pairs);
    free(writer->pair_numbers);
    free_columns(writer);
    tm_buffer_free(&writer->column_bytes);
    tm_buffer_free(&writer->chunk_bytes);
    tm_buffer_free(&writer->directory);
    free(writer);
}

const struct tm_map *block_writer_pairs(const struct block_writer *writer)
{
    return &writer->pairs;
}

/* How a series' times join a column: this many lie before it, and this many after. */
struct column_fit {
    size_t column;
    size_t before;
    size_t after;
};

/* A seal falls between one host's pushes when they come over several connections, so its series differ at the ends. */
static bool column_fits(const struct block_writer *writer, size_t number, struct tm_points points,
                        struct column_fit *out)
{
    const struct time_column *column = &writer->columns[number];
    size_t before = tm_times_before(points.times_ms, points.count, column->times_ms[0]);
    size_t offset = tm_times_before(column->times_ms, column->count, points.times_ms[0]);
    size_t shared = TM_MIN(points.count - before, column->count - offset);
    *out = (struct column_fit){number, before, points.count - before - shared};
    return shared > 0 && 2 * shared >= TM_MIN(points.count, column->count) &&
           memcmp(column->times_ms + offset, points.times_ms + before, shared * sizeof(int64_t)) == 0;
}

/* Recent columns may hold the times anywhere. Older ones count if they start alike, as another metric's of the same
 * host does. */
static bool find_column(const struct block_writer *writer, struct tm_points points, struct column_fit *out)
{
    if (writer->entry_count &&
        column_fits(writer, writer->entries[writer->entry_count - 1].stretch.column, points, out))
        return true;
    for (size_t back = 1; back <= writer->column_count; back++) {
        size_t number = writer->column_count - back;
        bool likely = back <= COLUMNS_TRIED || writer->columns[number].times_ms[0] == points.times_ms[0];
        if (likely && column_fits(writer, number, points, out))
            return true;
    }
    *out = (struct column_fit){.column = writer->column_count, .after = points.count};
    return false;
}

static bool extend_column(struct block_writer *writer, struct column_fit fit, struct tm_points points)
{
    if (fit.before + fit.after == 0)
        return true;
    struct time_column old = fit.column < writer->column_count ? writer->columns[fit.column] : (struct time_column){0};
    size_t count = fit.before + old.count + fit.after;
    int64_t *times_ms = reallocarray(old.times_ms, count, sizeof *times_ms);
    if (!times_ms)
        return false;
    memmove(times_ms + fit.before, times_ms, old.count * sizeof *times_ms);
    memcpy(times_ms, points.times_ms, fit.before * sizeof *times_ms);
    memcpy(times_ms + count - fit.after, points.times_ms + points.count - fit.after, fit.after * sizeof *times_ms);
    writer->columns[fit.column] = (struct time_column){times_ms, count};
    writer->column_count += fit.column == writer->column_count;
    writer->time_count += fit.before + fit.after;
    return true;
}

static bool add_labels(struct block_writer *writer, struct tm_slice labels, struct series_entry *entry)
{
    entry->first_label = writer->number_count;
    for (struct tm_slice pair; pair_take(&labels, &pair); entry->label_count++) {
        size_t known = writer->pairs.count;
        size_t number = tm_map_add(&writer->pairs, pair);
        if (number == TM_MAP_NONE ||
            !TM_RESERVE(writer->pair_numbers, writer->number_capacity, writer->number_count + 1))
            return false;
        writer->pair_bytes += number == known ? pair.len : 0;
        writer->pair_numbers[writer->number_count++] = (uint32_t)number;
    }
    return true;
}

enum tm_status block_writer_add(struct block_writer *writer, struct tm_slice labels, struct tm_points points)
{
    struct column_fit fit;
    bool shares_column = find_column(writer, points, &fit);
    size_t bytes = writer->chunk_bytes.len + writer->time_count / 2 + writer->pair_bytes;
    if (writer->entry_count == BLOCK_MAX_SERIES || bytes >= (shares_column ? MAX_BYTES : ENOUGH_BYTES))
        return TM_LIMIT;
    struct series_entry entry = {.first_ms = points.times_ms[0],
                                 .stretch = {.column = fit.column, .count = points.count}};
    if (!extend_column(writer, fit, points) || !add_labels(writer, labels, &entry))
        return TM_NO_MEMORY;
    size_t before = writer->chunk_bytes.len;
    chunks_encode(points.values, points.count, &writer->chunk_bytes);
    entry.chunk_bytes = writer->chunk_bytes.len - before;
    writer->entries[writer->entry_count++] = entry;
    return writer->chunk_bytes.failed ? TM_NO_MEMORY : TM_OK;
}

static struct store_range list_columns(struct block_writer *writer, struct tm_buffer *out)
{
    for (struct series_entry *entry = writer->entries; entry < writer->entries + writer->entry_count; entry++) {
        const struct time_column *column = &writer->columns[entry->stretch.column];
        entry->stretch.offset = tm_times_before(column->times_ms, column->count, entry->first_ms);
    }
    struct store_range whole = RANGE_EMPTY;
    for (size_t i = 0; i < writer->column_count; i++) {
        const struct time_column *column = &writer->columns[i];
        struct store_range span = {column->times_ms[0], column->times_ms[column->count - 1]};
        size_t before = writer->column_bytes.len;
        deltas_encode(column->times_ms, column->count, &writer->column_bytes);
        tm_buffer_add_varint(out, column->count);
        range_put(out, span);
        tm_buffer_add_varint(out, writer->column_bytes.len - before);
        whole = range_join(whole, span);
    }
    return whole;
}

static void list_labels(const struct block_writer *writer, size_t longest, struct tm_buffer *out)
{
    /* Pairs are numbered as the series first use them, so one is new where it is the highest so far. */
    bool *is_new = calloc(writer->number_count + 1, sizeof *is_new);
    out->failed |= !is_new;
    for (size_t i = 0, used = 0; is_new && i < writer->number_count; i++)
        used += is_new[i] = writer->pair_numbers[i] == used;
    for (size_t place = 0; is_new && place < longest; place++) {
        for (const struct series_entry *entry = writer->entries; entry < writer->entries + writer->entry_count;
             entry++) {
            if (place >= entry->label_count)
                continue;
            uint32_t number = writer->pair_numbers[entry->first_label + place];
            bool repeats = entry > writer->entries && place < entry[-1].label_count &&
                           writer->pair_numbers[entry[-1].first_label + place] == number;
            tm_buffer_add_varint(out, repeats ? 0 : is_new[entry->first_label + place] ? 1 : (uint64_t)number + 2);
        }
    }
    free(is_new);
}

static void list_stretches(const struct block_writer *writer, struct tm_buffer *out)
{
    size_t columns_used = 0;
    for (size_t i = 0; i < writer->entry_count; i++) {
        const struct block_stretch *stretch = &writer->entries[i].stretch;
        if (i > 0 && memcmp(stretch, &writer->entries[i - 1].stretch, sizeof *stretch) == 0) {
            tm_buffer_add_varint(out, 0);
            continue;
        }
        bool partial = stretch->count != writer->columns[stretch->column].count;
        tm_buffer_add_varint(out, 1 + 2 * (columns_used - stretch->column) + partial);
        columns_used += stretch->column == columns_used;
        if (partial) {
            tm_buffer_add_varint(out, stretch->offset);
            tm_buffer_add_varint(out, stretch->count);
        }
    }
}

struct store_range block_writer_finish(struct block_writer *writer, ZSTD_CCtx *zstd, struct tm_buffer *out)
{
    struct tm_buffer *directory = &writer->directory;
    size_t longest = 0;
    for (size_t i = 0; i < writer->entry_count; i++)
        longest = TM_MAX(longest, writer->entries[i].label_count);
    tm_buffer_add_varint(directory, writer->entry_count);
    tm_buffer_add_varint(directory, writer->pairs.count);
    tm_buffer_add_varint(directory, writer->column_count);
    for (size_t i = 0; i < writer->pairs.count; i++)
        tm_buffer_add_slice(directory, writer->pairs.keys[i]);
    struct store_range span = list_columns(writer, directory);
    for (size_t i = 0; i < writer->entry_count; i++)
        tm_buffer_add_varint(directory, writer->entries[i].label_count);
    list_labels(writer, longest, directory);
    list_stretches(writer, directory);
    for (size_t i = 0; i < writer->entry_count; i++)
        tm_buffer_add_varint(directory, writer->entries[i].chunk_bytes);

    out->failed |= directory->failed || writer->column_bytes.failed;
    zstd_frame_put(zstd, tm_buffer_slice(directory), DIRECTORY_LEVEL, out);
    tm_buffer_add_slice(out, tm_buffer_slice(&writer->column_bytes));
    tm_buffer_add_slice(out, tm_buffer_slice(&writer->chunk_bytes));

    tm_map_free(&writer->pairs);
    tm_buffer_clear(directory);
    tm_buffer_clear(&writer->column_bytes);
    tm_buffer_clear(&writer->chunk_bytes);
    free_columns(writer);
    writer->entry_count = writer->pair_bytes = writer->number_count = writer->time_count = 0;
    return span;
}
