#include "collector/fleet/timeline.h"

#include <stdlib.h>

enum { STEPS = 256, RAW_SPAN_MS = 2 * 60 * 1000, MOST_NAMES_LISTED = 200 };

/* Moments whose edge is known to lie in (start_ms, end_ms]. */
struct stretch {
    struct moment *moments;
    size_t count;
    int64_t start_ms, end_ms;
};

const char *timeline_matcher(struct reader *reader, const char *label, const struct moment *moments, size_t count)
{
    struct tm_slice names[MOST_NAMES_LISTED];
    if (count > MOST_NAMES_LISTED)
        return reader_text(reader, "%s!=\"\"", label);
    for (size_t i = 0; i < count; i++)
        names[i] = moments[i].name;
    return reader_text(reader, "%s=~%s", label, reader_any_of(reader, names, count));
}

/* The moments are sorted by name. */
static void take_edges(const struct table *table, const char *label, enum edge edge, struct stretch stretch)
{
    for (size_t i = 0; i < table->count; i++) {
        struct tm_slice name = labels_get(table->series[i].labels, tm_slice_of(label));
        struct tm_points points = table->series[i].points;
        struct moment *moment = bsearch(&name, stretch.moments, stretch.count, sizeof *moment, tm_slice_order);
        int64_t time_ms = points.times_ms[edge == EDGE_FIRST ? 0 : points.count - 1];
        if (moment && (!moment->time_ms || (time_ms < moment->time_ms) == (edge == EDGE_FIRST)))
            moment->time_ms = time_ms;
    }
}

static int order_by_time(const void *a, const void *b)
{
    int64_t x = ((const struct moment *)a)->time_ms, y = ((const struct moment *)b)->time_ms;
    return (x > y) - (x < y);
}

static void narrow(struct reader *reader, struct timeline timeline, enum edge edge, struct stretch stretch)
{
    const struct table *keep = reader->newest;
    const char *names = timeline_matcher(reader, timeline.label, stretch.moments, stretch.count);
    const char *series = reader_text(reader, "{%s,%s}", timeline.matchers, names);
    int64_t span_ms = stretch.end_ms - stretch.start_ms, step_ms = span_ms / STEPS + 1;
    qsort(stretch.moments, stretch.count, sizeof *stretch.moments, tm_slice_order);
    for (size_t i = 0; i < stretch.count; i++)
        stretch.moments[i].time_ms = 0;
    if (span_ms <= RAW_SPAN_MS) {
        take_edges(read_at(reader, stretch.end_ms, "%s[%s]", series, reader_duration(reader, span_ms)), timeline.label,
                   edge, stretch);
        reader_release(reader, keep);
        return;
    }
    /* Whole steps lie on multiples of their length, so they leave a part at each end. None may reach past an end. */
    const char *seen = reader_text(reader, "count by (%s) (last_over_time(%s[%s]))", timeline.label, series,
                                   reader_duration(reader, step_ms));
    struct steps whole = {stretch.end_ms, step_ms, (span_ms - stretch.end_ms % step_ms) / step_ms};
    take_edges(read_at(reader, stretch.start_ms + step_ms, "%s", seen), timeline.label, edge, stretch);
    take_edges(read_steps(reader, whole, "%s", seen), timeline.label, edge, stretch);
    take_edges(read_at(reader, stretch.end_ms, "%s", seen), timeline.label, edge, stretch);
    reader_release(reader, keep);

    qsort(stretch.moments, stretch.count, sizeof *stretch.moments, order_by_time);
    for (size_t first = 0, next = 0; first < stretch.count; first = next) {
        int64_t end_ms = stretch.moments[first].time_ms;
        while (next < stretch.count && stretch.moments[next].time_ms == end_ms)
            next++;
        /* Engines disagree on whether a window holds its left end, so take in a little more. */
        int64_t start_ms = TM_MAX(end_ms - step_ms - 1, stretch.start_ms);
        if (end_ms)
            narrow(reader, timeline, edge, (struct stretch){stretch.moments + first, next - first, start_ms, end_ms});
    }
}

void timeline_find(struct reader *reader, struct timeline timeline, enum edge edge, struct moment *moments,
                   size_t count)
{
    if (count == 0)
        return;
    narrow(reader, timeline, edge, (struct stretch){moments, count, timeline.start_ms, reader->now_ms});
    qsort(moments, count, sizeof *moments, tm_slice_order);
}
