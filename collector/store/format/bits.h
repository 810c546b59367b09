/* bits.h: Rice codes in a stream of bits, lowest bit first.
 *
 *     usual:    | n >> k zeros | 1 | low k bits of n |
 *     escape:   | RICE_ESCAPE zeros | 6 bits: length of n, less 1 | n |
 *
 * With k = 2, the number 9 is 0 0 1 (as 9 >> 2 is 2) and then 1 0 (its low bits, lowest first).
 */
#pragma once

#include <endian.h>

#include "common/base/slice.h"

enum {
    RICE_ESCAPE = 12,
    RICE_LENGTH_BITS = 6,
    RICE_MAX_BYTES = 11,
    BITS_AT_ONCE = 56, /* what one unaligned load or store is sure to cover */
};

/* Stores eight bytes at a time, so `at` needs that much room past the end. */
struct bit_writer {
    char *at;
    uint64_t pending;
    unsigned pending_count;
};

/* Reads zeros past the end, so check bits_overrun afterwards. */
struct bit_reader {
    struct tm_slice bytes;
    size_t position;
};

static inline unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((UINT64_C(1) << count) - 1);
}

static inline void bits_put(struct bit_writer *writer, uint64_t value, unsigned count)
{
    writer->pending |= value << writer->pending_count;
    writer->pending_count += count;
    uint64_t stored = htole64(writer->pending);
    memcpy(writer->at, &stored, sizeof stored);
    writer->at += writer->pending_count / 8;
    writer->pending >>= writer->pending_count & ~7U;
    writer->pending_count %= 8;
}

static inline void bits_put_wide(struct bit_writer *writer, uint64_t value, unsigned count)
{
    unsigned low = count / 2;
    bits_put(writer, low_bits(value, low), low);
    bits_put(writer, low_bits(value >> low, count - low), count - low);
}

static inline char *bits_end(const struct bit_writer *writer)
{
    return writer->at + (writer->pending_count > 0);
}

static inline void rice_put(struct bit_writer *writer, uint64_t value, unsigned k)
{
    uint64_t zeros = value >> k;
    if (zeros >= RICE_ESCAPE) {
        bits_put(writer, (uint64_t)(bit_length(value) - 1) << RICE_ESCAPE, RICE_ESCAPE + RICE_LENGTH_BITS);
        bits_put_wide(writer, value, bit_length(value));
    } else if (k <= BITS_AT_ONCE - RICE_ESCAPE) {
        bits_put(writer, (low_bits(value, k) << 1 | 1) << zeros, (unsigned)zeros + 1 + k);
    } else {
        bits_put(writer, UINT64_C(1) << zeros, (unsigned)zeros + 1);
        bits_put_wide(writer, value, k);
    }
}

static inline uint64_t bits_peek(const struct bit_reader *reader)
{
    size_t at = reader->position / 8;
    uint64_t word = 0;
    if (__builtin_expect(at + sizeof word <= reader->bytes.len, 1)) {
        memcpy(&word, reader->bytes.ptr + at, sizeof word);
        word = le64toh(word);
    } else {
        for (size_t i = reader->bytes.len; i > at; i--)
            word = word << 8 | (unsigned char)reader->bytes.ptr[i - 1];
    }
    return word >> (reader->position % 8);
}

static inline uint64_t bits_take(struct bit_reader *reader, unsigned count)
{
    uint64_t value = low_bits(bits_peek(reader), count);
    reader->position += count;
    return value;
}

static inline uint64_t bits_take_wide(struct bit_reader *reader, unsigned count)
{
    unsigned low = count / 2;
    uint64_t value = bits_take(reader, low);
    return value | bits_take(reader, count - low) << low;
}

static inline bool bits_overrun(const struct bit_reader *reader)
{
    return reader->position > reader->bytes.len * 8;
}

static inline __attribute__((always_inline)) uint64_t rice_take(struct bit_reader *reader, unsigned k)
{
    uint64_t word = bits_peek(reader);
    unsigned zeros = (unsigned)__builtin_ctzll(word | UINT64_C(1) << RICE_ESCAPE);
    if (__builtin_expect(zeros == RICE_ESCAPE, 0)) {
        reader->position += RICE_ESCAPE + RICE_LENGTH_BITS;
        return bits_take_wide(reader, (unsigned)low_bits(word >> RICE_ESCAPE, RICE_LENGTH_BITS) + 1);
    }
    if (__builtin_expect(k > BITS_AT_ONCE - RICE_ESCAPE, 0)) {
        reader->position += zeros + 1;
        return (uint64_t)zeros << k | bits_take_wide(reader, k);
    }
    reader->position += zeros + 1 + k;
    return (uint64_t)zeros << k | low_bits(word >> (zeros + 1), k);
}
