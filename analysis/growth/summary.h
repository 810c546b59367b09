/* summary.h: all that is remembered of one series: its lowest and highest value in blocks of time, which are short for
 * the recent past and double in length with age.
 *
 *     |   level 2     |       |       | 1 |   |   |   |0| | | | | | | | now
 *
 * Blocks are aligned to the epoch, and adding a value twice changes nothing. So a summary depends only on the samples
 * and on the time: one that was advanced each minute for a month equals one rebuilt from history today.
 *
 * With --detect-after 30m, a block of level 0 is 56 seconds and one of level 10 is 16 hours. Level 0 reaches back 30
 * minutes, and level 10 three weeks. Cost: 1.5 KiB, no allocation. Threads: no locking inside. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    GROWTH_BLOCKS_IN_UNIT = 32, /* of level 0, in one --detect-after */
    GROWTH_LEVELS = 11,
    GROWTH_LEVEL_REACH = 32, /* in its own blocks; the newer half of them is held by the levels below */
    GROWTH_BLOCKS = (GROWTH_LEVELS + 1) * (GROWTH_LEVEL_REACH / 2),
};

struct growth_summary {
    int64_t unit_ms; /* --detect-after, from which every length scales */
    int64_t now_ms;
    struct growth_range {
        float low, high; /* low > high: no sample */
    } ranges[GROWTH_BLOCKS];
};

/* The samples of (start_ms, end_ms]. */
struct growth_block {
    int64_t start_ms, end_ms;
    double low, high;
};

/* `count` blocks in a row, each `block_ms` long, of which the last ends at end_ms. */
struct growth_level {
    int64_t end_ms, block_ms;
    size_t count;
};

void growth_summary_init(struct growth_summary *summary, int64_t unit_ms, int64_t now_ms);
/* Moves the present forward, and merges blocks that have aged. An earlier time is ignored. */
void growth_summary_advance(struct growth_summary *summary, int64_t now_ms);
/* Adds a sample, or the extremes of a whole block given by its end, in any order. Times past the present's block and
 * before the oldest are ignored. */
void growth_summary_add(struct growth_summary *summary, int64_t time_ms, double low, double high);
/* Writes the blocks that have samples, oldest first, and returns their count. */
size_t growth_summary_blocks(const struct growth_summary *summary, struct growth_block out[GROWTH_BLOCKS]);

/* What to read of history to rebuild one level. The last block of level 0 holds now_ms, and may end after it. */
struct growth_level growth_level_at(int64_t unit_ms, int64_t now_ms, int level);
