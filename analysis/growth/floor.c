#include "analysis/growth/floor.h"

#include <math.h>

#include "analysis/points.h"
#include "common/base/slice.h"

void growth_floor_init(struct growth_floor *floor, const struct growth_block *blocks, size_t count)
{
    floor->blocks = blocks;
    floor->count = count;
    floor->end_ms = (double)blocks[count - 1].end_ms;
    double lowest = INFINITY;
    for (size_t i = count; i-- > 0;)
        floor->held[i] = lowest = TM_MIN(lowest, blocks[i].low);
}

/* The first sample came at some time within its block. If the floor was rising then, its pace tells when. */
static void trim_first_block(struct growth_block *blocks)
{
    double gain = blocks[1].low - blocks[0].low, next_gain = blocks[2].low - blocks[1].low;
    if (gain <= 0 || next_gain <= 0)
        return;
    double took_ms = gain / next_gain * (double)(blocks[2].start_ms - blocks[1].start_ms);
    double start_ms = fmin((double)blocks[1].start_ms - took_ms, (double)blocks[0].end_ms - 1);
    blocks[0].start_ms = (int64_t)fmax((double)blocks[0].start_ms, start_ms);
}

bool growth_floor_load(const struct growth_summary *summary, struct growth_block blocks[GROWTH_BLOCKS],
                       struct growth_floor *out)
{
    size_t count = growth_summary_blocks(summary, blocks);
    if (count > 2)
        trim_first_block(blocks);
    if (count)
        growth_floor_init(out, blocks, count);
    return count > 0;
}

size_t growth_floor_block_at(const struct growth_floor *floor, double time_ms)
{
    size_t low = 0, high = floor->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if ((double)floor->blocks[middle].start_ms <= time_ms)
            low = middle;
        else
            high = middle;
    }
    return low;
}

double growth_floor_at(const struct growth_floor *floor, double time_ms)
{
    size_t i = growth_floor_block_at(floor, time_ms);
    double into_ms = time_ms - (double)floor->blocks[i].start_ms;
    if (i + 1 == floor->count || into_ms <= 0)
        return floor->held[i];
    double length_ms = (double)(floor->blocks[i + 1].start_ms - floor->blocks[i].start_ms);
    return floor->held[i] + (floor->held[i + 1] - floor->held[i]) * into_ms / length_ms;
}

double growth_floor_largest_jump(const struct growth_floor *floor, size_t first, size_t last)
{
    double largest = 0;
    for (size_t i = first; i < last; i++)
        largest = TM_MAX(largest, floor->held[i + 1] - floor->held[i]);
    return largest;
}

static double median_of(double *values, size_t count)
{
    return count ? quantile_of(values, count, 0.5) : 0;
}

double growth_floor_scatter(const struct growth_floor *floor, size_t first, size_t last)
{
    double heights[GROWTH_BLOCKS];
    for (size_t i = first; i < last; i++)
        heights[i - first] = floor->blocks[i].high - floor->held[i + 1];
    return median_of(heights, last - first);
}

struct growth_swings growth_swings_of(const struct growth_block *blocks, size_t count, double hold_ms)
{
    struct growth_swings swings = {0};
    double lows[GROWTH_BLOCKS];
    size_t kept = 0, lowest = 0;
    /* The lowest block of a window that slides along. It is looked for afresh only when it has slid out. */
    for (size_t first = 0, end = 0; first < count && end < count; first++) {
        if (lowest < first)
            lowest = end = first;
        for (; end < count && (end == first || (double)(blocks[end].end_ms - blocks[first].start_ms) <= hold_ms); end++)
            lowest = blocks[end].low <= blocks[lowest].low ? end : lowest;
        double low = lows[kept++] = blocks[lowest].low;
        swings.highest = TM_MAX(swings.highest, low);
        swings.largest_fall = TM_MAX(swings.largest_fall, swings.highest - low);
    }
    swings.median = median_of(lows, kept);
    return swings;
}

double growth_peak_of(const struct growth_block *blocks, size_t count)
{
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = TM_MAX(peak, blocks[i].high);
    return peak;
}

double growth_settled_level(const struct growth_summary *summary)
{
    enum { SETTLED_UNITS = 8 };
    struct growth_block blocks[GROWTH_BLOCKS];
    struct growth_floor floor;
    if (!growth_floor_load(summary, blocks, &floor))
        return 0;
    double unit_ms = (double)summary->unit_ms, since_ms = floor.end_ms - SETTLED_UNITS * unit_ms;
    double then = growth_floor_at(&floor, since_ms), now = growth_floor_at(&floor, floor.end_ms - unit_ms);
    return (double)blocks[0].start_ms < since_ms && now - then < now / 200 ? now : 0;
}

double growth_since(const struct growth_summary *summary, int64_t time_ms, bool from_nothing)
{
    struct growth_block blocks[GROWTH_BLOCKS];
    struct growth_floor floor;
    if (!growth_floor_load(summary, blocks, &floor))
        return 0;
    bool is_new = from_nothing && blocks[0].start_ms > time_ms;
    double recent_ms = floor.end_ms - fmax(floor.end_ms - (double)time_ms, 0) / 8;
    return growth_floor_at(&floor, recent_ms) - (is_new ? 0 : growth_floor_at(&floor, (double)time_ms));
}
