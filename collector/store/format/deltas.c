#include "collector/store/format/deltas.h"

#include "collector/store/format/bits.h"
#include "collector/store/format/long_tail.h"
#include "common/base/clones.h"
#include "common/base/varint.h"

enum {
    K_MASK = 0x3F,
    LEAST_K_FOR_A_LONG_TAIL = 4,
    FLAG_SPARSE = 0x40,
    FLAG_RISING = 0x80,
    MEDIAN_PROBES = 11,
    LENGTHS = 65,
    USUAL_EXTRA_BITS = 3, /* few codes are longer than k by more */
};

/* How many codes have each bit length. */
struct length_histogram {
    size_t counts[LENGTHS];
};

static uint64_t difference_at(const int64_t *numbers, size_t i)
{
    return (uint64_t)numbers[i] - (uint64_t)numbers[i - 1];
}

static int64_t probe_median(const int64_t *numbers, size_t count)
{
    int64_t sorted[MEDIAN_PROBES] = {0};
    size_t probes = TM_MIN(count - 1, (size_t)MEDIAN_PROBES);
    for (size_t i = 0; i < probes; i++) {
        int64_t difference = (int64_t)difference_at(numbers, 1 + i * (count - 1) / probes);
        size_t place = i;
        for (; place > 0 && sorted[place - 1] > difference; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = difference;
    }
    return sorted[(probes - 1) / 2];
}

/* A few probes give a rough median. The mean of what lies near it is a better centre, and still ignores the drops of
 * a sawtooth. */
static uint64_t refine_centre(const int64_t *numbers, size_t count, uint64_t centre, unsigned k)
{
    if (k > 30)
        return centre;
    int64_t reach = INT64_C(2) << k;
    int64_t sum = 0;
    for (size_t i = 1; i < count; i++) {
        int64_t residue = (int64_t)(difference_at(numbers, i) - centre);
        sum += TM_MAX(-reach, TM_MIN(residue, reach));
    }
    int64_t half = (int64_t)(count - 1) / 2;
    return centre + (uint64_t)((sum + (sum < 0 ? -half : half)) / (int64_t)(count - 1));
}

/* In sixteenths of a bit, taking each code to lie low in the middle of its length's range. */
static size_t cost_with(const struct length_histogram *histogram, unsigned shortest, unsigned longest, unsigned k)
{
    size_t cost = 0;
    for (unsigned length = shortest; length <= longest; length++) {
        size_t each = 16 * (k + 1);
        if (length > k + 4)
            each = 16 * (RICE_ESCAPE + RICE_LENGTH_BITS + length);
        else if (length > k)
            each += length == k + 1 ? 16 : (22U << (length - k - 1)) - 6;
        cost += each * histogram->counts[length];
    }
    return cost;
}

struct rice_plan {
    uint64_t centre;
    bool sparse;
    bool rising;
    unsigned k;
    unsigned gap_k;
    size_t bits; /* about how many its Rice codes take, without the gaps */
};

static void choose_k(const struct length_histogram *histogram, struct rice_plan *plan)
{
    unsigned shortest = 0;
    unsigned longest = LENGTHS - 1;
    while (longest > 0 && !histogram->counts[longest])
        longest--;
    while (shortest < longest && !histogram->counts[shortest])
        shortest++;
    size_t least = SIZE_MAX;
    for (unsigned k = shortest ? shortest - 1 : 0; k <= TM_MIN(longest, LONG_TAIL_MARK - 1U); k++) {
        size_t cost = cost_with(histogram, shortest, longest, k);
        if (cost < least) {
            least = cost;
            plan->k = k;
        }
    }
    plan->bits = least / 16;
}

static uint64_t code_at(const int64_t *numbers, size_t i, struct rice_plan plan)
{
    uint64_t residue = difference_at(numbers, i) - plan.centre;
    return plan.rising ? residue : tm_zigzag((int64_t)residue);
}

static struct rice_plan make_plan(const int64_t *numbers, size_t count)
{
    struct rice_plan plan = {.centre = (uint64_t)probe_median(numbers, count)};
    size_t usual = 0;
    uint64_t signs = 0;
    for (size_t i = 1; i < count; i++) {
        uint64_t residue = difference_at(numbers, i) - plan.centre;
        usual += residue == 0;
        signs |= residue;
    }
    plan.rising = (int64_t)signs >= 0;
    plan.sparse = usual * 5 >= (count - 1) * 3;

    struct length_histogram codes = {0};
    if (plan.sparse) {
        for (size_t i = 1; signs && i < count; i++)
            if (code_at(numbers, i, plan))
                codes.counts[bit_length(code_at(numbers, i, plan) - 1)]++;
        plan.gap_k = bit_length(usual / (count - usual) * 3 / 8);
    } else {
        for (size_t i = 1; i < count; i++)
            codes.counts[bit_length(code_at(numbers, i, plan))]++;
    }
    choose_k(&codes, &plan);
    return plan;
}

void deltas_encode(const int64_t *numbers, size_t count, struct tm_buffer *out)
{
    char *start = count > 1 ? tm_buffer_reserve(out, (count + 2) * 2 * RICE_MAX_BYTES) : NULL;
    if (!start)
        return;
    struct rice_plan plan = make_plan(numbers, count);
    if (!plan.sparse && plan.k >= LEAST_K_FOR_A_LONG_TAIL) {
        /* It decodes more slowly, so it must save a little. */
        char *end = long_tail_encode(numbers, count, plan.centre, plan.bits - plan.bits / 32, start);
        if (end) {
            out->len += (size_t)(end - start);
            return;
        }
    }
    if (!plan.sparse && !plan.rising && plan.k > 0)
        plan.centre = refine_centre(numbers, count, plan.centre, plan.k);
    *start = (char)(plan.k | (plan.sparse ? FLAG_SPARSE : 0) | (plan.rising ? FLAG_RISING : 0));
    struct bit_writer writer = {.at = tm_varint_put(start + 1, tm_zigzag((int64_t)plan.centre))};
    if (plan.sparse) {
        bits_put(&writer, plan.gap_k, RICE_LENGTH_BITS);
        uint64_t gap = 0;
        for (size_t i = 1; i < count; i++, gap++) {
            uint64_t code = code_at(numbers, i, plan);
            if (!code)
                continue;
            rice_put(&writer, gap, plan.gap_k);
            rice_put(&writer, code - 1, plan.k);
            gap = UINT64_MAX;
        }
        rice_put(&writer, gap, plan.gap_k);
    } else {
        for (size_t i = 1; i < count; i++)
            rice_put(&writer, code_at(numbers, i, plan), plan.k);
    }
    out->len += (size_t)(bits_end(&writer) - start);
}

static inline uint64_t difference_of(uint64_t code, struct rice_plan plan)
{
    return plan.centre + (plan.rising ? code : (uint64_t)tm_unzigzag(code));
}

/* The next bits, under a 1 that ends any search for one, and whose place later tells how many were used. */
static inline uint64_t word_at(const struct bit_reader *reader)
{
    return low_bits(bits_peek(reader), BITS_AT_ONCE) | UINT64_C(1) << BITS_AT_ONCE;
}

static inline unsigned word_used(uint64_t word)
{
    return BITS_AT_ONCE + 1 - bit_length(word);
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

/* What decoding a list has found out. */
struct decoded {
    size_t position; /* the reader's */
    uint64_t signs;  /* its top bit is set if a difference may be negative */
};

/* These two write `count` differences.
 *
 * Each code's place depends on the one before, so the time goes into that chain. Taking several codes from one load
 * keeps the load out of it, and a fixed number of them keeps the branch predictable. */
TM_CLONED static struct decoded decode_dense(struct bit_reader reader, struct rice_plan plan, uint64_t *out,
                                             size_t count)
{
    size_t group = BITS_AT_ONCE / (plan.k + USUAL_EXTRA_BITS);
    for (uint64_t *at = out, *end = at + count; at < end;) {
        uint64_t word = word_at(&reader);
        uint64_t *start = at;
        for (uint64_t *stop = at + TM_MIN(group, (size_t)(end - at)); at < stop && word_take(&word, plan.k, at);)
            at++;
        reader.position += word_used(word);
        if (at == start)
            *at++ = rice_take(&reader, plan.k);
    }
    uint64_t signs = 0;
    for (size_t i = 0; i < count; i++)
        signs |= out[i] = difference_of(out[i], plan);
    return (struct decoded){reader.position, signs};
}

TM_CLONED static struct decoded decode_sparse(struct bit_reader reader, struct rice_plan plan, uint64_t *out,
                                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        out[i] = plan.centre;
    uint64_t signs = plan.centre;
    unsigned gap_k = (unsigned)bits_take(&reader, RICE_LENGTH_BITS);
    for (size_t i = 0; i < count;) {
        uint64_t word = word_at(&reader);
        uint64_t gap = 0;
        uint64_t code = 0;
        size_t start = i;
        for (uint64_t rest = word; word_take(&rest, gap_k, &gap) && gap < count - i && word_take(&rest, plan.k, &code);
             word = rest) {
            i += gap;
            signs |= out[i++] = difference_of(code + 1, plan);
        }
        reader.position += word_used(word);
        if (i > start)
            continue;
        if ((gap = rice_take(&reader, gap_k)) >= count - i)
            break;
        i += gap;
        signs |= out[i++] = difference_of(rice_take(&reader, plan.k) + 1, plan);
    }
    return (struct decoded){reader.position, signs};
}

/* With `must_rise`, also false if a number is or may be less than the one before. */
static bool decode(struct tm_slice encoded, int64_t *numbers, size_t count, bool must_rise)
{
    if (count < 2)
        return true;
    uint64_t centre = 0;
    struct tm_slice header = tm_slice_take(&encoded, 1);
    unsigned flags = header.len ? (unsigned char)header.ptr[0] : 0;
    if ((flags & K_MASK) == LONG_TAIL_MARK) {
        if (!long_tail_decode(flags, encoded, numbers, count))
            return false;
        uint64_t signs = 0;
        for (size_t i = 1; must_rise && i < count; i++)
            signs |= difference_at(numbers, i);
        return !(signs >> 63);
    }
    if (!tm_slice_take_varint(&encoded, &centre))
        return false;
    struct rice_plan plan = {
        .centre = (uint64_t)tm_unzigzag(centre), .rising = flags & FLAG_RISING, .k = flags & K_MASK};
    struct bit_reader reader = {.bytes = encoded};
    uint64_t *sums = (uint64_t *)numbers;
    struct decoded decoded = flags & FLAG_SPARSE ? decode_sparse(reader, plan, sums + 1, count - 1)
                                                 : decode_dense(reader, plan, sums + 1, count - 1);
    uint64_t sum = sums[0];
#pragma GCC unroll 8
    for (size_t i = 1; i < count; i++)
        sums[i] = sum += sums[i];
    reader.position = decoded.position;
    return !bits_overrun(&reader) && !(must_rise && decoded.signs >> 63);
}

bool deltas_decode(struct tm_slice encoded, int64_t *numbers, size_t count)
{
    return decode(encoded, numbers, count, false);
}

bool deltas_decode_rising(struct tm_slice encoded, int64_t *numbers, size_t count)
{
    return decode(encoded, numbers, count, true);
}
