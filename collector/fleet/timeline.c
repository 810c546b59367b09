#include "collector/fleet/timeline.h"

#include <stdlib.h>

enum { STEPS = 256, RAW_SPAN_MS = 2 * 60 * 1000 };

/* Appearances whose edge is known to lie in (start_ms, end_ms]. */
struct stretch {
    struct appearance *appearances;
    size_t count;
    int64_t start_ms, end_ms;
};

/* The appearances are sorted by name. */
static void take_edges(const struct readings *seen, const char *label, enum edge edge, struct stretch stretch)
{
    for (size_t i = 0; i < seen->count; i++) {
        struct tm_slice name = labels_get(seen->series[i].labels, tm_slice_of(label));
        struct tm_points points = seen->series[i].points;
        struct appearance *appearance =
            bsearch(&name, stretch.appearances, stretch.count, sizeof *appearance, tm_slice_order);
        int64_t time_ms = points.times_ms[edge == EDGE_FIRST ? 0 : points.count - 1];
        if (appearance && (!appearance->time_ms || (time_ms < appearance->time_ms) == (edge == EDGE_FIRST)))
            appearance->time_ms = time_ms;
    }
}

int appearance_order_by_time(const void *a, const void *b)
{
    int64_t x = ((const struct appearance *)a)->time_ms, y = ((const struct appearance *)b)->time_ms;
    return (x > y) - (x < y);
}

static bool has_unseen(struct stretch stretch)
{
    for (size_t i = 0; i < stretch.count; i++)
        if (!stretch.appearances[i].time_ms)
            return true;
    return false;
}

/* Sets each time to the end of the first or last step that has a sample, or to that sample's time if step_ms is 0. */
static void look(struct fleet *fleet, struct timeline timeline, enum edge edge, struct stretch stretch, int64_t step_ms)
{
    const struct readings *keep = fleet->reader.newest;
    struct tm_slice names[ANY_OF_FEW];
    qsort(stretch.appearances, stretch.count, sizeof *stretch.appearances, tm_slice_order);
    for (size_t i = 0; i < stretch.count; i++) {
        stretch.appearances[i].time_ms = 0;
        names[i % ANY_OF_FEW] = stretch.appearances[i].name;
    }
    int64_t span_ms = stretch.end_ms - stretch.start_ms;
    struct question last = timeline.question;
    if (stretch.count <= ANY_OF_FEW)
        last.any_of = (struct any_of){timeline.label, names, stretch.count};
    last.over = step_ms ? OVER_LAST : OVER_SAMPLES;
    last.window_ms = step_ms ? step_ms : span_ms;
    last.combine = step_ms ? COMBINE_COUNT : COMBINE_NONE;
    last.by = timeline.label;
    last.time_ms = stretch.end_ms;
    /* Whole steps lie on multiples of their length, so they leave a part at each end. None may reach past an end. */
    struct question first = last, whole = last;
    first.time_ms = stretch.start_ms + step_ms;
    whole.step_ms = step_ms;
    whole.steps = step_ms ? (span_ms - stretch.end_ms % step_ms) / step_ms : 0;
    const struct question *from_the_edge[] = {edge == EDGE_FIRST && step_ms ? &first : &last, &whole,
                                              edge == EDGE_FIRST ? &last : &first};
    for (size_t i = 0; i < (step_ms ? TM_COUNT(from_the_edge) : 1) && has_unseen(stretch); i++)
        take_edges(fleet_ask(fleet, *from_the_edge[i]), timeline.label, edge, stretch);
    reader_release(&fleet->reader, keep);
}

static void narrow(struct fleet *fleet, struct timeline timeline, enum edge edge, struct stretch stretch)
{
    int64_t span_ms = stretch.end_ms - stretch.start_ms, step_ms = span_ms <= RAW_SPAN_MS ? 0 : span_ms / STEPS + 1;
    look(fleet, timeline, edge, stretch, step_ms);
    if (step_ms == 0)
        return;
    qsort(stretch.appearances, stretch.count, sizeof *stretch.appearances, appearance_order_by_time);
    for (size_t first = 0, next = 0; first < stretch.count; first = next) {
        int64_t end_ms = stretch.appearances[first].time_ms;
        while (next < stretch.count && stretch.appearances[next].time_ms == end_ms)
            next++;
        /* Engines disagree on whether a window holds its left end, so take in a little more. */
        int64_t start_ms = TM_MAX(end_ms - step_ms - 1, stretch.start_ms);
        if (end_ms)
            narrow(fleet, timeline, edge,
                   (struct stretch){stretch.appearances + first, next - first, start_ms, end_ms});
    }
}

void timeline_find(struct fleet *fleet, struct timeline timeline, enum edge edge, struct appearance *appearances,
                   size_t count)
{
    if (count == 0)
        return;
    narrow(fleet, timeline, edge, (struct stretch){appearances, count, timeline.start_ms, fleet->reader.now_ms});
    qsort(appearances, count, sizeof *appearances, tm_slice_order);
}
