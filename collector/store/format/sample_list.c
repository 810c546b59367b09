#include "collector/store/format/sample_list.h"

#include <stdlib.h>

#include "common/base/buffer.h"

bool sample_list_grow(struct sample_list *list, size_t extra)
{
    size_t time_capacity = list->capacity;
    return TM_RESERVE(list->times_ms, time_capacity, list->count + extra) &&
           TM_RESERVE(list->values, list->capacity, list->count + extra);
}

bool sample_list_place_all(struct sample_list *list, size_t extra)
{
    if (!TM_RESERVE(list->places, list->place_capacity, list->count + extra))
        return false;
    for (; list->placed < list->count; list->placed++)
        list->places[list->placed] = list->placed + list->left_out;
    return true;
}

static size_t end_of_rise(const struct sample_list *list, size_t at)
{
    while (at + 1 < list->count && list->times_ms[at] < list->times_ms[at + 1])
        at++;
    return TM_MIN(at + 1, list->count);
}

/* Merges each two neighbouring rises into one. Returns how many there are then. */
static size_t merge_rises(const struct sample_list *from, size_t start, struct sample_list *to)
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

static void copy_samples(struct sample_list *to, size_t at, const struct sample_list *from, size_t start, size_t count)
{
    memmove(to->times_ms + at, from->times_ms + start, count * sizeof *to->times_ms);
    memmove(to->values + at, from->values + start, count * sizeof *to->values);
    to->count = at + count;
}

bool sample_list_sort(struct sample_list *list, size_t start)
{
    if (end_of_rise(list, start) == list->count)
        return true;
    struct sample_list merged = {0};
    bool reserved = sample_list_grow(&merged, list->count - start) && merged.times_ms && merged.values;
    for (size_t rises = 2; reserved && rises > 1;) {
        merged.count = 0;
        rises = merge_rises(list, start, &merged);
        copy_samples(list, start, &merged, 0, merged.count);
    }
    sample_list_free(&merged);
    return reserved;
}

void sample_list_clip(struct sample_list *list, size_t start, int64_t from_ms, int64_t to_ms)
{
    size_t count = list->count - start;
    if (count == 0)
        return;
    size_t end = tm_times_through(list->times_ms + start, count, to_ms);
    size_t first = tm_times_before(list->times_ms + start, end, from_ms);
    if (first == 0)
        list->count = start + end;
    else
        copy_samples(list, start, list, start + first, end - first);
}

void sample_list_free(struct sample_list *list)
{
    free(list->times_ms);
    free(list->values);
    free(list->places);
    *list = (struct sample_list){0};
}
