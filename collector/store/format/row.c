#include "collector/store/format/row.h"

#include <stdlib.h>

#include "collector/store/format/step.h"
#include "common/prom/labels.h"

enum {
    KIND_MASK = 0x07,
    SAME_SERIES = 0x08,
    NEXT_SERIES = 0x10,
    SAME_TIME = 0x20,
    SAMPLE_MAX_BYTES = 1 + 2 * TM_VARINT_MAX_BYTES + STEP_MAX_BYTES,
    LABELS_LEVEL = 1,
    MAX_SERIES = 1 << 27, /* more than fit in a head */
};

int row_sample_order(const void *a, const void *b)
{
    const struct row_sample *left = a;
    const struct row_sample *right = b;
    if (left->series != right->series)
        return left->series < right->series ? -1 : 1;
    return (left->sample.time_ms > right->sample.time_ms) - (left->sample.time_ms < right->sample.time_ms);
}

void row_put_header(struct row_header header, struct tm_slice labels, ZSTD_CCtx *zstd, struct tm_buffer *out)
{
    tm_buffer_add_varint(out, (uint64_t)header.interval_ms);
    tm_buffer_add_varint(out, header.first_new_series);
    tm_buffer_add_varint(out, header.new_series);
    if (header.new_series)
        zstd_frame_put(zstd, labels, LABELS_LEVEL, out);
}

static char *put_sample(char *start, const struct row_sample *before, const struct row_sample *next)
{
    char *end = start + 1;
    if (next->series == before->series + 1 && next->sample.time_ms == before->sample.time_ms) {
        *start = (char)(NEXT_SERIES | SAME_TIME | step_put(&end, 0, next->sample.value));
        return end;
    }
    unsigned flags = next->series == before->series       ? SAME_SERIES
                     : next->series == before->series + 1 ? NEXT_SERIES
                                                          : 0;
    if (!flags)
        end = tm_varint_put(end, tm_zigzag((int64_t)next->series - before->series));
    if (next->sample.time_ms == before->sample.time_ms)
        flags |= SAME_TIME;
    else
        end =
            tm_varint_put(end, tm_zigzag((int64_t)((uint64_t)next->sample.time_ms - (uint64_t)before->sample.time_ms)));
    *start = (char)(flags | step_put(&end, flags & SAME_SERIES ? before->sample.value : 0, next->sample.value));
    return end;
}

void row_put_push(const struct row_sample *samples, size_t count, struct tm_buffer *out)
{
    tm_buffer_add_varint(out, count);
    if (count == 0)
        return;
    tm_buffer_reserve(out, count * 5 + SAMPLE_MAX_BYTES);
    static const struct row_sample none = {0};
    const struct row_sample *before = &none;
    for (const struct row_sample *next = samples, *end = samples + count; next < end;) {
        char *at = tm_buffer_reserve(out, SAMPLE_MAX_BYTES);
        if (!at)
            return;
        for (const char *last = out->data + out->capacity - SAMPLE_MAX_BYTES; next < end && at < last; before = next++)
            at = put_sample(at, before, next);
        out->len = (size_t)(at - out->data);
    }
}

enum tm_status row_open(struct row_reader *reader, struct tm_slice blob)
{
    uint64_t interval_ms = 0;
    uint64_t first = 0;
    uint64_t count = 0;
    if (!tm_slice_take_varint(&blob, &interval_ms) || !tm_slice_take_varint(&blob, &first) ||
        !tm_slice_take_varint(&blob, &count) || interval_ms > INT64_MAX || first > MAX_SERIES || count > MAX_SERIES)
        return TM_CORRUPT;
    if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
        return TM_NO_MEMORY;
    tm_buffer_clear(&reader->labels);
    if (count && !zstd_frame_take(reader->zstd, &blob, &reader->labels))
        return reader->labels.failed ? TM_NO_MEMORY : TM_CORRUPT;
    reader->header = (struct row_header){(int64_t)interval_ms, first, count};
    reader->labels_left = tm_buffer_slice(&reader->labels);
    reader->pushes_left = blob;
    return count <= reader->labels.len ? TM_OK : TM_CORRUPT;
}

enum tm_status row_next_labels(struct row_reader *reader, struct tm_slice *labels)
{
    return tm_slice_take_sized(&reader->labels_left, labels) && labels_valid(*labels) ? TM_OK : TM_CORRUPT;
}

/* Steps *sample on. */
static bool take_sample(struct tm_slice *rest, struct row_sample *sample)
{
    if (!rest->len)
        return false;
    unsigned flags = (unsigned char)*tm_slice_take(rest, 1).ptr;
    uint64_t series_step = flags & NEXT_SERIES ? tm_zigzag(1) : 0;
    uint64_t time_step = 0;
    if ((!(flags & (SAME_SERIES | NEXT_SERIES)) && !tm_slice_take_varint(rest, &series_step)) ||
        (!(flags & SAME_TIME) && !tm_slice_take_varint(rest, &time_step)))
        return false;
    sample->series += (uint32_t)tm_unzigzag(series_step);
    sample->sample.time_ms = (int64_t)((uint64_t)sample->sample.time_ms + (uint64_t)tm_unzigzag(time_step));
    if (!(flags & SAME_SERIES))
        sample->sample.value = 0;
    return step_take(rest, flags & KIND_MASK, &sample->sample.value);
}

enum tm_status row_next_push(struct row_reader *reader)
{
    struct tm_slice rest = reader->pushes_left;
    uint64_t count = 0;
    reader->sample_count = 0;
    if (!rest.len)
        return TM_NOT_FOUND;
    if (!tm_slice_take_varint(&rest, &count) || count > rest.len)
        return TM_CORRUPT;
    if (!TM_RESERVE(reader->samples, reader->sample_capacity, count))
        return TM_NO_MEMORY;
    struct row_sample sample = {0};
    for (size_t i = 0; i < count; i++) {
        if (!take_sample(&rest, &sample))
            return TM_CORRUPT;
        reader->samples[i] = sample;
    }
    reader->sample_count = count;
    reader->pushes_left = rest;
    return TM_OK;
}

void row_reader_free(struct row_reader *reader)
{
    free(reader->samples);
    tm_buffer_free(&reader->labels);
    ZSTD_freeDCtx(reader->zstd);
    *reader = (struct row_reader){0};
}
