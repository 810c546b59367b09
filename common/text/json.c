#include "common/text/json.h"

#include <inttypes.h>
#include <math.h>

#include "common/base/printable.h"
#include "common/prom/labels.h"
#include "common/text/number.h"
#include "common/text/utf8.h"

static void start_value(struct tm_json *json)
{
    if (json->after_value)
        tm_buffer_add_char(json->out, ',');
    json->after_value = true;
}

void tm_json_open(struct tm_json *json, char bracket)
{
    start_value(json);
    tm_buffer_add_char(json->out, bracket);
    json->after_value = false;
}

void tm_json_close(struct tm_json *json, char bracket)
{
    tm_buffer_add_char(json->out, bracket);
    json->after_value = true;
}

struct tm_json *tm_json_key_slice(struct tm_json *json, struct tm_slice key)
{
    tm_json_string(json, key);
    tm_buffer_add_char(json->out, ':');
    json->after_value = false;
    return json;
}

struct tm_json *tm_json_key(struct tm_json *json, const char *key)
{
    return tm_json_key_slice(json, tm_slice_of(key));
}

static bool is_plain(unsigned char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* What is not printable is escaped, since JSON is read in terminals too. None of it lies past U+FFFF. */
static void add_special(struct tm_buffer *out, struct tm_slice *text)
{
    const char *start = text->ptr;
    bool valid = tm_utf8_length(*text) > 0;
    uint32_t character = tm_utf8_take(text);
    if (character == '\n')
        tm_buffer_add_text(out, "\\n");
    else if (character == '"' || character == '\\')
        tm_buffer_printf(out, "\\%c", *start);
    else if (valid && tm_character_is_printable(character))
        tm_buffer_add(out, start, (size_t)(text->ptr - start));
    else
        tm_buffer_printf(out, "\\u%04x", character);
}

void tm_json_string(struct tm_json *json, struct tm_slice text)
{
    start_value(json);
    tm_buffer_add_char(json->out, '"');
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && is_plain((unsigned char)text.ptr[plain]))
            plain++;
        tm_buffer_add_slice(json->out, tm_slice_take(&text, plain));
        if (text.len)
            add_special(json->out, &text);
    }
    tm_buffer_add_char(json->out, '"');
}

void tm_json_text(struct tm_json *json, const char *text)
{
    tm_json_string(json, tm_slice_of(text));
}

void tm_json_int(struct tm_json *json, int64_t value)
{
    start_value(json);
    tm_buffer_printf(json->out, "%" PRId64, value);
}

void tm_json_number(struct tm_json *json, double value)
{
    char digits[TM_NUMBER_SIZE];
    tm_json_raw(json, isfinite(value) ? (struct tm_slice){digits, tm_format_double(value, digits)} : TM_SLICE("null"));
}

void tm_json_bool(struct tm_json *json, bool value)
{
    tm_json_raw(json, tm_slice_of(value ? "true" : "false"));
}

void tm_json_raw(struct tm_json *json, struct tm_slice value)
{
    start_value(json);
    tm_buffer_add_slice(json->out, value);
}

void tm_json_labels(struct tm_json *json, struct tm_slice labels)
{
    tm_json_open(json, '{');
    for (struct label label; labels_next(&labels, &label);)
        tm_json_string(tm_json_key_slice(json, label.name), label.value);
    tm_json_close(json, '}');
}
