/* points.h: small sums over one series. A value that the points cannot give is NaN, which fails every comparison. */
#pragma once

#include "common/prom/sample.h"

double points_first(struct tm_points points);
double points_last(struct tm_points points);
double points_min(struct tm_points points);
double points_max(struct tm_points points);
double points_mean(struct tm_points points);
/* The newest value up to time_ms. */
double points_at(struct tm_points points, int64_t time_ms);
/* From the first point to the last. */
int64_t points_span_ms(struct tm_points points);

struct tm_points points_from(struct tm_points points, int64_t start_ms);
struct tm_points points_until(struct tm_points points, int64_t end_ms);
/* The fewest newest points that span span_ms and number at least `least`; none if all of them fall short. */
struct tm_points points_recent(struct tm_points points, int64_t span_ms, size_t least);

/* For counters, where a fall is a restart from 0. The first is the rise into point i. */
double points_rise(struct tm_points points, size_t i);
double points_increase(struct tm_points points);
double points_rate(struct tm_points points);

/* Reorders the values. */
double quantile_of(double *values, size_t count, double quantile);
