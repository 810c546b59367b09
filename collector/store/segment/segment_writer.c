#include "collector/store/segment/segment_writer.h"

#include <stdlib.h>

#include "collector/store/format/block.h"
#include "collector/store/format/checksum.h"
#include "collector/store/segment/index.h"

enum { SLICE_BYTES = 256 * 1024, INDEX_LEVEL = 3 };

struct segment_writer {
    struct db *db;
    struct segment *segment;
    struct block_writer *block;
    struct index_builder index;
    ZSTD_CCtx *zstd;
    struct tm_buffer spans;
    struct tm_buffer metric; /* the name of the last series */
    int64_t metric_began;    /* in this block */

    struct tm_buffer part;
    size_t next_part;
    struct tm_buffer slice; /* parts not yet in the file, each after its length */
    size_t first_in_slice;
};

struct segment_writer *segment_writer_new(struct db *db, struct segment *segment)
{
    struct segment_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return NULL;
    *writer =
        (struct segment_writer){.db = db, .segment = segment, .block = block_writer_new(), .zstd = ZSTD_createCCtx()};
    if (writer->block && writer->zstd)
        return writer;
    segment_writer_free(writer);
    return NULL;
}

void segment_writer_free(struct segment_writer *writer)
{
    if (!writer)
        return;
    block_writer_free(writer->block);
    index_builder_free(&writer->index);
    ZSTD_freeCCtx(writer->zstd);
    tm_buffer_free(&writer->spans);
    tm_buffer_free(&writer->metric);
    tm_buffer_free(&writer->part);
    tm_buffer_free(&writer->slice);
    free(writer);
}

static enum tm_status insert_slice(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct segment_writer *writer = context;
    struct tm_slice rest = tm_buffer_slice(&writer->slice);
    struct tm_slice part;
    for (size_t number = writer->first_in_slice; tm_slice_take_sized(&rest, &part); number++)
        TM_TRY(db_run(sql, err, "INSERT INTO part VALUES (?, ?)", "ib", segment_part_id(writer->segment->id, number),
                      part));
    return TM_OK;
}

static enum tm_status write_slice(struct segment_writer *writer, struct tm_error *err)
{
    TM_TRY(db_write_bulk(writer->db, (int64_t)writer->slice.len, insert_slice, writer, err));
    tm_buffer_clear(&writer->slice);
    writer->first_in_slice = writer->next_part;
    return TM_OK;
}

static enum tm_status end_part(struct segment_writer *writer, struct tm_error *err)
{
    if (writer->next_part == SEGMENT_DESCRIPTION_PART)
        return tm_fail(err, TM_LIMIT, "a segment has too many blocks");
    checksum_add(&writer->part, segment_part_id(writer->segment->id, writer->next_part++));
    tm_buffer_add_sized(&writer->slice, tm_buffer_slice(&writer->part));
    if (writer->part.failed || writer->slice.failed)
        return tm_fail_memory(err);
    writer->segment->bytes += (int64_t)writer->part.len;
    tm_buffer_clear(&writer->part);
    return writer->slice.len >= SLICE_BYTES ? write_slice(writer, err) : TM_OK;
}

static enum tm_status end_block(struct segment_writer *writer, struct tm_error *err)
{
    struct segment *segment = writer->segment;
    if (!index_add_block(&writer->index, (size_t)segment->blocks++, block_writer_pairs(writer->block)))
        return tm_fail_memory(err);
    struct store_range span = block_writer_finish(writer->block, writer->zstd, &writer->part);
    range_put(&writer->spans, span);
    segment->span = range_join(segment->span, span);
    return end_part(writer, err);
}

/* A metric of several blocks does not share its last with the next metric. The index knows only which pairs a block
 * has, so a query for this metric on one of the first hosts would read that block in vain. */
static enum tm_status begin_metric(struct segment_writer *writer, struct tm_slice name, struct tm_error *err)
{
    if (writer->segment->blocks > writer->metric_began + 1)
        TM_TRY(end_block(writer, err));
    writer->metric_began = writer->segment->blocks;
    tm_buffer_clear(&writer->metric);
    tm_buffer_add_slice(&writer->metric, name);
    return TM_OK;
}

enum tm_status segment_writer_add(struct segment_writer *writer, struct tm_slice labels, struct tm_points points,
                                  struct tm_error *err)
{
    if (points.count == 0)
        return TM_OK;
    struct tm_slice name = labels_get(labels, TM_SLICE(LABEL_METRIC_NAME));
    if (!tm_slice_equal(name, tm_buffer_slice(&writer->metric)))
        TM_TRY(begin_metric(writer, name, err));
    enum tm_status status = block_writer_add(writer->block, labels, points);
    if (status == TM_LIMIT) {
        TM_TRY(end_block(writer, err));
        status = block_writer_add(writer->block, labels, points);
    }
    if (status != TM_OK)
        return tm_fail_memory(err);
    struct segment *segment = writer->segment;
    segment->series++;
    segment->samples += (int64_t)points.count;
    segment->longest = TM_MAX(segment->longest, (int64_t)points.count);
    return TM_OK;
}

static enum tm_status add_compressed(struct segment_writer *writer, struct tm_buffer *plain, struct tm_error *err)
{
    if (plain->failed)
        return tm_fail_memory(err);
    zstd_frame_put(writer->zstd, tm_buffer_slice(plain), INDEX_LEVEL, &writer->part);
    tm_buffer_clear(plain);
    return end_part(writer, err);
}

enum tm_status segment_writer_finish(struct segment_writer *writer, struct tm_error *err)
{
    struct segment *segment = writer->segment;
    if (segment->series == 0)
        return TM_OK;
    TM_TRY(end_block(writer, err));
    TM_TRY(add_compressed(writer, &writer->spans, err));
    /* A lone block is as quick to read as an index of it. */
    for (struct tm_buffer *page = &writer->spans; segment->blocks > 1;) {
        index_next_page(&writer->index, page, &segment->packed_page_keys);
        if (!page->len && !page->failed)
            break;
        TM_TRY(add_compressed(writer, page, err));
    }
    return segment_unpack_keys(segment) ? write_slice(writer, err) : tm_fail_memory(err);
}
