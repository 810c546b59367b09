/* remote_write.h: reads Prometheus's remote write 1.0 and 2.0, and writes 1.0. All of it is the inflated protobuf.
 *
 *     message      1.0                                      2.0
 *     request      1 series, 3 metadata                     4 symbol, 5 series
 *     series       1 label {1 name, 2 value}, 2 sample,     1 symbol numbers of names and values, 2 sample,
 *                  3 exemplar, 4 histogram                  3 histogram, 4 exemplar, 5 metadata
 *     sample       1 value, 2 time_ms                       the same
 *     metadata     1 type, 2 name, 4 help, 5 unit           1 type, 3 help's symbol, 4 unit's symbol
 *
 * As with text, labels are found first and decoded only on request. */
#pragma once

#include "collector/ingest/metadata.h"
#include "collector/ingest/protobuf.h"
#include "common/prom/sample.h"

enum {
    REMOTE_WRITE_MAX_SYMBOLS = 2000000,
    /* A few bytes of 2.0 can refer to a long symbol again and again, so the labels that they stand for are limited. */
    REMOTE_WRITE_MAX_EXPANDED_BYTES = 128 * 1024 * 1024,
};

enum remote_write_tag {
    REMOTE_WRITE_SERIES = PROTOBUF_TAG(1, PROTOBUF_BYTES),
    REMOTE_WRITE_LABEL = PROTOBUF_TAG(1, PROTOBUF_BYTES),
    REMOTE_WRITE_LABEL_NAME = PROTOBUF_TAG(1, PROTOBUF_BYTES),
    REMOTE_WRITE_LABEL_VALUE = PROTOBUF_TAG(2, PROTOBUF_BYTES),
    REMOTE_WRITE_SAMPLE = PROTOBUF_TAG(2, PROTOBUF_BYTES),
    REMOTE_WRITE_SAMPLE_VALUE = PROTOBUF_TAG(1, PROTOBUF_FIXED64),
    REMOTE_WRITE_SAMPLE_TIME = PROTOBUF_TAG(2, PROTOBUF_VARINT),
    REMOTE_WRITE_METADATA = PROTOBUF_TAG(3, PROTOBUF_BYTES),
    REMOTE_WRITE_METADATA_TYPE = PROTOBUF_TAG(1, PROTOBUF_VARINT),
    REMOTE_WRITE_METADATA_NAME = PROTOBUF_TAG(2, PROTOBUF_BYTES),
    REMOTE_WRITE_METADATA_HELP = PROTOBUF_TAG(4, PROTOBUF_BYTES),
    REMOTE_WRITE_METADATA_UNIT = PROTOBUF_TAG(5, PROTOBUF_BYTES),
};

struct remote_write_reader {
    uint64_t histograms; /* passed over so far */
    uint64_t exemplars;

    struct tm_slice rest;
    bool version_2;
    struct remote_write_symbol *symbols;
    size_t symbol_count;
    size_t symbol_capacity;
    struct tm_buffer spelling;
    size_t expanded_bytes;
};

/* A series, a metric's metadata, or both. Borrowed until the next item; the metadata lies in the body. */
struct remote_write_item {
    bool has_series;
    struct tm_slice spelling; /* its labels as the fields of 1.0, not yet checked */
    struct tm_slice samples;  /* for remote_write_next_sample() */
    bool has_metadata;
    struct metadata_entry metadata;
};

/* Close the reader even if this fails. */
enum tm_status remote_write_open(struct remote_write_reader *reader, struct tm_slice body, bool version_2,
                                 struct tm_error *err);
void remote_write_close(struct remote_write_reader *reader);

/* Both give TM_NOT_FOUND at the end. */
enum tm_status remote_write_next(struct remote_write_reader *reader, struct remote_write_item *item,
                                 struct tm_error *err);
enum tm_status remote_write_next_sample(struct tm_slice *samples, struct tm_sample *sample, struct tm_error *err);

struct remote_write_guess {
    struct tm_slice spelling;
    struct tm_sample sample;
};

/* A short cut for 1.0, where a series is nearly always its labels and then one sample of 18 bytes: takes the next
 * series for that, up to `most` and for as long as they look so, without walking through their labels. A guess is right
 * if those before it are, and remote_write_labels() has accepted that spelling before. Returns how many. */
size_t remote_write_guess(const struct remote_write_reader *reader, struct remote_write_guess *guesses, size_t most);
/* Moves the reader past a guess that was right. */
void remote_write_skip_past(struct remote_write_reader *reader, const struct remote_write_guess *guess);

/* Appends the packed labels of a spelling, within the limits of series.h. */
enum tm_status remote_write_labels(struct tm_slice spelling, struct tm_buffer *packed, struct tm_error *err);

/* Appends one label as a field of a series of 1.0. */
void remote_write_add_label(struct tm_buffer *out, struct label label);
/* Appends a series with packed labels to a request of 1.0. */
void remote_write_add_series(struct tm_buffer *out, struct tm_slice labels, const struct tm_sample *samples,
                             size_t count);
/* Appends a metric's metadata to a request of 1.0. */
void remote_write_add_metadata(struct tm_buffer *out, const struct metadata_entry *entry);
