/* deltas.h: a list of integers as the differences between neighbours. Times and values are both stored this way.
 *
 *     | rising:1 sparse:1 k:6 | usual difference | if sparse, 6 bits: the k of the gaps | Rice codes |
 *
 * A code is a difference less the usual one, zigzagged unless none is negative ("rising"). A dense list has a code for
 * each difference. A sparse one has, in turn, the length of a gap of usual differences and the next code less 1.
 *
 *     100, 110, 120, 131, 141, 151     differences 10 10 11 10 10, of which 10 is usual
 *                                      codes 0 0 1 0 0, rising; most are 0, so it is sparse
 *                                      stored as a gap of 2, the code 1 (as 0), and a gap of 2
 *
 * A k of 63 marks the form of long_tail.h. All arithmetic wraps, so any integers will do. */
#pragma once

#include "common/base/buffer.h"

enum { DELTAS_K_MASK = 0x3F, DELTAS_SPARSE = 0x40, DELTAS_RISING = 0x80, DELTAS_MOST_PICKED_FROM = 1536 };

/* The first number is the caller's to store. */
void deltas_encode(const int64_t *numbers, size_t count, struct tm_buffer *out);
/* Given numbers[0], fills in the rest. `count` may be less than what was encoded. False when damaged. */
bool deltas_decode(struct tm_slice encoded, int64_t *numbers, size_t count);
/* Given out[0], writes the numbers at `count` rising indexes, which are below DELTAS_MOST_PICKED_FROM. Also false if up
 * to there a number is or may be less than the one before. */
bool deltas_pick_rising(struct tm_slice encoded, const size_t *indexes, size_t count, int64_t *out);
