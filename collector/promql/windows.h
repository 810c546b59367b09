/* windows.h: a range vector, one series at a time: its samples, and which of them each step's window holds. */
#pragma once

#include "collector/promql/stage.h"

/* The samples from `from` up to but not including `to`. Neither edge ever moves back from one window to the next. */
struct window {
    size_t from;
    size_t to;
};

struct windows {
    struct stage *stage;
    struct tm_points points;
    const size_t *places; /* NULL unless the function takes ONLY_ENDS: as store_scan_places gives them */
    const struct window *each;
    size_t count;
    size_t first_step;     /* of the stage's grid: where each[0] belongs */
    struct step_grid ends; /* of all windows of the stage, after offset and @ */
    int64_t width_ms;
    const double *parameter; /* the scalar argument at each step of the stage, if there is one */
    struct scratch *scratch;
    bool repeats_times;     /* the times and places, and so the windows, are those of the series before */
    struct scratch *timing; /* for what a function works out from those alone */
};

/* Each of the following writes one value, or no_value(), for each window. */

/* over_time.c */
enum tm_status first_over_time(const struct windows *windows, double *out);
enum tm_status last_over_time(const struct windows *windows, double *out);
enum tm_status count_over_time(const struct windows *windows, double *out);
enum tm_status present_over_time(const struct windows *windows, double *out);
enum tm_status sum_over_time(const struct windows *windows, double *out);
enum tm_status avg_over_time(const struct windows *windows, double *out);
enum tm_status min_over_time(const struct windows *windows, double *out);
enum tm_status max_over_time(const struct windows *windows, double *out);
enum tm_status changes_over_time(const struct windows *windows, double *out);
enum tm_status resets_over_time(const struct windows *windows, double *out);

/* moments.c */
enum tm_status stddev_over_time(const struct windows *windows, double *out);
enum tm_status stdvar_over_time(const struct windows *windows, double *out);
enum tm_status deriv_over_time(const struct windows *windows, double *out);
enum tm_status predict_linear_over_time(const struct windows *windows, double *out);

/* rates.c */
enum tm_status rate_over_time(const struct windows *windows, double *out);
enum tm_status increase_over_time(const struct windows *windows, double *out);
enum tm_status delta_over_time(const struct windows *windows, double *out);
enum tm_status irate_over_time(const struct windows *windows, double *out);
enum tm_status idelta_over_time(const struct windows *windows, double *out);

/* quantiles.c */
enum tm_status quantile_over_time(const struct windows *windows, double *out);
