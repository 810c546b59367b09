/* utf8.h: between a character's number and its bytes, for escapes such as \u00e9. */
#pragma once

#include "common/base/slice.h"

enum { TM_UTF8_MAX_BYTES = 4 };

/* Returns the end of what it wrote, or NULL for a number that is no character. */
static inline char *tm_utf8_put(char *out, uint64_t character)
{
    static const unsigned char lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    if (character > 0x10FFFF || (character >= 0xD800 && character <= 0xDFFF))
        return NULL;
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *out++ = (char)(lead[more] | character >> (6 * more));
    while (more--)
        *out++ = (char)(0x80 | (character >> (6 * more) & 0x3F));
    return out;
}

/* Takes the first character of a text that is not empty. A byte that is not UTF-8 gives U+FFFD. */
static inline uint32_t tm_utf8_take(struct tm_slice *rest)
{
    size_t length = tm_utf8_length(*rest);
    const unsigned char *bytes = (const unsigned char *)tm_slice_take(rest, TM_MAX(length, 1)).ptr;
    uint32_t character = bytes[0] & (0xFFU >> length);
    for (size_t i = 1; i < length; i++)
        character = character << 6 | (bytes[i] & 0x3F);
    return length ? character : 0xFFFD;
}
