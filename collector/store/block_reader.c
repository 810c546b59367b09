/* block_reader.c: parses a block and decodes its series; block.h has the layout. */
#include <math.h>
#include <stdlib.h>

#include "collector/store/block.h"
#include "collector/store/chunk.h"
#include "collector/store/deltas.h"
#include "collector/store/pair.h"

enum { CODE_REPEAT, CODE_NEW, CODE_FIRST_NUMBER };

/* Reads the directory. Once something is out of bounds, all further numbers are 0, so one check at the end will do. */
struct parser {
    struct tm_slice directory;
    struct tm_slice payload;
    bool damaged;
};

static inline size_t take_up_to(struct parser *parser, size_t most)
{
    uint64_t number = 0;
    if (tm_slice_take_varint(&parser->directory, &number) && number <= most)
        return number;
    parser->damaged = true;
    parser->directory.len = 0;
    return 0;
}

static struct tm_slice take_payload(struct parser *parser)
{
    return tm_slice_take(&parser->payload, take_up_to(parser, parser->payload.len));
}

static void parse_columns(struct block *block, struct parser *parser)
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

static void resolve_codes(struct block *block, struct parser *parser)
{
    uint32_t used = 0;
    for (size_t i = 0; i < block->series_count; i++) {
        const struct block_series *series = &block->series[i];
        uint32_t *numbers = block->pair_numbers + series->first_label;
        size_t before_count = i ? series[-1].label_count : 0;
        for (size_t place = 0; place < series->label_count; place++) {
            uint32_t code = numbers[place];
            if (code == CODE_REPEAT)
                numbers[place] = place < before_count ? (numbers - before_count)[place] : UINT32_MAX;
            else
                numbers[place] = code == CODE_NEW ? used++ : code - CODE_FIRST_NUMBER;
            parser->damaged |= numbers[place] >= block->pair_count;
        }
    }
}

static bool parse_labels(struct block *block, struct parser *parser)
{
    size_t total = 0;
    size_t longest = 0;
    for (size_t i = 0; i < block->series_count; i++) {
        size_t count = take_up_to(parser, block->pair_count);
        block->series[i].first_label = total;
        block->series[i].label_count = count;
        total += count;
        longest = TM_MAX(longest, count);
    }
    parser->damaged |= total > parser->directory.len;
    if (parser->damaged)
        return true;
    if (!TM_RESERVE(block->pair_numbers, block->number_capacity, total + 1))
        return false;
    for (size_t place = 0; place < longest; place++)
        for (const struct block_series *series = block->series; series < block->series + block->series_count; series++)
            if (place < series->label_count)
                block->pair_numbers[series->first_label + place] = (uint32_t)take_up_to(parser, UINT32_MAX);
    resolve_codes(block, parser);
    return true;
}

static void parse_stretches(struct block *block, struct parser *parser)
{
    struct block_stretch stretch = {0};
    size_t columns_used = 0;
    for (size_t i = 0; i < block->series_count && !parser->damaged; i++) {
        size_t code = take_up_to(parser, 2 * columns_used + 2);
        if (code > 0) {
            stretch = (struct block_stretch){.column = columns_used - (code - 1) / 2};
            columns_used += stretch.column == columns_used;
            if (stretch.column < block->column_count)
                stretch.count = block->columns[stretch.column].count;
            if ((code - 1) % 2) {
                stretch.offset = take_up_to(parser, stretch.count);
                stretch.count = take_up_to(parser, stretch.count - stretch.offset);
            }
        }
        parser->damaged |= stretch.count == 0;
        block->series[i].stretch = stretch;
    }
}

static enum tm_status parse_directory(struct block *block, struct parser *parser)
{
    block->series_count = take_up_to(parser, BLOCK_MAX_SERIES);
    block->pair_count = take_up_to(parser, parser->directory.len / 2);
    block->column_count = take_up_to(parser, block->series_count);
    if (!TM_RESERVE(block->series, block->series_capacity, block->series_count + 1) ||
        !TM_RESERVE(block->pairs, block->pair_capacity, block->pair_count) ||
        !TM_RESERVE(block->columns, block->column_capacity, block->column_count))
        return TM_NO_MEMORY;
    for (size_t i = 0; i < block->pair_count; i++)
        parser->damaged |= !pair_take(&parser->directory, &block->pairs[i]);
    parse_columns(block, parser);
    if (!parse_labels(block, parser))
        return TM_NO_MEMORY;
    parse_stretches(block, parser);
    for (size_t i = 0; i < block->series_count; i++)
        block->series[i].chunks = take_payload(parser);
    return parser->damaged ? TM_CORRUPT : TM_OK;
}

enum tm_status block_parse(struct block *block, struct tm_slice bytes, ZSTD_DCtx *zstd)
{
    block->series_count = block->time_count = 0;
    if (!unsqueeze(zstd, &bytes, &block->directory))
        return block->directory.failed ? TM_NO_MEMORY : TM_CORRUPT;
    enum tm_status status = parse_directory(block, &(struct parser){tm_buffer_slice(&block->directory), bytes, false});
    if (status != TM_OK)
        block->series_count = 0;
    return status;
}

static enum tm_status times_of(struct block *block, const struct block_series *series, const int64_t **out)
{
    struct block_column *column = &block->columns[series->stretch.column];
    if (column->decoded_at == SIZE_MAX) {
        if (!TM_RESERVE(block->times_ms, block->time_capacity, block->time_count + column->count))
            return TM_NO_MEMORY;
        int64_t *times_ms = block->times_ms + block->time_count;
        times_ms[0] = column->span.from_ms;
        bool sound = deltas_decode(column->deltas, times_ms, column->count);
        for (size_t i = 1; sound && i < column->count; i++)
            sound = times_ms[i - 1] < times_ms[i];
        if (!sound || times_ms[column->count - 1] != column->span.to_ms)
            return TM_CORRUPT;
        column->decoded_at = block->time_count;
        block->time_count += column->count;
    }
    *out = block->times_ms + column->decoded_at + series->stretch.offset;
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

/* Whether an edge at first_ms + n * step_ms has samples of the span both at or before it and after it. */
static bool edge_cuts(int64_t first_ms, int64_t step_ms, struct store_range span)
{
    if (first_ms >= span.from_ms)
        return first_ms < span.to_ms;
    if (step_ms <= 0)
        return false;
    uint64_t past_edge = ((uint64_t)span.from_ms - (uint64_t)first_ms) % (uint64_t)step_ms;
    uint64_t to_edge = past_edge ? (uint64_t)step_ms - past_edge : 0;
    return to_edge < (uint64_t)span.to_ms - (uint64_t)span.from_ms;
}

/* Whether one sample can stand for all of this span. */
static bool summary_serves(const struct store_need *need, struct store_range range, struct store_range span)
{
    if (!need || need->kind == STORE_NEED_ALL || span.to_ms > range.to_ms ||
        edge_cuts(need->first_end_ms, need->step_ms, span))
        return false;
    if (need->kind == STORE_NEED_LAST)
        return span.to_ms >= range.from_ms;
    int64_t first_start_ms = 0;
    return span.from_ms >= range.from_ms &&
           !__builtin_sub_overflow(need->first_end_ms, need->width_ms, &first_start_ms) &&
           !edge_cuts(first_start_ms, need->step_ms, span);
}

static bool summary_of(const struct chunk *chunk, enum store_need_kind kind, double *out)
{
    if (kind == STORE_NEED_LAST) {
        *out = chunk_value(chunk, chunk->last);
        return true;
    }
    double lowest = chunk_value(chunk, chunk->lowest);
    double highest = chunk_value(chunk, chunk->highest);
    *out = kind == STORE_NEED_MIN ? lowest : highest;
    return !isnan(lowest) && !isnan(highest);
}

/* One value for the whole series, which needs no times. False also when damaged: the long way reports that. */
static bool summary_of_all(const struct block_series *series, enum store_need_kind kind, double *out)
{
    struct tm_slice rest = series->chunks;
    struct chunk chunk;
    for (size_t done = 0; done < series->stretch.count; done += chunk.count) {
        double value = 0;
        if (!chunk_take(&rest, series->stretch.count - done, &chunk) || !summary_of(&chunk, kind, &value))
            return false;
        if (done == 0 || kind == STORE_NEED_LAST || (kind == STORE_NEED_MIN ? value < *out : value > *out))
            *out = value;
    }
    return true;
}

static enum tm_status read_chunks(const struct block_series *series, const int64_t *times_ms, struct store_range range,
                                  const struct store_need *need, struct run *out)
{
    size_t end = tm_times_through(times_ms, series->stretch.count, range.to_ms);
    size_t first = tm_times_before(times_ms, end, range.from_ms);
    if (need && need->kind == STORE_NEED_LAST && need->step_ms == 0 && need->first_end_ms >= range.to_ms && first < end)
        first = end - 1;
    struct tm_slice rest = series->chunks;
    struct chunk chunk;
    for (size_t start = 0; first < end; start += chunk.count) {
        if (!chunk_take(&rest, series->stretch.count - start, &chunk))
            return TM_CORRUPT;
        size_t stop = TM_MIN(start + chunk.count, end);
        if (stop <= first)
            continue;
        if (!run_reserve(out, stop - first))
            return TM_NO_MEMORY;
        struct store_range span = {times_ms[start], times_ms[start + chunk.count - 1]};
        if (summary_serves(need, range, span) && summary_of(&chunk, need->kind, &out->values[out->count])) {
            out->times_ms[out->count++] = span.to_ms;
        } else {
            if (!chunk_decode(&chunk, first - start, stop - start, out->values + out->count))
                return TM_CORRUPT;
            memcpy(out->times_ms + out->count, times_ms + first, (stop - first) * sizeof *times_ms);
            out->count += stop - first;
        }
        first = stop;
    }
    return TM_OK;
}

enum tm_status block_read(struct block *block, const struct block_series *series, struct store_range range,
                          const struct store_need *need, struct run *out)
{
    struct store_range span;
    TM_TRY(block_span(block, series, &span));
    struct tm_sample summary = {.time_ms = span.to_ms};
    if (summary_serves(need, range, span) && summary_of_all(series, need->kind, &summary.value))
        return run_add(out, summary) ? TM_OK : TM_NO_MEMORY;
    const int64_t *times_ms = NULL;
    TM_TRY(times_of(block, series, &times_ms));
    return read_chunks(series, times_ms, range, need, out);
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
    free(block->columns);
    free(block->times_ms);
    tm_buffer_free(&block->directory);
    *block = (struct block){0};
}
