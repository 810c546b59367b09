/* deltas_reader.c: decodes a list; deltas.h has the layout. */
#include <assert.h>

#include "collector/store/format/bits.h"
#include "collector/store/format/deltas.h"
#include "collector/store/format/long_tail.h"
#include "common/base/clones.h"
#include "common/base/varint.h"

enum {
    USUAL_EXTRA_BITS = 3, /* few codes are longer than k by more */
    MOST_NARROW_K = 31 - RICE_ESCAPE,
    CODES_AT_ONCE = 2048,
    CODES_TAKEN_SINGLY = 8, /* to get past whatever stopped find_codes() */
    WORD_BITS = 64,
};

struct rice_list {
    struct bit_reader reader;
    uint64_t centre;
    unsigned flags;
    unsigned k;
};

static unsigned flags_of(struct tm_slice encoded)
{
    return encoded.len ? (unsigned char)encoded.ptr[0] : 0;
}

static bool has_long_tail(struct tm_slice encoded)
{
    return (flags_of(encoded) & DELTAS_K_MASK) == LONG_TAIL_MARK;
}

static bool open_list(struct tm_slice encoded, struct rice_list *list)
{
    *list = (struct rice_list){.flags = flags_of(encoded), .k = flags_of(encoded) & DELTAS_K_MASK};
    tm_slice_take(&encoded, 1);
    if (!tm_slice_take_varint(&encoded, &list->centre))
        return false;
    list->centre = (uint64_t)tm_unzigzag(list->centre);
    list->reader.bytes = encoded;
    return true;
}

static inline uint64_t residue_of(uint64_t code, unsigned flags)
{
    return flags & DELTAS_RISING ? code : (uint64_t)tm_unzigzag(code);
}

/* True of every word that holds an escape, and of few others. */
static inline bool has_long_run_of_zeros(uint64_t word)
{
    static_assert(RICE_ESCAPE == 1 + 1 + 2 + 4 + 4, "the shifts find runs of just that length");
    uint64_t runs = ~word;
    runs &= runs >> 1;
    runs &= runs >> 2;
    runs &= runs >> 4;
    return low_bits(runs & runs >> 4, BITS_AT_ONCE - RICE_ESCAPE + 1) != 0;
}

/* Each code's place depends on the one before, so only finding them cannot be done for several at once. This does just
 * that, a fixed number to a word, and notes the bits that each begins with. Returns how many; it stops short of `most`,
 * and before a word whose codes are unusually long. */
static inline __attribute__((always_inline)) size_t find_codes_with(struct bit_reader *reader, unsigned k,
                                                                    uint32_t *starts, size_t most)
{
    size_t group = BITS_AT_ONCE / (k + USUAL_EXTRA_BITS), count = 0;
    for (uint64_t bits = bits_peek(reader); count + group <= most && !has_long_run_of_zeros(bits); count += group) {
        uint64_t next = bits_peek(&(struct bit_reader){reader->bytes, reader->position + BITS_AT_ONCE});
        bits = low_bits(bits, BITS_AT_ONCE);
        /* The sign bit spreads, which ends any search and tells how far the word has moved. */
        int64_t word = (int64_t)bits | INT64_MIN;
#pragma GCC unroll 18
        for (size_t i = 0; i < group; i++) {
            starts[count + i] = (uint32_t)word;
            word = word >> (k + 1) >> __builtin_ctzll((uint64_t)word);
        }
        unsigned used = (unsigned)__builtin_clrsbll(word);
        if (used > BITS_AT_ONCE)
            break;
        bits = bits >> used | next << (BITS_AT_ONCE - used);
        reader->position += used;
    }
    return count;
}

/* The usual values of k each get a loop of their own, unrolled. */
static inline __attribute__((always_inline)) size_t find_codes(struct bit_reader *reader, unsigned k, uint32_t *starts,
                                                               size_t most)
{
    return k == 0               ? find_codes_with(reader, 0, starts, most)
           : k == 1             ? find_codes_with(reader, 1, starts, most)
           : k == 2             ? find_codes_with(reader, 2, starts, most)
           : k == 3             ? find_codes_with(reader, 3, starts, most)
           : k <= MOST_NARROW_K ? find_codes_with(reader, k, starts, most)
                                : 0;
}

/* A float's exponent counts the zeros, since vectors have no instruction for that. */
static inline uint32_t code_of(uint32_t start, unsigned k)
{
    float lowest_one = (float)(int32_t)(start & (0 - start));
    uint32_t zeros;
    memcpy(&zeros, &lowest_one, sizeof zeros);
    zeros = (zeros >> 23) - 127;
    return zeros << k | (start >> 1 >> zeros & ((1U << k) - 1));
}

/* Writes `count` differences. Returns a number whose top bit is set if one is negative. */
TM_CLONED static uint64_t decode_dense(struct rice_list *list, uint64_t *restrict out, size_t count)
{
    struct bit_reader reader = list->reader;
    unsigned k = list->k, flags = list->flags;
    uint64_t signs = 0, centre = list->centre;
    for (uint64_t *end = out + count; out < end;) {
        uint32_t starts[CODES_AT_ONCE];
        size_t found = find_codes(&reader, k, starts, TM_MIN((size_t)(end - out), TM_COUNT(starts)));
        for (size_t i = 0; i < found; i++) {
            uint32_t code = code_of(starts[i], k);
            int32_t residue = (int32_t)(flags & DELTAS_RISING ? code : code >> 1 ^ (0 - (code & 1)));
            signs |= out[i] = centre + (uint64_t)residue;
        }
        out += found;
        for (uint64_t *stop = out + TM_MIN(end - out, CODES_TAKEN_SINGLY); out < stop;)
            signs |= *out++ = centre + residue_of(rice_take(&reader, k), flags);
    }
    list->reader = reader;
    return signs;
}

/* The next bits, under a 1 that ends any search for one, and whose place later tells how many were used. */
static inline uint64_t word_at(const struct bit_reader *reader)
{
    return low_bits(bits_peek(reader), BITS_AT_ONCE) | UINT64_C(1) << BITS_AT_ONCE;
}

/* False, with no change, for an escape or a code that does not end within the word. */
static inline bool word_take(uint64_t *word, unsigned k, uint64_t *code)
{
    uint64_t zeros = (uint64_t)__builtin_ctzll(*word);
    uint64_t from_one = *word >> zeros;
    uint64_t rest = from_one >> 1 >> k; /* in two steps, as damage can make k 63 */
    if (zeros >= RICE_ESCAPE || !rest)
        return false;
    *code = zeros << k | low_bits(from_one >> 1, k);
    *word = rest;
    return true;
}

typedef void take_unusual(void *context, size_t index, uint64_t residue);

/* Visits those of `count` differences that are not the usual one. Returns as decode_dense. */
static inline __attribute__((always_inline)) uint64_t visit_sparse(struct rice_list *list, size_t count,
                                                                   take_unusual *take, void *context)
{
    struct bit_reader reader = list->reader;
    unsigned gap_k = (unsigned)bits_take(&reader, RICE_LENGTH_BITS), k = list->k, flags = list->flags;
    uint64_t centre = list->centre, signs = centre;
    for (size_t done = 0; done < count;) {
        uint64_t word = word_at(&reader), gap = 0, code = 0;
        size_t start = done;
        for (uint64_t rest = word; word_take(&rest, gap_k, &gap) && gap < count - done && word_take(&rest, k, &code);
             word = rest, done++) {
            signs |= centre + residue_of(code + 1, flags);
            take(context, done += gap, residue_of(code + 1, flags));
        }
        reader.position += BITS_AT_ONCE + 1 - bit_length(word);
        if (done > start)
            continue;
        if ((gap = rice_take(&reader, gap_k)) >= count - done)
            break;
        uint64_t residue = residue_of(rice_take(&reader, k) + 1, flags);
        signs |= centre + residue;
        take(context, done += gap, residue);
        done++;
    }
    list->reader = reader;
    return signs;
}

static inline void add_residue(void *differences, size_t index, uint64_t residue)
{
    ((uint64_t *)differences)[index] += residue;
}

TM_CLONED static void decode_sparse(struct rice_list *list, uint64_t *out, size_t count)
{
    uint64_t centre = list->centre;
    for (size_t i = 0; i < count; i++)
        out[i] = centre;
    visit_sparse(list, count, add_residue, out);
}

static void add_up(uint64_t *numbers, size_t count)
{
    uint64_t sum = numbers[0];
#pragma GCC unroll 8
    for (size_t i = 1; i < count; i++)
        numbers[i] = sum += numbers[i];
}

bool deltas_decode(struct tm_slice encoded, int64_t *numbers, size_t count)
{
    struct rice_list list;
    if (count < 2)
        return true;
    if (has_long_tail(encoded))
        return long_tail_decode(flags_of(encoded), (struct tm_slice){encoded.ptr + 1, encoded.len - 1}, numbers, count);
    if (!open_list(encoded, &list))
        return false;
    if (list.flags & DELTAS_SPARSE)
        decode_sparse(&list, (uint64_t *)numbers + 1, count - 1);
    else
        decode_dense(&list, (uint64_t *)numbers + 1, count - 1);
    add_up((uint64_t *)numbers, count);
    return !bits_overrun(&list.reader);
}

/* The unusual differences of a sparse list: a bit for where each is, and the sum of the residues before each. */
struct unusual_sums {
    uint64_t places[DELTAS_MOST_PICKED_FROM / WORD_BITS];
    uint64_t *next;
    uint64_t sum;
};

static inline void note_unusual(void *context, size_t index, uint64_t residue)
{
    struct unusual_sums *unusual = context;
    unusual->places[index / WORD_BITS] |= UINT64_C(1) << index % WORD_BITS;
    *unusual->next++ = unusual->sum += residue;
}

/* The work follows the unusual differences and the picks, and not the length of the list. */
TM_CLONED static uint64_t pick_sparse(struct rice_list *list, const size_t *indexes, size_t count, int64_t *out)
{
    uint64_t sums[DELTAS_MOST_PICKED_FROM];
    struct unusual_sums unusual = {.next = sums + 1, .sum = sums[0] = (uint64_t)out[0]};
    uint64_t signs = visit_sparse(list, indexes[count - 1], note_unusual, &unusual), centre = list->centre;
    size_t earlier[TM_COUNT(unusual.places)];
    for (size_t i = 0, total = 0; i < TM_COUNT(earlier); total += (size_t)__builtin_popcountll(unusual.places[i++]))
        earlier[i] = total;
    for (size_t i = 0; i < count; i++) {
        size_t index = indexes[i], word = index / WORD_BITS;
        size_t before = earlier[word] + (size_t)__builtin_popcountll(low_bits(unusual.places[word], index % WORD_BITS));
        out[i] = (int64_t)(sums[before] + index * centre);
    }
    return signs;
}

TM_CLONED static void pick_sums(const uint64_t *differences, size_t known, const size_t *indexes, size_t count,
                                int64_t *out)
{
    uint64_t sum = (uint64_t)out[0];
    for (size_t i = 0, done = 0; i < count; out[i++] = (int64_t)sum)
        for (size_t end = TM_MIN(indexes[i], known); done < end; done++)
            sum += differences[done];
}

bool deltas_pick_rising(struct tm_slice encoded, const size_t *indexes, size_t count, int64_t *out)
{
    size_t last = indexes[count - 1];
    if (last == 0 || last >= DELTAS_MOST_PICKED_FROM)
        return last == 0;
    uint64_t numbers[DELTAS_MOST_PICKED_FROM], signs = 0;
    struct rice_list list = {0};
    numbers[0] = (uint64_t)out[0];
    if (has_long_tail(encoded)) {
        if (!deltas_decode(encoded, (int64_t *)numbers, last + 1))
            return false;
        for (size_t i = 0; i < last; i++)
            signs |= numbers[i] = numbers[i + 1] - numbers[i];
    } else if (!open_list(encoded, &list)) {
        return false;
    } else if (list.flags & DELTAS_SPARSE) {
        return !(pick_sparse(&list, indexes, count, out) >> 63) && !bits_overrun(&list.reader);
    } else {
        signs = decode_dense(&list, numbers, last);
    }
    pick_sums(numbers, last, indexes, count, out);
    return !(signs >> 63) && !bits_overrun(&list.reader);
}
