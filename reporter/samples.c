#include "reporter/samples.h"

#include <stdlib.h>

#include "common/base/map.h"
#include "common/proc/fields.h"
#include "common/prom/series.h"

#define NONE UINT32_MAX

enum {
    FIRST_SLOT_COUNT = 256,
    MAX_TEXT_BYTES_PER_SERIES = 1024, /* on average: bounds the memory that long labels can take */
};

/* A part of samples->text, which moves as it grows. */
struct text_span {
    uint32_t start;
    uint32_t len;
};

/* All samples of one name, chained in order of arrival. */
struct metric_samples {
    struct text_span opening; /* `name{`, or `{"name",` for a name that needs quotes */
    struct text_span help;
    const char *own_help; /* in its place, for a metric of the table */
    enum promtext_type type;
    uint64_t hash;
    uint32_t first;
    uint32_t last;
};

struct held_sample {
    uint64_t hash; /* of name and labels; stands for the series */
    double value;
    int64_t time_ms; /* PROMTEXT_NO_TIME: that of the whole set */
    struct text_span labels;
    uint32_t next;
};

struct samples {
    struct tm_slice common_labels;
    size_t max_series;
    size_t omitted;
    bool failed;

    struct tm_buffer text;
    struct text_span labels; /* of the samples to come; empty while they are not yet written */
    uint64_t labels_hash;

    struct tm_map names; /* numbers the families */
    struct metric_samples *families;
    size_t family_capacity;
    uint32_t family_of[METRIC_ID_COUNT];

    struct held_sample *items;
    size_t count;
    size_t capacity;
    uint32_t *slots; /* open addressing by hash: an item's index plus one */
    size_t slot_count;
};

struct samples *samples_new(struct tm_slice common_labels, size_t max_series)
{
    struct samples *samples = calloc(1, sizeof *samples);
    if (!samples)
        return NULL;
    samples->common_labels = common_labels;
    samples->max_series = max_series;
    samples_clear(samples);
    return samples;
}

void samples_free(struct samples *samples)
{
    if (!samples)
        return;
    tm_buffer_free(&samples->text);
    tm_map_free(&samples->names);
    free(samples->families);
    free(samples->items);
    free(samples->slots);
    free(samples);
}

void samples_clear(struct samples *samples)
{
    samples->count = samples->omitted = 0;
    samples->failed = false;
    samples->labels = (struct text_span){0};
    tm_buffer_clear(&samples->text);
    tm_map_free(&samples->names);
    for (size_t id = 0; id < METRIC_ID_COUNT; id++)
        samples->family_of[id] = NONE;
    if (samples->slots)
        memset(samples->slots, 0, samples->slot_count * sizeof *samples->slots);
}

struct tm_slice samples_common_labels(const struct samples *samples)
{
    return samples->common_labels;
}

static struct tm_slice text_of(const struct samples *samples, struct text_span span)
{
    return (struct tm_slice){tm_buffer_slice(&samples->text).ptr + span.start, span.len};
}

static struct text_span span_since(const struct samples *samples, size_t start)
{
    return (struct text_span){(uint32_t)start, (uint32_t)(samples->text.len - start)};
}

static struct text_span keep_text(struct samples *samples, struct tm_slice text)
{
    size_t start = samples->text.len;
    tm_buffer_add_slice(&samples->text, text);
    return span_since(samples, start);
}

static bool is_full(const struct samples *samples)
{
    return samples->count >= samples->max_series || samples->names.count >= samples->max_series * 2 ||
           samples->text.len / MAX_TEXT_BYTES_PER_SERIES >= samples->max_series;
}

static void use_labels(struct samples *samples, struct text_span labels)
{
    samples->labels = labels;
    samples->labels_hash = tm_hash(text_of(samples, labels), 0);
}

static void write_label(struct tm_buffer *text, size_t start, struct label label)
{
    if (text->len > start)
        tm_buffer_add_char(text, ',');
    promtext_write_label(text, label);
}

void samples_label(struct samples *samples, const struct label *labels, size_t count)
{
    if (is_full(samples)) {
        samples->labels_hash = 0; /* so that no other series is taken for this one */
        return;
    }
    size_t start = samples->text.len;
    struct tm_slice common = samples->common_labels;
    for (struct label label; labels_next(&common, &label);)
        write_label(&samples->text, start, label);

    for (size_t i = 0; i < count; i++) {
        struct label label = labels[i];
        struct tm_slice common_value = labels_get(samples->common_labels, label.name);
        if (!label.value.len || tm_slice_equal(label.value, common_value))
            continue;
        char renamed[sizeof "exported_" + SERIES_MAX_NAME_BYTES];
        if (common_value.len) {
            snprintf(renamed, sizeof renamed, "exported_%.*s", TM_SLICE_ARG(label.name));
            label.name = tm_slice_of(renamed);
        }
        write_label(&samples->text, start, label);
    }
    use_labels(samples, span_since(samples, start));
}

static struct text_span write_opening(struct samples *samples, struct tm_slice name)
{
    struct tm_buffer *text = &samples->text;
    size_t start = text->len;
    if (promtext_plain_name_length(name, true) == name.len) {
        tm_buffer_add_slice(text, name);
        tm_buffer_add_char(text, '{');
        return span_since(samples, start);
    }

    struct tm_buffer packed = {0};
    labels_add(&packed, label_of(LABEL_METRIC_NAME, name));
    promtext_write_series(text, tm_buffer_slice(&packed));
    samples->failed |= packed.failed;
    tm_buffer_free(&packed);
    if (!samples_failed(samples))
        text->data[text->len - 1] = ','; /* for the closing brace */
    return span_since(samples, start);
}

/* NULL when the set is full, or without memory. */
static struct metric_samples *family_named(struct samples *samples, struct tm_slice name)
{
    if (is_full(samples))
        return NULL;
    size_t known = samples->names.count;
    size_t number = TM_RESERVE(samples->families, samples->family_capacity, known + 1)
                        ? tm_map_add(&samples->names, name)
                        : TM_MAP_NONE;
    if (number == TM_MAP_NONE) {
        samples->failed = true;
        return NULL;
    }
    if (number == known) {
        samples->families[number] =
            (struct metric_samples){.opening = write_opening(samples, name), .hash = tm_hash(name, 0), .first = NONE};
    }
    return &samples->families[number];
}

static uint32_t *slot_for(const struct samples *samples, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &samples->slots[at & (samples->slot_count - 1)];
        if (!*slot || samples->items[*slot - 1].hash == hash)
            return slot;
    }
}

static bool make_room(struct samples *samples)
{
    if (!TM_RESERVE(samples->items, samples->capacity, samples->count + 1))
        return false;
    if (samples->count * 2 < samples->slot_count)
        return true;

    size_t slot_count = TM_MAX(samples->slot_count * 2, (size_t)FIRST_SLOT_COUNT);
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(samples->slots);
    samples->slots = slots;
    samples->slot_count = slot_count;
    for (size_t i = 0; i < samples->count; i++)
        *slot_for(samples, samples->items[i].hash) = (uint32_t)i + 1;
    return true;
}

static size_t a_little_over(size_t count)
{
    return count + count / 16;
}

void samples_reserve_like(struct samples *samples, const struct samples *model)
{
    samples->failed |= !TM_RESERVE(samples->items, samples->capacity, a_little_over(model->count)) ||
                       !TM_RESERVE(samples->families, samples->family_capacity, a_little_over(model->names.count)) ||
                       !tm_buffer_reserve(&samples->text, a_little_over(model->text.len));
}

/* False for a series that is there already. */
static bool append(struct samples *samples, struct metric_samples *family, double value, int64_t time_ms)
{
    if (!samples->labels.len)
        samples_label(samples, NULL, 0);
    if (!family || is_full(samples)) {
        samples->omitted++;
        return true;
    }
    if (!make_room(samples)) {
        samples->failed = true;
        return true;
    }
    uint64_t hash = samples->labels_hash + family->hash;
    uint32_t *slot = slot_for(samples, hash);
    if (*slot)
        return false;

    uint32_t index = (uint32_t)samples->count++;
    samples->items[index] = (struct held_sample){hash, value, time_ms, samples->labels, NONE};
    *slot = index + 1;
    *(family->first == NONE ? &family->first : &samples->items[family->last].next) = index;
    family->last = index;
    return true;
}

static void describe(struct samples *samples, struct metric_samples *family, struct tm_slice help,
                     enum promtext_type type)
{
    if (family && !family->help.len)
        family->help = keep_text(samples, help);
    if (family && family->type == PROMTEXT_UNKNOWN)
        family->type = type;
}

static struct metric_samples *family_of(struct samples *samples, enum metric_id id)
{
    if (samples->family_of[id] != NONE)
        return &samples->families[samples->family_of[id]];

    struct tm_slice name = tm_slice_of(metric_rows[id].name);
    struct metric_samples *family = family_named(samples, name);
    describe(samples, family, TM_SLICE(""), tm_slice_ends_with(name, "_total") ? PROMTEXT_COUNTER : PROMTEXT_GAUGE);
    if (family) {
        family->own_help = metric_rows[id].help;
        samples->family_of[id] = (uint32_t)(family - samples->families);
    }
    return family;
}

void samples_add(struct samples *samples, enum metric_id id, double value)
{
    append(samples, family_of(samples, id), value, PROMTEXT_NO_TIME);
}

void samples_add_known(struct samples *samples, enum metric_id id, uint64_t value)
{
    if (value != PROC_ABSENT)
        samples_add(samples, id, (double)value);
}

void samples_add_sizable(struct samples *samples, enum metric_id id, uint64_t bytes)
{
    if (bytes >= SAMPLES_SIZABLE_BYTES)
        samples_add_known(samples, id, bytes);
}

void samples_correct(struct samples *samples, enum metric_id id, double value)
{
    const struct metric_samples *family = family_of(samples, id);
    uint32_t slot = family && samples->count ? *slot_for(samples, samples->labels_hash + family->hash) : 0;
    if (slot)
        samples->items[slot - 1].value = value;
}

bool samples_add_named(struct samples *samples, struct tm_slice name, double value)
{
    /* The series that applications are asked to write should not need a description from each of them. */
    bool ours = tm_slice_is(name, metric_rows[METRIC_UPDATES].name);
    return append(samples, ours ? family_of(samples, METRIC_UPDATES) : family_named(samples, name), value,
                  PROMTEXT_NO_TIME);
}

void samples_set_help(struct samples *samples, struct tm_slice name, struct tm_slice help)
{
    describe(samples, family_named(samples, name), help, PROMTEXT_UNKNOWN);
}

void samples_set_type(struct samples *samples, struct tm_slice name, enum promtext_type type)
{
    describe(samples, family_named(samples, name), TM_SLICE(""), type);
}

struct tm_slice samples_merge(struct samples *samples, const struct samples *from, int64_t time_ms)
{
    struct tm_slice repeated = TM_SLICE("");
    for (size_t number = 0; number < from->names.count; number++) {
        const struct metric_samples *theirs = &from->families[number];
        struct metric_samples *ours = family_named(samples, from->names.keys[number]);
        describe(samples, ours, text_of(from, theirs->help), theirs->type);
        if (ours && theirs->own_help)
            ours->own_help = theirs->own_help;
        for (uint32_t i = theirs->first; i != NONE; i = from->items[i].next) {
            if (!is_full(samples))
                use_labels(samples, keep_text(samples, text_of(from, from->items[i].labels)));
            if (!append(samples, ours, from->items[i].value, time_ms))
                repeated = from->names.keys[number];
        }
    }
    samples->labels = (struct text_span){0};
    return repeated;
}

size_t samples_count(const struct samples *samples)
{
    return samples->count;
}

size_t samples_omitted(const struct samples *samples)
{
    return samples->omitted;
}

void samples_omit(struct samples *samples, size_t count)
{
    samples->omitted += count;
}

bool samples_failed(const struct samples *samples)
{
    return samples->failed || samples->text.failed;
}

static void write_series(const struct samples *samples, const struct metric_samples *family,
                         const struct held_sample *sample, struct tm_buffer *out)
{
    tm_buffer_add_slice(out, text_of(samples, family->opening));
    tm_buffer_add_slice(out, text_of(samples, sample->labels));
    tm_buffer_add_char(out, '}');
}

static void write_description(const struct samples *samples, size_t number, struct tm_buffer *out)
{
    const struct metric_samples *family = &samples->families[number];
    struct tm_slice help = family->own_help ? tm_slice_of(family->own_help) : text_of(samples, family->help);
    if (help.len || family->type != PROMTEXT_UNKNOWN)
        promtext_write_metadata(out, samples->names.keys[number], family->type, help);
}

bool samples_write_part(const struct samples *samples, int64_t time_ms, size_t until_bytes, struct samples_cursor *at,
                        struct tm_buffer *out)
{
    for (; at->metric < samples->names.count; at->metric++, at->begun = false) {
        const struct metric_samples *family = &samples->families[at->metric];
        if (!at->begun) {
            write_description(samples, at->metric, out);
            at->sample = family->first;
            at->begun = true;
        }
        for (; at->sample != NONE; at->sample = samples->items[at->sample].next) {
            if (out->len >= until_bytes)
                return true;
            const struct held_sample *sample = &samples->items[at->sample];
            bool own_time = sample->time_ms != PROMTEXT_NO_TIME && time_ms != PROMTEXT_NO_TIME;
            if (own_time && sample->time_ms == SAMPLES_ALREADY_SENT)
                continue;
            write_series(samples, family, sample, out);
            promtext_write_value(out, sample->value, own_time ? sample->time_ms : time_ms);
        }
    }
    return false;
}

void samples_write(const struct samples *samples, int64_t time_ms, struct tm_buffer *out)
{
    samples_write_part(samples, time_ms, SIZE_MAX, &(struct samples_cursor){0}, out);
}

void samples_write_stale(const struct samples *previous, const struct samples *current, int64_t time_ms,
                         struct tm_buffer *out)
{
    for (size_t number = 0; number < previous->names.count; number++) {
        const struct metric_samples *family = &previous->families[number];
        for (uint32_t i = family->first; i != NONE; i = previous->items[i].next) {
            if (current->count && *slot_for(current, previous->items[i].hash))
                continue;
            tm_buffer_add_text(out, "# STALE ");
            write_series(previous, family, &previous->items[i], out);
            tm_buffer_printf(out, " %lld\n", (long long)time_ms);
        }
    }
}
