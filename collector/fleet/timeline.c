#include "collector/fleet/timeline.h"

#include <stdlib.h>

enum { STEPS = 256, RAW_SPAN_MS = 2 * 60 * 1000, MOST_NAMES_LISTED = 200, CROWD_SPREAD_MS = 15 * 1000 };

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

/* Sets each time to the end of the first or last step that has a sample, or to that sample's time if step_ms is 0. */
static void look(struct fleet *fleet, struct timeline timeline, enum edge edge, struct stretch stretch, int64_t step_ms)
{
    const struct readings *keep = fleet->reader.newest;
    struct tm_slice names[MOST_NAMES_LISTED];
    qsort(stretch.appearances, stretch.count, sizeof *stretch.appearances, tm_slice_order);
    for (size_t i = 0; i < stretch.count; i++) {
        stretch.appearances[i].time_ms = 0;
        names[i % MOST_NAMES_LISTED] = stretch.appearances[i].name;
    }
    int64_t span_ms = stretch.end_ms - stretch.start_ms;
    struct question seen = timeline.question;
    if (stretch.count <= MOST_NAMES_LISTED)
        seen.any_of = (struct any_of){timeline.label, names, stretch.count};
    seen.over = step_ms ? OVER_LAST : OVER_SAMPLES;
    seen.window_ms = step_ms ? step_ms : span_ms;
    seen.combine = step_ms ? COMBINE_COUNT : COMBINE_NONE;
    seen.by = timeline.label;
    seen.time_ms = stretch.end_ms;
    take_edges(fleet_ask(fleet, seen), timeline.label, edge, stretch);
    if (step_ms) {
        /* Whole steps lie on multiples of their length, so they leave a part at each end. None may reach past an end.
         */
        struct question first = seen, whole = seen;
        first.time_ms = stretch.start_ms + step_ms;
        whole.step_ms = step_ms;
        whole.steps = (span_ms - stretch.end_ms % step_ms) / step_ms;
        take_edges(fleet_ask(fleet, first), timeline.label, edge, stretch);
        take_edges(fleet_ask(fleet, whole), timeline.label, edge, stretch);
    }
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

/* Hosts that come in a crowd mostly do so as the collector starts. Their heartbeats are few, and tell when that was. So
 * the time before it is searched first, which is empty, and then that moment. The rest is seldom needed. */
static void find_first_of_crowd(struct fleet *fleet, struct timeline timeline, struct stretch whole)
{
    struct timeline heartbeats = {{.subject = SUBJECT_HOST, .quantity = QUANTITY_TOTAL}, LABEL_HOST, timeline.start_ms};
    narrow(fleet, heartbeats, EDGE_FIRST, whole);
    qsort(whole.appearances, whole.count, sizeof *whole.appearances, appearance_order_by_time);
    int64_t usual_ms = whole.appearances[whole.count / 2].time_ms;
    const int64_t ends_ms[] = {usual_ms - CROWD_SPREAD_MS, usual_ms + CROWD_SPREAD_MS, whole.end_ms};
    struct stretch rest = whole;
    for (size_t i = 0; i < TM_COUNT(ends_ms) && rest.count; i++) {
        if ((rest.end_ms = TM_MIN(ends_ms[i], whole.end_ms)) <= rest.start_ms)
            continue;
        narrow(fleet, timeline, EDGE_FIRST, rest);
        qsort(rest.appearances, rest.count, sizeof *rest.appearances, appearance_order_by_time);
        while (rest.count && rest.appearances[rest.count - 1].time_ms)
            rest.count--;
        rest.start_ms = rest.end_ms;
    }
}

void timeline_find(struct fleet *fleet, struct timeline timeline, enum edge edge, struct appearance *appearances,
                   size_t count)
{
    struct stretch whole = {appearances, count, timeline.start_ms, fleet->reader.now_ms};
    if (count == 0)
        return;
    if (count > MOST_NAMES_LISTED && edge == EDGE_FIRST && strcmp(timeline.label, LABEL_HOST) == 0)
        find_first_of_crowd(fleet, timeline, whole);
    else
        narrow(fleet, timeline, edge, whole);
    qsort(appearances, count, sizeof *appearances, tm_slice_order);
}
