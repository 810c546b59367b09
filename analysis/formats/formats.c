#include "analysis/formats/formats.h"

#include "analysis/formats/log_reader.h"
#include "analysis/formats/massif.h"
#include "analysis/formats/table.h"

#include <ctype.h>

enum { SIGNATURE_BYTES = 4 << 20 };

static const struct format *const formats[] = {
    &massif_format,       &mprof_format,  &psrecord_format, &pidstat_format,  &sar_format,   &top_format,   &ps_format,
    &docker_stats_format, &jvm_gc_format, &go_gc_format,    &labelled_format, &dated_format, &table_format,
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

const struct format *formats_recognise(struct tm_slice text, const struct format_options *options)
{
    struct tm_slice head = tm_slice_take(&text, SIGNATURE_BYTES);
    const struct format *const *format = formats;
    while (!suits(*format, options) || !(*format)->recognises(head, options))
        format++;
    return *format;
}

bool formats_is_specific(const struct format *format)
{
    return format != &labelled_format && format != &dated_format && format != &table_format;
}

enum tm_status formats_read(struct tm_slice text, const struct format_options *options, struct recording_set *out,
                            struct tm_error *err)
{
    const struct format *format = formats_recognise(text, options);
    return format->read ? format->read(text, options, out, err) : log_read(format, text, options, out, err);
}
