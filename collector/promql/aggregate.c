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

static struct cell *group_cells(struct stage *stage, struct tm_slice key, size_t first, size_t count)
{
    struct step_span *group = stage_row(stage, key, sizeof *group);
    return group ? span_cover(stage, group, first, count, sizeof(struct cell), NULL) : NULL;
}

static enum tm_status take_member(void *context, const struct series *series)
{
    struct stage *stage = context;
    struct tm_slice key;
    TM_TRY(stage_key(stage, &stage->node->grouping, series->labels, &key));
    struct cell *cells = group_cells(stage, key, series->first, series->count);
    if (!cells)
        return stage->query->failure;
    enum aggregate kind = stage->node->function->variant;
    const double *values = series->values;
    for (size_t i = 0, count = series->count; i < count; i++)
        if (has_value(values[i]))
            add_value(kind, &cells[i], values[i]);
    return TM_OK;
}

static enum tm_status emit_groups(struct stage *stage, enum aggregate kind)
{
    for (size_t row = 0; row < stage->row_keys.count; row++) {
        const struct step_span *group = (const struct step_span *)stage->rows + row;
        const struct cell *cells = group->cells;
        for (size_t i = 0; i < group->count; i++)
            stage->values[i] = cells[i].count ? result_of(kind, &cells[i]) : no_value();
        span_release(stage, group);
        TM_TRY(
            stage_emit(stage, (struct series){stage->row_keys.keys[row], stage->values, group->first, group->count}));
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

    struct cell *cells = group_cells(stage, tm_buffer_slice(&stage->text), first, count);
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
