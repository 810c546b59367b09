/* varint.h: integers in seven-bit groups, lowest first, as protobuf writes them. */
#pragma once

#include <endian.h>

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

/* The same, for numbers whose length no branch predictor could guess. It may write TM_VARINT_MAX_BYTES, whatever the
 * length. */
static inline char *tm_varint_put_erratic(char *out, uint64_t value)
{
    if (value >> 28)
        return tm_varint_put(out, value);
    /* Opens a gap after each group of seven bits: between the halves, and then within each. */
    uint32_t groups = (uint32_t)((value & 0x3FFF) | (value & 0xFFFC000) << 2);
    groups = (groups & 0x007F007F) | (groups & 0x3F803F80) << 1;
    unsigned last = (31 - (unsigned)__builtin_clz(groups | 1)) / 8;
    groups = htole32(groups | 0x808080U >> 8 * (3 - last));
    memcpy(out, &groups, sizeof groups);
    return out + last + 1;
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

/* The same, for numbers whose length no branch predictor could guess. */
static inline bool tm_slice_take_erratic_varint(struct tm_slice *rest, uint64_t *out)
{
    uint32_t groups = UINT32_MAX;
    if (rest->len >= sizeof groups)
        memcpy(&groups, rest->ptr, sizeof groups);
    groups = le32toh(groups);
    uint32_t ends = ~groups & 0x80808080;
    if (!ends)
        return tm_slice_take_varint(rest, out);
    groups &= ends ^ (ends - 1);
    groups = (groups & 0x007F007F) | (groups & 0x7F007F00) >> 1;
    *out = (groups & 0x3FFF) | (groups & 0x3FFF0000) >> 2;
    size_t length = (size_t)__builtin_ctz(ends) / 8 + 1;
    *rest = (struct tm_slice){rest->ptr + length, rest->len - length};
    return true;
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
