/* A journal row gives its samples back exactly, given only the bases. */
#include "collector/store/format/row.h"
#include "tests/unit/collector/store/stored.h"

#include <math.h>

enum { SERIES = 300, MOST_SAMPLES = 4 * SERIES };

static struct bases written_bases, read_bases;

/* A row that describes all series, and has one push. Returns the bytes of the push. */
static size_t round_trip(const struct row_sample *samples, size_t count)
{
    struct tm_buffer labels = {0}, row = {0};
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    for (size_t i = 0; i < SERIES; i++)
        tm_buffer_add_sized(&labels, TM_SLICE("\x01n\x01v"));
    row_put_header((struct row_header){.new_series = SERIES}, &labels, &written_bases, zstd, &row);
    size_t header_bytes = row.len;
    row_put_push(samples, count, &written_bases, &row);
    size_t push_bytes = row.len - header_bytes;

    struct row_reader reader = {0};
    assert_int_equal(row_open(&reader, tm_buffer_slice(&row)), TM_OK);
    for (size_t i = 0; i < SERIES; i++) {
        double base;
        assert_int_equal(row_next_series(&reader, &(struct tm_slice){0}, &base), TM_OK);
        assert_true(bases_set(&read_bases, i, base));
    }
    assert_int_equal(row_next_push(&reader, &read_bases), TM_OK);
    assert_int_equal(reader.sample_count, count);
    assert_memory_equal(reader.samples, samples, count * sizeof *samples);
    assert_int_equal(row_next_push(&reader, &read_bases), TM_NOT_FOUND);
    assert_int_equal(row_open(&reader, (struct tm_slice){row.data, row.len - 1}), TM_OK);
    assert_int_equal(row_next_push(&reader, &read_bases), TM_CORRUPT);

    row_reader_free(&reader);
    bases_free(&read_bases);
    ZSTD_freeCCtx(zstd);
    tm_buffer_free(&labels);
    tm_buffer_free(&row);
    return push_bytes;
}

static double any_value(unsigned *seed)
{
    const double values[] = {
        0, -0.0, 7, 4096 * 123456.0, 12.34, -0.01, 1.0 / 3, 1e300, NAN, tm_from_bits(TM_STALE_BITS)};
    return values[(size_t)rand_r(seed) % TM_COUNT(values)];
}

static void any_order_of_series_times_and_values_comes_back(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 500; trial++) {
        unsigned seed = trial;
        for (size_t i = 0; i < SERIES; i++)
            assert_true(bases_set(&written_bases, i, any_value(&seed)));
        struct row_sample samples[MOST_SAMPLES], next = {.series = (uint32_t)rand_r(&seed) % 5};
        size_t count = 1 + (size_t)rand_r(&seed) % MOST_SAMPLES;
        int rarity = 2 + rand_r(&seed) % (trial % 2 ? 400 : 4);
        uint32_t round = 1 + (uint32_t)rand_r(&seed) % (trial % 3 ? SERIES : 6);
        for (size_t i = 0; i < count; i++) {
            next.sample.value = rand_r(&seed) % 3 ? bases_get(&written_bases, next.series) : any_value(&seed);
            samples[i] = next;
            next.series = (rand_r(&seed) % rarity ? next.series + 1 : (uint32_t)rand_r(&seed)) % round;
            next.sample.time_ms += rand_r(&seed) % rarity ? 0 : rand_r(&seed) - RAND_MAX / 2;
        }
        round_trip(samples, count);
    }
    bases_free(&written_bases);
}

static void values_that_stand_still_take_two_bits(void **state)
{
    (void)state;
    struct row_sample samples[MOST_SAMPLES];
    for (size_t i = 0; i < MOST_SAMPLES; i++) {
        uint32_t series = i % SERIES;
        samples[i] = (struct row_sample){series, .sample = {STORED_NOW_MS + (int64_t)(i / SERIES), 1e9 + series}};
        assert_true(bases_set(&written_bases, series, samples[i].sample.value));
    }
    assert_in_range(round_trip(samples, SERIES), 1, SERIES / 4 + 20);

    /* Away from their bases, only the first round costs more. */
    bases_free(&written_bases);
    assert_in_range(round_trip(samples, MOST_SAMPLES) - round_trip(samples, SERIES), 1, 3 * (SERIES / 4 + 5));
}

static void a_run_past_the_count_is_damage(void **state)
{
    (void)state;
    struct row_reader reader = {0};
    /* An empty header, a count, and a sample of the next series with a run of 2. */
    assert_int_equal(row_open(&reader, TM_SLICE("\0\0\0\x03\xB0")), TM_OK);
    assert_int_equal(row_next_push(&reader, &read_bases), TM_OK);
    assert_int_equal(reader.samples[2].series, 3);
    assert_int_equal(row_open(&reader, TM_SLICE("\0\0\0\x02\xB0")), TM_OK);
    assert_int_equal(row_next_push(&reader, &read_bases), TM_CORRUPT);
    row_reader_free(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_of_series_times_and_values_comes_back),
        cmocka_unit_test(values_that_stand_still_take_two_bits),
        cmocka_unit_test(a_run_past_the_count_is_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
