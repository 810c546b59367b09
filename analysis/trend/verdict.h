/* verdict.h: what the analysis of a trend takes and gives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Fewer samples are always inconclusive. */
#define TREND_MIN_SAMPLES 8

/* Times never fall, but may repeat and have gaps. Values are finite. Restarts need no marking. To thin a long series,
 * keep each step's minimum: the analysis follows the floor. */
struct trend_series {
    const int64_t *times_ms;
    const double *bytes;
    size_t count;
};

/* All zero is a fair default. */
struct trend_options {
    double min_growth_bytes; /* less growth than this is steady, however regular */
    bool single_run;         /* the samples are known to be of one process, so no fall is a restart */
};

enum trend_verdict { TREND_INCONCLUSIVE, TREND_STEADY, TREND_LEAK };

/* Why. */
enum trend_shape {
    /* inconclusive */
    TREND_TOO_SHORT,
    TREND_JUST_RESTARTED,
    TREND_SLOWING, /* still rising, but ever more slowly */
    TREND_UNCLEAR, /* rising, but too briefly or too little against its own swings */
    /* steady */
    TREND_LEVEL,
    TREND_LEVELLED_OFF, /* warm-up, or a cache that has filled */
    TREND_SINGLE_STEP,
    /* leak */
    TREND_GROWING,
    TREND_GROWING_EACH_RUN, /* restarts give the memory back, and it grows again */
};

struct trend {
    enum trend_verdict verdict;
    enum trend_shape shape;
    /* A leak that a young process warming up, or a cache not yet full, would also explain: it followed no level
     * stretch, is bending, and no two earlier runs show the same. Worth showing, not
     * worth waking anyone. */
    bool may_be_warmup;

    /* The floor's rate since the onset, with an interval of about 95%. If nothing grows, its recent rate. */
    double bytes_per_second, bytes_per_second_low, bytes_per_second_high;
    /* The fitted line runs from (onset_ms, onset_bytes) to (end_ms, floor_bytes), within the latest run. */
    int64_t onset_ms, end_ms;
    double onset_bytes, floor_bytes;
    double peak_bytes;    /* the highest sample of the recent past: what meets a limit first */
    int64_t run_start_ms; /* the latest restart, else the first sample */
    unsigned restarts;
};
