/* rise.h: whether the floor keeps rising from some block until now, and the line that it follows.
 *
 *                        __/       The window is cut in quarters, and the floor read at the start of each.
 *                  ___/            It must rise from each to the next, and not mostly in one jump. The last
 *       _______/                   quarter shows that what was gained is kept.
 *      |     |     |     |     | now
 */
#pragma once

#include <stdbool.h>

#include "analysis/growth/floor.h"

/* The floor as a parabola. */
struct growth_curve {
    bool is_smooth; /* the floor keeps close to it */
    bool slows;     /* it is less steep at the end than at the start, and fits better than a line does */
    bool levels;    /* it slows, and fits far better */
    double fade_ms; /* if it slows as a warm-up does, it has this long at its last slope still to gain */
};

struct growth_line {
    double onset_ms, onset_value;
    double per_ms, margin_per_ms; /* the interval is of about 95% */
};

struct growth_rise {
    size_t first; /* block */
    double span_ms;
    double from, to; /* the floor as the first and the last quarter begin */
    double scatter;
    bool is_even;       /* each quarter had its part */
    bool outgrew_peaks; /* the floor has passed every sample of the first half */
    struct growth_line line;
    struct growth_curve curve;
};

/* A quick test. If it fails, so it does for every later block. */
bool growth_rise_can_be_large(const struct growth_floor *floor, size_t first, double least);
/* False unless the floor rises from that block on, by at least `least`, and is rising still. */
bool growth_rise_measure(const struct growth_floor *floor, size_t first, double least, struct growth_rise *out);
/* The line from start_ms on. If the floor is level at first, the line begins where that ends. */
struct growth_line growth_line_fit(const struct growth_floor *floor, double start_ms);
struct growth_curve growth_curve_fit(const struct growth_floor *floor, double start_ms);
