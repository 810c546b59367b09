#include "common/prom/label_escape.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/prom/promtext.h"
#include "common/text/utf8.h"

void label_name_escape(struct tm_slice name, struct tm_buffer *out)
{
    if (promtext_plain_name_length(name, false) == name.len && !tm_slice_starts_with(name, "U__")) {
        tm_buffer_add_slice(out, name);
        return;
    }
    tm_buffer_add_text(out, "U__");
    while (name.len) {
        uint32_t character = tm_utf8_take(&name);
        if (character == '_')
            tm_buffer_add_text(out, "__");
        else if (character < 0x80 && isalnum((int)character))
            tm_buffer_add_char(out, (char)character);
        else
            tm_buffer_printf(out, "_%" PRIx32 "_", character);
    }
}

static bool unescape(struct tm_slice rest, struct tm_buffer *out)
{
    while (rest.len) {
        if (rest.ptr[0] != '_' || tm_slice_starts_with(rest, "__")) {
            tm_buffer_add_char(out, rest.ptr[0]);
            tm_slice_take(&rest, rest.ptr[0] == '_' ? 2 : 1);
            continue;
        }
        uint64_t character = 0;
        char bytes[TM_UTF8_MAX_BYTES];
        tm_slice_take(&rest, 1);
        bool is_closed = tm_slice_take_hex(&rest, &character) && tm_slice_take_prefix(&rest, "_");
        const char *end = is_closed ? tm_utf8_put(bytes, character) : NULL;
        if (!end)
            return false;
        tm_buffer_add(out, bytes, (size_t)(end - bytes));
    }
    return true;
}

void label_name_unescape(struct tm_slice text, struct tm_buffer *out)
{
    size_t start = out->len;
    struct tm_slice rest = text;
    if (tm_slice_take_prefix(&rest, "U__") && rest.len && unescape(rest, out))
        return;
    out->len = start;
    tm_buffer_add_slice(out, text);
}
