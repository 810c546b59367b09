/* traces.h: seeded memory traces of known kinds, with noise, gaps, teeth, spikes and cycles laid over them. */
#pragma once

#include "analysis/trend/trend.h"

enum trace_kind {
    TRACE_FLAT,
    TRACE_WARMUP,
    TRACE_CACHE_FILL,
    TRACE_SINGLE_STEP,
    TRACE_HEALTHY_RESTARTS,
    TRACE_LEAK_FIXED,
    TRACE_STEADY_LEAK, /* this and the rest leak */
    TRACE_STEPWISE_LEAK,
    TRACE_BURSTY_LEAK,
    TRACE_LATE_LEAK,
    TRACE_LEAK_WITH_RESTARTS,
    TRACE_KINDS,
};

enum { TRACE_MAX_SAMPLES = 1500 };

struct trace {
    int64_t times_ms[TRACE_MAX_SAMPLES];
    double bytes[TRACE_MAX_SAMPLES];
    struct trend_series series; /* over the two arrays */
    double bytes_per_second;    /* 0 if healthy */
};

void trace_generate(enum trace_kind kind, unsigned seed, struct trace *out);
