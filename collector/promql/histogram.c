/* Classic histograms: series that differ only in `le`, each counting the observations up to that bound. */
#include <math.h>
#include <stdlib.h>

#include "collector/promql/operations.h"
#include "collector/promql/stage.h"
#include "common/text/number.h"

#define BOUND_LABEL TM_SLICE("le")

struct bucket {
    double bound;
    double count;
    const struct series *series;
};

/* Gets at least one bucket, by rising bound, the last of which is +Inf. */
typedef double (*estimator)(struct bucket *buckets, size_t count, double first, double second);

/* Rounding, and buckets scraped at slightly different times, can make a count fall or rise by a hair. */
static void make_counts_rise(struct bucket *buckets, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        double before = buckets[i - 1].count;
        if (buckets[i].count < before || buckets[i].count - before < 1e-12 * (fabs(buckets[i].count) + fabs(before)))
            buckets[i].count = before;
    }
}

static double estimate_quantile(struct bucket *buckets, size_t count, double fraction, double unused)
{
    (void)unused;
    make_counts_rise(buckets, count);
    if (count < 2 || buckets[count - 1].count == 0)
        return NAN;
    double rank = fraction * buckets[count - 1].count;
    size_t at = 0;
    while (at < count - 1 && !(buckets[at].count >= rank))
        at++;
    if (at == count - 1)
        return buckets[count - 2].bound;
    if (at == 0 && buckets[0].bound <= 0)
        return buckets[0].bound;
    struct bucket below = at ? buckets[at - 1] : (struct bucket){0};
    return below.bound + (buckets[at].bound - below.bound) * ((rank - below.count) / (buckets[at].count - below.count));
}

/* How many observations lie below a value, if they are spread evenly within each bucket of finite width. */
static double rank_of(const struct bucket *buckets, size_t count, double value)
{
    struct bucket below = {.bound = buckets[0].bound > 0 ? 0 : -INFINITY};
    for (size_t i = 0; i < count; below = buckets[i++]) {
        if (value <= below.bound)
            return below.count;
        if (value < buckets[i].bound && isinf(below.bound))
            return buckets[i].count;
        if (value < buckets[i].bound)
            return below.count +
                   (buckets[i].count - below.count) * (value - below.bound) / (buckets[i].bound - below.bound);
    }
    return below.count;
}

static double estimate_fraction(struct bucket *buckets, size_t count, double lower, double upper)
{
    double total = buckets[count - 1].count;
    if (total == 0 || isnan(lower) || isnan(upper))
        return NAN;
    if (lower >= upper)
        return 0;
    return (fmin(rank_of(buckets, count, upper), total) - fmin(rank_of(buckets, count, lower), total)) / total;
}

/* A series without a bound is no bucket, and is ignored. */
static enum tm_status take_bucket(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct series bucket = *series;
    double bound = 0;
    bucket.labels = labels_get(series->labels, BOUND_LABEL); /* the copy needs no more than this text */
    if (!tm_parse_double(bucket.labels, &bound) || isnan(bound))
        return TM_OK;
    tm_buffer_clear(&stage->key);
    labels_set(series->labels, (struct label){BOUND_LABEL, TM_SLICE("")}, &stage->key);
    if (stage->key.failed)
        return tm_fail_memory(stage->query->err);
    struct series_list *histogram = stage_row(stage, tm_buffer_slice(&stage->key), sizeof *histogram);
    return histogram ? series_list_add(stage, histogram, &bucket) : stage->query->failure;
}

static int by_bound(const void *a, const void *b)
{
    double left = ((const struct bucket *)a)->bound;
    double right = ((const struct bucket *)b)->bound;
    return (left > right) - (left < right);
}

static void sort_buckets(const struct series_list *histogram, struct bucket *all)
{
    size_t count = 0;
    for (const struct kept_series *kept = histogram->list; kept; kept = kept->next) {
        all[count].series = &kept->series;
        tm_parse_double(kept->series.labels, &all[count++].bound);
    }
    qsort(all, count, sizeof *all, by_bound);
}

/* Those that have a value at the step. Bounds spelt in two ways, as 1 and 1.0, are one bucket. */
static size_t buckets_at(const struct bucket *all, size_t total, size_t step, struct bucket *present)
{
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        double value = series_value(all[i].series, step);
        if (has_value(value) && count && present[count - 1].bound == all[i].bound)
            present[count - 1].count += value;
        else if (has_value(value))
            present[count++] = (struct bucket){.bound = all[i].bound, .count = value};
    }
    return count;
}

static double estimate_at(struct bucket *buckets, size_t count, estimator estimate, double first, double second)
{
    if (!count)
        return no_value();
    if (estimate == estimate_quantile && !(first >= 0 && first <= 1))
        return isnan(first) ? NAN : copysign(INFINITY, first);
    return buckets[count - 1].bound == INFINITY ? estimate(buckets, count, first, second) : NAN;
}

static enum tm_status eval_histogram(struct stage *stage, estimator estimate)
{
    size_t last_arg = stage->node->arg_count - 1;
    const double *first = NULL;
    const double *second = NULL;
    TM_TRY(stage_read_scalar(stage, 0, &first));
    if (last_arg == 2)
        TM_TRY(stage_read_scalar(stage, 1, &second));
    TM_TRY(stage_read(stage, last_arg, (struct sink){take_bucket, stage, true}));

    struct scratch scratch = {0};
    for (size_t row = 0; row < stage->row_keys.count; row++) {
        const struct series_list *histogram = (const struct series_list *)stage->rows + row;
        struct bucket *all = scratch_reserve(stage, &scratch, 2 * histogram->count, sizeof *all);
        if (!all)
            return stage->query->failure;
        struct bucket *present = all + histogram->count;
        sort_buckets(histogram, all);
        for (size_t step = histogram->first; step < histogram->end; step++) {
            size_t count = buckets_at(all, histogram->count, step, present);
            stage->values[step - histogram->first] =
                estimate_at(present, count, estimate, first[step], second ? second[step] : 0);
            TM_TRY(query_work(stage->query, histogram->count));
        }
        TM_TRY(stage_emit(stage, (struct series){stage->row_keys.keys[row], stage->values, histogram->first,
                                                 histogram->end - histogram->first}));
    }
    return TM_OK;
}

enum tm_status eval_histogram_quantile(struct stage *stage)
{
    return eval_histogram(stage, estimate_quantile);
}

enum tm_status eval_histogram_fraction(struct stage *stage)
{
    return eval_histogram(stage, estimate_fraction);
}
