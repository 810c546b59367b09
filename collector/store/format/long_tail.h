/* long_tail.h: the form of deltas.h for bursts, durations and whatever else spreads over many orders of magnitude.
 *
 *     | levels:1 1 63:6 | base | signed:1 | table | number | number | ...
 *
 *     table:   | code length of width 0:3 | least other width - 1:6 | greatest - 1:6 | code length of each:3 |
 *     number:  | Huffman code of its width | its bits below the top one |
 *
 * What is coded is a number less the one before and the base, zigzagged if signed. With levels, it is the number less
 * the first and the base: noise has no trend, and differences would only double it. A code length of 0 means unused.
 *
 * Say that what is to be coded is 1, 1, 5, 1, 70000. The widths in bits are 1, 1, 3, 1, 17. Width 1 is common, so it
 * gets a code of one bit, and has no bits below the top one: each 1 takes one bit. The other two widths get codes of
 * two bits, so 5 takes 2 + 2 and 70000 takes 2 + 16. No one k of a Rice code would suit them all.
 */
#pragma once

#include "common/base/slice.h"

enum { LONG_TAIL_MARK = 0x3F };

/* Returns the end of what it wrote, or NULL if that would take more than `most_bits`. `usual` is the usual difference.
 */
char *long_tail_encode(const int64_t *numbers, size_t count, uint64_t usual, size_t most_bits, char *out);
/* As deltas_decode, with the first byte as `flags`. */
bool long_tail_decode(unsigned flags, struct tm_slice rest, int64_t *numbers, size_t count);
