/* deltas_writer.c: chooses a form for a list, and encodes it; deltas.h has the layout. */
#include "collector/store/format/bits.h"
#include "collector/store/format/deltas.h"
#include "collector/store/format/long_tail.h"
#include "common/base/varint.h"

enum {
    LEAST_K_FOR_A_LONG_TAIL = 4,
    MEDIAN_PROBES = 11,
    LENGTHS = 65,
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
    *start = (char)(plan.k | (plan.sparse ? DELTAS_SPARSE : 0) | (plan.rising ? DELTAS_RISING : 0));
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
