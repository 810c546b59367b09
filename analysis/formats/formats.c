#include "analysis/formats/formats.h"

#include "analysis/formats/log_reader.h"
#include "analysis/formats/massif.h"
#include "analysis/formats/table.h"
#include "common/text/text_input.h"

#include <ctype.h>

enum { SIGNATURE_BYTES = 1 << 20, AMPLE_SAMPLES = 20, STRAY_RATIO = 5 };

static const struct format *const formats[] = {
    &massif_format, &mprof_format,    &psrecord_format, &pidstat_format,      &sar_format,
    &top_format,    &ps_format,       &free_format,     &docker_stats_format, &jvm_gc_format,
    &go_gc_format,  &labelled_format, &dated_format,    &table_format,
};

/* Flags that speak of a table's columns make a table of any file that has no such column of its own. */
static bool suits(const struct format *format, const struct format_options *options)
{
    if (format == &table_format)
        return true;
    if (options->time_column)
        return false;
    if (!options->value_column || format == &dated_format)
        return true;
    return format->column && !isdigit((unsigned char)options->value_column[0]);
}

static enum tm_status read_as(const struct format *format, struct tm_slice text, const struct format_options *options,
                              struct recording_set *out, struct tm_error *err)
{
    return format->read ? format->read(text, options, out, err) : log_read(format, text, options, out, err);
}

/* 0 if the format cannot read it. */
static size_t count_samples(const struct format *format, struct tm_slice head, struct format_options options)
{
    struct recording_set set = {0};
    struct tm_error ignored;
    size_t count = 0;
    options.where = NULL;
    if (read_as(format, head, &options, &set, &ignored) == TM_OK)
        for (size_t i = 0; i < set.count; i++)
            count += set.items[i].count;
    recording_set_free(&set);
    return count;
}

const struct format *formats_recognise(struct tm_slice text, const struct format_options *options)
{
    struct tm_slice head = tm_slice_take(&text, SIGNATURE_BYTES);
    const char *last_break = text.len ? memrchr(head.ptr, '\n', head.len) : NULL;
    head.len = last_break ? (size_t)(last_break - head.ptr) : head.len;

    /* A stray line can bear a signature. So a log with only a few samples yields to a format that finds many more. */
    const struct format *best = NULL;
    size_t best_count = 0;
    for (size_t i = 0; i < TM_COUNT(formats); i++) {
        const struct format *format = formats[i];
        if (!suits(format, options) || !format->recognises(head, options))
            continue;
        if (!best && format->read)
            return format;
        size_t count = count_samples(format, head, *options);
        if (!best || count > STRAY_RATIO * best_count) {
            best = format;
            best_count = count;
        }
        if (best_count == 0 || best_count >= AMPLE_SAMPLES)
            break;
    }
    return best;
}

bool formats_is_specific(const struct format *format)
{
    return format != &labelled_format && format != &dated_format && format != &table_format;
}

enum tm_status formats_read(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                            struct tm_error *err)
{
    struct tm_buffer copy = {0};
    struct tm_slice plain = text;
    if (!text_is_plain(text)) {
        tm_buffer_add_slice(&copy, text);
        if (copy.failed)
            return tm_fail_memory(err);
        text_make_plain(&copy);
        plain = tm_buffer_slice(&copy);
    }
    const struct format *format = formats_recognise(plain, options);
    if (format == &table_format) /* where a no-break space parts thousands, and not cells */
        plain = text;
    enum tm_status status = read_as(format, plain, options, out, err);
    tm_buffer_free(&copy);
    return status;
}
