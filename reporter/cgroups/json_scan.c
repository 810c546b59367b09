#include "reporter/cgroups/json_scan.h"

/* Takes all up to the next comma, colon or closing bracket of this level, and drops that mark. */
static struct tm_slice take_value(struct tm_slice *rest)
{
    size_t len = 0;
    size_t depth = 0;
    for (bool quoted = false; len < rest->len; len++) {
        char c = rest->ptr[len];
        bool closes = c == '}' || c == ']';
        if (c == '"')
            quoted = !quoted;
        else if (quoted)
            len += c == '\\';
        else if (!depth && (closes || c == ',' || c == ':'))
            break;
        else if (closes)
            depth--;
        else
            depth += c == '{' || c == '[';
    }
    struct tm_slice value = tm_slice_trim(tm_slice_take(rest, len));
    tm_slice_take(rest, 1);
    return value;
}

struct tm_slice json_scan_string(struct tm_slice value)
{
    if (!tm_slice_take_prefix(&value, "\"") || !tm_slice_ends_with(value, "\""))
        return TM_SLICE("");
    value.len--;
    return value;
}

struct tm_slice json_scan_member(struct tm_slice object, const char *key)
{
    object = tm_slice_trim(object);
    for (bool opened = tm_slice_take_prefix(&object, "{"); opened && object.len;) {
        struct tm_slice name = json_scan_string(take_value(&object));
        struct tm_slice value = take_value(&object);
        if (tm_slice_is(name, key))
            return value;
    }
    return TM_SLICE("");
}

bool json_scan_element(struct tm_slice *array, struct tm_slice *element)
{
    *array = tm_slice_trim(*array);
    tm_slice_take_prefix(array, "[");
    *element = take_value(array);
    return element->len > 0;
}
