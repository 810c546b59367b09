#include "collector/store/segment/segment_cursor.h"

#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/segment/index.h"

enum { FEW_SPANS = 1024 };

struct segment_cursor {
    struct cursor cursor;
    struct segment *segment;
    struct scan_context *reading;
    bool *wanted; /* for each block */
    size_t next_block;

    struct tm_buffer bytes;
    struct block block;
    size_t next_series;
    uint32_t *scores; /* each pair's; one that is rejected outweighs any sum */
    size_t score_capacity;
};

/* Damage costs the rest of the block, and not the scan. */
static enum tm_status absorb_damage(struct segment_cursor *self, enum tm_status status, struct tm_error *err)
{
    if (status == TM_NO_MEMORY)
        return tm_fail_memory(err);
    if (status != TM_CORRUPT)
        return status;
    segment_note_damage(self->segment, self->reading, self->next_block - 1);
    self->block.series_count = 0;
    return TM_OK;
}

static enum tm_status parse_block(struct segment_cursor *self, struct tm_error *err)
{
    struct block *block = &self->block;
    TM_TRY(block_parse(block, tm_buffer_slice(&self->bytes), self->reading->range));
    if (!TM_RESERVE(self->scores, self->score_capacity, block->pair_count + 1))
        return TM_NO_MEMORY;
    for (size_t i = 0; block->series_count && i < block->pair_count; i++) {
        filter_verdict verdict;
        TM_TRY(filter_judge(&self->reading->filter, block->pairs[i], &verdict, err));
        self->scores[i] = verdict == FILTER_REJECTED ? UINT32_MAX : verdict - FILTER_SCORE_ZERO;
    }
    return TM_OK;
}

static enum tm_status load_next_block(struct segment_cursor *self, struct tm_error *err)
{
    size_t count = (size_t)self->segment->blocks;
    while (self->next_block < count && !self->wanted[self->next_block])
        self->next_block++;
    if (self->next_block == count)
        return TM_NOT_FOUND;
    self->next_series = 0;
    TM_TRY(segment_read_part(self->reading->db, self->segment, self->next_block++, &self->bytes, err));
    return parse_block(self, err);
}

/* Moves past the next series that the filter lets through, or to the block's end. */
static enum tm_status find_in_block(struct segment_cursor *self, bool *found)
{
    const struct block *block = &self->block;
    for (size_t next = self->next_series; next < block->series_count; next++) {
        const struct block_series *series = &block->series[next];
        const uint32_t *numbers = block->pair_numbers + series->first_label;
        uint64_t score = 0;
        for (size_t i = 0; i < series->label_count; i++)
            score += self->scores[numbers[i]];
        if (score != self->reading->filter.required_count)
            continue;
        self->next_series = next + 1;
        TM_TRY(block_span(&self->block, series, &self->cursor.span));
        *found = range_overlaps(self->cursor.span, self->reading->range);
        return TM_OK;
    }
    self->next_series = block->series_count;
    return TM_OK;
}

static enum tm_status next_match(struct segment_cursor *self, struct tm_error *err)
{
    struct cursor *cursor = &self->cursor;
    for (bool found = false; !found;) {
        enum tm_status status =
            self->next_series < self->block.series_count ? find_in_block(self, &found) : load_next_block(self, err);
        if (status != TM_OK)
            TM_TRY(absorb_damage(self, status, err));
    }
    tm_buffer_clear(&cursor->labels);
    block_labels(&self->block, &self->block.series[self->next_series - 1], &cursor->labels);
    return cursor->labels.failed ? tm_fail_memory(err) : TM_OK;
}

static enum tm_status next_series(struct cursor *cursor, struct tm_error *err)
{
    struct segment_cursor *self = (struct segment_cursor *)cursor;
    do
        TM_TRY(next_match(self, err));
    while (filter_is_purged(&self->reading->filter, self->segment->last_head, tm_buffer_slice(&cursor->labels)));
    return TM_OK;
}

static enum tm_status read_series(struct cursor *cursor, const struct store_hint *hint, struct sample_list *out,
                                  struct tm_error *err)
{
    struct segment_cursor *self = (struct segment_cursor *)cursor;
    const struct block_series *series = &self->block.series[self->next_series - 1];
    return absorb_damage(self, block_read(&self->block, series, self->reading->range, hint, out), err);
}

static void close_cursor(struct cursor *cursor)
{
    struct segment_cursor *self = (struct segment_cursor *)cursor;
    free(self->wanted);
    free(self->scores);
    block_free(&self->block);
    tm_buffer_free(&self->bytes);
    tm_buffer_free(&cursor->labels);
    free(self);
}

static enum tm_status fork_cursor(const struct cursor *cursor, struct scan_context *reading, struct cursor **out)
{
    const struct segment_cursor *self = (const struct segment_cursor *)cursor;
    struct segment_cursor *copy = malloc(sizeof *copy);
    if (!copy)
        return TM_NO_MEMORY;
    *copy = (struct segment_cursor){
        .cursor = {.next = next_series, .read = read_series, .fork = fork_cursor, .close = close_cursor},
        .segment = self->segment,
        .reading = reading,
        .wanted = malloc((size_t)self->segment->blocks + 1),
        .next_block = self->next_block,
        .next_series = self->next_series};
    *out = &copy->cursor;
    tm_buffer_add_slice(&copy->bytes, tm_buffer_slice(&self->bytes));
    if (!copy->wanted || copy->bytes.failed)
        return TM_NO_MEMORY;
    memcpy(copy->wanted, self->wanted, (size_t)self->segment->blocks);
    return self->block.series_count ? parse_block(copy, NULL) : TM_OK;
}

static size_t count_wanted(const struct segment *segment, const bool *wanted)
{
    size_t count = 0;
    for (int64_t i = 0; i < segment->blocks; i++)
        count += wanted[i];
    return count;
}

static enum tm_status narrow_by_time(struct segment *segment, struct scan_context *reading, bool *wanted,
                                     struct tm_error *err)
{
    if (count_wanted(segment, wanted) <= 1)
        return TM_OK;
    enum tm_status status = index_narrow_by_time(segment, reading, range_overlaps, wanted, err);
    return status == TM_CORRUPT ? TM_OK : status;
}

/* The index only saves work, so a damaged one is done without. What is cheap to look up goes first: a short list of
 * spans, which rules out a segment that only a few series stretch into the range, and then listed values. */
enum tm_status segment_choose_blocks(struct segment *segment, struct scan_context *reading, bool *wanted,
                                     struct tm_error *err)
{
    const struct filter *filter = &reading->filter;
    memset(wanted, true, (size_t)segment->blocks);
    bool has_few_spans = segment->blocks <= FEW_SPANS;
    /* Reading a last block costs about as much as a lookup, but one that the spans left seldom has the labels. */
    size_t few_enough = has_few_spans ? 0 : 1;
    if (has_few_spans)
        TM_TRY(narrow_by_time(segment, reading, wanted, err));
    for (int listed = 1; listed >= 0 && segment->page_count; listed--) {
        for (size_t i = 0, values; i < filter->selector.count; i++) {
            const struct matcher *matcher = &filter->selector.matchers[i];
            if (!filter->required[i] || (matcher_values(matcher, &values) != NULL) != listed)
                continue;
            /* A regex is tried on every value of its label, which can cost more than the blocks that are left. */
            size_t cost = listed ? 0 : index_cost_in_blocks(segment, matcher->name);
            if (count_wanted(segment, wanted) <= TM_MAX(few_enough, cost))
                continue;
            enum tm_status status = index_narrow(segment, reading, matcher, wanted, err);
            if (status != TM_OK && status != TM_CORRUPT)
                return status;
        }
    }
    return has_few_spans ? TM_OK : narrow_by_time(segment, reading, wanted, err);
}

enum tm_status segment_cursor_open(struct segment *segment, struct scan_context *reading, const bool *wanted,
                                   struct cursor **out, struct tm_error *err)
{
    struct segment_cursor *self = malloc(sizeof *self);
    if (!self)
        return tm_fail_memory(err);
    *self = (struct segment_cursor){
        .cursor = {.next = next_series, .read = read_series, .fork = fork_cursor, .close = close_cursor},
        .segment = segment,
        .reading = reading,
        .wanted = malloc((size_t)segment->blocks + 1)};
    enum tm_status status = self->wanted ? TM_OK : tm_fail_memory(err);
    if (status == TM_OK && wanted)
        memcpy(self->wanted, wanted, (size_t)segment->blocks);
    else if (status == TM_OK)
        status = segment_choose_blocks(segment, reading, self->wanted, err);
    if (status != TM_OK) {
        close_cursor(&self->cursor);
        return status;
    }
    *out = &self->cursor;
    return TM_OK;
}
