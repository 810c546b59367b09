/* row.h: the blob of one journal row.
 *
 *     row:     | coalescing interval | number of the first new series | how many | if any, their frame | push | ...
 *     frame:   | each one's labels | each one's base: a kind of step, and the step from 0 |, compressed
 *     push:    | count | sample | sample | ...
 *     sample:  | run:2 same time:1 series:2 kind of step:3 | series' step | time's step | value's step |
 *
 * The series is the same as before, the next, the push's first again, or a step away. A step that the first byte makes
 * needless is left out. Most samples have the time of the one before and belong to the next series. If the value has
 * not moved either, the sample only adds 1 to the run of the one before.
 *
 * Series numbers are the head's, and its rows describe each series once, before its first sample. A value steps from
 * its series' own in the same push: just before it, or else one round before, where a round lasts from one sample of
 * the push's first series to the next. Otherwise it steps from the series' base. So no row needs another row's samples,
 * and damage costs only its own.
 *
 * Before format 9, a frame had no bases, which makes them 0. */
#pragma once

#include "collector/store/format/bases.h"
#include "collector/store/format/zstd_frame.h"
#include "common/prom/sample.h"

struct row_sample {
    uint32_t series;
    uint32_t arrival; /* not stored: it keeps a sort stable */
    struct tm_sample sample;
};

/* For qsort: by series, then by time. */
int row_sample_order(const void *a, const void *b);

struct row_header {
    int64_t interval_ms;
    size_t first_new_series;
    size_t new_series;
};

/* `labels` has each new series' packed labels, after their length. Their bases are added to it. */
void row_put_header(struct row_header header, struct tm_buffer *labels, const struct bases *bases, ZSTD_CCtx *zstd,
                    struct tm_buffer *out);
void row_put_push(const struct row_sample *samples, size_t count, const struct bases *bases, struct tm_buffer *out);

/* A zeroed struct is ready for row_open, and can be used for one row after another. */
struct row_reader {
    struct row_header header;
    struct row_sample *samples;
    size_t sample_count;

    struct tm_slice labels_left;
    struct tm_slice bases_left;
    struct tm_slice pushes_left;
    size_t sample_capacity;
    struct tm_buffer labels;
};

/* These return TM_CORRUPT or TM_NO_MEMORY, with no message. The reader borrows `blob`, which has no checksum left. */
enum tm_status row_open(struct row_reader *reader, struct tm_slice blob);
/* Once for each of the header's new series. */
enum tm_status row_next_series(struct row_reader *reader, struct tm_slice *labels, double *base);
/* Fills reader->samples. TM_NOT_FOUND after the last push. */
enum tm_status row_next_push(struct row_reader *reader, const struct bases *bases);
void row_reader_free(struct row_reader *reader);
