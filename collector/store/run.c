#include "collector/store/run.h"

#include <stdlib.h>

#include "common/base/buffer.h"

bool run_grow(struct run *run, size_t extra)
{
    size_t time_capacity = run->capacity;
    return TM_RESERVE(run->times_ms, time_capacity, run->count + extra) &&
           TM_RESERVE(run->values, run->capacity, run->count + extra);
}

bool run_place_all(struct run *run, size_t extra)
{
    if (!TM_RESERVE(run->places, run->place_capacity, run->count + extra))
        return false;
    for (; run->placed < run->count; run->placed++)
        run->places[run->placed] = run->placed + run->left_out;
    return true;
}

static size_t end_of_rise(const struct run *run, size_t at)
{
    while (at + 1 < run->count && run->times_ms[at] < run->times_ms[at + 1])
        at++;
    return TM_MIN(at + 1, run->count);
}

/* Merges each two neighbouring rises into one. Returns how many there are then. */
static size_t merge_rises(const struct run *from, size_t start, struct run *to)
{
    size_t rises = 0;
    for (size_t left = start; left < from->count; rises++) {
        size_t middle = end_of_rise(from, left);
        size_t end = end_of_rise(from, middle);
        for (size_t right = middle; left < middle || right < end;) {
            bool both = left < middle && right < end;
            if (both && from->times_ms[left] == from->times_ms[right]) {
                right++;
                continue;
            }
            size_t next = (both ? from->times_ms[left] < from->times_ms[right] : left < middle) ? left++ : right++;
            to->times_ms[to->count] = from->times_ms[next];
            to->values[to->count++] = from->values[next];
        }
        left = end;
    }
    return rises;
}

static void copy_samples(struct run *to, size_t at, const struct run *from, size_t start, size_t count)
{
    memmove(to->times_ms + at, from->times_ms + start, count * sizeof *to->times_ms);
    memmove(to->values + at, from->values + start, count * sizeof *to->values);
    to->count = at + count;
}

bool run_sort(struct run *run, size_t start)
{
    if (end_of_rise(run, start) == run->count)
        return true;
    struct run merged = {0};
    bool reserved = run_grow(&merged, run->count - start) && merged.times_ms && merged.values;
    for (size_t rises = 2; reserved && rises > 1;) {
        merged.count = 0;
        rises = merge_rises(run, start, &merged);
        copy_samples(run, start, &merged, 0, merged.count);
    }
    run_free(&merged);
    return reserved;
}

void run_clip(struct run *run, size_t start, int64_t from_ms, int64_t to_ms)
{
    size_t count = run->count - start;
    if (count == 0)
        return;
    size_t end = tm_times_through(run->times_ms + start, count, to_ms);
    size_t first = tm_times_before(run->times_ms + start, end, from_ms);
    if (first == 0)
        run->count = start + end;
    else
        copy_samples(run, start, run, start + first, end - first);
}

void run_free(struct run *run)
{
    free(run->times_ms);
    free(run->values);
    free(run->places);
    *run = (struct run){0};
}
