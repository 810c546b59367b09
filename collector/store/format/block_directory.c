/* block_directory.c: parses what a block says of its series and their times; block.h has the layout. */
#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/format/chunk.h"
#include "collector/store/format/deltas.h"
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

enum tm_status block_parse(struct block *block, struct tm_slice bytes, struct store_range range)
{
    block->series_count = block->time_count = block->ends_of.count = 0;
    if (!zstd_frame_take(&bytes, &block->directory))
        return block->directory.failed ? TM_NO_MEMORY : TM_CORRUPT;
    enum tm_status status =
        parse_directory(block, &(struct directory_parser){tm_buffer_slice(&block->directory), bytes, false}, range);
    if (status != TM_OK)
        block->series_count = 0;
    return status;
}

enum tm_status block_times(struct block *block, const struct block_series *series, const int64_t **times_ms)
{
    TM_TRY(decode_column(block, &block->columns[series->stretch.column], times_ms));
    *times_ms += series->stretch.offset;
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
    TM_TRY(block_times(block, series, &times_ms));
    *span = (struct store_range){times_ms[0], times_ms[series->stretch.count - 1]};
    return TM_OK;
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
