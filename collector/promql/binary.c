/* Arithmetic and comparisons. One operand is read first and kept: the scalar, or the "one" side of a match. The other
 * streams past it. */
#include "collector/promql/operations.h"
#include "collector/promql/stage.h"

/* The series of the "one" side that share a key. There can be several, as long as they take turns. */
struct partners {
    struct series_list copies;
    struct step_span present;
    struct step_span matched; /* by the other side, in a one-to-one match */
};

struct pairing {
    struct stage *stage;
    size_t kept_arg;
    const double *scalar;
    /* Per step: a row whose partners meet there, plus one. That is a fault only if the other side has a value too. */
    struct step_span clashes;
};

static inline double combine(const struct pairing *pairing, double streamed, double kept)
{
    const struct binary *binary = &pairing->stage->node->binary;
    double left = pairing->kept_arg ? streamed : kept;
    double result = binary->op->apply(left, pairing->kept_arg ? kept : streamed);
    if (binary->op->kind == OPERATOR_ARITHMETIC || binary->gives_bool)
        return result;
    /* A comparison filters: it lets the left value through, or the vector's if the left is a scalar. */
    return result == 0 ? no_value() : pairing->scalar ? streamed : left;
}

static enum tm_status take_with_scalar(void *context, const struct series *series)
{
    const struct pairing *pairing = context;
    struct stage *stage = pairing->stage;
    for (size_t i = 0; i < series->count; i++) {
        double value = series->values[i];
        stage->values[i] = has_value(value) ? combine(pairing, value, pairing->scalar[series->first + i]) : value;
    }
    return stage_emit(stage, (struct series){series->labels, stage->values, series->first, series->count});
}

static enum tm_status note_clashes(struct pairing *pairing, const struct partners *partners,
                                   const struct series *series)
{
    struct stage *stage = pairing->stage;
    for (size_t i = 0; i < series->count; i++) {
        if (!has_value(series->values[i]) || !span_is_marked(&partners->present, series->first + i))
            continue;
        size_t *row = span_cover(stage, &pairing->clashes, series->first + i, 1, sizeof *row, NULL);
        if (!row)
            return stage->query->failure;
        *row = (size_t)(partners - (const struct partners *)stage->rows) + 1;
    }
    return TM_OK;
}

static enum tm_status take_partner(void *context, const struct series *series)
{
    struct pairing *pairing = context;
    struct stage *stage = pairing->stage;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct partners *partners = stage_row(stage, key, sizeof *partners);
    if (!partners)
        return stage->query->failure;
    bool repeated = false;
    if (partners->copies.count)
        TM_TRY(note_clashes(pairing, partners, series));
    TM_TRY(span_mark(stage, &partners->present, series, &repeated));
    struct series partner = *series;
    if (!stage->node->binary.included.count)
        partner.labels.len = 0;
    return series_list_add(stage, &partners->copies, &partner);
}

static enum tm_status check_clashes(const struct pairing *pairing, const struct series *series)
{
    struct stage *stage = pairing->stage;
    const size_t *rows = pairing->clashes.cells;
    for (size_t i = 0; i < pairing->clashes.count; i++)
        if (rows[i] && has_value(series_value(series, pairing->clashes.first + i)))
            return stage_fail(stage,
                              "many-to-many matching not allowed: found duplicate series on the %s hand-side of the "
                              "operation for the match group %s",
                              pairing->kept_arg ? "right" : "left",
                              stage_describe(stage, stage->row_keys.keys[rows[i] - 1]));
    return query_work(stage->query, pairing->clashes.count);
}

static enum tm_status claim_partner(struct stage *stage, struct partners *partners, const struct series *series)
{
    bool *matched = span_cover(stage, &partners->matched, series->first, series->count, sizeof *matched, NULL);
    if (!matched)
        return stage->query->failure;
    for (size_t i = 0; i < series->count; i++) {
        if (!has_value(series->values[i]) || !span_is_marked(&partners->present, series->first + i))
            continue;
        if (matched[i])
            return stage_fail(stage,
                              "multiple matches for labels: many-to-one matching must be explicit "
                              "(group_left/group_right): %s",
                              stage_describe(stage, series->labels));
        matched[i] = true;
    }
    return TM_OK;
}

/* The streamed series' labels, less those that a one-to-one match leaves out, or plus the partner's listed ones. */
static enum tm_status label_result(struct stage *stage, struct tm_slice labels, struct tm_slice partner,
                                   struct tm_slice *out)
{
    const struct label_grouping *grouping = &stage->node->grouping;
    const struct binary *binary = &stage->node->binary;
    if (binary->cardinality == ONE_TO_ONE && (grouping->count || !grouping->excludes)) {
        tm_buffer_clear(&stage->text);
        for (struct label label; labels_next(&labels, &label);)
            if (grouping_lists(grouping, label.name) != grouping->excludes)
                labels_add(&stage->text, label);
        labels = tm_buffer_slice(&stage->text);
    }
    for (size_t i = 0; i < binary->included.count; i++) {
        struct tm_buffer *next = i % 2 ? &stage->key : &stage->text;
        struct tm_slice name = binary->included.names[i];
        tm_buffer_clear(next);
        labels_set(labels, (struct label){name, labels_get(partner, name)}, next);
        if (next->failed)
            return tm_fail_memory(stage->query->err);
        labels = tm_buffer_slice(next);
    }
    *out = labels;
    return stage->text.failed ? tm_fail_memory(stage->query->err) : TM_OK;
}

static enum tm_status emit_pair(const struct pairing *pairing, const struct series *series,
                                const struct series *partner)
{
    struct stage *stage = pairing->stage;
    size_t first = TM_MAX(series->first, partner->first);
    size_t end = TM_MIN(series->first + series->count, partner->first + partner->count);
    if (first >= end)
        return TM_OK;
    for (size_t step = first; step < end; step++) {
        double value = series->values[step - series->first];
        double other = partner->values[step - partner->first];
        stage->values[step - first] =
            has_value(value) && has_value(other) ? combine(pairing, value, other) : no_value();
    }
    struct tm_slice labels;
    TM_TRY(label_result(stage, series->labels, partner->labels, &labels));
    return stage_emit(stage, (struct series){labels, stage->values, first, end - first});
}

static enum tm_status take_matched(void *context, const struct series *series)
{
    const struct pairing *pairing = context;
    struct stage *stage = pairing->stage;
    struct tm_slice key;
    TM_TRY(check_clashes(pairing, series));
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct partners *partners = stage_find_row(stage, key, sizeof *partners);
    if (!partners)
        return TM_OK;
    if (stage->node->binary.cardinality == ONE_TO_ONE && stage->node->may_collide)
        TM_TRY(claim_partner(stage, partners, series));
    for (const struct kept_series *partner = partners->copies.list; partner; partner = partner->next)
        TM_TRY(emit_pair(pairing, series, &partner->series));
    return query_work(stage->query, partners->copies.count);
}

enum tm_status eval_binary(struct stage *stage)
{
    const struct node *node = stage->node;
    struct pairing pairing = {.stage = stage};
    if (node->args[0]->type == PROMQL_SCALAR || node->args[1]->type == PROMQL_SCALAR) {
        pairing.kept_arg = node->args[1]->type == PROMQL_SCALAR;
        TM_TRY(stage_read_scalar(stage, pairing.kept_arg, &pairing.scalar));
        return stage_read(stage, !pairing.kept_arg, (struct sink){take_with_scalar, &pairing, stage->out.takes_pieces});
    }
    pairing.kept_arg = node->binary.cardinality != GROUP_RIGHT;
    TM_TRY(stage_read(stage, pairing.kept_arg, (struct sink){take_partner, &pairing, stage->out.takes_pieces}));
    return stage_read(stage, !pairing.kept_arg, (struct sink){take_matched, &pairing, stage->out.takes_pieces});
}
