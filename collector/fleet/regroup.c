#include "collector/fleet/regroup.h"

#include <math.h>
#include <stdlib.h>

struct group_points {
    int64_t *times_ms;
    double *values;
    size_t count;
};

static double merged(enum merge merge, double a, double b)
{
    if (isnan(a) || isnan(b))
        return isnan(a) && merge != MERGE_SUBTRACT && merge != MERGE_RAISE ? b : a;
    switch (merge) {
    case MERGE_SUM:
        return a + b;
    case MERGE_SUBTRACT:
        return a - b;
    case MERGE_MAX:
    case MERGE_RAISE:
        return fmax(a, b);
    case MERGE_MIN:
        return fmin(a, b);
    default:
        return a;
    }
}

/* Parts that are stamped a moment apart belong together, or their sum would begin and end with only one of them. */
static double value_beside_end(struct tm_points points, size_t next, int64_t time_ms)
{
    if (points.count < 2 || (next > 0 && next < points.count))
        return NAN;
    size_t end = next ? next - 1 : 0, inner = next ? end - 1 : 1;
    int64_t moment_ms = TM_MIN(llabs(points.times_ms[end] - points.times_ms[inner]) / 10, 1000);
    return llabs(time_ms - points.times_ms[end]) <= moment_ms ? points.values[end] : NAN;
}

/* The value at a time that is not after point `next`, which is passed if it lies there. */
static double take_value(struct tm_points points, size_t *next, int64_t time_ms, bool holds)
{
    if (*next == points.count)
        return NAN;
    if (points.times_ms[*next] == time_ms)
        return points.values[(*next)++];
    bool is_between = *next > 0 && points.times_ms[*next] - points.times_ms[*next - 1] <= TM_LOOKBACK_MS;
    return holds && is_between ? points.values[*next - 1] : NAN;
}

static bool merge_into(struct group_points *group, struct tm_points b, enum merge merge, bool holds)
{
    struct tm_points a = {group->times_ms, group->values, group->count};
    struct group_points out = {calloc(a.count + b.count, sizeof *out.times_ms),
                               calloc(a.count + b.count, sizeof *out.values), 0};
    for (size_t i = 0, k = 0; out.times_ms && out.values && (i < a.count || k < b.count);) {
        int64_t time_ms = TM_MIN(i < a.count ? a.times_ms[i] : INT64_MAX, k < b.count ? b.times_ms[k] : INT64_MAX);
        bool is_own_time = i < a.count && a.times_ms[i] == time_ms;
        double first = take_value(a, &i, time_ms, holds), second = take_value(b, &k, time_ms, holds);
        if (holds && merge == MERGE_SUM) {
            first = isnan(first) ? value_beside_end(a, i, time_ms) : first;
            second = isnan(second) ? value_beside_end(b, k, time_ms) : second;
        }
        double value = merged(merge, first, second);
        if (merge == MERGE_FIRST && !is_own_time && !isnan(first))
            continue;
        out.times_ms[out.count] = time_ms;
        out.values[out.count] = value;
        out.count += !isnan(value);
    }
    free(group->times_ms);
    free(group->values);
    *group = out;
    return out.times_ms && out.values;
}

void grouping_add(struct grouping *grouping, struct history_series series, enum merge merge)
{
    struct reader *reader = grouping->reader;
    size_t count = grouping->keys.count;
    if (!series.points.count ||
        !reader_check_memory(reader, TM_RESERVE(grouping->groups, grouping->capacity, count + 1)))
        return;
    grouping->groups[count] = (struct group_points){0};
    size_t at = tm_map_add(&grouping->keys, series.labels);
    bool holds = grouping->is_raw && merge != MERGE_MAX && merge != MERGE_MIN;
    reader_check_memory(reader, at != TM_MAP_NONE && merge_into(&grouping->groups[at], series.points, merge, holds));
}

void grouping_add_all(struct grouping *grouping, const struct readings *readings, enum merge merge)
{
    for (size_t i = 0; i < readings->count; i++)
        grouping_add(grouping, readings->series[i], merge);
}

static bool copy_group(struct readings *out, struct tm_slice labels, struct group_points group)
{
    struct tm_arena *arena = &out->result.arena;
    int64_t *times_ms = TM_NEW(arena, int64_t, group.count);
    double *values = TM_NEW(arena, double, group.count);
    labels = tm_arena_copy(arena, labels);
    if (!times_ms || !values || !labels.ptr)
        return false;
    memcpy(times_ms, group.times_ms, group.count * sizeof *times_ms);
    memcpy(values, group.values, group.count * sizeof *values);
    out->series[out->count++] = (struct history_series){labels, {times_ms, values, group.count}};
    return true;
}

struct readings *grouping_finish(struct grouping *grouping, const struct readings *keep)
{
    struct reader *reader = grouping->reader;
    reader_release(reader, keep);
    struct readings *out = reader_add_readings(reader);
    if (reader->status == TM_OK) {
        out->series = TM_NEW(&out->result.arena, struct history_series, grouping->keys.count + 1);
        reader_check_memory(reader, out->series != NULL);
    }
    for (size_t i = 0; i < grouping->keys.count; i++) {
        if (reader->status == TM_OK && grouping->groups[i].count)
            reader_check_memory(reader, copy_group(out, grouping->keys.keys[i], grouping->groups[i]));
        free(grouping->groups[i].times_ms);
        free(grouping->groups[i].values);
    }
    free(grouping->groups);
    tm_map_free(&grouping->keys);
    *grouping = (struct grouping){.reader = reader, .is_raw = grouping->is_raw};
    return reader->status == TM_OK ? out : &reader->empty;
}

enum merge merge_of(enum combine combine)
{
    static const enum merge merges[] = {MERGE_FIRST, MERGE_SUM, MERGE_MAX, MERGE_MIN, MERGE_SUM};
    return merges[combine];
}

struct readings *regroup(struct reader *reader, struct readings *readings, struct question question)
{
    if (question.rivals)
        readings =
            regroup(reader, readings,
                    (struct question){.over = question.over, .combine = COMBINE_MAX, .without = question.rivals});
    if (!question.combine || !readings->count)
        return readings;
    struct grouping grouping = {.reader = reader, .is_raw = question.over == OVER_SAMPLES};
    const char *names = question.without ? question.without : question.by ? question.by : "";
    struct tm_buffer key = {0}, ones = {0};
    for (size_t i = 0; i < readings->count; i++) {
        struct history_series series = readings->series[i];
        tm_buffer_clear(&key);
        labels_filter(series.labels, question.without ? LABELS_WITHOUT : LABELS_ONLY, names, &key);
        series.labels = tm_buffer_slice(&key);
        if (question.combine == COMBINE_COUNT) {
            while (!ones.failed && ones.len < series.points.count * sizeof(double))
                tm_buffer_add(&ones, &(double){1}, sizeof(double));
            series.points.values = (const void *)ones.data;
        }
        if (reader_check_memory(reader, !key.failed && !ones.failed))
            grouping_add(&grouping, series, merge_of(question.combine));
    }
    tm_buffer_free(&key);
    tm_buffer_free(&ones);
    return grouping_finish(&grouping, reader->newest);
}
