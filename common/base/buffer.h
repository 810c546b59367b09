/* buffer.h: growable bytes and arrays. A zeroed struct is an empty one. */
#pragma once

#include "common/base/slice.h"

/* A failed allocation sets `failed` and drops that write, so write everything and check once. */
struct tm_buffer {
    char *data;
    size_t len;
    size_t capacity;
    bool failed;
};

char *tm_buffer_grow(struct tm_buffer *buffer, size_t extra);

/* Room for `extra` more bytes at data + len, or NULL. The caller adds what it wrote to len. */
static inline char *tm_buffer_reserve(struct tm_buffer *buffer, size_t extra)
{
    return buffer->capacity - buffer->len > extra ? buffer->data + buffer->len : tm_buffer_grow(buffer, extra);
}

static inline void tm_buffer_add(struct tm_buffer *buffer, const void *bytes, size_t count)
{
    char *end = tm_buffer_reserve(buffer, count);
    if (end && count) {
        memcpy(end, bytes, count);
        buffer->len += count;
    }
}

static inline void tm_buffer_add_slice(struct tm_buffer *buffer, struct tm_slice slice)
{
    tm_buffer_add(buffer, slice.ptr, slice.len);
}

static inline void tm_buffer_add_text(struct tm_buffer *buffer, const char *text)
{
    tm_buffer_add(buffer, text, strlen(text));
}

static inline void tm_buffer_add_char(struct tm_buffer *buffer, char c)
{
    tm_buffer_add(buffer, &c, 1);
}

static inline struct tm_slice tm_buffer_slice(const struct tm_buffer *buffer)
{
    return (struct tm_slice){buffer->data ? buffer->data : "", buffer->len};
}

/* Empties it and forgets a failure, but keeps the memory. */
static inline void tm_buffer_clear(struct tm_buffer *buffer)
{
    buffer->len = 0;
    buffer->failed = false;
}

void tm_buffer_printf(struct tm_buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The content with a NUL after it, borrowed until the next write. */
const char *tm_buffer_text(struct tm_buffer *buffer);
void tm_buffer_free(struct tm_buffer *buffer);

bool tm_array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

/* Makes the malloc'd array `items` hold at least `wanted`. When false, it is unchanged. */
#define TM_RESERVE(items, capacity, wanted) \
    ((wanted) <= (capacity) || tm_array_grow(&(items), &(capacity), (wanted), sizeof(__typeof__(*(items)))))
