/* The functions that work on each value alone, and those that make or unmake a vector. */
#include <math.h>

#include "collector/promql/operations.h"
#include "collector/promql/windows.h"

static enum tm_status emit_all_steps(struct stage *stage, struct tm_slice labels)
{
    return stage_emit(stage, (struct series){labels, stage->values, 0, stage->grid.count});
}

static void fill(struct stage *stage, double value)
{
    for (size_t step = 0; step < stage->grid.count; step++)
        stage->values[step] = value;
}

enum tm_status emit_constant(struct stage *stage, double value)
{
    fill(stage, value);
    return emit_all_steps(stage, TM_SLICE(""));
}

enum tm_status eval_pi(struct stage *stage)
{
    return emit_constant(stage, M_PI);
}

static void fill_with_times(struct stage *stage)
{
    for (size_t step = 0; step < stage->grid.count; step++)
        stage->values[step] = (double)grid_time(stage->grid, step) / 1000;
}

enum tm_status eval_time(struct stage *stage)
{
    fill_with_times(stage);
    return emit_all_steps(stage, TM_SLICE(""));
}

enum tm_status eval_unchanged(struct stage *stage)
{
    return stage_read(stage, 0, stage->out);
}

double negate(double value)
{
    return isnan(value) ? NAN : -value; /* another NaN must not turn into the staleness marker */
}

static enum tm_status take_mapped(void *context, const struct series *series)
{
    struct stage *stage = context;
    double (*map)(double) = stage->node->function->map;
    for (size_t i = 0; i < series->count; i++)
        stage->values[i] = has_value(series->values[i]) ? map(series->values[i]) : no_value();
    return stage_emit(stage, (struct series){series->labels, stage->values, series->first, series->count});
}

enum tm_status eval_map(struct stage *stage)
{
    if (stage->node->arg_count)
        return stage_read(stage, 0, (struct sink){take_mapped, stage, stage->out.takes_pieces});
    fill_with_times(stage);
    return take_mapped(stage, &(struct series){TM_SLICE(""), stage->values, 0, stage->grid.count});
}

struct pointwise_call {
    struct stage *stage;
    const double *scalars[2]; /* one that is left out counts as 1 */
};

static enum tm_status take_mapped_with(void *context, const struct series *series)
{
    const struct pointwise_call *mapping = context;
    struct stage *stage = mapping->stage;
    for (size_t i = 0; i < series->count; i++) {
        double first = mapping->scalars[0] ? mapping->scalars[0][series->first + i] : 1;
        double second = mapping->scalars[1] ? mapping->scalars[1][series->first + i] : 1;
        double value = series->values[i];
        stage->values[i] = has_value(value) ? stage->node->function->map_with(value, first, second) : value;
    }
    return stage_emit(stage, (struct series){series->labels, stage->values, series->first, series->count});
}

enum tm_status eval_map_with(struct stage *stage)
{
    struct pointwise_call mapping = {.stage = stage};
    for (size_t arg = 1; arg < stage->node->arg_count; arg++)
        TM_TRY(stage_read_scalar(stage, arg, &mapping.scalars[arg - 1]));
    return stage_read(stage, 0, (struct sink){take_mapped_with, &mapping, stage->out.takes_pieces});
}

static enum tm_status take_only_value(void *context, const struct series *series)
{
    double *values = (double *)context + series->first;
    for (size_t i = 0; i < series->count; i++)
        if (has_value(series->values[i]))
            values[i] = has_value(values[i]) ? NAN : series->values[i];
    return TM_OK;
}

enum tm_status eval_scalar(struct stage *stage)
{
    fill(stage, no_value());
    TM_TRY(stage_read(stage, 0, (struct sink){take_only_value, stage->values, true}));
    for (size_t step = 0; step < stage->grid.count; step++)
        if (!has_value(stage->values[step]))
            stage->values[step] = NAN;
    return emit_all_steps(stage, TM_SLICE(""));
}

static enum tm_status take_presence(void *context, const struct series *series)
{
    double *values = (double *)context + series->first;
    for (size_t i = 0; i < series->count; i++)
        if (has_value(series->values[i]))
            values[i] = no_value();
    return TM_OK;
}

/* The labels that the missing series would have had: those whose last matcher is their only equality. */
static enum tm_status labels_of_absent(struct stage *stage, struct selector selector, struct tm_buffer *packed)
{
    struct label labels[SELECTOR_MAX_MATCHERS];
    size_t count = 0;
    for (size_t i = 0; i < selector.count; i++) {
        const struct matcher *matcher = &selector.matchers[i];
        bool is_known = matcher->op == MATCH_EQUAL;
        for (size_t other = 0; is_known && other < selector.count; other++)
            if (other != i && tm_slice_equal(selector.matchers[other].name, matcher->name))
                is_known = other < i && selector.matchers[other].op != MATCH_EQUAL;
        if (is_known)
            labels[count++] = (struct label){matcher->name, matcher->value};
    }
    return labels_pack(labels, count, packed, stage->query->err);
}

enum tm_status eval_absent(struct stage *stage)
{
    static const struct function presence = {"", "r", eval_over_time, ONLY_LAST, {.over_time = present_over_time}};
    const struct node *arg = stage->node->args[0];
    const struct node present = {.kind = NODE_CALL, .args = stage->node->args, .arg_count = 1, .function = &presence};
    fill(stage, 1);
    TM_TRY(evaluate(stage->query, arg->type == PROMQL_MATRIX ? &present : arg, stage->grid,
                    (struct sink){take_presence, stage->values, true}));
    TM_TRY(labels_of_absent(stage, arg->selector, &stage->text));
    return emit_all_steps(stage, tm_buffer_slice(&stage->text));
}
