/* curve.h: memory on an even grid of time, and the few operations that the leak analysis does on it. */
#pragma once

#include "analysis/trend/verdict.h"

enum { CURVE_CELLS = 96 };

struct curve {
    double bytes[CURVE_CELLS];
    size_t count;
    double start_ms, cell_ms; /* bytes[i] stands at start_ms + i * cell_ms */
    size_t longest_gap;       /* cells in a row that had no sample, and were drawn as a straight line */
};

/* bytes = start + slope * cell */
struct curve_line {
    double start, slope;
    double squared_error;
};

/* Each cell's lowest sample. The series has at least two different times. */
void curve_from_series(struct trend_series series, struct curve *out);
/* The lowest of each cell and the `hold` cells after it: what was not given back in that time. It is that much
 * shorter. Rising memory is its own floor; teeth and spikes narrower than the hold vanish. */
void curve_floor(const struct curve *curve, size_t hold, struct curve *out);
/* The period in cells of a cycle that repeats at least twice, or 0. */
size_t curve_period(const struct curve *curve);
/* The moving average, which cancels a cycle of that width. It is shorter by width - 1 cells. */
void curve_average(const struct curve *curve, size_t width, struct curve *out);

/* These take the cells from `first` to `last`, both included. */
struct curve_line curve_fit(const struct curve *curve, size_t first, size_t last);
/* The same for a curve that is level up to the cell `knee`, and follows the line from there. */
struct curve_line curve_fit_knee(const struct curve *curve, size_t first, size_t knee, size_t last);
/* The deepest fall from any earlier cell. */
double curve_largest_fall(const struct curve *curve, size_t first, size_t last);
double curve_highest(const struct curve *curve, size_t first, size_t last);

static inline double curve_line_at(struct curve_line line, double cell)
{
    return line.start + line.slope * cell;
}
