#include "common/base/slice.h"

#include <stdlib.h>
#include <strings.h>
#include <unistr.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_space(char c)
{
    return is_blank(c) || c == '\r' || c == '\n';
}

int tm_slice_order(const void *a, const void *b)
{
    return tm_slice_compare(*(const struct tm_slice *)a, *(const struct tm_slice *)b);
}

bool tm_slice_equal_ignoring_case(struct tm_slice a, struct tm_slice b)
{
    return a.len == b.len && (a.len == 0 || strncasecmp(a.ptr, b.ptr, a.len) == 0);
}

bool tm_slice_is_ignoring_case(struct tm_slice slice, const char *text)
{
    return tm_slice_equal_ignoring_case(slice, tm_slice_of(text));
}

bool tm_slice_starts_with(struct tm_slice slice, const char *prefix)
{
    return tm_slice_is(tm_slice_take(&slice, strlen(prefix)), prefix);
}

bool tm_slice_ends_with(struct tm_slice slice, const char *suffix)
{
    size_t length = strlen(suffix);
    if (slice.len > length)
        tm_slice_take(&slice, slice.len - length);
    return tm_slice_is(slice, suffix);
}

bool tm_slice_contains(struct tm_slice slice, const char *text)
{
    return !*text || (slice.len && memmem(slice.ptr, slice.len, text, strlen(text)));
}

struct tm_slice tm_slice_trim(struct tm_slice slice)
{
    while (slice.len && is_space(slice.ptr[0]))
        tm_slice_take(&slice, 1);
    while (slice.len && is_space(slice.ptr[slice.len - 1]))
        slice.len--;
    return slice;
}

char *tm_slice_copy(struct tm_slice slice)
{
    char *copy = malloc(slice.len + 1);
    if (!copy)
        return NULL;
    if (slice.len)
        memcpy(copy, slice.ptr, slice.len);
    copy[slice.len] = '\0';
    return copy;
}

void tm_slice_skip_blanks(struct tm_slice *rest)
{
    while (rest->len && is_blank(rest->ptr[0]))
        tm_slice_take(rest, 1);
}

bool tm_slice_take_prefix(struct tm_slice *rest, const char *prefix)
{
    if (!tm_slice_starts_with(*rest, prefix))
        return false;
    tm_slice_take(rest, strlen(prefix));
    return true;
}

struct tm_slice tm_slice_take_until(struct tm_slice *rest, char separator)
{
    const char *found = rest->len ? memchr(rest->ptr, separator, rest->len) : NULL;
    struct tm_slice taken = tm_slice_take(rest, found ? (size_t)(found - rest->ptr) : rest->len);
    tm_slice_take(rest, 1);
    return taken;
}

bool tm_slice_take_line(struct tm_slice *rest, struct tm_slice *line)
{
    if (!rest->len)
        return false;
    *line = tm_slice_take_until(rest, '\n');
    if (line->len && line->ptr[line->len - 1] == '\r')
        line->len--;
    return true;
}

struct tm_slice tm_slice_take_word(struct tm_slice *rest)
{
    while (rest->len && is_space(rest->ptr[0]))
        tm_slice_take(rest, 1);
    size_t length = 0;
    while (length < rest->len && !is_space(rest->ptr[length]))
        length++;
    return tm_slice_take(rest, length);
}

static unsigned digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    char lower = (char)(c | 0x20);
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a') + 10 : 16;
}

static inline bool take_digits(struct tm_slice *rest, unsigned base, uint64_t *out)
{
    uint64_t value = 0;
    size_t length = 0;
    for (; length < rest->len; length++) {
        unsigned digit = digit_value(rest->ptr[length]);
        if (digit >= base)
            break;
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (length == 0)
        return false;
    tm_slice_take(rest, length);
    *out = value;
    return true;
}

bool tm_slice_take_u64(struct tm_slice *rest, uint64_t *out)
{
    return take_digits(rest, 10, out);
}

bool tm_slice_take_hex(struct tm_slice *rest, uint64_t *out)
{
    return take_digits(rest, 16, out);
}

bool tm_slice_take_i64(struct tm_slice *rest, int64_t *out)
{
    struct tm_slice digits = *rest;
    bool negative = digits.len && digits.ptr[0] == '-';
    tm_slice_take(&digits, negative);
    uint64_t magnitude = 0;
    if (!take_digits(&digits, 10, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    *rest = digits;
    return true;
}

size_t tm_utf8_length(struct tm_slice text)
{
    ucs4_t character;
    int length = text.len ? u8_mbtoucr(&character, (const uint8_t *)text.ptr, text.len) : 0;
    return length > 0 ? (size_t)length : 0;
}

bool tm_utf8_valid(struct tm_slice text)
{
    return text.len == 0 || !u8_check((const uint8_t *)text.ptr, text.len);
}
