#include "collector/fleet/timeline.h"

#include <stdlib.h>

enum { STEPS = 256, RAW_SPAN_MS = 2 * 60 * 1000 };

/* Series times span: 50,000 samples, if they are ten seconds apart. */
#define RAW_SERIES_MS 5e8

/* Appearances whose edge is known to lie in (start_ms, end_ms]. */
struct stretch {
    struct appearance *appearances;
    size_t count;
    int64_t start_ms, end_ms;
};

void appearances_take_edges(struct appearance *appearances, size_t count, const struct readings *seen,
                            const char *label, enum edge edge)
{
    for (size_t i = 0; i < seen->count; i++) {
        struct tm_slice name = labels_get(seen->series[i].labels, tm_slice_of(label));
        struct tm_points points = seen->series[i].points;
        struct appearance *appearance = bsearch(&name, appearances, count, sizeof *appearance, tm_slice_order);
        int64_t time_ms = points.times_ms[edge == EDGE_FIRST ? 0 : points.count - 1];
        if (appearance && (!appearance->time_ms || (time_ms < appearance->time_ms) == (edge == EDGE_FIRST)))
            *appearance = (struct appearance){appearance->name, time_ms, points_max(points)};
    }
}

int appearance_order_by_time(const void *a, const void *b)
{
    int64_t x = ((const struct appearance *)a)->time_ms, y = ((const struct appearance *)b)->time_ms;
    return (x > y) - (x < y);
}

size_t appearances_count_unseen(const struct appearance *appearances, size_t count)
{
    size_t unseen = 0;
    for (size_t i = 0; i < count; i++)
        unseen += !appearances[i].time_ms;
    return unseen;
}

static void ask_while_unseen(struct fleet *fleet, struct question question, enum edge edge, struct stretch stretch)
{
    if (appearances_count_unseen(stretch.appearances, stretch.count))
        appearances_take_edges(stretch.appearances, stretch.count, fleet_ask(fleet, question), question.by, edge);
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
    if (step_ms) {
        /* Whole steps lie on multiples of their length, so a part is left at each end. None may reach past an end. */
        struct question first = last, whole = last;
        first.time_ms = stretch.start_ms + step_ms;
        whole.step_ms = step_ms;
        whole.steps = (span_ms - stretch.end_ms % step_ms) / step_ms;
        ask_while_unseen(fleet, edge == EDGE_FIRST ? first : last, edge, stretch);
        ask_while_unseen(fleet, whole, edge, stretch);
        ask_while_unseen(fleet, edge == EDGE_FIRST ? last : first, edge, stretch);
    } else {
        ask_while_unseen(fleet, last, edge, stretch);
    }
    reader_release(&fleet->reader, keep);
}

/* The appearances are in order of the steps that they were seen in. Those from `first` on that share its step go
 * together. So do those of the next steps, for as long as it is cheap to read all their samples at once. */
static size_t count_companions(struct stretch stretch, size_t first, int64_t step_ms, bool *are_few)
{
    const struct appearance *appearances = stretch.appearances + first;
    size_t left = stretch.count - first, count = 0;
    double series = 0;
    *are_few = false;
    while (count < left) {
        size_t next = count;
        while (next < left && appearances[next].time_ms == appearances[count].time_ms)
            series += appearances[next++].series;
        double span_ms = (double)(appearances[count].time_ms - appearances[0].time_ms + step_ms);
        if (next > ANY_OF_FEW || series * span_ms > RAW_SERIES_MS)
            return count ? count : next;
        count = next;
        *are_few = true;
    }
    return count;
}

static void narrow(struct fleet *fleet, struct timeline timeline, enum edge edge, struct stretch stretch)
{
    int64_t span_ms = stretch.end_ms - stretch.start_ms, step_ms = span_ms <= RAW_SPAN_MS ? 0 : span_ms / STEPS + 1;
    look(fleet, timeline, edge, stretch, step_ms);
    if (step_ms == 0)
        return;
    qsort(stretch.appearances, stretch.count, sizeof *stretch.appearances, appearance_order_by_time);
    size_t first = appearances_count_unseen(stretch.appearances, stretch.count);
    for (struct stretch part; first < stretch.count; first += part.count) {
        bool are_few;
        part = (struct stretch){stretch.appearances + first, count_companions(stretch, first, step_ms, &are_few), 0, 0};
        /* Engines disagree on whether a window holds its left end, so take in a little more. */
        part.start_ms = TM_MAX(part.appearances[0].time_ms - step_ms - 1, stretch.start_ms);
        part.end_ms = part.appearances[part.count - 1].time_ms;
        if (are_few)
            look(fleet, timeline, edge, part, 0);
        else
            narrow(fleet, timeline, edge, part);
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
