#include "analysis/growth/runs.h"

#include <math.h>
#include <stdbool.h>

/* A restart leaves less than the first share of the size. Where no start is known of, less than the second. */
#define RESTART_LEAVES 0.85
#define PLAIN_RESTART_LEAVES 0.6
/* The rates of one leak's runs are within this factor of each other. */
#define SAME_RATE 1.6

enum { LEAST_BLOCKS = 5 };

/* The first block of the run that holds the block before `end`. */
static size_t run_start(const struct growth_block *blocks, size_t end, double leaves)
{
    size_t first = end - 1;
    while (first > 0 && blocks[first].low >= leaves * blocks[first - 1].low)
        first--;
    return first;
}

/* The rate of a run that grew steadily from its first quarter, which may be warm-up, to its end. Otherwise 0. */
static double rate_to_the_end(const struct growth_block *blocks, size_t count, double least)
{
    if (count < LEAST_BLOCKS)
        return 0;
    struct growth_floor floor;
    growth_floor_init(&floor, blocks, count);
    /* The run may have begun as late as the end of its first block. */
    double from_ms = (3 * (double)blocks[1].start_ms + floor.end_ms) / 4;
    double to_ms = (double)blocks[count - 1].start_ms, top = floor.held[count - 1];
    double gain = top - growth_floor_at(&floor, from_ms), late = top - growth_floor_at(&floor, (from_ms + to_ms) / 2);
    size_t first = growth_floor_block_at(&floor, from_ms);
    bool is_steady =
        late >= 0.4 * gain && late <= 0.7 * gain && growth_floor_largest_jump(&floor, first, count - 1) <= 0.6 * gain;
    bool is_clear = gain >= 2 * growth_floor_scatter(&floor, 1, count - 1) &&
                    gain >= 4 * growth_swings_of(blocks + first, count - first, 0).largest_fall;
    return to_ms > from_ms && gain >= fmax(least, top / 20) && is_steady && is_clear ? gain / (to_ms - from_ms) : 0;
}

struct growth_runs growth_runs_find(const struct growth_block *blocks, size_t count, enum growth_restarts restarts,
                                    double least)
{
    if (restarts == GROWTH_RESTARTS_NONE)
        return (struct growth_runs){0};
    struct growth_runs runs = {.latest = run_start(blocks, count, RESTART_LEAVES)};
    unsigned deep = 0;
    /* One odd run is passed over, since a gap or a batch job may have spoilt it. */
    for (size_t end = runs.latest, first, odd = 0; end > 0 && odd <= (runs.leaking > 0); end = first) {
        first = run_start(blocks, end, RESTART_LEAVES);
        double per_ms = rate_to_the_end(blocks + first, end - first, least);
        double length_ms = (double)(blocks[end - 1].end_ms - blocks[first].start_ms);
        double peak = growth_peak_of(blocks + first, end - first + 1);
        /* Of an old run there are too few blocks to tell more than that it came as high. */
        bool is_alike =
            runs.leaking >= 2 && end - first < LEAST_BLOCKS
                ? end - first > 1 && fabs(peak / runs.list[0].peak - 1) < 0.15
                : per_ms > 0 && (!runs.leaking || fmax(per_ms / runs.per_ms, runs.per_ms / per_ms) < SAME_RATE);
        if (!is_alike) {
            odd++;
            continue;
        }
        /* Where nothing ran next, it may have ended as early as the start of its last block. */
        int64_t rest_ms = blocks[end].start_ms - blocks[end - 1].end_ms;
        int64_t end_ms = rest_ms > 0 ? blocks[end - 1].start_ms : blocks[end - 1].end_ms;
        if (runs.leaking < GROWTH_RUNS_LISTED)
            runs.list[runs.leaking] = (struct growth_run){blocks[first].start_ms, end_ms, blocks[end].end_ms, peak};
        if (runs.leaking++ == 0) {
            runs.length_ms = length_ms;
            runs.per_ms = per_ms;
            runs.rest_ms = (double)rest_ms;
            runs.top = blocks[end - 1].low;
        }
        runs.oldest = first;
        runs.total_ms += length_ms;
        deep += blocks[end].low < PLAIN_RESTART_LEAVES * blocks[end - 1].low;
    }
    bool is_plain = restarts == GROWTH_RESTARTS_SOME || (deep && 2 * deep >= runs.leaking);
    /* Runs that only climbed back to where the program had long stood were warming up. */
    if (runs.leaking && is_plain && runs.top > growth_swings_of(blocks, runs.oldest, runs.length_ms).highest)
        return runs;
    return (struct growth_runs){.latest = is_plain ? runs.latest : run_start(blocks, count, PLAIN_RESTART_LEAVES)};
}
