#include "collector/promql/inputs.h"

#include "collector/store/scan.h"
#include "common/base/clones.h"

struct step_grid window_ends(const struct query *query, const struct node *node, struct step_grid grid)
{
    const struct timing *timing = &node->timing;
    if (timing->pin != PIN_NONE) {
        grid.start_ms = timing->pin == PIN_START ? query->request->start_ms
                        : timing->pin == PIN_END ? query->request->end_ms
                                                 : timing->pin_ms;
        grid.step_ms = 0;
    }
    grid.start_ms -= timing->offset_ms;
    return grid;
}

int64_t window_width(const struct query *query, const struct node *node)
{
    return node->timing.width_ms ? node->timing.width_ms : query->request->lookback_ms;
}

static struct store_range time_covered(const struct query *query, const struct node *node, struct step_grid grid)
{
    struct step_grid ends = window_ends(query, node, grid);
    return (struct store_range){ends.start_ms - window_width(query, node) + 1, grid_time(ends, ends.count - 1)};
}

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* Replaces a grid with that of a subquery on it, which may be empty. Its steps are multiples of its step. */
static enum tm_status enter_subquery(const struct query *query, const struct node *node, struct step_grid *grid)
{
    struct store_range range = time_covered(query, node, *grid);
    int64_t step_ms = node->timing.step_ms;
    int64_t first = floor_divide(range.from_ms - 1, step_ms) + 1;
    int64_t count = floor_divide(range.to_ms, step_ms) - first + 1;
    if (count > PROMQL_MAX_SUBQUERY_STEPS)
        return tm_fail(query->err, TM_LIMIT, "a subquery has more than the limit of %d steps: give it a longer step",
                       PROMQL_MAX_SUBQUERY_STEPS);
    *grid = (struct step_grid){first * step_ms, step_ms, (size_t)count};
    return TM_OK;
}

static enum tm_status list_selectors(struct query *query, const struct node *node, struct step_grid grid,
                                     struct store_selection *selections)
{
    if (node->kind == NODE_SELECTOR && query->scan_count < PROMQL_SNAPSHOT_SELECTORS) {
        selections[query->scan_count] = (struct store_selection){node->selector, time_covered(query, node, grid)};
        query->scan_nodes[query->scan_count++] = node;
    }
    if (node->kind == NODE_SUBQUERY)
        TM_TRY(enter_subquery(query, node, &grid));
    for (size_t i = 0; i < node->arg_count && grid.count; i++)
        TM_TRY(list_selectors(query, node->args[i], grid, selections));
    return TM_OK;
}

enum tm_status snapshot_open(struct query *query, const struct node *root, struct step_grid grid)
{
    struct store_selection selections[PROMQL_SNAPSHOT_SELECTORS];
    TM_TRY(list_selectors(query, root, grid, selections));
    if (!query->scan_count)
        return TM_OK;
    return store_scans_open(query->store, selections, query->scan_count, query->scans, query->err);
}

void snapshot_close(struct query *query)
{
    for (size_t i = 0; i < query->scan_count; i++)
        store_scan_close(query->scans[i]);
}

/* The caller closes *scan. */
static enum tm_status take_scan(struct stage *stage, const struct node *node, struct store_scan **scan)
{
    struct query *query = stage->query;
    for (size_t i = 0; i < query->scan_count; i++) {
        if (query->scan_nodes[i] == node) {
            *scan = query->scans[i];
            query->scans[i] = NULL;
            return TM_OK;
        }
    }
    return store_scan_open(query->store, node->selector, time_covered(query, node, stage->grid), scan, query->err);
}

/* In whole-number operations without a branch, which the compiler can do on several values at once. */
TM_CLONED static bool holds_nan(struct tm_points points)
{
    const uint64_t sign = UINT64_C(1) << 63;
    const uint64_t largest_fraction = (UINT64_C(1) << 52) - 1;
    uint64_t carries = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < points.count; i++)
        carries |= (tm_bits_of(points.values[i]) & ~sign) + largest_fraction;
    return carries & sign;
}

static enum tm_status drop_markers(struct stage *stage, struct scratch *scratch, struct tm_points *points)
{
    int64_t *times_ms = scratch_reserve(stage, scratch, points->count, sizeof(int64_t) + sizeof(double));
    if (!times_ms)
        return stage->query->failure;
    double *values = (double *)(times_ms + points->count);
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++) {
        times_ms[kept] = points->times_ms[i];
        values[kept] = points->values[i];
        kept += has_value(points->values[i]);
    }
    *points = (struct tm_points){times_ms, values, kept};
    return TM_OK;
}

static enum store_hint_kind hint_of(const struct node *reader, const struct node *selector)
{
    unsigned flags = reader->function ? reader->function->flags : 0;
    if (selector->type == PROMQL_VECTOR || flags & ONLY_LAST)
        return STORE_HINT_LAST;
    if (flags & ONLY_ENDS)
        return STORE_HINT_ENDS;
    return flags & ONLY_LOWEST ? STORE_HINT_MIN : flags & ONLY_HIGHEST ? STORE_HINT_MAX : STORE_HINT_ALL;
}

struct selector_reading {
    struct stage *stage;
    struct store_scan *scan;
    struct store_hint hint;
    bool keeps_markers; /* an instant selector does: as a window's last sample, one already means no value */
    struct scratch unmarked;
    struct range_sink sink;
    struct scan_progress progress;
};

static enum tm_status read_present_series(void *context, struct tm_slice labels)
{
    struct selector_reading *reading = context;
    struct query *query = reading->stage->query;
    struct tm_points points;
    TM_TRY(store_scan_points(reading->scan, &reading->hint, &points, query->err));
    if (!reading->keeps_markers && holds_nan(points)) {
        /* The store may have left out the sample before a marker, which now is the last; and places count markers. */
        if (reading->hint.kind == STORE_HINT_LAST || store_scan_places(reading->scan))
            TM_TRY(store_scan_points(reading->scan, NULL, &points, query->err));
        TM_TRY(drop_markers(reading->stage, &reading->unmarked, &points));
    }
    const size_t *places = store_scan_places(reading->scan);
    size_t samples = places ? places[points.count - 1] : points.count;
    reading->progress.series++;
    reading->progress.samples += samples;
    TM_TRY(query_work(query, samples));
    return points.count ? reading->sink.take(reading->sink.context, labels, points, places) : TM_OK;
}

static enum tm_status read_scan(struct selector_reading *reading, const struct node *selector)
{
    struct stage *stage = reading->stage;
    const struct scan_task task = {reading->scan, read_present_series, reading};
    if (stage->query->sharing)
        return sharing_help(stage, task);
    struct tm_slice labels;
    enum tm_status status;
    while ((status = store_scan_next(reading->scan, &labels, stage->query->err)) == TM_OK) {
        TM_TRY(read_present_series(reading, labels));
        if (reading->sink.replica.run && sharing_is_due(stage, &reading->progress))
            return sharing_lead(stage, selector, task, reading->sink.replica, reading->progress);
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status read_selector(struct stage *stage, const struct node *node, struct range_sink sink)
{
    struct query *query = stage->query;
    struct step_grid ends = window_ends(query, node, stage->grid);
    struct selector_reading reading = {
        .stage = stage,
        .hint = {hint_of(stage->node, node), ends.start_ms, ends.step_ms, window_width(query, node)},
        .keeps_markers = node->type == PROMQL_VECTOR,
        .sink = sink,
    };
    TM_TRY(take_scan(stage, node, &reading.scan));
    enum tm_status status = read_scan(&reading, node);
    query->damaged_blocks += store_scan_damaged(reading.scan);
    store_scan_close(reading.scan);
    return status;
}

/* Turns series on a grid into samples. */
struct series_sampler {
    struct stage *stage;
    struct step_grid grid;
    struct scratch points;
    struct range_sink sink;
};

static enum tm_status take_as_samples(void *context, const struct series *series)
{
    struct series_sampler *sampler = context;
    int64_t *times_ms =
        scratch_reserve(sampler->stage, &sampler->points, series->count, sizeof(int64_t) + sizeof(double));
    if (!times_ms)
        return sampler->stage->query->failure;
    double *values = (double *)(times_ms + series->count);
    size_t kept = 0;
    for (size_t i = 0; i < series->count; i++) {
        times_ms[kept] = grid_time(sampler->grid, series->first + i);
        values[kept] = series->values[i];
        kept += has_value(series->values[i]);
    }
    return sampler->sink.take(sampler->sink.context, series->labels, (struct tm_points){times_ms, values, kept}, NULL);
}

enum tm_status read_as_samples(struct stage *stage, const struct node *node, struct step_grid grid,
                               struct range_sink sink)
{
    struct series_sampler sampler = {.stage = stage, .grid = grid, .sink = sink};
    return evaluate(stage->query, node, grid, (struct sink){take_as_samples, &sampler, false});
}

enum tm_status read_range(struct stage *stage, const struct node *range, struct range_sink sink)
{
    if (range->kind == NODE_SELECTOR)
        return read_selector(stage, range, sink);
    struct step_grid grid = stage->grid;
    TM_TRY(enter_subquery(stage->query, range, &grid));
    return grid.count ? read_as_samples(stage, range->args[0], grid, sink) : TM_OK;
}
