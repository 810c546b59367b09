#include "collector/history/answer.h"

#include <stdlib.h>

#define MAX_BYTES ((size_t)HISTORY_MAX_ANSWER_MIB << 20)

static enum tm_status too_large(struct tm_error *err)
{
    return tm_fail(err, TM_LIMIT, "the answer is larger than the limit of %d MiB: select fewer series",
                   HISTORY_MAX_ANSWER_MIB);
}

enum tm_status answer_add(struct answer *answer, struct tm_slice labels, size_t count, int64_t **times_ms,
                          double **values, struct tm_error *err)
{
    struct history_result *result = answer->result;
    answer->points += count;
    if (answer->points > HISTORY_MAX_POINTS)
        return tm_fail(err, TM_LIMIT,
                       "the answer has more than the limit of %d points: select fewer series, or take a shorter range "
                       "or a longer step",
                       HISTORY_MAX_POINTS);
    if (result->arena.held_bytes + result->count * sizeof *answer->series > MAX_BYTES)
        return too_large(err);

    labels = tm_arena_copy(&result->arena, labels);
    *times_ms = TM_NEW(&result->arena, int64_t, count);
    *values = TM_NEW(&result->arena, double, count);
    if (!labels.ptr || !*times_ms || !*values || !TM_RESERVE(answer->series, answer->capacity, result->count + 1))
        return tm_fail_memory(err);
    answer->series[result->count++] = (struct history_series){labels, {*times_ms, *values, count}};
    return TM_OK;
}

enum tm_status answer_finish(struct answer *answer, enum tm_status status, struct tm_error *err)
{
    struct history_result *result = answer->result;
    if (status == TM_OK && !(result->series = TM_NEW(&result->arena, struct history_series, result->count)))
        status = tm_fail_memory(err);
    if (status != TM_OK)
        result->count = 0;
    if (result->count)
        memcpy(result->series, answer->series, result->count * sizeof *result->series);
    free(answer->series);
    return status;
}

static int by_labels(const void *a, const void *b)
{
    return labels_compare(((const struct history_series *)a)->labels, ((const struct history_series *)b)->labels);
}

void answer_sort(struct history_result *result)
{
    size_t sorted = 1;
    while (sorted < result->count && by_labels(&result->series[sorted - 1], &result->series[sorted]) < 0)
        sorted++;
    if (sorted < result->count)
        qsort(result->series, result->count, sizeof *result->series, by_labels);
}

enum tm_status found_add(struct tm_map *found, struct tm_slice item, struct tm_error *err)
{
    if (tm_map_add(found, item) == TM_MAP_NONE)
        return tm_fail_memory(err);
    return tm_map_bytes(found) > MAX_BYTES ? too_large(err) : TM_OK;
}

enum tm_status found_to_list(struct tm_map *found, int (*order)(const void *, const void *), size_t limit,
                             struct history_list *list, struct tm_error *err)
{
    if (!found->count)
        return TM_OK;
    /* The items stay where the map put them. */
    list->arena = found->arena;
    found->arena = (struct tm_arena){0};
    list->items = TM_NEW(&list->arena, struct tm_slice, found->count);
    if (!list->items)
        return tm_fail_memory(err);
    memcpy(list->items, found->keys, found->count * sizeof *list->items);
    qsort(list->items, found->count, sizeof *list->items, order);
    list->truncated = limit && found->count > limit;
    list->count = list->truncated ? limit : found->count;
    return TM_OK;
}
