/* utf8.h: between a character's number and its bytes, for escapes such as \u00e9. */
#pragma once

#include "common/base/slice.h"

#include <unistr.h>

enum { TM_UTF8_MAX_BYTES = 4 };

/* Returns the end of what it wrote, or NULL for a number that is no character. */
static inline char *tm_utf8_put(char *out, uint64_t character)
{
    int length = character > UINT32_MAX ? -1 : u8_uctomb((uint8_t *)out, (ucs4_t)character, TM_UTF8_MAX_BYTES);
    return length > 0 ? out + length : NULL;
}

/* Takes the first character of a text that is not empty. A byte that is not UTF-8 gives U+FFFD. */
static inline uint32_t tm_utf8_take(struct tm_slice *rest)
{
    ucs4_t character;
    int length = u8_mbtoucr(&character, (const uint8_t *)rest->ptr, rest->len);
    tm_slice_take(rest, length > 0 ? (size_t)length : 1);
    return length > 0 ? character : 0xFFFD;
}
