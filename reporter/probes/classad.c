#include "reporter/probes/classad.h"

#include <ctype.h>

#include "common/text/number.h"

bool classad_take(struct tm_slice *rest, struct tm_slice *ad)
{
    *ad = TM_SLICE("");
    for (struct tm_slice line; tm_slice_take_line(rest, &line);) {
        if (tm_slice_trim(line).len) {
            const char *start = ad->len ? ad->ptr : line.ptr;
            *ad = (struct tm_slice){start, (size_t)(line.ptr + line.len - start)};
        } else if (ad->len) {
            break;
        }
    }
    return ad->len > 0;
}

static bool is_name(struct tm_slice text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (!isalnum((unsigned char)text.ptr[i]) && text.ptr[i] != '_')
            return false;
    }
    return text.len > 0;
}

bool classad_take_attribute(struct tm_slice *ad, struct classad_attribute *out)
{
    for (struct tm_slice line; tm_slice_take_line(ad, &line);) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&line, '='));
        struct tm_slice value = tm_slice_trim(line);
        if (!is_name(name) || !value.len)
            continue;
        if (value.len >= 2 && value.ptr[0] == '"' && value.ptr[value.len - 1] == '"')
            value = (struct tm_slice){value.ptr + 1, value.len - 2};
        *out = (struct classad_attribute){name, value};
        return true;
    }
    return false;
}

struct tm_slice classad_get(struct tm_slice ad, const char *name)
{
    for (struct classad_attribute attribute; classad_take_attribute(&ad, &attribute);) {
        if (tm_slice_is_ignoring_case(attribute.name, name))
            return attribute.value;
    }
    return TM_SLICE("");
}

bool classad_get_number(struct tm_slice ad, const char *name, double *out)
{
    return tm_parse_double(classad_get(ad, name), out);
}
