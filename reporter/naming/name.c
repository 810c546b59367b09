#include "reporter/naming/name.h"

struct name name_of(struct tm_slice bytes)
{
    struct name name;
    size_t len = 0;
    while (bytes.len) {
        size_t valid = bytes.ptr[0] ? tm_utf8_length(bytes) : 0;
        struct tm_slice character = tm_slice_take(&bytes, valid ? valid : 1);
        if (!valid)
            character = TM_SLICE("\xef\xbf\xbd");
        if (len + character.len >= sizeof name.text)
            break;
        memcpy(name.text + len, character.ptr, character.len);
        len += character.len;
    }
    name.text[len] = '\0';
    return name;
}
