/* Any bytes are read as a block without a fault; and taken as samples, they come back from a block bit for bit. */
#include <stdlib.h>

#include "collector/store/format/block.h"

enum { MAX_TIMES = 1 << 16 };

static void read_all(struct block *block, struct sample_list *list)
{
    for (size_t i = 0; i < block->column_count && block->series_count; i++)
        if (block->columns[i].count > MAX_TIMES)
            return; /* Legal, but slow. */
    struct tm_buffer labels = {0};
    for (size_t i = 0; i < block->series_count; i++) {
        struct store_range span;
        if (block_span(block, &block->series[i], &span) != TM_OK)
            continue;
        struct store_hint hint = {(enum store_hint_kind)(i % 5), span.to_ms / 2, (int64_t)i * 1000, 5000};
        labels.len = 0;
        sample_list_clear(list);
        block_labels(block, &block->series[i], &labels);
        block->ends_of.count = 0;
        block_read(block, &block->series[i], RANGE_ALL, &hint, list);
    }
    tm_buffer_free(&labels);
}

/* The directory is compressed here, as a fuzzer would hardly get through zstd. */
static void as_block(struct tm_slice input, ZSTD_CCtx *packer, struct block *block, struct sample_list *list)
{
    struct tm_slice directory;
    if (!tm_slice_take_sized(&input, &directory))
        return;
    struct tm_buffer bytes = {0};
    zstd_frame_put(packer, directory, -10, &bytes);
    tm_buffer_add_slice(&bytes, input);
    char *exact = malloc(bytes.len); /* so that ASan sees the end */
    memcpy(exact, bytes.data, bytes.len);
    if (block_parse(block, (struct tm_slice){exact, bytes.len}, RANGE_ALL) == TM_OK)
        read_all(block, list);
    free(exact);
    tm_buffer_free(&bytes);
}

static void as_samples(struct tm_slice input, ZSTD_CCtx *packer, struct block *block, struct sample_list *list)
{
    struct sample_list given = {0};
    int64_t time_ms = INT64_MIN;
    for (uint64_t gap, code; tm_slice_take_varint(&input, &gap) && tm_slice_take_varint(&input, &code);) {
        if (__builtin_add_overflow(time_ms, gap / 4 + 1, &time_ms))
            break;
        double number = (double)tm_unzigzag(code);
        double values[] = {number, number / 100, number * 4096, tm_from_bits(code ^ TM_STALE_BITS)};
        sample_list_add(&given, (struct tm_sample){time_ms, values[gap % 4]});
    }
    if (given.count == 0)
        return;
    struct block_writer *writer = block_writer_new();
    struct tm_buffer bytes = {0};
    block_writer_add(writer, TM_SLICE("\1a\1b"), (struct tm_points){given.times_ms, given.values, given.count});
    block_writer_finish(writer, packer, &bytes);
    sample_list_clear(list);
    if (block_parse(block, tm_buffer_slice(&bytes), RANGE_ALL) != TM_OK ||
        block_read(block, block->series, RANGE_ALL, NULL, list) != TM_OK || list->count != given.count ||
        memcmp(list->times_ms, given.times_ms, given.count * sizeof(int64_t)) != 0 ||
        memcmp(list->values, given.values, given.count * sizeof(double)) != 0)
        abort();
    block_writer_free(writer);
    tm_buffer_free(&bytes);
    sample_list_free(&given);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tm_slice input = {(const char *)data, size};
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    struct block block = {0};
    struct sample_list list = {0};
    as_block(input, packer, &block, &list);
    as_samples(input, packer, &block, &list);
    sample_list_free(&list);
    block_free(&block);
    ZSTD_freeCCtx(packer);
    return 0;
}
