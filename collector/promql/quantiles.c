/* Quantiles of a window's samples, and of a group's series. */
#include <math.h>

#include "collector/promql/operations.h"
#include "collector/promql/windows.h"
#include "common/base/rank.h"

/* Overwrites the values, of which there is at least one. NaN counts as the lowest. */
static double quantile_of(double fraction, double *values, size_t count)
{
    if (!(fraction >= 0 && fraction <= 1))
        return isnan(fraction) ? NAN : copysign(INFINITY, fraction);
    size_t nans = 0;
    for (size_t i = 0; i < count; i++)
        if (isnan(values[i]))
            values[i] = values[nans++];
    double rank = fraction * (double)(count - 1);
    size_t lower = (size_t)rank;
    if (lower < nans)
        return NAN;
    tm_select_rank(values + nans, count - nans, lower - nans);
    double upper = values[TM_MIN(lower + 1, count - 1)];
    for (size_t i = lower + 2; i < count; i++)
        upper = TM_MIN(upper, values[i]);
    double weight = rank - (double)lower;
    return values[lower] * (1 - weight) + upper * weight;
}

enum tm_status quantile_over_time(const struct windows *windows, double *out)
{
    struct query *query = windows->stage->query;
    for (size_t i = 0; i < windows->count; i++) {
        size_t count = windows->each[i].to - windows->each[i].from;
        double *values = scratch_reserve(windows->stage, windows->scratch, count, sizeof *values);
        if (!values)
            return query->failure;
        memcpy(values, windows->points.values + windows->each[i].from, count * sizeof *values);
        out[i] = count ? quantile_of(windows->parameter[windows->first_step + i], values, count) : no_value();
        TM_TRY(query_work(query, count));
    }
    return TM_OK;
}

static enum tm_status take_member(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct series unlabelled = {TM_SLICE(""), series->values, series->first, series->count};
    struct series_list *group = stage_row(stage, key, sizeof *group);
    return group ? series_list_add(stage, group, &unlabelled) : stage->query->failure;
}

enum tm_status eval_quantile(struct stage *stage)
{
    const double *fractions = NULL;
    TM_TRY(stage_read_scalar(stage, 0, &fractions));
    TM_TRY(stage_read(stage, 1, (struct sink){take_member, stage, true}));

    struct scratch scratch = {0};
    for (size_t row = 0; row < stage->row_keys.count; row++) {
        const struct series_list *group = (const struct series_list *)stage->rows + row;
        double *values = scratch_reserve(stage, &scratch, group->count, sizeof *values);
        if (!values)
            return stage->query->failure;
        for (size_t step = group->first; step < group->end; step++) {
            size_t count = 0;
            for (const struct kept_series *member = group->list; member; member = member->next) {
                values[count] = series_value(&member->series, step);
                count += has_value(values[count]);
            }
            stage->values[step - group->first] = count ? quantile_of(fractions[step], values, count) : no_value();
            TM_TRY(query_work(stage->query, group->count));
        }
        TM_TRY(stage_emit(
            stage, (struct series){stage->row_keys.keys[row], stage->values, group->first, group->end - group->first}));
    }
    return TM_OK;
}
