#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_ARRAY_BYTES = 64 };

bool tm_array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t grown = TM_MAX(wanted, *capacity + *capacity / 2 + LEAST_ARRAY_BYTES / item_size);
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items)
        return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

char *tm_buffer_grow(struct tm_buffer *buffer, size_t extra)
{
    /* One byte is always spare, for tm_buffer_text. */
    if (extra >= SIZE_MAX / 2 - buffer->len || !TM_RESERVE(buffer->data, buffer->capacity, buffer->len + extra + 1)) {
        buffer->failed = true;
        return NULL;
    }
    return buffer->data + buffer->len;
}

void tm_buffer_printf(struct tm_buffer *buffer, const char *format, ...)
{
    for (size_t needed = 0;;) {
        char *end = tm_buffer_reserve(buffer, needed);
        if (!end)
            return;
        size_t room = buffer->capacity - buffer->len;
        va_list arguments;
        va_start(arguments, format);
        needed = (size_t)vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            buffer->len += needed;
            return;
        }
    }
}

const char *tm_buffer_text(struct tm_buffer *buffer)
{
    if (!buffer->data)
        return "";
    buffer->data[buffer->len] = '\0';
    return buffer->data;
}

void tm_buffer_free(struct tm_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct tm_buffer){0};
}
