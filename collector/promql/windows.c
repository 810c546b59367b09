/* Where samples enter the evaluation: selectors and subqueries, cut into one window for each step. */
#include "collector/promql/windows.h"

#include "collector/promql/operations.h"
#include "collector/store/scan.h"

void *scratch_reserve(struct stage *stage, struct scratch *scratch, size_t count, size_t size)
{
    if (!scratch->memory || count * size > scratch->bytes) {
        stage_release(stage, scratch->memory);
        count += count / 8;
        *scratch = (struct scratch){stage_resize(stage, NULL, count, size), count * size};
    }
    return scratch->memory;
}

static struct grid window_ends(const struct stage *stage, const struct timing *timing)
{
    const struct promql_request *request = stage->query->request;
    struct grid ends = stage->grid;
    if (timing->pin != PIN_NONE) {
        ends.start_ms = timing->pin == PIN_START ? request->start_ms
                        : timing->pin == PIN_END ? request->end_ms
                                                 : timing->pin_ms;
        ends.step_ms = 0;
    }
    ends.start_ms -= timing->offset_ms;
    return ends;
}

/* An instant selector is a window too: the lookback, of which only the last sample counts. */
static int64_t window_width(const struct stage *stage, const struct node *node)
{
    return node->timing.width_ms ? node->timing.width_ms : stage->query->request->lookback_ms;
}

/* In whole-number operations without a branch, which the compiler can do on several values at once. */
static bool holds_nan(struct tm_points points)
{
    const uint64_t sign = UINT64_C(1) << 63;
    const uint64_t largest_fraction = (UINT64_C(1) << 52) - 1;
    uint64_t carries = 0;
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

static enum store_need_kind need_of(const struct node *reader, const struct node *selector)
{
    unsigned flags = reader->function ? reader->function->flags : 0;
    if (selector->type == PROMQL_VECTOR || flags & ONLY_LAST)
        return STORE_NEED_LAST;
    return flags & ONLY_LOWEST ? STORE_NEED_MIN : flags & ONLY_HIGHEST ? STORE_NEED_MAX : STORE_NEED_ALL;
}

/* An instant selector keeps its staleness markers: as a window's last sample, one already means no value. */
static enum tm_status read_scan(struct stage *stage, struct store_scan *scan, const struct store_need *need,
                                bool keeps_markers, struct range_sink sink)
{
    struct tm_error *err = stage->query->err;
    struct scratch unmarked = {0};
    struct tm_slice labels;
    enum tm_status status;
    while ((status = store_scan_next(scan, &labels, err)) == TM_OK) {
        struct tm_points points;
        TM_TRY(store_scan_points(scan, need, &points, err));
        if (!keeps_markers && holds_nan(points)) {
            /* The store may have left out the sample before a marker, which now is the last. */
            if (need->kind == STORE_NEED_LAST)
                TM_TRY(store_scan_points(scan, NULL, &points, err));
            TM_TRY(drop_markers(stage, &unmarked, &points));
        }
        TM_TRY(query_work(stage->query, points.count));
        if (points.count)
            TM_TRY(sink.take(sink.context, labels, points));
    }
    return status == TM_NOT_FOUND ? TM_OK : status;
}

static enum tm_status read_selector(struct stage *stage, const struct node *node, struct range_sink sink)
{
    struct query *query = stage->query;
    struct grid ends = window_ends(stage, &node->timing);
    struct store_need need = {need_of(stage->node, node), ends.start_ms, ends.step_ms, window_width(stage, node)};
    struct store_range range = {ends.start_ms - need.width_ms + 1, grid_time(ends, ends.count - 1)};
    struct store_scan *scan = NULL;
    TM_TRY(store_scan_open(query->store, node->selector, range, &scan, query->err));
    enum tm_status status = read_scan(stage, scan, &need, node->type == PROMQL_VECTOR, sink);
    query->damaged_blocks += store_scan_damaged(scan);
    store_scan_close(scan);
    return status;
}

/* Turns series on a grid into samples. */
struct sampler {
    struct stage *stage;
    struct grid grid;
    struct scratch points;
    struct range_sink sink;
};

static enum tm_status take_as_samples(void *context, const struct series *series)
{
    struct sampler *sampler = context;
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
    return sampler->sink.take(sampler->sink.context, series->labels, (struct tm_points){times_ms, values, kept});
}

enum tm_status read_as_samples(struct stage *stage, const struct node *node, struct grid grid, struct range_sink sink)
{
    struct sampler sampler = {.stage = stage, .grid = grid, .sink = sink};
    return evaluate(stage->query, node, grid, (struct sink){take_as_samples, &sampler, false});
}

static int64_t floor_divide(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

/* A subquery's steps are multiples of its step, wherever the outer steps lie. */
static enum tm_status read_subquery(struct stage *stage, const struct node *node, struct range_sink sink)
{
    const struct timing *timing = &node->timing;
    struct grid ends = window_ends(stage, timing);
    int64_t first = floor_divide(ends.start_ms - timing->width_ms, timing->step_ms) + 1;
    int64_t count = floor_divide(grid_time(ends, ends.count - 1), timing->step_ms) - first + 1;
    if (count > PROMQL_MAX_SUBQUERY_STEPS)
        return tm_fail(stage->query->err, TM_LIMIT,
                       "a subquery has more than the limit of %d steps: give it a longer step",
                       PROMQL_MAX_SUBQUERY_STEPS);
    struct grid grid = {first * timing->step_ms, timing->step_ms, (size_t)count};
    return count ? read_as_samples(stage, node->args[0], grid, sink) : TM_OK;
}

enum tm_status read_range(struct stage *stage, const struct node *range, struct range_sink sink)
{
    return range->kind == NODE_SUBQUERY ? read_subquery(stage, range, sink) : read_selector(stage, range, sink);
}

/* How many samples lie at or before a time. */
static size_t count_until(struct tm_points points, int64_t time_ms)
{
    if (time_ms < points.times_ms[0] || time_ms >= points.times_ms[points.count - 1])
        return time_ms < points.times_ms[0] ? 0 : points.count;
    size_t low = 0;
    for (size_t high = points.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (points.times_ms[middle] <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct edge {
    size_t at;
    size_t stride;
};

/* Samples come at a steady pace, so an edge mostly moves as far as it did the last time. */
static inline size_t move_edge(struct edge *edge, struct tm_points points, int64_t time_ms)
{
    size_t at = TM_MIN(edge->at + edge->stride, points.count);
    while (at < points.count && points.times_ms[at] <= time_ms)
        at++;
    while (at > edge->at && points.times_ms[at - 1] > time_ms)
        at--;
    *edge = (struct edge){at, at - edge->at};
    return at;
}

/* Leaves out the steps before the series' first sample, and those whose windows start after its last. */
static void find_windows(struct windows *windows, struct window *each)
{
    struct tm_points points = windows->points;
    struct grid ends = windows->ends;
    int64_t width_ms = windows->width_ms;
    size_t first = 0;
    size_t end = ends.count;
    if (ends.step_ms && points.times_ms[0] > ends.start_ms)
        first = (size_t)((points.times_ms[0] - ends.start_ms - 1) / ends.step_ms + 1);
    if (ends.step_ms && points.times_ms[points.count - 1] + width_ms <= grid_time(ends, end - 1))
        end = (size_t)((points.times_ms[points.count - 1] + width_ms - 1 - ends.start_ms) / ends.step_ms + 1);
    windows->first_step = first;
    windows->count = end > first ? end - first : 0;

    int64_t end_ms = grid_time(ends, first);
    struct edge from = {count_until(points, end_ms - width_ms), 0};
    struct edge to = {count_until(points, end_ms), 0};
    for (size_t i = 0, count = windows->count; i < count; i++, end_ms += ends.step_ms)
        each[i] = (struct window){move_edge(&from, points, end_ms - width_ms), move_edge(&to, points, end_ms)};
}

struct windowing {
    struct windows windows;
    struct window *each;
    enum tm_status (*apply)(const struct windows *windows, double *out);
};

static enum tm_status take_windows(void *context, struct tm_slice labels, struct tm_points points)
{
    struct windowing *windowing = context;
    struct windows *windows = &windowing->windows;
    struct stage *stage = windows->stage;
    windows->points = points;
    find_windows(windows, windowing->each);
    TM_TRY(windowing->apply(windows, stage->values));
    return stage_emit(stage, (struct series){labels, stage->values, windows->first_step, windows->count});
}

static enum tm_status apply_to_windows(struct stage *stage, const struct node *range, const double *parameter,
                                       enum tm_status (*apply)(const struct windows *windows, double *out))
{
    struct scratch scratch = {0};
    struct window *each = STAGE_NEW(stage, struct window, stage->grid.count);
    if (!each)
        return stage->query->failure;
    struct windows windows = {.stage = stage,
                              .each = each,
                              .ends = window_ends(stage, &range->timing),
                              .width_ms = window_width(stage, range),
                              .parameter = parameter,
                              .scratch = &scratch};
    struct windowing windowing = {windows, each, apply};
    return read_range(stage, range, (struct range_sink){take_windows, &windowing});
}

enum tm_status eval_selector(struct stage *stage)
{
    return apply_to_windows(stage, stage->node, NULL, last_over_time);
}

enum tm_status eval_over_time(struct stage *stage)
{
    const struct node *node = stage->node;
    size_t range = node->args[0]->type == PROMQL_MATRIX ? 0 : 1;
    const double *parameter = NULL;
    if (node->arg_count == 2)
        TM_TRY(stage_read_scalar(stage, 1 - range, &parameter));
    return apply_to_windows(stage, node->args[range], parameter, node->function->over_time);
}

static enum tm_status time_of_last(const struct windows *windows, double *out)
{
    TM_TRY(last_over_time(windows, out));
    for (size_t i = 0; i < windows->count; i++)
        if (has_value(out[i]))
            out[i] = (double)windows->points.times_ms[windows->each[i].to - 1] / 1000;
    return TM_OK;
}

static enum tm_status take_step_times(void *context, const struct series *series)
{
    struct stage *stage = context;
    for (size_t i = 0; i < series->count; i++)
        stage->values[i] =
            has_value(series->values[i]) ? (double)grid_time(stage->grid, series->first + i) / 1000 : no_value();
    return stage_emit(stage, (struct series){series->labels, stage->values, series->first, series->count});
}

/* Only a selector's values have times of their own. */
enum tm_status eval_timestamp(struct stage *stage)
{
    const struct node *arg = stage->node->args[0];
    if (arg->kind == NODE_SELECTOR)
        return apply_to_windows(stage, arg, NULL, time_of_last);
    return stage_read(stage, 0, (struct sink){take_step_times, stage, stage->out.takes_pieces});
}
