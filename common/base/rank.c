#include "common/base/rank.h"

#include <stdint.h>

static void swap(double *values, size_t a, size_t b)
{
    double held = values[a];
    values[a] = values[b];
    values[b] = held;
}

/* Quickselect, with equal values set apart, as memory figures often are. */
void tm_select_rank(double *values, size_t count, size_t rank)
{
    size_t low = 0;
    size_t high = count;
    uint64_t random = high;
    while (high - low > 1) {
        random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        double pivot = values[low + (random >> 32) % (high - low)];
        size_t below = low;
        size_t above = high;
        for (size_t i = low; i < above;) {
            if (values[i] < pivot)
                swap(values, i++, below++);
            else if (values[i] > pivot)
                swap(values, i, --above);
            else
                i++;
        }
        if (rank >= below && rank < above)
            return;
        if (rank < below)
            high = below;
        else
            low = above;
    }
}
