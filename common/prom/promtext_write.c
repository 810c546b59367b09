#include "common/prom/promtext.h"
#include "common/text/number.h"

static bool is_plain(struct tm_slice name, bool of_metric)
{
    return name.len && promtext_plain_name_length(name, of_metric) == name.len;
}

/* The length of the front part that goes out as it is. */
static size_t verbatim_length(struct tm_slice text, bool in_quotes)
{
    size_t at = 0;
    while (at < text.len) {
        unsigned char c = (unsigned char)text.ptr[at];
        size_t length = c < 0x80 ? 1 : tm_utf8_length((struct tm_slice){text.ptr + at, text.len - at});
        if (length == 0 || c == '\\' || c == '\n' || (c == '"' && in_quotes))
            break;
        at += length;
    }
    return at;
}

static const char *replacement(char c)
{
    switch (c) {
    case '\\':
        return "\\\\";
    case '\n':
        return "\\n";
    case '"':
        return "\\\"";
    default:
        return "\xEF\xBF\xBD";
    }
}

static void write_escaped(struct tm_buffer *out, struct tm_slice text, bool in_quotes)
{
    while (text.len) {
        tm_buffer_add_slice(out, tm_slice_take(&text, verbatim_length(text, in_quotes)));
        if (text.len)
            tm_buffer_add_text(out, replacement(*tm_slice_take(&text, 1).ptr));
    }
}

static void write_quoted(struct tm_buffer *out, struct tm_slice text)
{
    tm_buffer_add_char(out, '"');
    write_escaped(out, text, true);
    tm_buffer_add_char(out, '"');
}

static void write_name(struct tm_buffer *out, struct tm_slice name, bool of_metric)
{
    if (is_plain(name, of_metric))
        tm_buffer_add_slice(out, name);
    else
        write_quoted(out, name);
}

void promtext_write_label(struct tm_buffer *out, struct label label)
{
    write_name(out, label.name, false);
    tm_buffer_add_char(out, '=');
    write_quoted(out, label.value);
}

void promtext_write_series(struct tm_buffer *out, struct tm_slice labels)
{
    bool in_braces = false;
    if (labels.len == 0)
        tm_buffer_add_text(out, "{}");
    for (struct label label; labels_next(&labels, &label);) {
        bool is_metric = tm_slice_equal(label.name, TM_SLICE(LABEL_METRIC_NAME));
        if (is_metric && is_plain(label.value, true)) {
            tm_buffer_add_slice(out, label.value);
            continue;
        }
        tm_buffer_add_char(out, in_braces ? ',' : '{');
        in_braces = true;
        if (is_metric)
            write_quoted(out, label.value);
        else
            promtext_write_label(out, label);
    }
    if (in_braces)
        tm_buffer_add_char(out, '}');
}

static void end_line(struct tm_buffer *out, int64_t time_ms)
{
    if (time_ms != PROMTEXT_NO_TIME) {
        char digits[TM_NUMBER_SIZE];
        tm_buffer_add_char(out, ' ');
        tm_buffer_add(out, digits, tm_format_i64(time_ms, digits));
    }
    tm_buffer_add_char(out, '\n');
}

void promtext_write_value(struct tm_buffer *out, double value, int64_t time_ms)
{
    char digits[TM_NUMBER_SIZE];
    tm_buffer_add_char(out, ' ');
    tm_buffer_add(out, digits, tm_format_double(value, digits));
    end_line(out, time_ms);
}

void promtext_write_sample(struct tm_buffer *out, struct tm_slice labels, double value, int64_t time_ms)
{
    promtext_write_series(out, labels);
    promtext_write_value(out, value, time_ms);
}

void promtext_write_stale(struct tm_buffer *out, struct tm_slice labels, int64_t time_ms)
{
    tm_buffer_add_text(out, "# STALE ");
    promtext_write_series(out, labels);
    end_line(out, time_ms);
}

void promtext_write_metadata(struct tm_buffer *out, struct tm_slice name, enum promtext_type type, struct tm_slice help)
{
    if (help.len) {
        tm_buffer_add_text(out, "# HELP ");
        write_name(out, name, true);
        tm_buffer_add_char(out, ' ');
        write_escaped(out, help, false);
        tm_buffer_add_char(out, '\n');
    }
    bool classic =
        type == PROMTEXT_COUNTER || type == PROMTEXT_GAUGE || type == PROMTEXT_HISTOGRAM || type == PROMTEXT_SUMMARY;
    tm_buffer_add_text(out, "# TYPE ");
    write_name(out, name, true);
    tm_buffer_printf(out, " %s\n", classic ? promtext_type_name(type) : "untyped");
}
