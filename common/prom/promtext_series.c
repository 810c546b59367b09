#include "common/prom/promtext.h"
#include "common/prom/promtext_syntax.h"

enum { EXCERPT_BYTES = 32 };

size_t promtext_plain_name_length(struct tm_slice text, bool of_metric)
{
    /* A bit for each byte, since a branch between letters and underscores would be guessed wrong in every name. */
    const uint64_t digits = UINT64_C(0x3FF) << '0';
    const uint64_t letters = UINT64_C(0x3FFFFFF) << ('A' - 64) | UINT64_C(0x3FFFFFF) << ('a' - 64);
    const uint64_t allowed[4] = {digits | (uint64_t)of_metric << ':', letters | UINT64_C(1) << ('_' - 64)};
    const unsigned char *bytes = (const unsigned char *)text.ptr;
    if (text.len && bytes[0] >= '0' && bytes[0] <= '9')
        return 0;
    size_t length = 0;
    while (length < text.len && allowed[bytes[length] / 64] >> bytes[length] % 64 & 1)
        length++;
    return length;
}

void promtext_expected(struct tm_error *err, const char *what, struct tm_slice rest)
{
    struct tm_slice excerpt = {rest.ptr, 0};
    struct tm_slice after = rest;
    while (excerpt.len < EXCERPT_BYTES && tm_utf8_length(after) && (unsigned char)*after.ptr >= ' ')
        excerpt.len += tm_slice_take(&after, tm_utf8_length(after)).len;

    if (rest.len == 0)
        tm_error_set(err, "expected %s, found the end of the line", what);
    else if (excerpt.len == 0)
        tm_error_set(err, "expected %s, found the byte 0x%02X", what, (unsigned char)*rest.ptr);
    else
        tm_error_set(err, "expected %s, found '%.*s'", what, TM_SLICE_ARG(excerpt));
}

bool promtext_take_quoted(struct tm_slice *rest, struct tm_slice *out)
{
    if (rest->len == 0 || *rest->ptr != '"')
        return false;
    for (size_t at = 1; at < rest->len; at += rest->ptr[at] == '\\' ? 2 : 1) {
        if (rest->ptr[at] == '"') {
            *out = (struct tm_slice){rest->ptr + 1, at - 1};
            tm_slice_take(rest, at + 1);
            return true;
        }
    }
    return false;
}

void promtext_unescape(struct tm_slice text, struct tm_buffer *out)
{
    while (text.len) {
        if (tm_slice_take_prefix(&text, "\\n"))
            tm_buffer_add_char(out, '\n');
        else if (tm_slice_take_prefix(&text, "\\\""))
            tm_buffer_add_char(out, '"');
        else if (tm_slice_take_prefix(&text, "\\\\"))
            tm_buffer_add_char(out, '\\');
        else
            tm_buffer_add_slice(out, tm_slice_take(&text, 1));
    }
}

static enum tm_status take_string(struct tm_slice *rest, struct tm_buffer *unescaped, struct tm_slice *out,
                                  struct tm_error *err)
{
    if (!promtext_take_quoted(rest, out))
        return tm_slice_starts_with(*rest, "\"") ? tm_fail(err, TM_INVALID, "a quote is not closed")
                                                 : promtext_fail(err, "a label value in double quotes", *rest);
    if (!memchr(out->ptr, '\\', out->len))
        return TM_OK;
    /* Room for all that can follow, so that the buffer never moves under the labels that point into it. */
    if (unescaped->len == 0 && !tm_buffer_reserve(unescaped, out->len + rest->len + 1))
        return tm_fail_memory(err);
    size_t start = unescaped->len;
    promtext_unescape(*out, unescaped);
    *out = (struct tm_slice){unescaped->data + start, unescaped->len - start};
    return TM_OK;
}

/* name="value", "name"="value", or the metric's "name". */
static enum tm_status take_label(struct tm_slice *rest, struct tm_buffer *unescaped, struct label *label,
                                 struct tm_error *err)
{
    bool quoted = tm_slice_starts_with(*rest, "\"");
    if (quoted)
        TM_TRY(take_string(rest, unescaped, &label->name, err));
    else if ((label->name = tm_slice_take(rest, promtext_plain_name_length(*rest, false))).len == 0)
        return promtext_fail(err, "a label name or '}'", *rest);

    tm_slice_skip_blanks(rest);
    if (tm_slice_take_prefix(rest, "=")) {
        tm_slice_skip_blanks(rest);
        return take_string(rest, unescaped, &label->value, err);
    }
    if (!quoted)
        return promtext_fail(err, "'=' after the label name", *rest);
    *label = (struct label){TM_SLICE(LABEL_METRIC_NAME), label->name};
    return TM_OK;
}

/* What follows the opening brace. */
static enum tm_status take_labels(struct tm_slice *rest, struct series_draft *draft, struct tm_buffer *unescaped,
                                  struct tm_error *err)
{
    for (tm_slice_skip_blanks(rest); !tm_slice_take_prefix(rest, "}"); tm_slice_skip_blanks(rest)) {
        struct label label;
        TM_TRY(take_label(rest, unescaped, &label, err));
        TM_TRY(series_add(draft, label, err));
        tm_slice_skip_blanks(rest);
        if (!tm_slice_take_prefix(rest, ",") && !tm_slice_starts_with(*rest, "}"))
            return promtext_fail(err, "',' or '}' after the label", *rest);
    }
    return TM_OK;
}

enum tm_status promtext_take_series(struct tm_slice *rest, struct series_draft *draft, struct tm_buffer *unescaped,
                                    struct tm_error *err)
{
    draft->count = 0;
    struct tm_slice name = tm_slice_take(rest, promtext_plain_name_length(*rest, true));
    if (name.len)
        TM_TRY(series_add(draft, (struct label){TM_SLICE(LABEL_METRIC_NAME), name}, err));

    struct tm_slice braces = *rest;
    tm_slice_skip_blanks(&braces);
    if (!tm_slice_take_prefix(&braces, "{"))
        return name.len ? TM_OK : promtext_fail(err, "a metric name", *rest);
    *rest = braces;
    return take_labels(rest, draft, unescaped, err);
}

enum tm_status promtext_labels(struct tm_slice series, struct tm_buffer *packed, struct tm_error *err)
{
    struct series_draft draft;
    struct tm_buffer unescaped = {0};
    enum tm_status status = promtext_take_series(&series, &draft, &unescaped, err);
    tm_slice_skip_blanks(&series);
    if (status == TM_OK && series.len)
        status = promtext_fail(err, "'{' or a value after the metric name or its labels", series);
    if (status == TM_OK)
        status = series_pack(&draft, packed, err);
    tm_buffer_free(&unescaped);
    return status;
}
