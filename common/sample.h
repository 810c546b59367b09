/* sample.h: values as bits, and the marker that ends a series. */
#pragma once

#include "common/slice.h"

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
