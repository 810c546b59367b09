#include "collector/ingest/remote_write.h"

#include <endian.h>

enum { SAMPLE_MAX_BYTES = 1 + 8 + 1 + TM_VARINT_MAX_BYTES };

static size_t label_size(struct label label)
{
    return protobuf_field_size(label.name.len) + protobuf_field_size(label.value.len);
}

void remote_write_add_label(struct tm_buffer *out, struct label label)
{
    protobuf_begin(out, REMOTE_WRITE_LABEL, label_size(label));
    protobuf_add(out, REMOTE_WRITE_LABEL_NAME, label.name);
    protobuf_add(out, REMOTE_WRITE_LABEL_VALUE, label.value);
}

/* Receivers insist on bytewise order, in which capital letters come before __name__. */
static void add_labels(struct tm_buffer *out, struct tm_slice labels)
{
    struct label first;
    bool pending = labels_next(&labels, &first);
    for (struct label label; labels_next(&labels, &label);) {
        if (pending && tm_slice_compare(first.name, label.name) < 0) {
            remote_write_add_label(out, first);
            pending = false;
        }
        remote_write_add_label(out, label);
    }
    if (pending)
        remote_write_add_label(out, first);
}

static struct tm_slice encode_sample(struct tm_sample sample, char bytes[SAMPLE_MAX_BYTES])
{
    uint64_t bits = htole64(tm_bits_of(sample.value));
    bytes[0] = REMOTE_WRITE_SAMPLE_VALUE;
    memcpy(bytes + 1, &bits, sizeof bits);
    bytes[9] = REMOTE_WRITE_SAMPLE_TIME;
    return (struct tm_slice){bytes, (size_t)(tm_varint_put(bytes + 10, (uint64_t)sample.time_ms) - bytes)};
}

void remote_write_add_series(struct tm_buffer *out, struct tm_slice labels, const struct tm_sample *samples,
                             size_t count)
{
    char bytes[SAMPLE_MAX_BYTES];
    size_t size = 0;
    struct tm_slice rest = labels;
    for (struct label label; labels_next(&rest, &label);)
        size += protobuf_field_size(label_size(label));
    for (size_t i = 0; i < count; i++)
        size += protobuf_field_size(encode_sample(samples[i], bytes).len);

    protobuf_begin(out, REMOTE_WRITE_SERIES, size);
    add_labels(out, labels);
    for (size_t i = 0; i < count; i++)
        protobuf_add(out, REMOTE_WRITE_SAMPLE, encode_sample(samples[i], bytes));
}

void remote_write_add_metadata(struct tm_buffer *out, const struct metadata_entry *entry)
{
    const char type[] = {REMOTE_WRITE_METADATA_TYPE, (char)entry->type};
    protobuf_begin(out, REMOTE_WRITE_METADATA,
                   sizeof type + protobuf_field_size(entry->name.len) + protobuf_field_size(entry->help.len) +
                       protobuf_field_size(entry->unit.len));
    tm_buffer_add(out, type, sizeof type);
    protobuf_add(out, REMOTE_WRITE_METADATA_NAME, entry->name);
    protobuf_add(out, REMOTE_WRITE_METADATA_HELP, entry->help);
    protobuf_add(out, REMOTE_WRITE_METADATA_UNIT, entry->unit);
}
