/* Cuts each series' samples into one window for each step, and applies a function to them. */
#include "collector/promql/windows.h"

#include "collector/promql/inputs.h"
#include "collector/promql/operations.h"

/* Outside these, finding the windows is cheaper than finding that they are the same as before. */
enum { LEAST_STEPS_REUSED = 4, MOST_SAMPLES_A_STEP_REUSED = 16 };

struct window_edge {
    size_t at;
    size_t stride;
};

/* Samples come at a steady pace, so an edge mostly moves as far as it did the last time. */
static inline size_t move_edge(struct window_edge *edge, struct tm_points points, int64_t time_ms)
{
    size_t at = TM_MIN(edge->at + edge->stride, points.count);
    while (at < points.count && points.times_ms[at] <= time_ms)
        at++;
    while (at > edge->at && points.times_ms[at - 1] > time_ms)
        at--;
    *edge = (struct window_edge){at, at - edge->at};
    return at;
}

/* Leaves out the steps before the series' first sample, and those whose windows start after its last. */
static void find_windows(struct windows *windows, struct window *each)
{
    struct tm_points points = windows->points;
    struct step_grid ends = windows->ends;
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
    struct window_edge from = {tm_times_through(points.times_ms, points.count, end_ms - width_ms), 0};
    struct window_edge to = {tm_times_through(points.times_ms, points.count, end_ms), 0};
    for (size_t i = 0, count = windows->count; i < count; i++, end_ms += ends.step_ms)
        each[i] = (struct window){move_edge(&from, points, end_ms - width_ms), move_edge(&to, points, end_ms)};
}

struct windowing {
    struct windows windows;
    struct window *each;
    enum tm_status (*apply)(const struct windows *windows, double *out);

    /* The series before: its times, and then its places if it had any. */
    struct scratch known;
    size_t known_count;
    bool knows_places;
};

/* Neighbours in label order mostly came in the same pushes, and so have the same times. */
static bool repeats_times(const struct windowing *windowing, struct tm_points points, const size_t *places)
{
    const int64_t *times_ms = windowing->known.memory;
    return points.count && points.count == windowing->known_count && (places != NULL) == windowing->knows_places &&
           memcmp(times_ms, points.times_ms, points.count * sizeof *times_ms) == 0 &&
           (!places || memcmp(times_ms + points.count, places, points.count * sizeof *places) == 0);
}

static enum tm_status remember_times(struct windowing *windowing, struct tm_points points, const size_t *places)
{
    struct stage *stage = windowing->windows.stage;
    windowing->known_count = 0;
    if (stage->grid.count < LEAST_STEPS_REUSED || points.count > windowing->windows.count * MOST_SAMPLES_A_STEP_REUSED)
        return TM_OK;
    int64_t *times_ms = scratch_reserve(stage, &windowing->known, points.count, sizeof *times_ms + sizeof *places);
    if (!times_ms)
        return stage->query->failure;
    memcpy(times_ms, points.times_ms, points.count * sizeof *times_ms);
    if (places)
        memcpy(times_ms + points.count, places, points.count * sizeof *places);
    windowing->known_count = points.count;
    windowing->knows_places = places != NULL;
    return TM_OK;
}

static enum tm_status take_windows(void *context, struct tm_slice labels, struct tm_points points, const size_t *places)
{
    struct windowing *windowing = context;
    struct windows *windows = &windowing->windows;
    struct stage *stage = windows->stage;
    windows->points = points;
    windows->places = places;
    windows->repeats_times = repeats_times(windowing, points, places);
    if (!windows->repeats_times) {
        find_windows(windows, windowing->each);
        TM_TRY(remember_times(windowing, points, places));
    }
    TM_TRY(windowing->apply(windows, stage->values));
    return stage_emit(stage, (struct series){labels, stage->values, windows->first_step, windows->count});
}

struct window_call {
    const struct node *range;
    const double *parameter;
    enum tm_status (*apply)(const struct windows *windows, double *out);
};

/* Takes a window_call. */
static enum tm_status apply_to_windows(struct stage *stage, const void *context)
{
    const struct window_call *call = context;
    const struct node *range = call->range;
    struct scratch scratch = {0};
    struct scratch timing = {0};
    struct window *each = STAGE_NEW(stage, struct window, stage->grid.count);
    if (!each)
        return stage->query->failure;
    struct windows windows = {.stage = stage,
                              .each = each,
                              .ends = window_ends(stage->query, range, stage->grid),
                              .width_ms = window_width(stage->query, range),
                              .parameter = call->parameter,
                              .scratch = &scratch,
                              .timing = &timing};
    struct windowing windowing = {.windows = windows, .each = each, .apply = call->apply};
    return read_range(stage, range, (struct range_sink){take_windows, &windowing, {apply_to_windows, call}});
}

enum tm_status eval_selector(struct stage *stage)
{
    return apply_to_windows(stage, &(struct window_call){stage->node, NULL, last_over_time});
}

enum tm_status eval_over_time(struct stage *stage)
{
    const struct node *node = stage->node;
    size_t range = node->args[0]->type == PROMQL_MATRIX ? 0 : 1;
    const double *parameter = NULL;
    if (node->arg_count == 2)
        TM_TRY(stage_read_scalar(stage, 1 - range, &parameter));
    return apply_to_windows(stage, &(struct window_call){node->args[range], parameter, node->function->over_time});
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
        return apply_to_windows(stage, &(struct window_call){arg, NULL, time_of_last});
    return stage_read(stage, 0, (struct sink){take_step_times, stage, stage->out.takes_pieces});
}
