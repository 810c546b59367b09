#include "collector/fleet/spread.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/points.h"
#include "collector/fleet/regroup.h"

enum { BAND_CURVES = 3, MOST_OUTLIERS = 4 };

/* Among series that are nearly alike, a few percent is far by Tukey's fences and still of no interest. */
#define LEAST_DEVIATION 0.25

struct ranked_series {
    double figure;
    struct history_series series;
};

static int order_highest_first(const void *a, const void *b)
{
    const struct ranked_series *x = a, *y = b;
    return x->figure != y->figure ? (x->figure > y->figure ? -1 : 1)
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

/* Writes the least, the median and the greatest of the series at each of the times. */
static void measure_band(struct reader *reader, const struct readings *readings, struct tm_points times,
                         double *const edges[BAND_CURVES])
{
    double *column = reader_alloc(reader, readings->count, sizeof *column);
    size_t *next = reader_alloc(reader, readings->count, sizeof *next);
    for (size_t t = 0; column && next && t < times.count; t++) {
        size_t count = 0;
        double least = INFINITY;
        for (size_t i = 0; i < readings->count; i++) {
            struct tm_points points = readings->series[i].points;
            if (next[i] < points.count && points.times_ms[next[i]] == times.times_ms[t]) {
                column[count] = points.values[next[i]++];
                least = TM_MIN(column[count], least);
                count++;
            }
        }
        edges[0][t] = least;
        edges[1][t] = quantile_of(column, count, 0.5);
        edges[2][t] = times.values[t];
    }
}

/* Writes the series whose peaks lie beyond Tukey's fences, the farthest first, and returns how many. */
static size_t find_outliers(struct reader *reader, const struct readings *readings, struct history_series *out)
{
    struct ranked_series *far = reader_alloc(reader, readings->count, sizeof *far);
    double *peaks = reader_alloc(reader, readings->count, sizeof *peaks);
    if (!far || !peaks)
        return 0;
    for (size_t i = 0; i < readings->count; i++)
        far[i].figure = peaks[i] = points_max(readings->series[i].points);
    double lower = quantile_of(peaks, readings->count, 0.25), median = quantile_of(peaks, readings->count, 0.5),
           upper = quantile_of(peaks, readings->count, 0.75);
    double margin = fmax(1.5 * (upper - lower), LEAST_DEVIATION * median);
    size_t count = 0;
    for (size_t i = 0; i < readings->count; i++)
        if (far[i].figure > upper + margin || far[i].figure < lower - margin)
            far[count++] = (struct ranked_series){fabs(far[i].figure - median), readings->series[i]};
    qsort(far, count, sizeof *far, order_highest_first);
    count = TM_MIN(count, (size_t)MOST_OUTLIERS);
    for (size_t i = 0; i < count; i++)
        out[i] = far[i].series;
    return count;
}

struct readings *spread_band(struct reader *reader, struct readings *readings)
{
    static const char *const names[BAND_CURVES] = {"min", "median", "max"};
    if (readings->count <= BAND_CURVES)
        return readings;
    struct tm_points highest =
        readings_first_points(regroup(reader, readings, (struct question){.combine = COMBINE_MAX}));
    struct history_series *curves = reader_alloc(reader, BAND_CURVES + MOST_OUTLIERS, sizeof *curves);
    struct readings *out = reader_add_readings(reader);
    double *edges[BAND_CURVES];
    for (size_t i = 0; i < BAND_CURVES; i++) {
        if (!curves || !(edges[i] = reader_alloc(reader, highest.count, sizeof(double))))
            return &reader->empty;
        curves[i] = (struct history_series){reader_set_label(reader, TM_SLICE(""), "band", tm_slice_of(names[i])),
                                            {highest.times_ms, edges[i], highest.count}};
    }
    measure_band(reader, readings, highest, edges);
    size_t count = BAND_CURVES + find_outliers(reader, readings, curves + BAND_CURVES);
    if (reader->status != TM_OK)
        return &reader->empty;
    out->series = curves;
    out->count = count;
    return out;
}
