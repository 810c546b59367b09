/* stream.h: a series' samples in memory, at about a byte and a half each. It is only ever appended to, so its start and
 * a length are a snapshot that can be read without a lock.
 *
 *     a piece:   | 60 bytes of records | reference of the next piece |
 *     a record:  | wobble * STEP_KINDS + kind of step | the wobble, if it did not fit | the value's step |
 *
 * The wobble is how far the time is from one more gap like the last, zigzagged. */
#pragma once

#include "collector/store/format/sample_list.h"
#include "collector/store/head/slab.h"
#include "common/base/buffer.h"

enum { STREAM_PIECE_BYTES = 64 };

struct stream_snapshot {
    uint32_t first_piece;
    uint32_t length;
};

/* A zeroed struct is an empty one. */
struct stream {
    struct stream_snapshot content;
    uint32_t last_piece;
    int32_t gap_ms;
    struct tm_sample last;
};

/* The slab must have a piece in reserve. */
void stream_append(struct stream *stream, struct slab *slab, struct tm_sample sample);
/* Appends its samples, in the order they came. False without memory. */
bool stream_read(struct stream_snapshot snapshot, const struct slab *slab, struct tm_buffer *scratch,
                 struct sample_list *out);
