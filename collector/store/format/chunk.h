/* chunk.h: one series' values, as a row of chunks of up to CHUNK_MAX_VALUES.
 *
 *     | more:1 varies:1 has unit:1 scale:5 | if more: count, length of the rest | unit | first | if it varies: ... |
 *                                                     ... first - lowest | highest - first | highest - last | deltas |
 *
 * Values are floats, but nearly all were once whole numbers or short decimals, and those compress far better. So a
 * chunk stores numbers, and a value is number * unit / 10^scale:
 *
 *     409600, 417792, 413696     scale 0, unit 4096     numbers 100, 102, 101
 *     0.25, 0.5, 1.75            scale 2, unit 25       numbers 1, 2, 7
 *
 * The first of these has first = 100, and then 0, 2 and 1, which tell its lowest, highest and last without decoding.
 *
 * Where the formula misses a value by a float or two, the number also holds that error. Failing that, the number is the
 * float's own bits, arranged to sort as floats do. Staleness markers get chunks of their own, with nothing after the
 * count, so that they do not spoil their neighbours' scale. */
#pragma once

#include "common/base/buffer.h"

enum { CHUNK_MAX_VALUES = 1536 };

struct chunk {
    size_t count;
    unsigned scale;
    uint64_t unit;
    int64_t first;
    int64_t lowest;
    int64_t highest;
    int64_t last;
    struct tm_slice deltas;
};

void chunks_encode(const double *values, size_t count, struct tm_buffer *out);

/* Takes the next chunk of a series that has `remaining` values to go. False when damaged. */
bool chunk_take(struct tm_slice *rest, size_t remaining, struct chunk *out);
/* Its first, lowest, highest or last as a value. If the lowest or highest is NaN, they are no summary. */
double chunk_value(const struct chunk *chunk, int64_t number);
/* Writes its values from index `from` up to `to`. False when damaged. */
bool chunk_decode(const struct chunk *chunk, size_t from, size_t to, double *out);
/* Writes the values at `count` rising indexes, if none falls up to the last of those. False if one does or may, and
 * when damaged. */
bool chunk_pick_rising(const struct chunk *chunk, const size_t *indexes, size_t count, double *out);
