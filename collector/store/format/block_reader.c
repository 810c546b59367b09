/* block_reader.c: decodes as much of a series' samples as a query needs. */
#include <math.h>

#include "collector/store/format/block.h"
#include "collector/store/format/chunk.h"
#include "collector/store/format/hint.h"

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
    bool are_counted; /* the reader wants to know how many lie between */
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
    *out = (struct ends){block->ends, block->ends + block->end_count, hint->kind == STORE_HINT_ENDS};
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

/* For the samples that are about to be appended. False without memory. */
static bool note_places(const size_t *indexes, size_t count, struct sample_list *out)
{
    if (!sample_list_place_all(out, count))
        return false;
    size_t *places = out->places + out->count, shift = out->count + out->left_out - indexes[0];
    for (size_t i = 0; i < count; i++)
        places[i] = indexes[i] + shift;
    out->placed = out->count + count;
    out->left_out += indexes[count - 1] + 1 - indexes[0] - count;
    return true;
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
    if (ends->are_counted && !note_places(indexes, count, out))
        return TM_NO_MEMORY;
    int64_t *picked_ms = out->times_ms + out->count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        picked_ms[i] = times_ms[start + indexes[i]];
    out->count += count;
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
    TM_TRY(block_times(block, series, &times_ms));
    struct ends ends = {0};
    if (hint_has_few_ends(hint, span, series->stretch.count))
        TM_TRY(find_ends(block, series->stretch, times_ms, hint, &ends));
    return read_chunks(series, times_ms, range, hint, ends, out);
}
