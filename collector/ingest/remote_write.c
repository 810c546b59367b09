#include "collector/ingest/remote_write.h"

#include "common/prom/series.h"

#include <endian.h>
#include <stdlib.h>

enum {
    V1_EXEMPLAR = PROTOBUF_TAG(3, PROTOBUF_BYTES),
    V1_HISTOGRAM = PROTOBUF_TAG(4, PROTOBUF_BYTES),

    V2_SYMBOL = PROTOBUF_TAG(4, PROTOBUF_BYTES),
    V2_SERIES = PROTOBUF_TAG(5, PROTOBUF_BYTES),
    V2_LABELS_PACKED = PROTOBUF_TAG(1, PROTOBUF_BYTES),
    V2_LABELS_SINGLY = PROTOBUF_TAG(1, PROTOBUF_VARINT),
    V2_HISTOGRAM = PROTOBUF_TAG(3, PROTOBUF_BYTES),
    V2_EXEMPLAR = PROTOBUF_TAG(4, PROTOBUF_BYTES),
    V2_METADATA = PROTOBUF_TAG(5, PROTOBUF_BYTES),
    V2_METADATA_HELP = PROTOBUF_TAG(3, PROTOBUF_VARINT),
    V2_METADATA_UNIT = PROTOBUF_TAG(4, PROTOBUF_VARINT),
};

enum { USUAL_SAMPLE_BYTES = 16, USUAL_FIELD_BYTES = 2 + USUAL_SAMPLE_BYTES, READ_AHEAD_BYTES = 1024 };

struct remote_write_symbol {
    struct tm_slice text;
    bool described; /* each series of 2.0 repeats its metric's metadata, and once is enough */
};

/* The labels of a series of 2.0, as their symbols come in: a name, its value, a name... */
struct label_assembly {
    struct remote_write_symbol *name;
    struct remote_write_symbol *metric;
};

#define malformed(err, what) tm_fail((err), TM_INVALID, "malformed protobuf: %s is damaged or cut short", (what))

enum tm_status remote_write_open(struct remote_write_reader *reader, struct tm_slice body, bool version_2,
                                 struct tm_error *err)
{
    *reader = (struct remote_write_reader){.rest = body, .version_2 = version_2};
    for (struct protobuf_field field; version_2 && body.len;) {
        if (!protobuf_take(&body, &field))
            return malformed(err, "the request");
        if (field.tag != V2_SYMBOL)
            continue;
        if (reader->symbol_count == REMOTE_WRITE_MAX_SYMBOLS)
            return tm_fail(err, TM_LIMIT, "the request is over the limit of %d symbols", REMOTE_WRITE_MAX_SYMBOLS);
        if (reader->symbol_count == 0 && field.bytes.len)
            return tm_fail(err, TM_INVALID, "the first symbol must be empty");
        if (!TM_RESERVE(reader->symbols, reader->symbol_capacity, reader->symbol_count + 1))
            return tm_fail_memory(err);
        reader->symbols[reader->symbol_count++] = (struct remote_write_symbol){.text = field.bytes};
    }
    return TM_OK;
}

void remote_write_close(struct remote_write_reader *reader)
{
    free(reader->symbols);
    tm_buffer_free(&reader->spelling);
}

static enum promtext_type type_of(uint64_t number)
{
    return number <= PROMTEXT_STATE_SET ? (enum promtext_type)number : PROMTEXT_UNKNOWN;
}

/* Protobuf lets labels lie among the other fields, though no common sender puts them there. */
static enum tm_status gather_labels(struct remote_write_reader *reader, struct tm_slice series,
                                    struct remote_write_item *item, struct tm_error *err)
{
    tm_buffer_clear(&reader->spelling);
    for (struct protobuf_field field; protobuf_take(&series, &field);)
        if (field.tag == REMOTE_WRITE_LABEL)
            protobuf_add(&reader->spelling, REMOTE_WRITE_LABEL, field.bytes);
    item->spelling = tm_buffer_slice(&reader->spelling);
    return reader->spelling.failed ? tm_fail_memory(err) : TM_OK;
}

static enum tm_status read_series_1(struct remote_write_reader *reader, struct tm_slice series,
                                    struct remote_write_item *item, struct tm_error *err)
{
    struct protobuf_field field;
    struct tm_slice rest = series;
    while (rest.len && *rest.ptr == REMOTE_WRITE_LABEL)
        if (!protobuf_take(&rest, &field))
            return malformed(err, "a series");
    item->has_series = true;
    item->spelling = (struct tm_slice){series.ptr, series.len - rest.len};
    item->samples = rest;

    bool scattered = false;
    while (rest.len) {
        if (!protobuf_take(&rest, &field))
            return malformed(err, "a series");
        if (field.tag == REMOTE_WRITE_SAMPLE)
            continue;
        scattered |= field.tag == REMOTE_WRITE_LABEL;
        reader->exemplars += field.tag == V1_EXEMPLAR;
        reader->histograms += field.tag == V1_HISTOGRAM;
    }
    return scattered ? gather_labels(reader, series, item, err) : TM_OK;
}

static enum tm_status read_metadata_1(struct tm_slice rest, struct remote_write_item *item, struct tm_error *err)
{
    item->has_metadata = true;
    item->metadata = (struct metadata_entry){0};
    for (struct protobuf_field field; rest.len;) {
        if (!protobuf_take(&rest, &field))
            return malformed(err, "metadata");
        if (field.tag == REMOTE_WRITE_METADATA_TYPE)
            item->metadata.type = type_of(field.number);
        else if (field.tag == REMOTE_WRITE_METADATA_NAME)
            item->metadata.name = field.bytes;
        else if (field.tag == REMOTE_WRITE_METADATA_HELP)
            item->metadata.help = field.bytes;
        else if (field.tag == REMOTE_WRITE_METADATA_UNIT)
            item->metadata.unit = field.bytes;
    }
    return TM_OK;
}

static enum tm_status check_symbol(const struct remote_write_reader *reader, uint64_t number, struct tm_error *err)
{
    if (number >= reader->symbol_count)
        return tm_fail(err, TM_INVALID, "a series refers to symbol %llu, but the request has %zu symbols",
                       (unsigned long long)number, reader->symbol_count);
    return TM_OK;
}

static enum tm_status pair_symbol(struct remote_write_reader *reader, struct label_assembly *pairing, uint64_t number,
                                  struct tm_error *err)
{
    TM_TRY(check_symbol(reader, number, err));
    struct remote_write_symbol *symbol = &reader->symbols[number];
    if (!pairing->name) {
        pairing->name = symbol;
        return TM_OK;
    }
    struct label label = {pairing->name->text, symbol->text};
    pairing->name = NULL;
    if (tm_slice_equal(label.name, TM_SLICE(LABEL_METRIC_NAME)))
        pairing->metric = symbol;

    reader->expanded_bytes += label.name.len + label.value.len;
    if (reader->expanded_bytes > REMOTE_WRITE_MAX_EXPANDED_BYTES)
        return tm_fail(err, TM_LIMIT, "written out, the request's labels are over the size limit of %d MiB",
                       REMOTE_WRITE_MAX_EXPANDED_BYTES >> 20);
    if (reader->spelling.len > (size_t)2 * SERIES_MAX_BYTES)
        return tm_fail(err, TM_LIMIT, "the labels of a series are over the limit of %d bytes", SERIES_MAX_BYTES);
    remote_write_add_label(&reader->spelling, label);
    return reader->spelling.failed ? tm_fail_memory(err) : TM_OK;
}

static enum tm_status pair_symbols(struct remote_write_reader *reader, struct label_assembly *pairing,
                                   struct tm_slice numbers, struct tm_error *err)
{
    for (uint64_t number; numbers.len;) {
        if (!tm_slice_take_varint(&numbers, &number))
            return malformed(err, "a series' list of labels");
        TM_TRY(pair_symbol(reader, pairing, number, err));
    }
    return TM_OK;
}

static enum tm_status read_metadata_2(const struct remote_write_reader *reader, struct tm_slice rest,
                                      struct metadata_entry *entry, struct tm_error *err)
{
    for (struct protobuf_field field; rest.len;) {
        if (!protobuf_take(&rest, &field))
            return malformed(err, "metadata");
        if (field.tag == REMOTE_WRITE_METADATA_TYPE)
            entry->type = type_of(field.number);
        if (field.tag == V2_METADATA_HELP || field.tag == V2_METADATA_UNIT) {
            TM_TRY(check_symbol(reader, field.number, err));
            *(field.tag == V2_METADATA_HELP ? &entry->help : &entry->unit) = reader->symbols[field.number].text;
        }
    }
    return TM_OK;
}

static enum tm_status read_series_2(struct remote_write_reader *reader, struct tm_slice series,
                                    struct remote_write_item *item, struct tm_error *err)
{
    struct label_assembly pairing = {0};
    struct metadata_entry *entry = &item->metadata;
    *item = (struct remote_write_item){.has_series = true, .samples = series};
    tm_buffer_clear(&reader->spelling);
    for (struct protobuf_field field; series.len;) {
        if (!protobuf_take(&series, &field))
            return malformed(err, "a series");
        if (field.tag == V2_LABELS_PACKED)
            TM_TRY(pair_symbols(reader, &pairing, field.bytes, err));
        else if (field.tag == V2_LABELS_SINGLY)
            TM_TRY(pair_symbol(reader, &pairing, field.number, err));
        else if (field.tag == V2_METADATA)
            TM_TRY(read_metadata_2(reader, field.bytes, entry, err));
        reader->exemplars += field.tag == V2_EXEMPLAR;
        reader->histograms += field.tag == V2_HISTOGRAM;
    }
    if (pairing.name)
        return tm_fail(err, TM_INVALID, "a series has a label name without a value");
    item->spelling = tm_buffer_slice(&reader->spelling);

    bool says_something = entry->type != PROMTEXT_UNKNOWN || entry->help.len || entry->unit.len;
    if (says_something && pairing.metric && !pairing.metric->described) {
        pairing.metric->described = true;
        item->has_metadata = true;
        entry->name = pairing.metric->text;
    }
    return TM_OK;
}

enum tm_status remote_write_next(struct remote_write_reader *reader, struct remote_write_item *item,
                                 struct tm_error *err)
{
    item->has_series = false;
    item->has_metadata = false;
    for (struct protobuf_field field; reader->rest.len;) {
        if (!protobuf_take(&reader->rest, &field))
            return malformed(err, "the request");
        if (field.tag == REMOTE_WRITE_SERIES && !reader->version_2)
            return read_series_1(reader, field.bytes, item, err);
        if (field.tag == REMOTE_WRITE_METADATA && !reader->version_2)
            return read_metadata_1(field.bytes, item, err);
        if (field.tag == V2_SERIES && reader->version_2)
            return read_series_2(reader, field.bytes, item, err);
        /* Either version would read the other as empty, and so lose all of it without a word. */
        if (field.tag == V2_SERIES || field.tag == REMOTE_WRITE_SERIES)
            return tm_fail(err, TM_INVALID, "the body is remote write %s, but its Content-Type says %s",
                           reader->version_2 ? "1.0" : "2.0", reader->version_2 ? "2.0" : "1.0");
    }
    return TM_NOT_FOUND;
}

static double double_at(const char *bytes)
{
    uint64_t bits;
    memcpy(&bits, bytes, sizeof bits);
    return tm_from_bits(le64toh(bits));
}

/* A value and a time of six bytes, as from 1971 to 2109: nearly every sample. */
static inline bool read_usual_sample(struct tm_slice bytes, struct tm_sample *sample)
{
    if (bytes.len != USUAL_SAMPLE_BYTES || bytes.ptr[0] != REMOTE_WRITE_SAMPLE_VALUE ||
        bytes.ptr[9] != REMOTE_WRITE_SAMPLE_TIME)
        return false;
    uint64_t groups;
    memcpy(&groups, bytes.ptr + 8, sizeof groups);
    groups = le64toh(groups) >> 16;
    if ((groups & 0x808080808080) != 0x008080808080)
        return false;
    /* Closes the gaps that the continuation bits leave: between bytes, and then between pairs of them. */
    groups = (groups & 0x007F007F007F) | (groups & 0x7F007F007F00) >> 1;
    groups = (groups & 0x3FFF) | (groups & 0x3FFF0000) >> 2 | (groups & 0x3FFF00000000) >> 4;
    *sample = (struct tm_sample){(int64_t)groups, double_at(bytes.ptr + 1)};
    return true;
}

size_t remote_write_guess(const struct remote_write_reader *reader, struct remote_write_guess *guesses, size_t most)
{
    struct tm_slice rest = reader->version_2 ? TM_SLICE("") : reader->rest;
    size_t count = 0;
    for (struct tm_slice series; count < most && rest.len; count++) {
        __builtin_prefetch(rest.ptr + TM_MIN(rest.len, (size_t)READ_AHEAD_BYTES));
        if (*tm_slice_take(&rest, 1).ptr != REMOTE_WRITE_SERIES || !tm_slice_take_sized(&rest, &series) ||
            series.len <= USUAL_FIELD_BYTES)
            break;
        guesses[count].spelling = tm_slice_take(&series, series.len - USUAL_FIELD_BYTES);
        const char *head = tm_slice_take(&series, 2).ptr;
        if (head[0] != REMOTE_WRITE_SAMPLE || head[1] != USUAL_SAMPLE_BYTES ||
            !read_usual_sample(series, &guesses[count].sample))
            break;
    }
    return count;
}

void remote_write_skip_past(struct remote_write_reader *reader, const struct remote_write_guess *guess)
{
    tm_slice_take(&reader->rest,
                  (size_t)(guess->spelling.ptr - reader->rest.ptr) + guess->spelling.len + USUAL_FIELD_BYTES);
}

static enum tm_status read_any_sample(struct tm_slice rest, struct tm_sample *sample, struct tm_error *err)
{
    *sample = (struct tm_sample){0};
    for (struct protobuf_field field = {0}; rest.len;) {
        if (!protobuf_take_any(&rest, &field))
            return malformed(err, "a sample");
        if (field.tag == REMOTE_WRITE_SAMPLE_VALUE)
            sample->value = double_at(field.bytes.ptr);
        else if (field.tag == REMOTE_WRITE_SAMPLE_TIME)
            sample->time_ms = (int64_t)field.number;
        else if (field.tag >> 3 <= 2)
            return tm_fail(err, TM_INVALID, "malformed protobuf: a sample's value or time has the wrong wire type");
    }
    return TM_OK;
}

enum tm_status remote_write_next_sample(struct tm_slice *samples, struct tm_sample *sample, struct tm_error *err)
{
    /* remote_write_next has checked that these fields are whole. */
    for (struct protobuf_field field; samples->len && protobuf_take(samples, &field);)
        if (field.tag == REMOTE_WRITE_SAMPLE)
            return read_usual_sample(field.bytes, sample) ? TM_OK : read_any_sample(field.bytes, sample, err);
    return TM_NOT_FOUND;
}

static enum tm_status read_label(struct tm_slice rest, struct label *label, struct tm_error *err)
{
    *label = (struct label){TM_SLICE(""), TM_SLICE("")};
    for (struct protobuf_field field; rest.len;) {
        if (!protobuf_take(&rest, &field))
            return malformed(err, "a label");
        if (field.tag == REMOTE_WRITE_LABEL_NAME)
            label->name = field.bytes;
        else if (field.tag == REMOTE_WRITE_LABEL_VALUE)
            label->value = field.bytes;
    }
    return TM_OK;
}

enum tm_status remote_write_labels(struct tm_slice spelling, struct tm_buffer *packed, struct tm_error *err)
{
    struct series_draft draft;
    draft.count = 0;
    for (struct protobuf_field field; spelling.len;) {
        struct label label;
        if (!protobuf_take(&spelling, &field) || field.tag != REMOTE_WRITE_LABEL)
            return malformed(err, "a series");
        TM_TRY(read_label(field.bytes, &label, err));
        TM_TRY(series_add(&draft, label, err));
    }
    return series_pack(&draft, packed, err);
}
