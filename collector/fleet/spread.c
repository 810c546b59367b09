#include "collector/fleet/spread.h"

#include <stdlib.h>

#include "analysis/points.h"
#include "collector/fleet/regroup.h"

struct ranked_series {
    double highest;
    struct history_series series;
};

static int order_highest_first(const void *a, const void *b)
{
    const struct ranked_series *x = a, *y = b;
    return x->highest != y->highest ? (x->highest > y->highest ? -1 : 1)
                                    : labels_compare(x->series.labels, y->series.labels);
}

struct readings *spread_highest(struct reader *reader, const struct readings *readings, size_t most)
{
    struct ranked_series *ranked = reader_alloc(reader, readings->count, sizeof *ranked);
    struct history_series *kept = reader_alloc(reader, readings->count, sizeof *kept);
    struct readings *out = reader_add_readings(reader);
    if (reader->status != TM_OK || !ranked || !kept)
        return &reader->empty;
    for (size_t i = 0; i < readings->count; i++)
        ranked[i] = (struct ranked_series){points_max(readings->series[i].points), readings->series[i]};
    qsort(ranked, readings->count, sizeof *ranked, order_highest_first);
    for (out->series = kept; out->count < TM_MIN(most, readings->count); out->count++)
        kept[out->count] = ranked[out->count].series;
    return out;
}

struct readings *spread_quantile(struct reader *reader, struct readings *readings, double quantile)
{
    struct tm_points times =
        readings_first_points(regroup(reader, readings, (struct question){.combine = COMBINE_MAX}));
    double *values = reader_alloc(reader, times.count, sizeof *values),
           *column = reader_alloc(reader, readings->count, sizeof *column);
    size_t *next = reader_alloc(reader, readings->count, sizeof *next);
    if (!values || !column || !next)
        return &reader->empty;
    for (size_t t = 0; t < times.count; t++) {
        size_t count = 0;
        for (size_t i = 0; i < readings->count; i++) {
            struct tm_points points = readings->series[i].points;
            if (next[i] < points.count && points.times_ms[next[i]] == times.times_ms[t])
                column[count++] = points.values[next[i]++];
        }
        values[t] = quantile_of(column, count, quantile);
    }
    struct grouping one = {.reader = reader};
    grouping_add(&one, (struct history_series){TM_SLICE(""), {times.times_ms, values, times.count}}, MERGE_FIRST);
    return grouping_finish(&one, reader->newest);
}
