#include "analysis/formats/recording.h"

#include "common/base/buffer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum tm_status recording_add(struct recording *recording, int64_t time, double bytes, struct tm_error *err)
{
    if (!TM_RESERVE(recording->times, recording->times_capacity, recording->count + 1) ||
        !TM_RESERVE(recording->bytes, recording->bytes_capacity, recording->count + 1))
        return tm_fail_memory(err);
    recording->times[recording->count] = time;
    recording->bytes[recording->count++] = bytes;
    return TM_OK;
}

enum tm_status recording_add_site(struct recording *recording, struct tm_slice name, int64_t time, double bytes,
                                  struct tm_error *err)
{
    size_t site = tm_map_add(&recording->site_names, name);
    if (site == TM_MAP_NONE ||
        !TM_RESERVE(recording->site_samples, recording->site_sample_capacity, recording->site_sample_count + 1))
        return tm_fail_memory(err);
    recording->site_samples[recording->site_sample_count++] = (struct site_sample){site, time, bytes};
    return TM_OK;
}

void recording_free(struct recording *recording)
{
    free(recording->times);
    free(recording->bytes);
    free(recording->site_samples);
    tm_map_free(&recording->site_names);
    *recording = (struct recording){0};
}

enum tm_status recording_set_get(struct recording_set *set, struct tm_slice program, struct tm_slice pid,
                                 struct recording **out, struct tm_error *err)
{
    struct recording fresh = {0};
    (void)snprintf(fresh.program, sizeof fresh.program, "%.*s", TM_SLICE_ARG(program));
    (void)snprintf(fresh.pid, sizeof fresh.pid, "%.*s", TM_SLICE_ARG(pid));
    if (!TM_RESERVE(set->items, set->capacity, set->count + 1))
        return tm_fail_memory(err);
    uint64_t key[] = {tm_hash(program, 0), tm_hash(pid, 0)}; /* long names may differ only where they were cut */
    size_t number = tm_map_add(&set->keys, (struct tm_slice){(const char *)key, sizeof key});
    if (number == TM_MAP_NONE)
        return tm_fail_memory(err);
    if (number >= RECORDING_MAX_PROCESSES)
        return tm_fail(err, TM_LIMIT, "there are more than the limit of %d processes; choose some with --where",
                       RECORDING_MAX_PROCESSES);
    if (number == set->count)
        set->items[set->count++] = fresh;
    *out = &set->items[number];
    return TM_OK;
}

void recording_set_space_evenly(struct recording_set *set, int64_t step)
{
    for (struct recording *recording = set->items; recording < set->items + set->count; recording++)
        for (size_t i = 0; i < recording->count; i++)
            recording->times[i] = (int64_t)fmin((double)i * (double)step, RECORDING_MAX_TIME);
}

static int by_time(const void *left, const void *right)
{
    const struct timed_size *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time) - (a->time < b->time)
                              : (a->place > b->place) - (a->place < b->place);
}

void timed_sizes_sort(struct timed_size *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, by_time);
}

static enum tm_status sort_samples(struct recording *recording, struct tm_error *err)
{
    size_t sorted = 1;
    while (sorted < recording->count && recording->times[sorted - 1] <= recording->times[sorted])
        sorted++;
    if (sorted >= recording->count)
        return TM_OK;
    struct timed_size *samples = calloc(recording->count, sizeof *samples);
    if (!samples)
        return tm_fail_memory(err);
    for (size_t i = 0; i < recording->count; i++)
        samples[i] = (struct timed_size){recording->times[i], recording->bytes[i], i};
    timed_sizes_sort(samples, recording->count);
    for (size_t i = 0; i < recording->count; i++) {
        recording->times[i] = samples[i].time;
        recording->bytes[i] = samples[i].bytes;
    }
    free(samples);
    return TM_OK;
}

/* Sizes are surely bytes if they are all whole pages, or if as KiB one would be over a terabyte. */
static bool sizes_prove_bytes(const struct recording_set *set)
{
    size_t samples = 0, whole_pages = 0;
    for (const struct recording *recording = set->items; recording < set->items + set->count; recording++) {
        for (size_t i = 0; i < recording->count; i++, samples++) {
            if (recording->bytes[i] >= 0x1p30)
                return true;
            whole_pages += fmod(recording->bytes[i], 4096) == 0;
        }
    }
    return samples >= 8 && whole_pages == samples;
}

enum tm_status recording_set_finish(struct recording_set *set, const struct recording_source *source,
                                    struct tm_error *err)
{
    struct recording_source settled = *source;
    if (settled.unit == UNIT_DOUBTFUL && sizes_prove_bytes(set))
        settled.unit = UNIT_ASSUMED;
    if (settled.unit != UNIT_STATED)
        (void)snprintf(settled.measure, sizeof settled.measure, "%s, taken as bytes (%s)", source->measure,
                       settled.unit == UNIT_DOUBTFUL ? "if ps wrote it, give --unit KiB" : "see --unit");
    for (size_t i = 0; i < set->count; i++) {
        set->items[i].source = settled;
        TM_TRY(sort_samples(&set->items[i], err));
    }
    return TM_OK;
}

void recording_set_free(struct recording_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        recording_free(&set->items[i]);
    free(set->items);
    tm_map_free(&set->keys);
    *set = (struct recording_set){0};
}
