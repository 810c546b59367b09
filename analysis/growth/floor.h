/* floor.h: the floor of a series at some time is the least that it has been since: what was never given back.
 *
 *          /|  /|/    The floor never falls. Teeth, spikes and cycles leave no mark on it,
 *      /| /_|_/       and memory that only rises is its own floor.
 *     /_|/
 */
#pragma once

#include <stdbool.h>

#include "analysis/growth/summary.h"

struct growth_floor {
    const struct growth_block *blocks; /* borrowed; at least one */
    size_t count;
    double end_ms;
    double held[GROWTH_BLOCKS]; /* the floor at each block's start */
};

void growth_floor_init(struct growth_floor *floor, const struct growth_block *blocks, size_t count);
/* The same for a summary, whose blocks it writes. False if there are none. */
bool growth_floor_load(const struct growth_summary *summary, struct growth_block blocks[GROWTH_BLOCKS],
                       struct growth_floor *out);
/* The last block that starts at or before that time, or else the first. */
size_t growth_floor_block_at(const struct growth_floor *floor, double time_ms);
double growth_floor_at(const struct growth_floor *floor, double time_ms);
/* The most that the floor rises from one block to the next, between two of them. */
double growth_floor_largest_jump(const struct growth_floor *floor, size_t first, size_t last);
/* How far the samples usually stand above the floor, between two blocks: the height of teeth and of noise. */
double growth_floor_scatter(const struct growth_floor *floor, size_t first, size_t last);

/* How blocks swing when all that is briefer than hold_ms is ignored. All are 0 without blocks. */
struct growth_swings {
    double highest, median, largest_fall;
};

struct growth_swings growth_swings_of(const struct growth_block *blocks, size_t count, double hold_ms);
/* The highest sample, or 0. */
double growth_peak_of(const struct growth_block *blocks, size_t count);

/* The floor, if it has been level for hours. Otherwise 0. */
double growth_settled_level(const struct growth_summary *summary);
/* How much the floor has risen since that time. A subject that appeared later rose from 0, if `from_nothing`. */
double growth_since(const struct growth_summary *summary, int64_t time_ms, bool from_nothing);
