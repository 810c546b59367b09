/* The aggregations that fold each series into its group as it comes, and so keep only their result. */
#include "collector/promql/operations.h"
#include "collector/promql/stage.h"
#include "collector/promql/total.h"
#include "common/text/number.h"

/* One group at one step. */
struct cell {
    union {
        struct total total;
        double extreme;
        struct {
            double mean;
            double squares; /* of the distances from the mean */
        };
    };
    uint32_t count;
    bool scaled;
};

static inline void add_value(enum aggregate kind, struct cell *cell, double value)
{
    bool is_first = cell->count++ == 0;
    if (kind == AGGREGATE_SUM) {
        total_add(&cell->total, value);
    } else if (kind == AGGREGATE_AVG) {
        total_add_for_mean(&cell->total, &cell->scaled, value);
    } else if (kind == AGGREGATE_MIN || kind == AGGREGATE_MAX) {
        if (is_first || isnan(cell->extreme) || (kind == AGGREGATE_MIN ? value < cell->extreme : value > cell->extreme))
            cell->extreme = value;
    } else if (kind == AGGREGATE_STDDEV || kind == AGGREGATE_STDVAR) {
        double distance = value - cell->mean;
        cell->mean += distance / cell->count;
        cell->squares += distance * (value - cell->mean);
    }
}

static inline void add_values(enum aggregate kind, struct cell *cells, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (has_value(values[i]))
            add_value(kind, &cells[i], values[i]);
}

static double result_of(enum aggregate kind, const struct cell *cell)
{
    switch (kind) {
    case AGGREGATE_SUM:
        return total_value(cell->total);
    case AGGREGATE_AVG:
        return total_mean(cell->total, cell->scaled, cell->count);
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return cell->extreme;
    case AGGREGATE_STDDEV:
        return sqrt(cell->squares / cell->count);
    case AGGREGATE_STDVAR:
        return cell->squares / cell->count;
    case AGGREGATE_COUNT:
        return cell->count;
    default:
        return 1;
    }
}

/* A group that is split by host or pod often has just one series, which is then the result as it stands. */
struct group {
    struct step_span span; /* of cells, or of the values of its lone series */
    bool is_lone;
};

static enum tm_status add_series(struct stage *stage, struct group *group, const struct series *series)
{
    struct cell *cells = span_cover(stage, &group->span, series->first, series->count, sizeof *cells, NULL);
    if (!cells)
        return stage->query->failure;
    enum aggregate kind = stage->node->function->variant;
    if (kind == AGGREGATE_SUM) /* The commonest gets a loop of its own. */
        add_values(AGGREGATE_SUM, cells, series->values, series->count);
    else
        add_values(kind, cells, series->values, series->count);
    return TM_OK;
}

static enum tm_status keep_lone(struct stage *stage, struct group *group, const struct series *series)
{
    double *values = STAGE_NEW(stage, double, series->count);
    if (!values)
        return stage->query->failure;
    memcpy(values, series->values, series->count * sizeof *values);
    *group = (struct group){{values, series->first, series->count}, true};
    return TM_OK;
}

static enum tm_status take_member(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct group *group = stage_row(stage, key, sizeof *group);
    if (!group)
        return stage->query->failure;
    enum aggregate kind = stage->node->function->variant;
    if (!group->span.cells && stage->grid.count > 1 &&
        (kind == AGGREGATE_SUM || kind == AGGREGATE_MIN || kind == AGGREGATE_MAX))
        return keep_lone(stage, group, series);
    if (group->span.cells && group->is_lone) {
        struct step_span lone = group->span;
        *group = (struct group){0};
        TM_TRY(add_series(stage, group, &(struct series){.values = lone.cells, lone.first, lone.count}));
        span_release(stage, &lone);
    }
    return add_series(stage, group, series);
}

static enum tm_status emit_groups(struct stage *stage, enum aggregate kind)
{
    for (size_t row = 0; row < stage->row_keys.count; row++) {
        const struct group *group = (const struct group *)stage->rows + row;
        struct step_span span = group->span;
        const struct cell *cells = span.cells;
        for (size_t i = 0; !group->is_lone && i < span.count; i++)
            stage->values[i] = cells[i].count ? result_of(kind, &cells[i]) : no_value();
        const double *values = group->is_lone ? span.cells : stage->values;
        TM_TRY(stage_emit(stage, (struct series){stage->row_keys.keys[row], values, span.first, span.count}));
        span_release(stage, &span);
    }
    return TM_OK;
}

enum tm_status eval_aggregate(struct stage *stage)
{
    TM_TRY(stage_read(stage, 0, (struct sink){take_member, stage, true}));
    return emit_groups(stage, stage->node->function->variant);
}

/* Counts one run of equal values into the group that has the value as a label. */
static enum tm_status count_run(struct stage *stage, struct tm_slice key, double value, size_t first, size_t count)
{
    const struct label_grouping *grouping = &stage->node->grouping;
    char digits[TM_PLAIN_NUMBER_SIZE];
    struct label label = {stage->node->args[0]->string, {digits, tm_format_double_plain(value, digits)}};
    if (grouping->excludes && (grouping_lists(grouping, label.name) || tm_slice_is(label.name, LABEL_METRIC_NAME)))
        label.value.len = 0;
    tm_buffer_clear(&stage->text);
    labels_set(key, label, &stage->text);
    if (stage->text.failed)
        return tm_fail_memory(stage->query->err);

    struct group *group = stage_row(stage, tm_buffer_slice(&stage->text), sizeof *group);
    struct cell *cells = group ? span_cover(stage, &group->span, first, count, sizeof *cells, NULL) : NULL;
    if (!cells)
        return stage->query->failure;
    for (size_t i = 0; i < count; i++)
        cells[i].count++;
    return query_work(stage->query, count);
}

static enum tm_status take_counted(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    for (size_t from = 0, to = 0; from < series->count; from = to) {
        double value = series->values[from];
        while (to < series->count && tm_bits_of(series->values[to]) == tm_bits_of(value))
            to++;
        if (has_value(value))
            TM_TRY(count_run(stage, key, value, series->first + from, to - from));
    }
    return TM_OK;
}

enum tm_status eval_count_values(struct stage *stage)
{
    TM_TRY(check_label_name(stage, 0));
    TM_TRY(stage_read(stage, 1, (struct sink){take_counted, stage, true}));
    return emit_groups(stage, AGGREGATE_COUNT);
}
