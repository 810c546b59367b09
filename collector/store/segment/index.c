#include "collector/store/segment/index.h"

#include <stdlib.h>

#include "collector/store/format/pair.h"
#include "collector/store/format/zstd_frame.h"

enum {
    PAGE_BYTES = 8 * 1024,
    MOST_VALUES_LOOKED_UP = 16, /* for more, it is quicker to test every value of the label */
};

/* Postings are numbered from 1, and each pair's are chained backwards. */
struct index_posting {
    uint32_t block;
    uint32_t earlier;
};

typedef enum tm_status visit_pair(void *context, struct label label, struct tm_slice steps, struct tm_error *err);

bool index_add_block(struct index_builder *builder, size_t block, const struct tm_map *pairs)
{
    if (builder->posting_count + pairs->count >= UINT32_MAX ||
        !TM_RESERVE(builder->postings, builder->posting_capacity, builder->posting_count + pairs->count + 1) ||
        !TM_RESERVE(builder->last_postings, builder->pair_capacity, builder->pairs.count + pairs->count))
        return false;
    for (size_t i = 0; i < pairs->count; i++) {
        size_t known = builder->pairs.count;
        size_t number = tm_map_add(&builder->pairs, pairs->keys[i]);
        if (number == TM_MAP_NONE)
            return false;
        builder->postings[++builder->posting_count] =
            (struct index_posting){(uint32_t)block, number == known ? 0 : builder->last_postings[number]};
        builder->last_postings[number] = (uint32_t)builder->posting_count;
    }
    return true;
}

static void put_blocks(const struct index_builder *builder, uint32_t posting, struct tm_buffer *out)
{
    for (const struct index_posting *later = NULL; posting; posting = later->earlier) {
        uint32_t block = builder->postings[posting].block;
        tm_buffer_add_varint(out, later ? later->block - block : block);
        later = &builder->postings[posting];
    }
}

/* Start with *block at UINT64_MAX. */
static bool take_block(struct tm_slice *steps, uint64_t *block)
{
    uint64_t step = 0;
    if (!tm_slice_take_varint(steps, &step))
        return false;
    *block = *block == UINT64_MAX ? step : *block - step;
    return true;
}

static int by_pair(const void *a, const void *b, void *context)
{
    const struct tm_slice *pairs = context;
    return tm_slice_compare(pairs[*(const uint32_t *)a], pairs[*(const uint32_t *)b]);
}

void index_next_page(struct index_builder *builder, struct tm_buffer *page, struct tm_buffer *keys)
{
    size_t count = builder->pairs.count;
    if (builder->written == count)
        return;
    if (!builder->order) {
        if (!(builder->order = calloc(count, sizeof *builder->order))) {
            page->failed = true;
            return;
        }
        for (size_t i = 0; i < count; i++)
            builder->order[i] = (uint32_t)i;
        qsort_r(builder->order, count, sizeof *builder->order, by_pair, builder->pairs.keys);
    }
    tm_buffer_add_slice(keys, builder->pairs.keys[builder->order[builder->written]]);
    struct tm_buffer steps = {0};
    while (builder->written < count && page->len < PAGE_BYTES) {
        size_t number = builder->order[builder->written++];
        tm_buffer_add_slice(page, builder->pairs.keys[number]);
        steps.len = 0;
        put_blocks(builder, builder->last_postings[number], &steps);
        tm_buffer_add_sized(page, tm_buffer_slice(&steps));
    }
    page->failed |= steps.failed;
    tm_buffer_free(&steps);
}

void index_builder_free(struct index_builder *builder)
{
    free(builder->last_postings);
    free(builder->postings);
    free(builder->order);
    tm_map_free(&builder->pairs);
}

static int compare_prefix(struct tm_slice pair, struct tm_slice prefix)
{
    return tm_slice_compare(tm_slice_take(&pair, prefix.len), prefix);
}

/* *out is borrowed until the next call, and empty after a failure. */
static enum tm_status unpack_part(struct segment *segment, struct scan_context *reading, size_t part,
                                  struct tm_slice *out, struct tm_error *err)
{
    int64_t id = segment_part_id(segment->id, part);
    enum tm_status status = TM_OK;
    if (!index_cache_get(reading->index_cache, id, &reading->index_part)) {
        status = segment_read_part(reading->db, segment, part, &reading->scratch, err);
        struct tm_slice packed = tm_buffer_slice(&reading->scratch);
        if (status == TM_OK && !zstd_frame_take(&packed, &reading->index_part))
            status = reading->index_part.failed ? tm_fail_memory(err) : TM_CORRUPT;
        if (status == TM_CORRUPT)
            segment_note_damage(segment, reading, part);
        if (status == TM_OK)
            index_cache_put(reading->index_cache, id, tm_buffer_slice(&reading->index_part));
    }
    *out = status == TM_OK ? tm_buffer_slice(&reading->index_part) : TM_SLICE("");
    return status;
}

static enum tm_status visit_page(struct segment *segment, struct scan_context *reading, size_t page,
                                 struct tm_slice prefix, visit_pair *visit, void *context, struct tm_error *err)
{
    struct tm_slice rest;
    enum tm_status status = unpack_part(segment, reading, segment_page_part(segment, page), &rest, err);
    for (int order = -1; status == TM_OK && order <= 0 && rest.len;) {
        struct tm_slice pair;
        struct tm_slice steps;
        if (!pair_take(&rest, &pair) || !tm_slice_take_sized(&rest, &steps))
            status = TM_CORRUPT;
        else if ((order = compare_prefix(pair, prefix)) == 0)
            status = visit(context, pair_split(pair), steps, err);
    }
    return status;
}

/* Visits the pairs with this name, and with this value unless that is empty. */
static enum tm_status visit_label(struct segment *segment, struct scan_context *reading, struct label label,
                                  visit_pair *visit, void *context, struct tm_error *err)
{
    struct tm_buffer packed = {0};
    tm_buffer_add_sized(&packed, label.name);
    if (label.value.len)
        tm_buffer_add_sized(&packed, label.value);
    struct tm_slice prefix = tm_buffer_slice(&packed);
    enum tm_status status = packed.failed ? tm_fail_memory(err) : TM_OK;

    size_t page = 0;
    for (size_t count = segment->page_count; count > 1; count -= count / 2)
        page += tm_slice_compare(segment->page_keys[page + count / 2], prefix) <= 0 ? count / 2 : 0;
    for (; status == TM_OK && page < segment->page_count && compare_prefix(segment->page_keys[page], prefix) <= 0;
         page++)
        status = visit_page(segment, reading, page, prefix, visit, context, err);
    tm_buffer_free(&packed);
    return status;
}

struct narrowing {
    const struct matcher *matcher;
    bool *found;
    size_t block_count;
};

static enum tm_status mark_blocks(void *context, struct label label, struct tm_slice steps, struct tm_error *err)
{
    const struct narrowing *narrowing = context;
    bool matches = false;
    TM_TRY(matcher_test(narrowing->matcher, label.value, &matches, err));
    for (uint64_t block = UINT64_MAX; matches && take_block(&steps, &block);) {
        if (block >= narrowing->block_count)
            return TM_CORRUPT;
        narrowing->found[block] = true;
    }
    return TM_OK;
}

enum tm_status index_narrow(struct segment *segment, struct scan_context *reading, const struct matcher *matcher,
                            bool *wanted, struct tm_error *err)
{
    size_t count = (size_t)segment->blocks;
    struct narrowing narrowing = {matcher, calloc(count + 1, sizeof(bool)), count};
    if (!narrowing.found)
        return tm_fail_memory(err);
    size_t listed;
    const struct tm_slice *values = matcher_values(matcher, &listed);
    enum tm_status status = TM_OK;
    if (!values || listed > MOST_VALUES_LOOKED_UP)
        status = visit_label(segment, reading, (struct label){.name = matcher->name}, mark_blocks, &narrowing, err);
    else
        for (size_t i = 0; status == TM_OK && i < listed; i++)
            status =
                visit_label(segment, reading, (struct label){matcher->name, values[i]}, mark_blocks, &narrowing, err);
    for (size_t i = 0; status == TM_OK && i < count; i++)
        wanted[i] &= narrowing.found[i];
    free(narrowing.found);
    return status;
}

enum tm_status index_narrow_by_time(struct segment *segment, struct scan_context *reading,
                                    bool (*test)(struct store_range range, struct store_range span), bool *wanted,
                                    struct tm_error *err)
{
    if (range_covers(reading->range, segment->span))
        return TM_OK;
    struct tm_slice rest;
    enum tm_status status = unpack_part(segment, reading, segment_spans_part(segment), &rest, err);
    struct store_range span;
    for (int64_t i = 0; i < segment->blocks && range_take(&rest, &span); i++)
        wanted[i] &= test(reading->range, span);
    return status;
}

size_t index_cost_in_blocks(const struct segment *segment, struct tm_slice name)
{
    enum { PAGES_A_BLOCK = 2 };
    size_t count = 0;
    for (size_t page = 0; page < segment->page_count; page++)
        count += tm_slice_equal(pair_split(segment->page_keys[page]).name, name);
    return count / PAGES_A_BLOCK;
}

struct collecting {
    bool names;
    const bool *wanted;
    size_t block_count;
    struct tm_map *found;
};

static enum tm_status collect(void *context, struct label label, struct tm_slice steps, struct tm_error *err)
{
    const struct collecting *collecting = context;
    for (uint64_t block = UINT64_MAX; take_block(&steps, &block) && block < collecting->block_count;)
        if (collecting->wanted[block])
            return tm_map_add(collecting->found, collecting->names ? label.name : label.value) == TM_MAP_NONE
                       ? tm_fail_memory(err)
                       : TM_OK;
    return TM_OK;
}

enum tm_status index_labels(struct segment *segment, struct scan_context *reading, struct tm_slice name,
                            const bool *wanted, struct tm_map *found, struct tm_error *err)
{
    struct collecting collecting = {!name.len, wanted, (size_t)segment->blocks, found};
    if (name.len)
        return visit_label(segment, reading, (struct label){.name = name}, collect, &collecting, err);
    for (size_t page = 0; page < segment->page_count; page++) {
        /* If the next page starts with the same name, this one has no other. */
        struct tm_slice first = pair_split(segment->page_keys[page]).name;
        bool one_name =
            page + 1 < segment->page_count && tm_slice_equal(first, pair_split(segment->page_keys[page + 1]).name);
        if (!one_name || tm_map_find(found, first) == TM_MAP_NONE)
            TM_TRY(visit_page(segment, reading, page, TM_SLICE(""), collect, &collecting, err));
    }
    return TM_OK;
}

struct novelty {
    const struct tm_map *known;
    bool one_each;
    const bool *wanted;
    bool *chosen;
    size_t block_count;
};

static enum tm_status choose_if_new(void *context, struct label label, struct tm_slice steps, struct tm_error *err)
{
    (void)err;
    const struct novelty *novelty = context;
    if (tm_map_find(novelty->known, label.value) != TM_MAP_NONE)
        return TM_OK;
    for (uint64_t block = UINT64_MAX; take_block(&steps, &block) && block < novelty->block_count;) {
        novelty->chosen[block] = novelty->wanted[block];
        if (novelty->one_each && novelty->wanted[block])
            break;
    }
    return TM_OK;
}

enum tm_status index_narrow_to_new(struct segment *segment, struct scan_context *reading, struct tm_slice name,
                                   const struct tm_map *known, bool one_each, bool *wanted, struct tm_error *err)
{
    size_t count = (size_t)segment->blocks;
    struct novelty novelty = {known, one_each, wanted, calloc(count + 1, sizeof(bool)), count};
    if (!novelty.chosen)
        return tm_fail_memory(err);
    enum tm_status status = visit_label(segment, reading, (struct label){.name = name}, choose_if_new, &novelty, err);
    if (status == TM_OK)
        memcpy(wanted, novelty.chosen, count);
    free(novelty.chosen);
    return status;
}
