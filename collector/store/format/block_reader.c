/* block_reader.c: parses a block and decodes its series; block.h has the layout. */
#include <math.h>
#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/format/chunk.h"
#include "collector/store/format/deltas.h"
#include "collector/store/format/hint.h"
#include "collector/store/format/pair.h"
#include "common/base/clones.h"

enum { CODE_REPEAT, CODE_NEW, CODE_FIRST_NUMBER };

/* Reads the directory. Once something is out of bounds, all further numbers are 0, so one check at the end will do. */
struct directory_parser {
    struct tm_slice directory;
    struct tm_slice payload;
    bool damaged;
};

static inline size_t take_up_to(struct directory_parser *parser, size_t most)
{
    uint64_t number = 0;
    if (tm_slice_take_varint(&parser->directory, &number) && number <= most)
        return number;
    parser->damaged = true;
    parser->directory.len = 0;
    return 0;
}

static inline struct tm_slice take_payload(struct directory_parser *parser)
{
    return tm_slice_take(&parser->payload, take_up_to(parser, parser->payload.len));
}

static void parse_columns(struct block *block, struct directory_parser *parser)
{
    for (size_t i = 0; i < block->column_count; i++) {
        struct block_column *column = &block->columns[i];
        /* Each value of the series that brought the column has a place in some chunk. */
        column->count = take_up_to(parser, parser->payload.len * CHUNK_MAX_VALUES);
        parser->damaged |= column->count == 0 || !range_take(&parser->directory, &column->span);
        column->deltas = take_payload(parser);
        column->decoded_at = SIZE_MAX;
    }
}

/* Nearly all take one byte, and then eight are taken at once. */
static void take_small_numbers(struct directory_parser *parser, uint32_t *out, size_t count)
{
    for (size_t i = 0; i < count;) {
        unsigned char bytes[sizeof(uint64_t)];
        uint64_t word = UINT64_MAX;
        if (count - i >= sizeof word && parser->directory.len >= sizeof word)
            memcpy(&word, parser->directory.ptr, sizeof word);
        if (word & UINT64_C(0x8080808080808080)) {
            for (size_t end = TM_MIN(i + sizeof word, count); i < end; i++)
                out[i] = (uint32_t)take_up_to(parser, UINT32_MAX);
            continue;
        }
        memcpy(bytes, tm_slice_take(&parser->directory, sizeof bytes).ptr, sizeof bytes);
        for (size_t k = 0; k < sizeof bytes; k++)
            out[i + k] = bytes[k];
        i += sizeof bytes;
    }
}

/* One place in the lists of labels, such as every series' second. */
struct label_place {
    uint32_t next_code;
    uint32_t last_number;
};

static void find_places(const struct block *block, struct label_place *places, size_t longest)
{
    memset(places, 0, (longest + 1) * sizeof *places);
    for (size_t i = 0; i < block->series_count; i++)
        places[block->series[i].label_count].next_code++;
    for (uint32_t at = 0, start = 0, longer = (uint32_t)block->series_count; at < longest; at++) {
        longer -= places[at].next_code;
        places[at] = (struct label_place){start, UINT32_MAX};
        start += longer;
    }
}

/* False if a code names no pair. */
static bool resolve_codes(struct block *block, const uint32_t *restrict codes, struct label_place *restrict places)
{
    uint32_t used = 0, highest = 0;
    uint32_t *restrict out = block->pair_numbers;
    for (const struct block_series *series = block->series, *end = series + block->series_count; series < end;
         series++) {
        for (struct label_place *place = places, *stop = places + series->label_count; place < stop; place++) {
            uint32_t code = codes[place->next_code++];
            if (code != CODE_REPEAT)
                place->last_number = code == CODE_NEW ? used++ : code - CODE_FIRST_NUMBER;
            highest = TM_MAX(highest, place->last_number);
            *out++ = place->last_number;
        }
    }
    return out == block->pair_numbers || highest < block->pair_count;
}

static bool parse_labels(struct block *block, struct directory_parser *parser)
{
    uint32_t counts[BLOCK_MAX_SERIES];
    size_t total = 0;
    size_t longest = 0;
    take_small_numbers(parser, counts, block->series_count);
    for (size_t i = 0; i < block->series_count; i++) {
        block->series[i].first_label = total;
        block->series[i].label_count = counts[i];
        total += counts[i];
        longest = TM_MAX(longest, (size_t)counts[i]);
    }
    parser->damaged |= total > parser->directory.len || longest > block->pair_count;
    if (parser->damaged)
        return true;
    /* The codes lie behind the numbers. */
    if (!TM_RESERVE(block->pair_numbers, block->number_capacity, 2 * total + 1) ||
        !TM_RESERVE(block->places, block->place_capacity, longest + 1))
        return false;
    take_small_numbers(parser, block->pair_numbers + total, total);
    find_places(block, block->places, longest);
    parser->damaged |= !resolve_codes(block, block->pair_numbers + total, block->places);
    return true;
}

static struct block_stretch take_stretch(const struct block *block, struct directory_parser *parser, size_t code,
                                         size_t *columns_used)
{
    struct block_stretch stretch = {.column = *columns_used - (code - 1) / 2};
    *columns_used += stretch.column == *columns_used;
    if (stretch.column < block->column_count)
        stretch.count = block->columns[stretch.column].count;
    if ((code - 1) % 2) {
        stretch.offset = take_up_to(parser, stretch.count);
        stretch.count = take_up_to(parser, stretch.count - stretch.offset);
    }
    return stretch;
}

/* On a copy of the parser, which can stay in registers. Returns whether the directory is sound. */
static bool parse_series(struct block *block, struct directory_parser parser)
{
    struct block_series *series = block->series;
    struct block_stretch stretch = {0};
    size_t count = block->series_count, columns_used = 0;
    for (size_t i = 0; i < count; i++) {
        size_t code = take_up_to(&parser, 2 * columns_used + 2);
        if (code > 0)
            stretch = take_stretch(block, &parser, code, &columns_used);
        parser.damaged |= stretch.count == 0;
        series[i].stretch = stretch;
    }
    for (size_t i = 0; i < count; i++)
        series[i].chunks = take_payload(&parser);
    return !parser.damaged;
}

TM_CLONED static bool are_rising(const int64_t *times_ms, size_t count)
{
    int64_t falls = 0;
    for (size_t i = 1; i < count; i++)
        falls |= times_ms[i - 1] >= times_ms[i];
    return !falls;
}

static enum tm_status decode_column(struct block *block, struct block_column *column, const int64_t **out)
{
    if (column->decoded_at == SIZE_MAX) {
        if (!TM_RESERVE(block->times_ms, block->time_capacity, block->time_count + column->count))
            return TM_NO_MEMORY;
        int64_t *times_ms = block->times_ms + block->time_count;
        times_ms[0] = column->span.from_ms;
        if (!deltas_decode(column->deltas, times_ms, column->count) || !are_rising(times_ms, column->count) ||
            times_ms[column->count - 1] != column->span.to_ms)
            return TM_CORRUPT;
        column->decoded_at = block->time_count;
        block->time_count += column->count;
    }
    *out = block->times_ms + column->decoded_at;
    return TM_OK;
}

/* Whether the range lies outside all columns or in their gaps. Damage is left for the reading to find. */
static bool has_no_time_in(struct block *block, struct store_range range)
{
    for (struct block_column *column = block->columns; column < block->columns + block->column_count; column++) {
        const int64_t *times_ms = NULL;
        if (!range_overlaps(column->span, range))
            continue;
        if (column->span.from_ms >= range.from_ms || column->span.to_ms <= range.to_ms ||
            decode_column(block, column, &times_ms) != TM_OK ||
            times_ms[tm_times_before(times_ms, column->count, range.from_ms)] <= range.to_ms)
            return false;
    }
    return block->column_count > 0;
}

static enum tm_status parse_directory(struct block *block, struct directory_parser *parser, struct store_range range)
{
    block->series_count = take_up_to(parser, BLOCK_MAX_SERIES);
    block->pair_count = take_up_to(parser, parser->directory.len / 2);
    block->column_count = take_up_to(parser, block->series_count);
    if (!TM_RESERVE(block->series, block->series_capacity, block->series_count + 1) ||
        !TM_RESERVE(block->pairs, block->pair_capacity, block->pair_count) ||
        !TM_RESERVE(block->columns, block->column_capacity, block->column_count + 1))
        return TM_NO_MEMORY;
    for (size_t i = 0; i < block->pair_count; i++)
        parser->damaged |= !pair_take(&parser->directory, &block->pairs[i]);
    parse_columns(block, parser);
    if (!parser->damaged && has_no_time_in(block, range)) {
        block->series_count = 0;
        return TM_OK;
    }
    if (!parse_labels(block, parser))
        return TM_NO_MEMORY;
    return !parser->damaged && parse_series(block, *parser) ? TM_OK : TM_CORRUPT;
}

enum tm_status block_parse(struct block *block, struct tm_slice bytes, struct store_range range, ZSTD_DCtx *zstd)
{
    block->series_count = block->time_count = block->ends_of.count = 0;
    if (!zstd_frame_take(zstd, &bytes, &block->directory))
        return block->directory.failed ? TM_NO_MEMORY : TM_CORRUPT;
    enum tm_status status =
        parse_directory(block, &(struct directory_parser){tm_buffer_slice(&block->directory), bytes, false}, range);
    if (status != TM_OK)
        block->series_count = 0;
    return status;
}

static enum tm_status times_of(struct block *block, const struct block_series *series, const int64_t **out)
{
    TM_TRY(decode_column(block, &block->columns[series->stretch.column], out));
    *out += series->stretch.offset;
    return TM_OK;
}

enum tm_status block_span(struct block *block, const struct block_series *series, struct store_range *span)
{
    const struct block_column *column = &block->columns[series->stretch.column];
    if (series->stretch.count == column->count) {
        *span = column->span;
        return TM_OK;
    }
    const int64_t *times_ms = NULL;
    TM_TRY(times_of(block, series, &times_ms));
    *span = (struct store_range){times_ms[0], times_ms[series->stretch.count - 1]};
    return TM_OK;
}

static bool summary_of(const struct chunk *chunk, enum store_hint_kind kind, double *out)
{
    if (kind == STORE_HINT_LAST) {
        *out = chunk_value(chunk, chunk->last);
        return true;
    }
    double lowest = chunk_value(chunk, chunk->lowest);
    double highest = chunk_value(chunk, chunk->highest);
    *out = kind == STORE_HINT_MIN ? lowest : highest;
    return !isnan(lowest) && !isnan(highest);
}

/* One value for the whole series, which needs no times. False also when damaged: the long way reports that. */
static bool summary_of_all(const struct block_series *series, enum store_hint_kind kind, double *out)
{
    struct tm_slice rest = series->chunks;
    struct chunk chunk;
    for (size_t done = 0; done < series->stretch.count; done += chunk.count) {
        double value = 0;
        if (!chunk_take(&rest, series->stretch.count - done, &chunk) || !summary_of(&chunk, kind, &value))
            return false;
        if (done == 0 || kind == STORE_HINT_LAST || (kind == STORE_HINT_MIN ? value < *out : value > *out))
            *out = value;
    }
    return true;
}

/* Of the places in a series that lie beside an edge, those that are still to be read. `next` is NULL to read all. */
struct ends {
    const size_t *next;
    const size_t *stop;
};

static enum tm_status find_ends(struct block *block, struct block_stretch stretch, const int64_t *times_ms,
                                const struct store_hint *hint, struct ends *out)
{
    if (memcmp(&stretch, &block->ends_of, sizeof stretch) != 0) {
        if (!TM_RESERVE(block->ends, block->end_capacity, stretch.count))
            return TM_NO_MEMORY;
        block->end_count = hint_find_ends(hint, times_ms, stretch.count, block->ends);
        block->ends_of = stretch;
    }
    *out = (struct ends){block->ends, block->ends + block->end_count};
    return TM_OK;
}

static size_t count_below(const size_t *rising, size_t count, size_t bound)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (rising[middle] < bound)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Of the samples from `first` up to `stop`, in a chunk that begins at `start`, appends the outer two and those beside
 * an edge. TM_NOT_FOUND, with nothing appended, unless the chunk only rises. */
static enum tm_status read_ends(const struct chunk *chunk, const int64_t *times_ms, size_t start, size_t first,
                                size_t stop, struct ends *ends, struct sample_list *out)
{
    while (ends->next < ends->stop && *ends->next <= first)
        ends->next++;
    size_t inner = count_below(ends->next, (size_t)(ends->stop - ends->next), stop - 1);
    size_t indexes[CHUNK_MAX_VALUES], count = 1 + inner;
    indexes[0] = first - start;
    for (size_t i = 0; i < inner; i++)
        indexes[1 + i] = ends->next[i] - start;
    ends->next += inner;
    if (stop - 1 > first)
        indexes[count++] = stop - 1 - start;
    if (!chunk_pick_rising(chunk, indexes, count, out->values + out->count))
        return TM_NOT_FOUND;
    if (!sample_list_place_all(out, count))
        return TM_NO_MEMORY;
    int64_t *picked_ms = out->times_ms + out->count;
    size_t *places = out->places + out->count, shift = out->count + out->left_out - indexes[0];
    for (size_t i = 0; i < count; i++)
        places[i] = indexes[i] + shift;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        picked_ms[i] = times_ms[start + indexes[i]];
    out->placed = out->count += count;
    out->left_out += stop - first - count;
    return TM_OK;
}

static enum tm_status read_values(const struct chunk *chunk, const int64_t *times_ms, size_t start, size_t first,
                                  size_t stop, struct ends *ends, struct sample_list *out)
{
    enum tm_status status = ends->next ? read_ends(chunk, times_ms, start, first, stop, ends, out) : TM_NOT_FOUND;
    if (status != TM_NOT_FOUND)
        return status;
    if (!chunk_decode(chunk, first - start, stop - start, out->values + out->count))
        return TM_CORRUPT;
    memcpy(out->times_ms + out->count, times_ms + first, (stop - first) * sizeof *times_ms);
    out->count += stop - first;
    return TM_OK;
}

static enum tm_status read_chunks(const struct block_series *series, const int64_t *times_ms, struct store_range range,
                                  const struct store_hint *hint, struct ends ends, struct sample_list *out)
{
    size_t end = tm_times_through(times_ms, series->stretch.count, range.to_ms);
    size_t first = tm_times_before(times_ms, end, range.from_ms);
    if (hint->kind == STORE_HINT_LAST && hint->step_ms == 0 && hint->first_end_ms >= range.to_ms && first < end)
        first = end - 1;
    struct tm_slice rest = series->chunks;
    struct chunk chunk;
    for (size_t start = 0; first < end; start += chunk.count) {
        if (!chunk_take(&rest, series->stretch.count - start, &chunk))
            return TM_CORRUPT;
        size_t stop = TM_MIN(start + chunk.count, end);
        if (stop <= first)
            continue;
        if (!sample_list_reserve(out, stop - first))
            return TM_NO_MEMORY;
        struct store_range span = {times_ms[start], times_ms[start + chunk.count - 1]};
        if (hint_takes_summary(hint, range, span) && summary_of(&chunk, hint->kind, &out->values[out->count]))
            out->times_ms[out->count++] = span.to_ms;
        else
            TM_TRY(read_values(&chunk, times_ms, start, first, stop, &ends, out));
        first = stop;
    }
    return TM_OK;
}

enum tm_status block_read(struct block *block, const struct block_series *series, struct store_range range,
                          const struct store_hint *hint, struct sample_list *out)
{
    static const struct store_hint all = {.kind = STORE_HINT_ALL};
    hint = hint ? hint : &all;
    struct store_range span;
    TM_TRY(block_span(block, series, &span));
    struct tm_sample summary = {.time_ms = span.to_ms};
    if (hint_takes_summary(hint, range, span) && summary_of_all(series, hint->kind, &summary.value))
        return sample_list_add(out, summary) ? TM_OK : TM_NO_MEMORY;
    const int64_t *times_ms = NULL;
    TM_TRY(times_of(block, series, &times_ms));
    struct ends ends = {0};
    if (hint_has_few_ends(hint, span, series->stretch.count))
        TM_TRY(find_ends(block, series->stretch, times_ms, hint, &ends));
    return read_chunks(series, times_ms, range, hint, ends, out);
}

void block_labels(const struct block *block, const struct block_series *series, struct tm_buffer *out)
{
    for (size_t i = 0; i < series->label_count; i++)
        tm_buffer_add_slice(out, block->pairs[block->pair_numbers[series->first_label + i]]);
}

void block_free(struct block *block)
{
    free(block->pairs);
    free(block->series);
    free(block->pair_numbers);
    free(block->places);
    free(block->columns);
    free(block->times_ms);
    free(block->ends);
    tm_buffer_free(&block->directory);
    *block = (struct block){0};
}
