#include "reporter/probes/relay.h"

#include "common/prom/series.h"
#include "model/dialect.h"
#include "reporter/naming/name.h"

/* Our own labels must still fit, or the collector would refuse the whole batch. */
enum { SPARE_LABELS = 32, MAX_LABEL_BYTES = SERIES_MAX_BYTES / 2 };

struct relay {
    struct samples *samples;
    struct tm_slice address;
    bool adding;              /* the first reading only checks */
    struct tm_slice repeated; /* the first series that was there already */
    struct tm_buffer name;
    struct tm_buffer text;
};

static bool has_label(const struct label *labels, size_t count, const char *prefix, struct tm_slice name)
{
    for (size_t i = 0; i < count; i++) {
        struct tm_slice rest = labels[i].name;
        if (tm_slice_take_prefix(&rest, prefix) && tm_slice_equal(rest, name))
            return true;
    }
    return false;
}

/* A label that the reporter sets too is renamed, which must not make two of one name. */
static enum tm_status check_renaming(const struct label *labels, size_t count, const struct samples *samples,
                                     struct tm_error *err)
{
    struct tm_slice common = samples_common_labels(samples);
    for (struct label label; labels_next(&common, &label);) {
        if (has_label(labels, count, "", label.name) && has_label(labels, count, "exported_", label.name))
            return tm_fail(err, TM_INVALID, "the labels %.*s and exported_%.*s clash with the reporter's own",
                           TM_SLICE_ARG(label.name), TM_SLICE_ARG(label.name));
    }
    return TM_OK;
}

static enum tm_status take_sample(struct relay *relay, const struct promtext_line *line, struct tm_error *err)
{
    TM_TRY(promtext_labels(line->series, &relay->text, err));
    struct label labels[SERIES_MAX_LABELS];
    size_t count = 0;
    for (struct tm_slice rest = tm_buffer_slice(&relay->text);
         count < SERIES_MAX_LABELS && labels_next(&rest, &labels[count]);)
        count++;
    if (relay->text.failed || !count)
        return tm_fail_memory(err);
    if (count > SERIES_MAX_LABELS - SPARE_LABELS || relay->text.len > MAX_LABEL_BYTES)
        return tm_fail(err, TM_LIMIT, "a relayed series may have %d labels, of %d bytes together",
                       SERIES_MAX_LABELS - SPARE_LABELS, MAX_LABEL_BYTES);

    if (!relay->adding)
        return check_renaming(labels, count, relay->samples, err);
    static const char *const of_address[] = {DIALECT_INSTANCE, DIALECT_JOB};
    for (size_t i = 0; relay->address.len && i < TM_COUNT(of_address); i++) {
        struct tm_slice name = tm_slice_of(of_address[i]);
        if (!has_label(labels, count, "", name) && !labels_get(samples_common_labels(relay->samples), name).len)
            labels[count++] = (struct label){name, relay->address};
    }
    samples_label(relay->samples, labels + 1, count - 1);
    if (!samples_add_named(relay->samples, labels[0].value, line->value) && !relay->repeated.len)
        relay->repeated = line->series;
    return TM_OK;
}

static void take_description(struct relay *relay, const struct promtext_line *line)
{
    promtext_unescape(line->name, &relay->name);
    struct tm_slice name = tm_buffer_slice(&relay->name);
    if (!name.len)
        return;
    if (line->kind == PROMTEXT_HELP) {
        promtext_unescape(line->text, &relay->text);
        samples_set_help(relay->samples, name, tm_buffer_slice(&relay->text));
    } else {
        samples_set_type(relay->samples, name, line->type);
    }
}

static enum tm_status take_lines(struct relay *relay, struct promtext_reader reader, struct tm_error *err)
{
    enum tm_status status;
    for (struct promtext_line line; (status = promtext_next(&reader, &line, err)) == TM_OK;) {
        tm_buffer_clear(&relay->name);
        tm_buffer_clear(&relay->text);
        if (line.kind == PROMTEXT_SAMPLE)
            status = take_sample(relay, &line, err);
        else if (relay->adding && (line.kind == PROMTEXT_HELP || line.kind == PROMTEXT_TYPE))
            take_description(relay, &line);
        if (status != TM_OK)
            return tm_wrap(err, status, "line %zu", reader.line_number);
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

enum tm_status relay_text(struct tm_slice text, struct tm_slice content_type, struct samples *samples,
                          struct tm_error *err)
{
    return relay_page(text, content_type, TM_SLICE(""), samples, err);
}

enum tm_status relay_page(struct tm_slice text, struct tm_slice content_type, struct tm_slice address,
                          struct samples *samples, struct tm_error *err)
{
    struct promtext_reader reader = promtext_reader_of(text, promtext_format_of(content_type, text));
    struct relay relay = {.samples = samples, .address = address};
    enum tm_status status = take_lines(&relay, reader, err);
    relay.adding = true;
    if (status == TM_OK)
        status = take_lines(&relay, reader, err);
    if (status == TM_OK && relay.repeated.len)
        status = tm_fail(err, TM_INVALID, "%s is given twice: " SAMPLES_REPEAT_ADVICE, name_of(relay.repeated).text);
    tm_buffer_free(&relay.name);
    tm_buffer_free(&relay.text);
    return status;
}
