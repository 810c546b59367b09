/* row.h: the blob of one journal row.
 *
 *     row:     | coalescing interval | number of the first new series | how many | if any, their labels | push | ...
 *     push:    | count | sample | sample | ...
 *     sample:  | same time:1 next series:1 same series:1 kind of step:3 | series' step | time's step | value's step |
 *
 * A step that the first byte makes needless is left out. Most samples have the time of the one before and belong to the
 * next series, so a resident size of 100 pages takes that byte and two more.
 *
 * Series numbers are the head's, and its rows describe each series once, before its first sample. A value steps from
 * the one before it if that is of the same series, and from 0 otherwise, so a push is encoded without the head. */
#pragma once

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

/* `labels` has each new series' packed labels, after their length. */
void row_put_header(struct row_header header, struct tm_slice labels, ZSTD_CCtx *zstd, struct tm_buffer *out);
void row_put_push(const struct row_sample *samples, size_t count, struct tm_buffer *out);

/* A zeroed struct is ready for row_open, and can be used for one row after another. */
struct row_reader {
    struct row_header header;
    struct row_sample *samples;
    size_t sample_count;

    struct tm_slice labels_left;
    struct tm_slice pushes_left;
    size_t sample_capacity;
    struct tm_buffer labels;
    ZSTD_DCtx *zstd;
};

/* These return TM_CORRUPT or TM_NO_MEMORY, with no message. The reader borrows `blob`, which has no checksum left. */
enum tm_status row_open(struct row_reader *reader, struct tm_slice blob);
/* Once for each of the header's new series. */
enum tm_status row_next_labels(struct row_reader *reader, struct tm_slice *labels);
/* Fills reader->samples. TM_NOT_FOUND after the last push. */
enum tm_status row_next_push(struct row_reader *reader);
void row_reader_free(struct row_reader *reader);
