/* operations.h: what the table of functions and the evaluator point to, file by file.
 * An eval_ function reads the stage's arguments and emits its series. */
#pragma once

#include "collector/promql/syntax.h"

/* windows.c */
enum tm_status eval_selector(struct stage *stage);
enum tm_status eval_timestamp(struct stage *stage);
enum tm_status eval_over_time(struct stage *stage); /* with `over_time`, one of those in windows.h */

/* pointwise.c */
enum tm_status eval_map(struct stage *stage);      /* with `map`; with no argument, of the time */
enum tm_status eval_map_with(struct stage *stage); /* with `map_with`, which gets the scalar arguments too */
enum tm_status eval_time(struct stage *stage);
enum tm_status eval_pi(struct stage *stage);
enum tm_status eval_unchanged(struct stage *stage);
enum tm_status eval_scalar(struct stage *stage);
enum tm_status eval_absent(struct stage *stage);
enum tm_status emit_constant(struct stage *stage, double value);
double negate(double value);

/* relabel.c */
enum tm_status eval_label_replace(struct stage *stage);
enum tm_status eval_label_join(struct stage *stage);
/* Fails unless a string argument can be the name of a label. */
enum tm_status check_label_name(struct stage *stage, size_t arg);

/* aggregate.c */
enum aggregate {
    AGGREGATE_SUM,
    AGGREGATE_AVG,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_COUNT,
    AGGREGATE_GROUP,
    AGGREGATE_STDDEV,
    AGGREGATE_STDVAR
};
enum tm_status eval_aggregate(struct stage *stage); /* with `variant` */
enum tm_status eval_count_values(struct stage *stage);

/* topk.c, with `variant` */
enum sort_direction { LOWEST_FIRST, HIGHEST_FIRST };
enum tm_status eval_top(struct stage *stage);
enum tm_status eval_sort(struct stage *stage);

/* quantiles.c */
enum tm_status eval_quantile(struct stage *stage);

/* histogram.c */
enum tm_status eval_histogram_quantile(struct stage *stage);
enum tm_status eval_histogram_fraction(struct stage *stage);

/* binary.c and sets.c */
enum tm_status eval_binary(struct stage *stage);
enum tm_status eval_set_operator(struct stage *stage);
