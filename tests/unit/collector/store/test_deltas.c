/* Lists of integers come back exactly, in whichever form they were put. */
#include "collector/store/format/deltas.h"
#include "collector/store/format/long_tail.h"
#include "tests/unit/collector/store/stored.h"

enum { COUNT = 700 };

struct outcome {
    bool has_long_tail;
    double bits_each;
};

static struct outcome round_trip(const int64_t *numbers, size_t count)
{
    struct tm_buffer bytes = {0};
    deltas_encode(numbers, count, &bytes);
    int64_t back[COUNT] = {numbers[0]};
    assert_true(deltas_decode(tm_buffer_slice(&bytes), back, count));
    assert_memory_equal(back, numbers, count * sizeof *back);

    bool falls = false;
    for (size_t i = 1; i < count; i++)
        falls |= (int64_t)((uint64_t)numbers[i] - (uint64_t)numbers[i - 1]) < 0;
    for (size_t stride = 1; stride < 100; stride *= 3) {
        size_t indexes[COUNT], picked = 0;
        for (size_t index = (count - 1) % stride; index < count; index += stride)
            indexes[picked++] = index;
        back[0] = numbers[0];
        assert_int_equal(deltas_pick_rising(tm_buffer_slice(&bytes), indexes, picked, back), !falls);
        for (size_t i = 0; !falls && i < picked; i++)
            assert_int_equal(back[i], numbers[indexes[i]]);
    }
    back[0] = numbers[0];

    struct outcome outcome = {(bytes.data[0] & LONG_TAIL_MARK) == LONG_TAIL_MARK,
                              8.0 * (double)bytes.len / (double)count};
    if (outcome.has_long_tail)
        assert_false(deltas_decode((struct tm_slice){bytes.data, bytes.len - 1}, back, count));
    tm_buffer_free(&bytes);
    return outcome;
}

static uint64_t of_width(uint64_t *random, uint64_t width)
{
    return width ? (next_random(random) | UINT64_C(1) << 63) >> (64 - width) : 0;
}

static void any_mix_of_widths_comes_back(void **state)
{
    (void)state;
    uint64_t random = 1;
    int long_tails = 0;
    for (int round = 0; round < 900; round++) {
        size_t count = 2 + next_random(&random) % (COUNT - 1);
        uint64_t least = next_random(&random) % 65;
        uint64_t spread = 1 + next_random(&random) % (65 - least);
        uint64_t zero_share = next_random(&random) % 8;
        int64_t numbers[COUNT] = {(int64_t)next_random(&random)};
        for (size_t i = 1; i < count; i++) {
            uint64_t step = of_width(&random, least + next_random(&random) % spread);
            step = next_random(&random) % 10 < zero_share ? 0 : step;
            step = round % 3 == 0 && next_random(&random) % 2 ? 0 - step : step;
            numbers[i] = (int64_t)((uint64_t)numbers[round % 3 == 1 ? 0 : i - 1] + step);
        }
        long_tails += round_trip(numbers, count).has_long_tail;
    }
    assert_in_range(long_tails, 300, 800);
}

/* Half the steps are 0. The others have one of four widths, with 14 free bits on average: 9 bits of entropy a step. */
static void a_counter_that_moves_in_bursts_takes_little_more_than_its_entropy(void **state)
{
    (void)state;
    uint64_t random = 2;
    int64_t numbers[COUNT] = {0};
    for (size_t i = 1; i < COUNT; i++)
        numbers[i] = numbers[i - 1] + (int64_t)of_width(&random, i % 2 ? 0 : 9 + 4 * (i / 2 % 4));
    assert_true(round_trip(numbers, COUNT).bits_each < 9.2);
}

static void a_table_with_too_many_or_too_few_codes_is_damage(void **state)
{
    (void)state;
    int64_t numbers[3] = {0};
    /* Widths 0 and 1 with a bit each, then the codes of 1 and 0. */
    assert_true(deltas_decode(TM_SLICE("\x7F\0\x02\0\x09"), numbers, 3));
    assert_memory_equal(numbers, ((int64_t[]){0, 1, 1}), sizeof numbers);
    /* Width 2 has a bit too. */
    assert_false(deltas_decode(TM_SLICE("\x7F\0\x02\x04\x09"), numbers, 3));
    /* Width 1 has no code. */
    assert_false(deltas_decode(TM_SLICE("\x7F\0\x02\0\x08"), numbers, 3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_mix_of_widths_comes_back),
        cmocka_unit_test(a_counter_that_moves_in_bursts_takes_little_more_than_its_entropy),
        cmocka_unit_test(a_table_with_too_many_or_too_few_codes_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
