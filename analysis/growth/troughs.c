#include "analysis/growth/troughs.h"

/* A collection leaves less than this share. */
#define COLLECTION_LEAVES 0.99

enum { SEVERAL_TEETH = 3 };

static bool is_trough(const struct growth_floor *floor, size_t at)
{
    return floor->blocks[at].low == floor->held[at] && floor->held[at] < COLLECTION_LEAVES * floor->blocks[at - 1].high;
}

bool growth_troughs_fit(const struct growth_floor *floor, size_t run_start, double onset_ms, struct growth_line *out)
{
    const struct growth_block *blocks = floor->blocks;
    size_t last = floor->count - 1;
    while (last > run_start && !is_trough(floor, last))
        last--;
    if (last == run_start)
        return false;

    double half_ms = (onset_ms + floor->end_ms) / 2;
    size_t first = last, teeth = 0;
    for (size_t at = last - 1; at > run_start && (teeth < SEVERAL_TEETH || (double)blocks[first].start_ms > half_ms);
         at--) {
        if (is_trough(floor, at)) {
            first = at;
            teeth++;
        }
    }
    if (teeth < SEVERAL_TEETH)
        first = run_start;
    *out = (struct growth_line){.onset_ms = (double)blocks[last].start_ms,
                                .onset_value = floor->held[last],
                                .per_ms = (floor->held[last] - floor->held[first]) /
                                          (double)(blocks[last].start_ms - blocks[first].start_ms)};
    return true;
}
