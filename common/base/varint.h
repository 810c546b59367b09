/* varint.h: integers in seven-bit groups, lowest first, as protobuf writes them. */
#pragma once

#include "common/base/buffer.h"

enum { TM_VARINT_MAX_BYTES = 10 };

/* 0, -1, 1, -2... become 0, 1, 2, 3... */
static inline uint64_t tm_zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ (0 - ((uint64_t)value >> 63));
}

static inline int64_t tm_unzigzag(uint64_t code)
{
    return (int64_t)((code >> 1) ^ (0 - (code & 1)));
}

/* Returns the end of what it wrote. */
static inline char *tm_varint_put(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

static inline void tm_buffer_add_varint(struct tm_buffer *buffer, uint64_t value)
{
    char *end = tm_buffer_reserve(buffer, TM_VARINT_MAX_BYTES);
    if (end)
        buffer->len += (size_t)(tm_varint_put(end, value) - end);
}

/* A varint length, then the bytes. */
static inline void tm_buffer_add_sized(struct tm_buffer *buffer, struct tm_slice bytes)
{
    tm_buffer_add_varint(buffer, bytes.len);
    tm_buffer_add_slice(buffer, bytes);
}

static inline bool tm_slice_take_varint(struct tm_slice *rest, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < rest->len && i < TM_VARINT_MAX_BYTES; i++) {
        uint64_t byte = (unsigned char)rest->ptr[i];
        value |= (byte & 0x7F) << (7 * i);
        if (byte < 0x80) {
            rest->ptr += i + 1;
            rest->len -= i + 1;
            *out = value;
            return true;
        }
    }
    return false;
}

static inline bool tm_slice_take_sized(struct tm_slice *rest, struct tm_slice *out)
{
    struct tm_slice after = *rest;
    uint64_t length = 0;
    if (!tm_slice_take_varint(&after, &length) || length > after.len)
        return false;
    *out = (struct tm_slice){after.ptr, length};
    *rest = (struct tm_slice){after.ptr + length, after.len - length};
    return true;
}
