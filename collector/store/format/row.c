#include "collector/store/format/row.h"

#include <stdlib.h>

#include "collector/store/format/step.h"
#include "common/prom/labels.h"

enum {
    KIND_MASK = 0x07,
    SAME_SERIES = 0x08,
    NEXT_SERIES = 0x10,
    FIRST_SERIES = 0x18,
    SERIES_MASK = 0x18,
    SAME_TIME = 0x20,
    RUN_UNIT = 0x40,
    LONGEST_RUN = 3,
    SAMPLE_MAX_BYTES = 1 + 2 * TM_VARINT_MAX_BYTES + STEP_MAX_BYTES,
    SAMPLES_AT_ONCE = 128,
    LABELS_LEVEL = 1,
};

struct round {
    size_t start;
    size_t length; /* of the one before; 0 during the first */
};

int row_sample_order(const void *a, const void *b)
{
    const struct row_sample *left = a;
    const struct row_sample *right = b;
    if (left->series != right->series)
        return left->series < right->series ? -1 : 1;
    return (left->sample.time_ms > right->sample.time_ms) - (left->sample.time_ms < right->sample.time_ms);
}

void row_put_header(struct row_header header, struct tm_buffer *labels, const struct bases *bases, ZSTD_CCtx *zstd,
                    struct tm_buffer *out)
{
    tm_buffer_add_varint(out, (uint64_t)header.interval_ms);
    tm_buffer_add_varint(out, header.first_new_series);
    tm_buffer_add_varint(out, header.new_series);
    for (size_t i = 0; i < header.new_series; i++) {
        char base[1 + STEP_MAX_BYTES], *end = base + 1;
        base[0] = (char)step_put(&end, 0, bases_get(bases, header.first_new_series + i));
        tm_buffer_add(labels, base, (size_t)(end - base));
    }
    if (header.new_series)
        zstd_frame_put(zstd, tm_buffer_slice(labels), LABELS_LEVEL, out);
}

/* What the sample at `place` steps from, unless it is of the same series as the one before. */
static inline double earlier_value(const struct row_sample *samples, size_t place, struct round round,
                                   const struct bases *bases)
{
    const struct row_sample *earlier = &samples[place - round.length];
    return round.length && earlier->series == samples[place].series ? earlier->sample.value
                                                                    : bases_get(bases, samples[place].series);
}

/* Where a writer is, after the sample that it wrote last. */
struct push_writer {
    char *end;
    unsigned char *flags; /* whose run may grow */
    struct round round;
};

static void put_any_sample(struct push_writer *writer, const struct row_sample *samples, size_t place,
                           const struct bases *bases)
{
    struct row_sample before = place ? samples[place - 1] : (struct row_sample){0}, next = samples[place];
    unsigned flags = next.series == before.series                ? SAME_SERIES
                     : place && next.series == samples[0].series ? FIRST_SERIES
                     : next.series == before.series + 1          ? NEXT_SERIES
                                                                 : 0;
    writer->flags = (unsigned char *)writer->end++;
    if (!flags)
        writer->end = tm_varint_put(writer->end, tm_zigzag((int64_t)next.series - before.series));
    if (flags == FIRST_SERIES)
        writer->round = (struct round){place, place - writer->round.start};
    double earlier = flags == SAME_SERIES ? before.sample.value : earlier_value(samples, place, writer->round, bases);
    uint64_t time_step = (uint64_t)next.sample.time_ms - (uint64_t)before.sample.time_ms;
    if (time_step)
        writer->end = tm_varint_put(writer->end, tm_zigzag((int64_t)time_step));
    *writer->flags =
        (unsigned char)(flags | (time_step ? 0 : SAME_TIME) | step_put(&writer->end, earlier, next.sample.value));
}

/* Writes those from `place` on that have the time of the one before and the next series, and returns where they end. */
static size_t put_usual_samples(struct push_writer *writer, const struct row_sample *samples, size_t place, size_t stop,
                                const struct bases *bases)
{
    struct push_writer own = *writer;
    uint32_t first_series = samples[0].series, series = samples[place - 1].series;
    int64_t time_ms = samples[place - 1].sample.time_ms;
    for (; place < stop && samples[place].series == ++series && series != first_series &&
           samples[place].sample.time_ms == time_ms;
         place++) {
        double earlier = earlier_value(samples, place, own.round, bases), value = samples[place].sample.value;
        if (tm_bits_of(value) == tm_bits_of(earlier) && *own.flags < LONGEST_RUN * RUN_UNIT) {
            *own.flags += RUN_UNIT;
        } else {
            own.flags = (unsigned char *)own.end++;
            *own.flags = (unsigned char)(NEXT_SERIES | SAME_TIME | step_put(&own.end, earlier, value));
        }
    }
    *writer = own;
    return place;
}

void row_put_push(const struct row_sample *samples, size_t count, const struct bases *bases, struct tm_buffer *out)
{
    tm_buffer_add_varint(out, count);
    struct push_writer writer = {0};
    for (size_t place = 0; place < count;) {
        size_t most = TM_MIN(count - place, (size_t)SAMPLES_AT_ONCE);
        if (!(writer.end = tm_buffer_reserve(out, SAMPLE_MAX_BYTES + most * (1 + STEP_MAX_BYTES))))
            return;
        put_any_sample(&writer, samples, place, bases);
        place = put_usual_samples(&writer, samples, place + 1, place + most, bases);
        out->len = (size_t)(writer.end - out->data);
    }
}

enum tm_status row_open(struct row_reader *reader, struct tm_slice blob)
{
    uint64_t interval_ms = 0;
    uint64_t first = 0;
    uint64_t count = 0;
    if (!tm_slice_take_varint(&blob, &interval_ms) || !tm_slice_take_varint(&blob, &first) ||
        !tm_slice_take_varint(&blob, &count) || interval_ms > INT64_MAX || first > BASES_MAX_SERIES ||
        count > BASES_MAX_SERIES - first)
        return TM_CORRUPT;
    tm_buffer_clear(&reader->labels);
    if (count && !zstd_frame_take(&blob, &reader->labels))
        return reader->labels.failed ? TM_NO_MEMORY : TM_CORRUPT;
    reader->header = (struct row_header){(int64_t)interval_ms, first, count};
    reader->labels_left = tm_buffer_slice(&reader->labels);
    reader->pushes_left = blob;
    reader->bases_left = reader->labels_left;
    for (size_t i = 0; i < count; i++)
        if (!tm_slice_take_sized(&reader->bases_left, &(struct tm_slice){0}))
            return TM_CORRUPT;
    return TM_OK;
}

enum tm_status row_next_series(struct row_reader *reader, struct tm_slice *labels, double *base)
{
    unsigned kind = reader->bases_left.len ? (unsigned char)*tm_slice_take(&reader->bases_left, 1).ptr : STEP_SAME;
    *base = 0;
    bool is_sound = step_take(&reader->bases_left, kind, base) && tm_slice_take_sized(&reader->labels_left, labels) &&
                    labels_valid(*labels);
    return is_sound ? TM_OK : TM_CORRUPT;
}

/* Reads what follows the first byte of the sample at `place`. */
static bool take_sample(struct tm_slice *rest, unsigned flags, struct row_sample *samples, size_t place,
                        struct round *round, const struct bases *bases)
{
    struct row_sample *sample = &samples[place];
    unsigned series = flags & SERIES_MASK;
    uint64_t series_step = series == NEXT_SERIES ? tm_zigzag(1) : 0;
    uint64_t time_step = 0;
    if ((!series && !tm_slice_take_varint(rest, &series_step)) ||
        (!(flags & SAME_TIME) && !tm_slice_take_varint(rest, &time_step)))
        return false;
    *sample = place ? sample[-1] : (struct row_sample){0};
    sample->series += (uint32_t)tm_unzigzag(series_step);
    if (series == FIRST_SERIES) {
        sample->series = samples[0].series;
        *round = (struct round){place, place - round->start};
    }
    sample->sample.time_ms = (int64_t)((uint64_t)sample->sample.time_ms + (uint64_t)tm_unzigzag(time_step));
    if (series != SAME_SERIES)
        sample->sample.value = earlier_value(samples, place, *round, bases);
    return step_take(rest, flags & KIND_MASK, &sample->sample.value);
}

enum tm_status row_next_push(struct row_reader *reader, const struct bases *bases)
{
    struct tm_slice rest = reader->pushes_left;
    uint64_t count = 0;
    reader->sample_count = 0;
    if (!rest.len)
        return TM_NOT_FOUND;
    if (!tm_slice_take_varint(&rest, &count) || count > rest.len * (1 + LONGEST_RUN))
        return TM_CORRUPT;
    if (!TM_RESERVE(reader->samples, reader->sample_capacity, count))
        return TM_NO_MEMORY;
    struct round round = {0};
    for (size_t place = 0; place < count;) {
        if (!rest.len)
            return TM_CORRUPT;
        unsigned flags = (unsigned char)*tm_slice_take(&rest, 1).ptr;
        size_t run_end = place + 1 + flags / RUN_UNIT;
        for (; place < run_end; place++, flags = NEXT_SERIES | SAME_TIME | STEP_SAME)
            if (place == count || !take_sample(&rest, flags, reader->samples, place, &round, bases))
                return TM_CORRUPT;
    }
    reader->sample_count = count;
    reader->pushes_left = rest;
    return TM_OK;
}

void row_reader_free(struct row_reader *reader)
{
    free(reader->samples);
    tm_buffer_free(&reader->labels);
    *reader = (struct row_reader){0};
}
