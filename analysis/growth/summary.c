#include "analysis/growth/summary.h"

#include <math.h>

#include "common/base/slice.h"

static const struct growth_range no_samples = {INFINITY, -INFINITY};

static int64_t shortest_block_ms(int64_t unit_ms)
{
    return TM_MAX(unit_ms / GROWTH_BLOCKS_IN_UNIT, 1);
}

/* Block n of a level is (n * length, (n + 1) * length]. */
static int64_t block_number(int64_t time_ms, int64_t block_ms)
{
    int64_t before_ms = time_ms - 1;
    return before_ms / block_ms - (before_ms % block_ms < 0);
}

/* A level begins at an even block, so that it hands whole blocks of twice the length to the next. */
static int64_t oldest_block(int64_t now_ms, int64_t block_ms)
{
    return (block_number(now_ms, block_ms) & ~(int64_t)1) + 2 - GROWTH_LEVEL_REACH;
}

struct growth_level growth_level_at(int64_t unit_ms, int64_t now_ms, int level)
{
    int64_t block_ms = shortest_block_ms(unit_ms) << level;
    int64_t end = level == 0 ? block_number(now_ms, block_ms) + 1 : oldest_block(now_ms, block_ms / 2) / 2;
    return (struct growth_level){end * block_ms, block_ms, (size_t)(end - oldest_block(now_ms, block_ms))};
}

static int64_t level_start_ms(struct growth_level level)
{
    return level.end_ms - (int64_t)level.count * level.block_ms;
}

/* Where a level's ranges begin, oldest first. */
static size_t first_range(int level)
{
    return level == 0 ? 0 : (size_t)(level + 1) * (GROWTH_LEVEL_REACH / 2);
}

void growth_summary_init(struct growth_summary *summary, int64_t unit_ms, int64_t now_ms)
{
    summary->unit_ms = unit_ms;
    summary->now_ms = now_ms;
    for (size_t i = 0; i < GROWTH_BLOCKS; i++)
        summary->ranges[i] = no_samples;
}

static void add_from_level(struct growth_summary *summary, int level, int64_t time_ms, struct growth_range added)
{
    for (; level < GROWTH_LEVELS; level++) {
        struct growth_level blocks = growth_level_at(summary->unit_ms, summary->now_ms, level);
        if (time_ms > blocks.end_ms)
            return;
        if (time_ms <= level_start_ms(blocks))
            continue;
        size_t at = (size_t)((time_ms - 1 - level_start_ms(blocks)) / blocks.block_ms);
        struct growth_range *range = &summary->ranges[first_range(level) + at];
        *range = (struct growth_range){TM_MIN(range->low, added.low), TM_MAX(range->high, added.high)};
        return;
    }
}

void growth_summary_add(struct growth_summary *summary, int64_t time_ms, double low, double high)
{
    if (isfinite(low) && isfinite(high))
        add_from_level(summary, 0, time_ms, (struct growth_range){(float)low, (float)high});
}

void growth_summary_advance(struct growth_summary *summary, int64_t now_ms)
{
    int64_t then_ms = summary->now_ms;
    if (now_ms <= then_ms)
        return;
    summary->now_ms = now_ms;
    int moved = 0;
    while (moved < GROWTH_LEVELS && level_start_ms(growth_level_at(summary->unit_ms, then_ms, moved)) !=
                                        level_start_ms(growth_level_at(summary->unit_ms, now_ms, moved)))
        moved++;
    /* The oldest level first, so that each has made room before it is handed anything. */
    for (int level = moved - 1; level >= 0; level--) {
        struct growth_level old = growth_level_at(summary->unit_ms, then_ms, level);
        for (size_t i = 0; i < old.count; i++) {
            struct growth_range range = summary->ranges[first_range(level) + i];
            summary->ranges[first_range(level) + i] = no_samples;
            if (range.low <= range.high)
                add_from_level(summary, level, level_start_ms(old) + (int64_t)(i + 1) * old.block_ms, range);
        }
    }
}

size_t growth_summary_blocks(const struct growth_summary *summary, struct growth_block out[GROWTH_BLOCKS])
{
    size_t count = 0;
    for (int level = GROWTH_LEVELS - 1; level >= 0; level--) {
        struct growth_level blocks = growth_level_at(summary->unit_ms, summary->now_ms, level);
        const struct growth_range *range = &summary->ranges[first_range(level)];
        for (int64_t start_ms = level_start_ms(blocks); start_ms < blocks.end_ms; start_ms += blocks.block_ms, range++)
            if (range->low <= range->high)
                out[count++] = (struct growth_block){start_ms, start_ms + blocks.block_ms, range->low, range->high};
    }
    return count;
}
