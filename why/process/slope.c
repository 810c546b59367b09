#include "why/process/slope.h"

#include <math.h>

enum { FLOOR_STRETCHES = 10, LEAST_LATE_READINGS = 5 };

/* In standard errors of the slope. */
static const double STEADY_SLOPE = 4;
/* What each half must rise by, as a share of the whole. Warming up and a single step fail this. */
static const double STEADY_HALF = 0.15;
static const double SLOWED = 0.7;

static struct slope fit(const double *seconds, const double *values, size_t count)
{
    double mean_time = 0, mean_value = 0;
    for (size_t i = 0; i < count; i++) {
        mean_time += seconds[i] / (double)count;
        mean_value += values[i] / (double)count;
    }
    double time_squares = 0, value_squares = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        double time = seconds[i] - mean_time, value = values[i] - mean_value;
        time_squares += time * time;
        value_squares += value * value;
        products += time * value;
    }
    if (count < 2 || time_squares <= 0)
        return (struct slope){0};

    struct slope rise = {.per_second = products / time_squares};
    rise.total = rise.per_second * (seconds[count - 1] - seconds[0]);
    if (count < 3 || rise.total < 1)
        return rise;

    double scatter = fmax(value_squares - rise.per_second * products, 0) / (double)(count - 2);
    double middle = values[count / 2];
    rise.steady = rise.per_second >= STEADY_SLOPE * sqrt(scatter / time_squares) &&
                  fmin(middle - values[0], values[count - 1] - middle) >= STEADY_HALF * rise.total;
    return rise;
}

struct slope slope_of(const double *seconds, const double *values, size_t count)
{
    size_t half = count / 2;
    struct slope whole = fit(seconds, values, count), late = fit(seconds + half, values + half, count - half);
    bool was_warming_up =
        count - half >= LEAST_LATE_READINGS && late.steady && late.per_second < SLOWED * whole.per_second;
    return was_warming_up ? late : whole;
}

struct slope slope_of_floors(const double *seconds, const double *values, size_t count)
{
    if (count <= FLOOR_STRETCHES)
        return slope_of(seconds, values, count);

    double floor_seconds[FLOOR_STRETCHES], floors[FLOOR_STRETCHES];
    for (size_t stretch = 0; stretch < FLOOR_STRETCHES; stretch++) {
        size_t lowest = stretch * count / FLOOR_STRETCHES, end = (stretch + 1) * count / FLOOR_STRETCHES;
        for (size_t i = lowest; i < end; i++)
            if (values[i] < values[lowest])
                lowest = i;
        floor_seconds[stretch] = seconds[lowest];
        floors[stretch] = values[lowest];
    }
    return slope_of(floor_seconds, floors, FLOOR_STRETCHES);
}
