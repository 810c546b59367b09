#include "collector/store/head/push_order.h"

#include <stdlib.h>

#include "collector/store/format/bits.h"
#include "collector/store/head/coalesce.h"

static bool in_later_window(int64_t before_ms, int64_t after_ms, int64_t interval_ms)
{
    return coalesce_is_far_ahead(before_ms, after_ms, interval_ms) ||
           (after_ms > before_ms &&
            coalesce_window_of(after_ms, interval_ms) != coalesce_window_of(before_ms, interval_ms));
}

/* Whether the push goes round the same series again and again, in rising order, each time in a later window. Most go
 * round once. */
static bool goes_in_rounds(const struct row_sample *samples, size_t count, int64_t interval_ms)
{
    size_t round = 1;
    while (round < count && samples[round - 1].series < samples[round].series)
        round++;
    size_t i = round;
    while (i < count && samples[i - round].series == samples[i].series &&
           in_later_window(samples[i - round].sample.time_ms, samples[i].sample.time_ms, interval_ms))
        i++;
    return i >= count;
}

/* Nearly every push is, and finding that out costs far less than sorting. */
static bool is_in_order(const struct row_sample *samples, size_t count, int64_t interval_ms)
{
    if (goes_in_rounds(samples, count, interval_ms))
        return true;
    unsigned bits = bit_length(count) + 1;
    uint32_t *latest = bits < 32 ? calloc((size_t)1 << bits, sizeof *latest) : NULL; /* 1 + a sample's place */
    bool in_order = latest != NULL;
    for (size_t i = 0; in_order && i < count; i++) {
        size_t slot = (uint32_t)(samples[i].series * 0x9E3779B1U) >> (32 - bits);
        while (latest[slot] && samples[latest[slot] - 1].series != samples[i].series)
            slot = low_bits(slot + 1, bits);
        in_order = !latest[slot] ||
                   in_later_window(samples[latest[slot] - 1].sample.time_ms, samples[i].sample.time_ms, interval_ms);
        latest[slot] = (uint32_t)i + 1;
    }
    free(latest);
    return in_order;
}

static int by_series_time_arrival(const void *a, const void *b)
{
    const struct row_sample *left = a;
    const struct row_sample *right = b;
    int order = row_sample_order(a, b);
    return order ? order : (left->arrival > right->arrival) - (left->arrival < right->arrival);
}

static size_t drop_repeats(struct row_sample *samples, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || row_sample_order(&samples[kept - 1], &samples[i]) != 0)
            samples[kept++] = samples[i];
    return kept;
}

static bool window_keeps(const struct coalesce_window *window, struct tm_sample sample)
{
    for (size_t i = 0; i < window->count; i++)
        if (window->kept[i].time_ms == sample.time_ms)
            return true;
    return tm_is_stale(sample.value);
}

static size_t thin(struct row_sample *samples, size_t count, int64_t interval_ms)
{
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct coalesce_window window = {0};
        for (; end < count && samples[end].series == samples[start].series &&
               !in_later_window(samples[start].sample.time_ms, samples[end].sample.time_ms, interval_ms);
             end++)
            if (!tm_is_stale(samples[end].sample.value))
                coalesce_add(&window, samples[end].sample);
        for (size_t i = start; i < end; i++)
            if (window_keeps(&window, samples[i].sample))
                samples[kept++] = samples[i];
    }
    return kept;
}

size_t push_put_in_order(struct row_sample *samples, size_t count, int64_t interval_ms, struct store_outcome *outcome)
{
    interval_ms = TM_MAX(interval_ms, 1);
    if (is_in_order(samples, count, interval_ms))
        return count;
    for (size_t i = 0; i < count; i++)
        samples[i].arrival = (uint32_t)i;
    qsort(samples, count, sizeof *samples, by_series_time_arrival);
    size_t distinct = drop_repeats(samples, count);
    size_t kept = thin(samples, distinct, interval_ms);
    outcome->duplicate += count - distinct;
    outcome->coalesced += distinct - kept;
    return kept;
}
