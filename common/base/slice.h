/* slice.h: borrowed bytes, and parsing by consuming them from the front. A take that fails consumes nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct tm_slice {
    const char *ptr;
    size_t len;
};

#define TM_SLICE(literal) ((struct tm_slice){"" literal, sizeof(literal) - 1})
/* The arguments for "%.*s". */
#define TM_SLICE_ARG(slice) (int)(slice).len, (slice).len ? (slice).ptr : ""

#define TM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TM_MAX(a, b) ((a) > (b) ? (a) : (b))

/* NULL gives the empty slice. */
static inline struct tm_slice tm_slice_of(const char *text)
{
    return text ? (struct tm_slice){text, strlen(text)} : TM_SLICE("");
}

static inline bool tm_slice_equal(struct tm_slice a, struct tm_slice b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool tm_slice_is(struct tm_slice slice, const char *text)
{
    return tm_slice_equal(slice, tm_slice_of(text));
}

/* Bytewise; a prefix sorts first. */
static inline int tm_slice_compare(struct tm_slice a, struct tm_slice b)
{
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, TM_MIN(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Consumes and returns up to count bytes. */
static inline struct tm_slice tm_slice_take(struct tm_slice *rest, size_t count)
{
    struct tm_slice taken = {rest->ptr, TM_MIN(count, rest->len)};
    if (taken.len) {
        rest->ptr += taken.len;
        rest->len -= taken.len;
    }
    return taken;
}

/* tm_slice_compare for qsort and bsearch. */
int tm_slice_order(const void *a, const void *b);
bool tm_slice_equal_ignoring_case(struct tm_slice a, struct tm_slice b);
bool tm_slice_is_ignoring_case(struct tm_slice slice, const char *text);
bool tm_slice_starts_with(struct tm_slice slice, const char *prefix);
bool tm_slice_ends_with(struct tm_slice slice, const char *suffix);
bool tm_slice_contains(struct tm_slice slice, const char *text);
/* Without spaces, tabs, CR and LF at either end. */
struct tm_slice tm_slice_trim(struct tm_slice slice);
/* A NUL-terminated copy that the caller frees; NULL without memory. */
char *tm_slice_copy(struct tm_slice slice);

/* Drops spaces and tabs. */
void tm_slice_skip_blanks(struct tm_slice *rest);
bool tm_slice_take_prefix(struct tm_slice *rest, const char *prefix);
/* What precedes the separator, or all that is left. The separator is consumed too. */
struct tm_slice tm_slice_take_until(struct tm_slice *rest, char separator);
/* A line without its LF or CRLF; the last needs neither. False when nothing is left. */
bool tm_slice_take_line(struct tm_slice *rest, struct tm_slice *line);
/* Skips white space, then takes up to the next. Empty when nothing is left. */
struct tm_slice tm_slice_take_word(struct tm_slice *rest);
/* Digits at the very front. False without any, or on overflow. */
bool tm_slice_take_u64(struct tm_slice *rest, uint64_t *out);
bool tm_slice_take_i64(struct tm_slice *rest, int64_t *out);
bool tm_slice_take_hex(struct tm_slice *rest, uint64_t *out);

/* The length of the valid UTF-8 character at the front, or 0. */
size_t tm_utf8_length(struct tm_slice text);
bool tm_utf8_valid(struct tm_slice text);
