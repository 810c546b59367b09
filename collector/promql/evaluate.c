/* Runs the stage for a node, and sees to it that no two series with the same labels leave it. */
#include "collector/promql/operations.h"
#include "collector/promql/stage.h"

enum tm_status stage_emit(struct stage *stage, struct series series)
{
    TM_TRY(query_work(stage->query, series.count));
    while (series.count && !has_value(series.values[series.count - 1]))
        series.count--;
    if (!series.count)
        return TM_OK;
    for (; !has_value(series.values[0]); series.values++) {
        series.first++;
        series.count--;
    }
    if (stage->node->drops_name)
        series.labels = labels_without_name(series.labels);
    return stage->out.take(stage->out.context, &series);
}

enum tm_status stage_read(struct stage *stage, size_t arg, struct sink sink)
{
    return evaluate(stage->query, stage->node->args[arg], stage->grid, sink);
}

static enum tm_status copy_values(void *values, const struct series *series)
{
    memcpy(values, series->values, series->count * sizeof(double));
    return TM_OK;
}

enum tm_status stage_read_scalar(struct stage *stage, size_t arg, const double **values)
{
    double *copy = STAGE_NEW(stage, double, stage->grid.count);
    *values = copy;
    return copy ? stage_read(stage, arg, (struct sink){copy_values, copy, false}) : stage->query->failure;
}

static enum tm_status eval_stage(struct stage *stage)
{
    switch (stage->node->kind) {
    case NODE_SELECTOR:
        return eval_selector(stage);
    case NODE_CALL:
        return stage->node->function->run(stage);
    case NODE_BINARY:
        return stage->node->binary.op->apply ? eval_binary(stage) : eval_set_operator(stage);
    default:
        return emit_constant(stage, stage->node->number);
    }
}

static enum tm_status eval_node(struct query *query, const struct node *node, struct step_grid grid, struct sink out)
{
    struct stage stage = {.query = query, .node = node, .grid = grid, .out = out};
    enum tm_status status = stage_open(&stage);
    if (status == TM_OK)
        status = eval_stage(&stage);
    stage_close(&stage);
    return status;
}

static enum tm_status fail_on_collision(struct stage *stage, struct tm_slice labels)
{
    return stage_fail(stage, "vector cannot contain metrics with the same labelset: %s", stage_describe(stage, labels));
}

/* For a sink that takes pieces, it is enough to remember which steps are taken. */
static enum tm_status pass_piece(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct step_span *marks = stage_row(stage, series->labels, sizeof *marks);
    if (!marks)
        return stage->query->failure;
    bool repeated = false;
    TM_TRY(span_mark(stage, marks, series, &repeated));
    return repeated ? fail_on_collision(stage, series->labels) : stage->out.take(stage->out.context, series);
}

static enum tm_status join_piece(void *context, const struct series *series)
{
    struct stage *stage = context;
    const double blank = no_value();
    struct step_span *row = stage_row(stage, series->labels, sizeof *row);
    double *values = row ? span_cover(stage, row, series->first, series->count, sizeof *values, &blank) : NULL;
    if (!values)
        return stage->query->failure;
    for (size_t i = 0; i < series->count; i++) {
        if (!has_value(series->values[i]))
            continue;
        if (has_value(values[i]))
            return fail_on_collision(stage, series->labels);
        values[i] = series->values[i];
    }
    return TM_OK;
}

static enum tm_status emit_joined(struct stage *stage)
{
    for (size_t i = 0; i < stage->row_keys.count; i++) {
        const struct step_span *row = (const struct step_span *)stage->rows + i;
        TM_TRY(stage_emit(stage, (struct series){stage->row_keys.keys[i], row->cells, row->first, row->count}));
        span_release(stage, row);
    }
    return TM_OK;
}

enum tm_status evaluate(struct query *query, const struct node *node, struct step_grid grid, struct sink out)
{
    /* `or` may give the same labels twice, but never for one step. */
    bool is_or = node->kind == NODE_BINARY && node->binary.op->kind == OPERATOR_OR;
    if (!node->may_collide || (is_or && out.takes_pieces))
        return eval_node(query, node, grid, out);

    /* Series with the same labels are one series if they take turns, and an error if they meet at a step. */
    struct stage joiner = {.query = query, .node = node, .grid = grid, .out = out};
    struct sink sink = {out.takes_pieces ? pass_piece : join_piece, &joiner, true};
    enum tm_status status = eval_node(query, node, grid, sink);
    if (status == TM_OK && !out.takes_pieces)
        status = emit_joined(&joiner);
    stage_close(&joiner);
    return status;
}
