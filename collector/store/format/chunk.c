#include "collector/store/format/chunk.h"

#include <assert.h>

#include "collector/store/format/deltas.h"
#include "collector/store/format/step.h"
#include "common/base/clones.h"

enum {
    MAX_DECIMALS = 22,           /* 10^22 is the last power of ten that a double holds exactly */
    SCALE_NEAR_THOUSANDTHS = 23, /* then millionths and billionths */
    SCALE_NEAR_LAST = 25,
    SCALE_BITS = 30,
    SCALE_STALE = 31,
    SCALE_MASK = 0x1F,
    FLAG_UNIT = 0x20,
    FLAG_VARIES = 0x40,
    FLAG_MORE = 0x80,
};

enum { SCALED_AT_ONCE = 128 };

static_assert((int)CHUNK_MAX_VALUES <= (int)DELTAS_MOST_PICKED_FROM, "any value of a chunk can be picked");

static const double powers_of_ten[MAX_DECIMALS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Its own inverse: flipping all but the sign of a negative float makes floats sort as integers. */
static uint64_t flip_negative(uint64_t bits)
{
    return bits ^ ((0 - (bits >> 63)) >> 1);
}

/* A scaled number has at most 51 bits, so adding 1.5 * 2^52 rounds it, and leaves it in the low bits. Unlike a cast,
 * the compiler can do that for several numbers at once on any x86-64. */
#define ROUNDER 0x1.8p52

static double small_to_double(int64_t number)
{
    return tm_from_bits(tm_bits_of(ROUNDER) + (uint64_t)number) - ROUNDER;
}

/* Whether the numbers give every value back. */
TM_CLONED static bool scale_exactly(const double *values, size_t count, unsigned scale, int64_t *restrict numbers)
{
    double power = powers_of_ten[scale];
    uint64_t faults = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t number = tm_bits_of(values[i] * power + ROUNDER) - tm_bits_of(ROUNDER);
        faults |= (number + (UINT64_C(1) << 50)) >> 51;
        faults |= tm_bits_of(small_to_double((int64_t)number) / power) ^ tm_bits_of(values[i]);
        numbers[i] = (int64_t)number;
    }
    return !faults;
}

static double near_power(unsigned scale)
{
    return powers_of_ten[3 * (scale - SCALE_NEAR_THOUSANDTHS + 1)];
}

/* 4 * n + e stands for the float that lies e floats above n / power, for e from -2 to 1. */
static double near_value(int64_t number, unsigned scale)
{
    int64_t whole = (int64_t)((uint64_t)number + 2) >> 2;
    uint64_t error = (uint64_t)number - 4 * (uint64_t)whole;
    return tm_from_bits(flip_negative(flip_negative(tm_bits_of((double)whole / near_power(scale))) + error));
}

/* Exporters multiply by 0.001 where dividing would be exact, and send 81.94923299999999. */
static bool scale_nearly(const double *values, size_t count, unsigned scale, int64_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        int64_t whole = step_round(values[i] * near_power(scale));
        uint64_t error =
            flip_negative(tm_bits_of(values[i])) - flip_negative(tm_bits_of((double)whole / near_power(scale)));
        if (error + 2 > 3)
            return false;
        numbers[i] = 4 * whole + (int64_t)error;
    }
    return true;
}

/* Fills in numbers, with the fewest decimals that give every value back. */
static unsigned choose_scale(const double *values, size_t count, int64_t *numbers)
{
    unsigned scale = 0;
    /* A little at a time, so that a scale that will not do is soon given up. */
    for (size_t done = 0; scale <= MAX_DECIMALS;) {
        size_t more = TM_MIN(count - done, done ? SCALED_AT_ONCE : 1);
        if (!scale_exactly(values + done, more, scale, numbers + done)) {
            scale++;
            done = 0;
        } else if ((done += more) == count) {
            return scale;
        }
    }
    for (scale = SCALE_NEAR_THOUSANDTHS; scale <= SCALE_NEAR_LAST; scale++)
        if (scale_nearly(values, count, scale, numbers))
            return scale;
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int64_t)flip_negative(tm_bits_of(values[i]));
    return SCALE_BITS;
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

/* Divides the numbers by their greatest common divisor, and returns it as odd part << 6 | power of two, less 64. */
TM_CLONED static uint64_t divide_by_unit(int64_t *numbers, size_t count, unsigned scale)
{
    uint64_t all_bits = 0;
    for (size_t i = 0; i < count; i++)
        all_bits |= (uint64_t)numbers[i];
    unsigned shift = all_bits ? (unsigned)__builtin_ctzll(all_bits) : 0;
    for (size_t i = 0; shift && i < count; i++)
        numbers[i] >>= shift;

    uint64_t odd = scale == SCALE_BITS || !all_bits || count == 1 ? 1 : 0;
    for (size_t i = 0; i < count && odd != 1; i++) {
        if (i > 0 && numbers[i] == numbers[i - 1])
            continue;
        for (uint64_t other = magnitude(numbers[i]), rest; other; odd = other, other = rest)
            rest = odd % other;
    }
    for (size_t i = 0; odd > 1 && i < count; i++)
        numbers[i] /= (int64_t)odd;
    return (odd - 1) << 6 | shift;
}

TM_CLONED static void add_summary(const int64_t *numbers, size_t count, struct tm_buffer *out)
{
    int64_t lowest = numbers[0];
    int64_t highest = numbers[0];
    for (size_t i = 1; i < count; i++) {
        lowest = TM_MIN(lowest, numbers[i]);
        highest = TM_MAX(highest, numbers[i]);
    }
    tm_buffer_add_varint(out, (uint64_t)numbers[0] - (uint64_t)lowest);
    tm_buffer_add_varint(out, (uint64_t)highest - (uint64_t)numbers[0]);
    tm_buffer_add_varint(out, (uint64_t)highest - (uint64_t)numbers[count - 1]);
}

/* Returns the flags that describe it. */
static unsigned add_body(const double *values, size_t count, struct tm_buffer *out)
{
    if (tm_is_stale(values[0]))
        return SCALE_STALE;
    if (tm_values_are_constant(values, count))
        count = 1;
    int64_t numbers[CHUNK_MAX_VALUES];
    unsigned scale = choose_scale(values, count, numbers);
    /* A small lone number is shorter without a unit. */
    uint64_t unit = count == 1 && magnitude(numbers[0]) < STEP_PAGE ? 0 : divide_by_unit(numbers, count, scale);
    if (unit)
        tm_buffer_add_varint(out, unit);
    tm_buffer_add_varint(out, tm_zigzag(numbers[0]));
    if (count > 1) {
        add_summary(numbers, count, out);
        deltas_encode(numbers, count, out);
    }
    return scale | (unit ? FLAG_UNIT : 0) | (count > 1 ? FLAG_VARIES : 0);
}

static void add_chunk(const double *values, size_t count, bool more, struct tm_buffer *out)
{
    size_t start = out->len;
    tm_buffer_add_char(out, 0);
    unsigned flags = add_body(values, count, out);
    char sizes[2 * TM_VARINT_MAX_BYTES];
    if (out->failed || !tm_buffer_reserve(out, sizeof sizes))
        return;
    out->data[start] = (char)(flags | (more ? FLAG_MORE : 0));
    if (!more)
        return;
    char *body = out->data + start + 1;
    size_t body_length = out->len - start - 1;
    size_t sizes_length = (size_t)(tm_varint_put(tm_varint_put(sizes, count), body_length) - sizes);
    memmove(body + sizes_length, body, body_length);
    memcpy(body, sizes, sizes_length);
    out->len += sizes_length;
}

void chunks_encode(const double *values, size_t count, struct tm_buffer *out)
{
    while (count > 0) {
        size_t chunks = (count + CHUNK_MAX_VALUES - 1) / CHUNK_MAX_VALUES;
        size_t even_share = (count + chunks - 1) / chunks;
        size_t taken = 1;
        for (bool stale = tm_is_stale(values[0]); taken < even_share && tm_is_stale(values[taken]) == stale;)
            taken++;
        add_chunk(values, taken, taken < count, out);
        values += taken;
        count -= taken;
    }
}

static bool take_numbers(struct tm_slice body, unsigned flags, struct chunk *out)
{
    uint64_t unit = 0;
    uint64_t first = 0;
    uint64_t below = 0;
    uint64_t above = 0;
    uint64_t fall = 0;
    if (((flags & FLAG_UNIT) && !tm_slice_take_varint(&body, &unit)) || !tm_slice_take_varint(&body, &first))
        return false;
    if ((flags & FLAG_VARIES) && !(tm_slice_take_varint(&body, &below) && tm_slice_take_varint(&body, &above) &&
                                   tm_slice_take_varint(&body, &fall)))
        return false;
    first = (uint64_t)tm_unzigzag(first);
    out->unit = ((unit >> 6) + 1) << (unit & 63);
    out->first = (int64_t)first;
    out->lowest = (int64_t)(first - below);
    out->highest = (int64_t)(first + above);
    out->last = (int64_t)(first + above - fall);
    out->deltas = body;
    return out->scale <= SCALE_NEAR_LAST || out->scale == SCALE_BITS;
}

bool chunk_take(struct tm_slice *rest, size_t remaining, struct chunk *out)
{
    if (!rest->len)
        return false;
    unsigned flags = (unsigned char)*tm_slice_take(rest, 1).ptr;
    uint64_t count = remaining;
    struct tm_slice body;
    if (!(flags & FLAG_MORE))
        body = tm_slice_take(rest, rest->len);
    else if (!tm_slice_take_varint(rest, &count) || !tm_slice_take_sized(rest, &body))
        return false;
    if (count == 0 || count > remaining || count > CHUNK_MAX_VALUES)
        return false;
    *out = (struct chunk){.count = count, .scale = flags & SCALE_MASK};
    return out->scale == SCALE_STALE || take_numbers(body, flags, out);
}

double chunk_value(const struct chunk *chunk, int64_t number)
{
    uint64_t whole = (uint64_t)number * chunk->unit;
    if (chunk->scale > MAX_DECIMALS && chunk->scale <= SCALE_NEAR_LAST)
        return near_value((int64_t)whole, chunk->scale);
    if (chunk->scale > MAX_DECIMALS)
        return tm_from_bits(chunk->scale == SCALE_STALE ? TM_STALE_BITS : flip_negative(whole));
    return (double)(int64_t)whole / powers_of_ten[chunk->scale];
}

TM_CLONED bool chunk_decode(const struct chunk *chunk, size_t from, size_t to, double *out)
{
    size_t count = to - from;
    if (chunk->lowest == chunk->highest) {
        double value = chunk_value(chunk, chunk->first);
        for (size_t i = 0; i < count; i++)
            out[i] = value;
        return true;
    }
    int64_t all[CHUNK_MAX_VALUES];
    all[0] = chunk->first;
    if (!deltas_decode(chunk->deltas, all, to))
        return false;
    const int64_t *numbers = all + from;
    double unit = (double)chunk->unit;
    if (chunk->scale > MAX_DECIMALS) {
        for (size_t i = 0; i < count; i++)
            out[i] = chunk_value(chunk, numbers[i]);
    } else if (chunk->scale == 0) {
        for (size_t i = 0; i < count; i++)
            out[i] = small_to_double(numbers[i]) * unit;
    } else {
        double divisor = powers_of_ten[chunk->scale];
        for (size_t i = 0; i < count; i++)
            out[i] = small_to_double(numbers[i]) * unit / divisor;
    }
    return true;
}

TM_CLONED bool chunk_pick_rising(const struct chunk *chunk, const size_t *indexes, size_t count, double *out)
{
    if (chunk->scale > MAX_DECIMALS || chunk->first != chunk->lowest || chunk->last != chunk->highest)
        return false;
    if (chunk->lowest == chunk->highest)
        return chunk_decode(chunk, 0, count, out);
    int64_t numbers[CHUNK_MAX_VALUES];
    numbers[0] = chunk->first;
    if (!deltas_pick_rising(chunk->deltas, indexes, count, numbers))
        return false;
    double unit = (double)chunk->unit;
    double divisor = powers_of_ten[chunk->scale];
    for (size_t i = 0; i < count; i++)
        out[i] = small_to_double(numbers[i]) * unit / divisor;
    return true;
}
