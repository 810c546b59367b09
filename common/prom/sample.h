/* sample.h: values as bits, and the marker that ends a series. */
#pragma once

#include "common/base/slice.h"

/* One NaN among many: Prometheus's staleness marker. It is no value. */
#define TM_STALE_BITS UINT64_C(0x7ff0000000000002)

/* A series is live, and an instant query finds it, for this long after its newest sample. */
enum { TM_LOOKBACK_MS = 5 * 60 * 1000 };

struct tm_sample {
    int64_t time_ms;
    double value;
};

/* One series' samples, by rising time, with no time twice. */
struct tm_points {
    const int64_t *times_ms;
    const double *values;
    size_t count;
};

static inline uint64_t tm_bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double tm_from_bits(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline bool tm_is_stale(double value)
{
    return tm_bits_of(value) == TM_STALE_BITS;
}

/* How many of the rising times lie before time_ms. */
static inline size_t tm_times_before(const int64_t *times_ms, size_t count, int64_t time_ms)
{
    if (count == 0 || times_ms[0] >= time_ms)
        return 0;
    if (times_ms[count - 1] < time_ms)
        return count;
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += times_ms[low + count / 2] < time_ms ? count / 2 : 0;
    return low + 1;
}

/* How many lie at or before it. */
static inline size_t tm_times_through(const int64_t *times_ms, size_t count, int64_t time_ms)
{
    return time_ms == INT64_MAX ? count : tm_times_before(times_ms, count, time_ms + 1);
}

/* Bit for bit. There is at least one. */
static inline bool tm_values_are_constant(const double *values, size_t count)
{
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}
