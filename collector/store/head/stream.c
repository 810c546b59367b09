#include "collector/store/head/stream.h"

#include "collector/store/format/step.h"

enum {
    PIECE_DATA_BYTES = STREAM_PIECE_BYTES - sizeof(uint32_t),
    WOBBLE_ESCAPE = 256 / STEP_KINDS - 1,
    RECORD_MAX_BYTES = 1 + TM_VARINT_MAX_BYTES + STEP_MAX_BYTES,
};

struct piece {
    char data[PIECE_DATA_BYTES];
    uint32_t next;
};

static int32_t gap_to_expect(uint64_t gap_ms)
{
    return gap_ms <= INT32_MAX ? (int32_t)gap_ms : 0;
}

static void append_bytes(struct stream *stream, struct slab *slab, const char *bytes, size_t count)
{
    size_t used = stream->content.length % PIECE_DATA_BYTES;
    struct piece *piece = stream->last_piece ? slab_at(slab, stream->last_piece) : NULL;
    size_t here = used ? TM_MIN(count, PIECE_DATA_BYTES - used) : 0;
    if (piece)
        memcpy(piece->data + used, bytes, here);
    if (here < count) {
        stream->last_piece = slab_alloc(slab, sizeof *piece);
        *(piece ? &piece->next : &stream->content.first_piece) = stream->last_piece;
        memcpy(slab_at(slab, stream->last_piece), bytes + here, count - here);
    }
    stream->content.length += (uint32_t)count;
}

/* Apart, so that the usual record of one byte needs no stack frame. */
static __attribute__((noinline)) void append_record(struct stream *stream, struct slab *slab, uint64_t wobble,
                                                    double before, double value)
{
    size_t used = stream->content.length % PIECE_DATA_BYTES;
    bool fits = used > 0 && used <= PIECE_DATA_BYTES - RECORD_MAX_BYTES;
    char spilling[RECORD_MAX_BYTES];
    char *record = fits ? (char *)slab_at(slab, stream->last_piece) + used : spilling;
    char *end = wobble < WOBBLE_ESCAPE ? record + 1 : tm_varint_put(record + 1, wobble);
    record[0] = (char)(TM_MIN(wobble, WOBBLE_ESCAPE) * STEP_KINDS + step_put(&end, before, value));
    if (fits)
        stream->content.length += (uint32_t)(end - record);
    else
        append_bytes(stream, slab, record, (size_t)(end - record));
}

void stream_append(struct stream *stream, struct slab *slab, struct tm_sample sample)
{
    uint64_t gap_ms = (uint64_t)sample.time_ms - (uint64_t)stream->last.time_ms;
    uint64_t wobble = tm_zigzag((int64_t)(gap_ms - (uint64_t)stream->gap_ms));
    double before = stream->last.value;
    stream->gap_ms = gap_to_expect(gap_ms);
    stream->last = sample;
    size_t used = stream->content.length % PIECE_DATA_BYTES;
    if (used == 0 || wobble >= WOBBLE_ESCAPE || tm_bits_of(sample.value) != tm_bits_of(before)) {
        append_record(stream, slab, wobble, before, sample.value);
        return;
    }
    stream->content.length++;
    ((char *)slab_at(slab, stream->last_piece))[used] = (char)(wobble * STEP_KINDS + STEP_SAME);
}

/* Where a reader is, after the record that it read last. */
struct stream_place {
    uint64_t time_ms;
    uint64_t expected_gap_ms;
    double value;
};

static inline void take_record(struct tm_slice *rest, struct stream_place *place)
{
    unsigned header = (unsigned char)*tm_slice_take(rest, 1).ptr;
    uint64_t wobble = header / STEP_KINDS;
    if (wobble == WOBBLE_ESCAPE)
        tm_slice_take_varint(rest, &wobble);
    step_take(rest, header % STEP_KINDS, &place->value);
    uint64_t gap_ms = place->expected_gap_ms + (uint64_t)tm_unzigzag(wobble);
    place->expected_gap_ms = (uint64_t)gap_to_expect(gap_ms);
    place->time_ms += gap_ms;
}

/* The pieces lie far apart, so each is fetched while the one before is decoded. */
bool stream_read(struct stream_snapshot snapshot, const struct slab *slab, struct tm_buffer *scratch,
                 struct sample_list *out)
{
    tm_buffer_clear(scratch);
    char *records = tm_buffer_reserve(scratch, snapshot.length);
    if (!records || !sample_list_reserve(out, snapshot.length))
        return false;
    const struct piece *piece = snapshot.length ? slab_at(slab, snapshot.first_piece) : NULL;
    struct stream_place place = {0};
    struct tm_slice rest = {records, 0};
    size_t count = out->count;
    for (size_t copied = 0; copied < snapshot.length; copied += PIECE_DATA_BYTES) {
        bool is_last = snapshot.length - copied <= PIECE_DATA_BYTES;
        if (is_last) {
            memcpy(records + copied, piece->data, snapshot.length - copied);
        } else {
            memcpy(records + copied, piece->data, PIECE_DATA_BYTES);
            __builtin_prefetch(piece = slab_at(slab, piece->next));
        }
        rest.len += TM_MIN(snapshot.length - copied, (size_t)PIECE_DATA_BYTES);
        /* A record may run on into the next piece. */
        for (size_t kept = is_last ? 0 : RECORD_MAX_BYTES; rest.len > kept; count++) {
            take_record(&rest, &place);
            out->times_ms[count] = (int64_t)place.time_ms;
            out->values[count] = place.value;
        }
    }
    out->count = count;
    return true;
}
