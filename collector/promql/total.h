/* total.h: sums that keep what rounding loses, so that 1e100 + 1 - 1e100 is 1. A zeroed struct is an empty sum. */
#pragma once

#include <math.h>
#include <stdbool.h>

struct total {
    double sum;
    double error;
};

/* Knuth's two-sum. */
static inline void total_add(struct total *total, double value)
{
    double sum = total->sum + value;
    double taken = sum - total->sum;
    total->error += (total->sum - (sum - taken)) + (value - taken);
    total->sum = sum;
}

static inline void total_merge(struct total *total, struct total other)
{
    total_add(total, other.sum);
    total->error += other.error;
}

static inline double total_value(struct total total)
{
    return isfinite(total.error) ? total.sum + total.error : total.sum;
}

/* A mean can be finite where the sum is not. From the first overflow on, its sum is kept scaled down by this power
 * of two, which changes no digit. */
#define TOTAL_SCALE 0x1p-64

static inline void total_scale_down(struct total *total, bool *scaled)
{
    if (!*scaled)
        *total = (struct total){total->sum * TOTAL_SCALE, total->error * TOTAL_SCALE};
    *scaled = true;
}

static inline void total_add_for_mean(struct total *total, bool *scaled, double value)
{
    if (isinf(total->sum + value))
        total_scale_down(total, scaled);
    total_add(total, *scaled ? value * TOTAL_SCALE : value);
}

static inline double total_mean(struct total total, bool scaled, double count)
{
    return total_value(total) / count / (scaled ? TOTAL_SCALE : 1);
}
