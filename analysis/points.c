#include "analysis/points.h"

#include <math.h>

#include "common/base/rank.h"

double points_first(struct tm_points points)
{
    return points.count ? points.values[0] : NAN;
}

double points_last(struct tm_points points)
{
    return points.count ? points.values[points.count - 1] : NAN;
}

double points_min(struct tm_points points)
{
    double least = NAN;
    for (size_t i = 0; i < points.count; i++)
        least = fmin(least, points.values[i]);
    return least;
}

double points_max(struct tm_points points)
{
    double most = NAN;
    for (size_t i = 0; i < points.count; i++)
        most = fmax(most, points.values[i]);
    return most;
}

double points_mean(struct tm_points points)
{
    double sum = 0;
    for (size_t i = 0; i < points.count; i++)
        sum += points.values[i];
    return points.count ? sum / (double)points.count : NAN;
}

static struct tm_points skip(struct tm_points points, size_t count)
{
    if (count >= points.count)
        return (struct tm_points){0};
    return (struct tm_points){points.times_ms + count, points.values + count, points.count - count};
}

double points_at(struct tm_points points, int64_t time_ms)
{
    return points_last(points_until(points, time_ms));
}

int64_t points_span_ms(struct tm_points points)
{
    return points.count ? points.times_ms[points.count - 1] - points.times_ms[0] : 0;
}

struct tm_points points_from(struct tm_points points, int64_t start_ms)
{
    return skip(points, tm_times_through(points.times_ms, points.count, start_ms - 1));
}

struct tm_points points_until(struct tm_points points, int64_t end_ms)
{
    points.count = tm_times_through(points.times_ms, points.count, end_ms);
    return points;
}

struct tm_points points_recent(struct tm_points points, int64_t span_ms, size_t least)
{
    if (points.count == 0 || points.count < least || points_span_ms(points) < span_ms)
        return (struct tm_points){0};
    size_t older = tm_times_through(points.times_ms, points.count, points.times_ms[points.count - 1] - span_ms) - 1;
    return skip(points, TM_MIN(older, points.count - least));
}

double points_rise(struct tm_points points, size_t i)
{
    return points.values[i] < points.values[i - 1] ? points.values[i] : points.values[i] - points.values[i - 1];
}

double points_increase(struct tm_points points)
{
    double increase = 0;
    for (size_t i = 1; i < points.count; i++)
        increase += points_rise(points, i);
    return points.count > 1 ? increase : NAN;
}

double points_rate(struct tm_points points)
{
    return points.count > 1 ? points_increase(points) * 1000 / (double)points_span_ms(points) : NAN;
}

double quantile_of(double *values, size_t count, double quantile)
{
    if (count == 0)
        return NAN;
    size_t rank = (size_t)lround(quantile * (double)(count - 1));
    tm_select_rank(values, count, rank);
    return values[rank];
}
