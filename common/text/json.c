#include "common/text/json.h"

#include <inttypes.h>
#include <math.h>

#include "common/prom/labels.h"
#include "common/text/number.h"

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
    return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
}

static void add_special(struct tm_buffer *out, struct tm_slice *text)
{
    size_t length = tm_utf8_length(*text);
    struct tm_slice character = tm_slice_take(text, TM_MAX(length, 1));
    if (length == 0)
        tm_buffer_add_text(out, "\\ufffd");
    else if (length > 1)
        tm_buffer_add_slice(out, character);
    else if (character.ptr[0] == '\n')
        tm_buffer_add_text(out, "\\n");
    else if (character.ptr[0] < ' ')
        tm_buffer_printf(out, "\\u%04x", (unsigned)character.ptr[0]);
    else
        tm_buffer_printf(out, "\\%c", character.ptr[0]);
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
