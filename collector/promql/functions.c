/* The table of functions and aggregations, with the arithmetic of those that are a line or two. */
#include <math.h>
#include <time.h>

#include "collector/promql/operations.h"
#include "collector/promql/windows.h"

static double degrees(double angle)
{
    return angle * 180 / M_PI;
}

static double radians(double angle)
{
    return angle * M_PI / 180;
}

static double sign(double value)
{
    return value < 0 ? -1 : value > 0 ? 1 : value;
}

/* Unlike fmin and fmax, these two give NaN for NaN, unless the other is the infinity that nothing passes. */
static double clamp_max(double value, double most, double unused)
{
    (void)unused;
    return value == -INFINITY || most == -INFINITY ? -INFINITY : isnan(value) || value < most ? value : most;
}

static double clamp_min(double value, double least, double unused)
{
    return -clamp_max(-value, -least, unused);
}

static double clamp(double value, double least, double most)
{
    return most < least ? no_value() : clamp_min(clamp_max(value, most, 0), least, 0);
}

/* Halves go up. Through the inverse, since 0.1 has no exact binary form and 10 has. */
static double round_to(double value, double unit, double unused)
{
    (void)unused;
    double inverse = 1 / unit;
    return floor(value * inverse + 0.5) / inverse;
}

static bool to_date(double seconds, struct tm *date)
{
    return fabs(seconds) < 0x1p62 && gmtime_r(&(time_t){(time_t)seconds}, date);
}

static double day_of_month(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_mday : (double)NAN;
}

static double day_of_week(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_wday : (double)NAN;
}

static double day_of_year(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_yday + 1.0 : (double)NAN;
}

static double hour(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_hour : (double)NAN;
}

static double minute(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_min : (double)NAN;
}

static double month(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_mon + 1.0 : (double)NAN;
}

static double year(double seconds)
{
    struct tm date;
    return to_date(seconds, &date) ? date.tm_year + 1900.0 : (double)NAN;
}

static double days_in_month(double seconds)
{
    struct tm date;
    if (!to_date(seconds, &date))
        return NAN;
    date.tm_mon++;
    date.tm_mday = 0; /* the day before the first */
    timegm(&date);
    return date.tm_mday;
}

static const struct function functions[] = {
    {"avg", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_AVG}},
    {"count", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_COUNT}},
    {"group", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_GROUP}},
    {"max", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_MAX}},
    {"min", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_MIN}},
    {"stddev", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_STDDEV}},
    {"stdvar", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_STDVAR}},
    {"sum", "v", eval_aggregate, AGGREGATES, {.variant = AGGREGATE_SUM}},
    {"bottomk", "sv", eval_top, AGGREGATES | KEEPS_NAME | ORDERS, {.variant = LOWEST_FIRST}},
    {"topk", "sv", eval_top, AGGREGATES | KEEPS_NAME | ORDERS, {.variant = HIGHEST_FIRST}},
    {"count_values", "tv", eval_count_values, AGGREGATES, {0}},
    {"quantile", "sv", eval_quantile, AGGREGATES, {0}},

    {"avg_over_time", "r", eval_over_time, 0, {.over_time = avg_over_time}},
    {"count_over_time", "r", eval_over_time, 0, {.over_time = count_over_time}},
    {"first_over_time", "r", eval_over_time, KEEPS_NAME, {.over_time = first_over_time}},
    {"last_over_time", "r", eval_over_time, KEEPS_NAME | ONLY_LAST, {.over_time = last_over_time}},
    {"max_over_time", "r", eval_over_time, ONLY_HIGHEST, {.over_time = max_over_time}},
    {"min_over_time", "r", eval_over_time, ONLY_LOWEST, {.over_time = min_over_time}},
    {"present_over_time", "r", eval_over_time, ONLY_LAST, {.over_time = present_over_time}},
    {"quantile_over_time", "sr", eval_over_time, 0, {.over_time = quantile_over_time}},
    {"stddev_over_time", "r", eval_over_time, 0, {.over_time = stddev_over_time}},
    {"stdvar_over_time", "r", eval_over_time, 0, {.over_time = stdvar_over_time}},
    {"sum_over_time", "r", eval_over_time, 0, {.over_time = sum_over_time}},
    {"changes", "r", eval_over_time, 0, {.over_time = changes_over_time}},
    {"delta", "r", eval_over_time, 0, {.over_time = delta_over_time}},
    {"deriv", "r", eval_over_time, 0, {.over_time = deriv_over_time}},
    {"idelta", "r", eval_over_time, 0, {.over_time = idelta_over_time}},
    {"increase", "r", eval_over_time, ONLY_ENDS, {.over_time = increase_over_time}},
    {"irate", "r", eval_over_time, 0, {.over_time = irate_over_time}},
    {"predict_linear", "rs", eval_over_time, 0, {.over_time = predict_linear_over_time}},
    {"rate", "r", eval_over_time, ONLY_ENDS, {.over_time = rate_over_time}},
    {"resets", "r", eval_over_time, 0, {.over_time = resets_over_time}},

    {"abs", "v", eval_map, 0, {.map = fabs}},
    {"acos", "v", eval_map, 0, {.map = acos}},
    {"acosh", "v", eval_map, 0, {.map = acosh}},
    {"asin", "v", eval_map, 0, {.map = asin}},
    {"asinh", "v", eval_map, 0, {.map = asinh}},
    {"atan", "v", eval_map, 0, {.map = atan}},
    {"atanh", "v", eval_map, 0, {.map = atanh}},
    {"ceil", "v", eval_map, 0, {.map = ceil}},
    {"cos", "v", eval_map, 0, {.map = cos}},
    {"cosh", "v", eval_map, 0, {.map = cosh}},
    {"deg", "v", eval_map, 0, {.map = degrees}},
    {"exp", "v", eval_map, 0, {.map = exp}},
    {"floor", "v", eval_map, 0, {.map = floor}},
    {"ln", "v", eval_map, 0, {.map = log}},
    {"log10", "v", eval_map, 0, {.map = log10}},
    {"log2", "v", eval_map, 0, {.map = log2}},
    {"rad", "v", eval_map, 0, {.map = radians}},
    {"sgn", "v", eval_map, 0, {.map = sign}},
    {"sin", "v", eval_map, 0, {.map = sin}},
    {"sinh", "v", eval_map, 0, {.map = sinh}},
    {"sqrt", "v", eval_map, 0, {.map = sqrt}},
    {"tan", "v", eval_map, 0, {.map = tan}},
    {"tanh", "v", eval_map, 0, {.map = tanh}},
    {"clamp", "vss", eval_map_with, 0, {.map_with = clamp}},
    {"clamp_max", "vs", eval_map_with, 0, {.map_with = clamp_max}},
    {"clamp_min", "vs", eval_map_with, 0, {.map_with = clamp_min}},
    {"round", "vs?", eval_map_with, 0, {.map_with = round_to}},

    {"day_of_month", "v?", eval_map, 0, {.map = day_of_month}},
    {"day_of_week", "v?", eval_map, 0, {.map = day_of_week}},
    {"day_of_year", "v?", eval_map, 0, {.map = day_of_year}},
    {"days_in_month", "v?", eval_map, 0, {.map = days_in_month}},
    {"hour", "v?", eval_map, 0, {.map = hour}},
    {"minute", "v?", eval_map, 0, {.map = minute}},
    {"month", "v?", eval_map, 0, {.map = month}},
    {"year", "v?", eval_map, 0, {.map = year}},

    {"absent", "v", eval_absent, 0, {0}},
    {"absent_over_time", "r", eval_absent, 0, {0}},
    {"histogram_fraction", "ssv", eval_histogram_fraction, 0, {0}},
    {"histogram_quantile", "sv", eval_histogram_quantile, 0, {0}},
    {"label_join", "vttt*", eval_label_join, KEEPS_NAME | REWRITES, {0}},
    {"label_replace", "vtttt", eval_label_replace, KEEPS_NAME | REWRITES, {0}},
    {"pi", "", eval_pi, GIVES_SCALAR, {0}},
    {"scalar", "v", eval_scalar, GIVES_SCALAR, {0}},
    {"sort", "v", eval_sort, KEEPS_NAME | ORDERS, {.variant = LOWEST_FIRST}},
    {"sort_desc", "v", eval_sort, KEEPS_NAME | ORDERS, {.variant = HIGHEST_FIRST}},
    {"time", "", eval_time, GIVES_SCALAR, {0}},
    {"timestamp", "v", eval_timestamp, 0, {0}},
    {"vector", "s", eval_unchanged, 0, {0}},
};

const struct function *find_function(struct tm_slice name)
{
    for (size_t i = 0; i < TM_COUNT(functions); i++) {
        const struct function *function = &functions[i];
        if (function->flags & AGGREGATES ? tm_slice_is_ignoring_case(name, function->name)
                                         : tm_slice_is(name, function->name))
            return function;
    }
    return NULL;
}

static bool is_among(struct tm_slice name, const char *words)
{
    for (struct tm_slice rest = tm_slice_of(words); rest.len;)
        if (tm_slice_equal(tm_slice_take_word(&rest), name))
            return true;
    return false;
}

const char *why_unsupported(struct tm_slice name)
{
    if (is_among(name, "histogram_avg histogram_count histogram_stddev histogram_stdvar histogram_sum"))
        return "it needs native histograms, which Tidemark does not store";
    if (is_among(name, "double_exponential_smoothing end fill fill_left fill_right histogram_quantiles holt_winters "
                       "info limit_ratio limitk mad_over_time max_of min_of range sort_by_label sort_by_label_desc "
                       "start start_timestamp step ts_of_first_over_time ts_of_last_over_time ts_of_max_over_time "
                       "ts_of_min_over_time"))
        return "it is an experimental feature of Prometheus";
    return NULL;
}
