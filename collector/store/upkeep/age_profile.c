#include "collector/store/upkeep/age_profile.h"

#include <stdlib.h>

#include "collector/store/format/block.h"

enum { BLOCKS_A_SEGMENT = 8, SERIES_A_BLOCK = 8, SAMPLES_A_SERIES = 32 };

struct weighted_time {
    int64_t time_ms;
    double bytes;
};

struct age_profile {
    struct weighted_time *times;
    size_t count, capacity;

    struct tm_buffer part;
    struct block block;
    struct sample_list samples;
};

/* The middle of the nth of `picks` equal parts. */
static size_t pick(size_t nth, size_t picks, size_t count)
{
    return (2 * nth + 1) * count / (2 * picks);
}

static enum tm_status add_block(struct age_profile *profile)
{
    struct block *block = &profile->block;
    struct sample_list *samples = &profile->samples;
    TM_TRY(block_parse(block, tm_buffer_slice(&profile->part), RANGE_ALL));
    size_t picks = TM_MIN(block->series_count, SERIES_A_BLOCK);
    for (size_t i = 0; i < picks; i++) {
        const struct block_series *series = &block->series[pick(i, picks, block->series_count)];
        sample_list_clear(samples);
        TM_TRY(block_read(block, series, RANGE_ALL, NULL, samples));
        if (!TM_RESERVE(profile->times, profile->capacity, profile->count + SAMPLES_A_SERIES))
            return TM_NO_MEMORY;
        double bytes = (double)(series->chunks.len * block->series_count) / (double)picks;
        for (size_t n = 0; n < SAMPLES_A_SERIES; n++)
            profile->times[profile->count++] =
                (struct weighted_time){samples->times_ms[pick(n, SAMPLES_A_SERIES, samples->count)], bytes};
    }
    return TM_OK;
}

static enum tm_status add_segment(struct age_profile *profile, struct db *db, const struct segment *segment,
                                  struct tm_error *err)
{
    size_t start = profile->count;
    size_t picks = TM_MIN((size_t)segment->blocks, BLOCKS_A_SEGMENT);
    for (size_t i = 0; i < picks; i++) {
        enum tm_status status =
            segment_read_part(db, segment, pick(i, picks, (size_t)segment->blocks), &profile->part, err);
        if (status == TM_OK && (status = add_block(profile)) == TM_NO_MEMORY)
            return tm_fail_memory(err);
        if (status != TM_OK && status != TM_CORRUPT)
            return status;
    }
    double total = 0;
    for (size_t i = start; i < profile->count; i++)
        total += profile->times[i].bytes;
    for (size_t i = start; i < profile->count; i++)
        profile->times[i].bytes *= (double)segment->bytes / total;
    return TM_OK;
}

static int by_time(const void *a, const void *b)
{
    const struct weighted_time *left = a;
    const struct weighted_time *right = b;
    return (left->time_ms > right->time_ms) - (left->time_ms < right->time_ms);
}

/* The samples of one time go or stay together, and a burst of new series may have most of the bytes. */
static bool choose_floor(struct age_profile *profile, double bytes, double most_bytes, int64_t *floor_ms)
{
    qsort(profile->times, profile->count, sizeof *profile->times, by_time);
    double taken = 0, before = 0;
    for (size_t i = 0; i < profile->count && taken < bytes && (before += profile->times[i].bytes) <= most_bytes; i++) {
        if (i + 1 < profile->count && profile->times[i + 1].time_ms == profile->times[i].time_ms)
            continue;
        taken = before;
        *floor_ms = profile->times[i].time_ms + 1;
    }
    return taken > 0;
}

enum tm_status age_profile_find_floor(struct db *db, const struct view *view, int64_t bytes, int64_t most_bytes,
                                      int64_t *floor_ms, struct tm_error *err)
{
    struct age_profile profile = {0};
    enum tm_status status = TM_OK;
    for (size_t i = 0; status == TM_OK && i < view->segment_count; i++)
        status = add_segment(&profile, db, view->segments[i], err);
    /* If no block can be read, a rewrite from here drops them. */
    *floor_ms = view->segments[0]->span.from_ms + 1;
    if (status == TM_OK && profile.count && !choose_floor(&profile, (double)bytes, (double)most_bytes, floor_ms))
        status = TM_NOT_FOUND;
    free(profile.times);
    tm_buffer_free(&profile.part);
    block_free(&profile.block);
    sample_list_free(&profile.samples);
    return status;
}
