/* and, unless, or. Of the side that is read first, they keep only the steps at which each key is present. */
#include "collector/promql/operations.h"
#include "collector/promql/stage.h"

static enum tm_status take_marked(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct step_span *marks = stage_row(stage, key, sizeof *marks);
    if (!marks)
        return stage->query->failure;
    bool repeated = false;
    TM_TRY(span_mark(stage, marks, series, &repeated));
    return stage->node->binary.op->kind == OPERATOR_OR ? stage_emit(stage, *series) : TM_OK;
}

static enum tm_status take_filtered(void *context, const struct series *series)
{
    struct stage *stage = context;
    bool keeps_marked = stage->node->binary.op->kind == OPERATOR_AND;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    const struct step_span *marks = stage_find_row(stage, key, sizeof *marks);
    if (!marks)
        return keeps_marked ? TM_OK : stage_emit(stage, *series);
    for (size_t i = 0; i < series->count; i++)
        stage->values[i] = span_is_marked(marks, series->first + i) == keeps_marked ? series->values[i] : no_value();
    return stage_emit(stage, (struct series){series->labels, stage->values, series->first, series->count});
}

enum tm_status eval_set_operator(struct stage *stage)
{
    size_t marked = stage->node->binary.op->kind != OPERATOR_OR;
    TM_TRY(stage_read(stage, marked, (struct sink){take_marked, stage, true}));
    return stage_read(stage, !marked, (struct sink){take_filtered, stage, stage->out.takes_pieces});
}
