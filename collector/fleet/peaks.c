#include "collector/fleet/peaks.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/regroup.h"

enum { STEPS = 120, FINEST_STEP_MS = 1000, MOST_STEPS_SEARCHED = 3 };

/* A step whose bound is no further above the best so far is not searched. */
#define NEAR_ENOUGH 1.002

static bool is_split_by(struct question question, const char *label)
{
    return question.by && label_names_include(question.by, tm_slice_of(label));
}

/* Mostly each sum has one version, and then there are no rivals. NULL if one has more. */
static struct readings *read_lone_versions(struct fleet *fleet, struct question question)
{
    if (is_split_by(question, LABEL_VERSION))
        return fleet_ask(fleet, question);
    const struct readings *keep = fleet->reader.newest;
    struct question by_version = question;
    by_version.by = question.by ? reader_text(&fleet->reader, "%s," LABEL_VERSION, question.by) : LABEL_VERSION;
    struct readings *versions = fleet_ask(fleet, by_version), *sums = regroup(&fleet->reader, versions, question);
    if (sums->count == versions->count)
        return sums;
    reader_release(&fleet->reader, keep);
    return NULL;
}

struct readings *peaks_of_steps(struct fleet *fleet, struct question question)
{
    const struct readings *keep = fleet->reader.newest;
    question.combine = COMBINE_SUM;
    question.over = OVER_MAX;
    struct readings *peaks = read_lone_versions(fleet, question);
    /* Otherwise a host that reports less often may have no sample in a window. */
    if (peaks && (is_split_by(question, LABEL_HOST) || question.window_ms >= TM_LOOKBACK_MS))
        return peaks;
    struct question largest = question;
    largest.rivals = LABEL_VERSION;
    struct grouping most = {.reader = &fleet->reader};
    grouping_add_all(&most, peaks ? peaks : fleet_ask(fleet, largest), MERGE_MAX);
    /* The plain sum runs on for minutes after the last sample, and must fill no gap. */
    question.over = OVER_LATEST;
    grouping_add_all(&most, fleet_ask(fleet, question), MERGE_RAISE);
    return grouping_finish(&most, keep);
}

/* Steps that cover a span: the plain sums, or the bounds on them. */
static struct question cover(struct question question, int64_t end_ms, int64_t span_ms, enum over over)
{
    question.combine = COMBINE_SUM;
    question.over = over;
    question.time_ms = end_ms;
    question.step_ms = question.window_ms = TM_MAX(span_ms / STEPS, 1);
    question.steps = TM_MAX(span_ms / question.step_ms, 1);
    question.ends_at_time = true;
    return question;
}

/* The step with the highest bound under `ceiling`, or bounds.count. */
static size_t highest_under(struct tm_points bounds, double ceiling)
{
    size_t best = bounds.count;
    for (size_t i = 0; i < bounds.count; i++)
        if (bounds.values[i] < ceiling && (best == bounds.count || bounds.values[i] > bounds.values[best]))
            best = i;
    return best;
}

/* Looks ever closer into the steps whose bounds promise more than `peak`. */
static double search(struct fleet *fleet, struct question one, struct tm_slice key, struct tm_points bounds,
                     int64_t step_ms, double peak, int tries)
{
    for (double ceiling = INFINITY; tries-- > 0 && step_ms > FINEST_STEP_MS;) {
        size_t at = highest_under(bounds, ceiling);
        if (at == bounds.count || bounds.values[at] <= peak * NEAR_ENOUGH)
            break;
        const struct readings *keep = fleet->reader.newest;
        struct question sums = cover(one, bounds.times_ms[at], step_ms, OVER_LATEST);
        peak = fmax(peak, points_max(readings_points(fleet_ask(fleet, sums), key)));
        ceiling = bounds.values[at];
        sums.over = OVER_MAX;
        if (sums.step_ms > FINEST_STEP_MS && ceiling > peak * NEAR_ENOUGH)
            peak = search(fleet, one, key, readings_points(fleet_ask(fleet, sums), key), sums.step_ms, peak, 1);
        reader_release(&fleet->reader, keep);
    }
    return peak;
}

/* No sum peaks below its largest series. That is sought only where a bound is above all the plain sums. */
static struct readings *read_largest(struct fleet *fleet, struct question stepped, const struct readings *bounds,
                                     struct readings *sums)
{
    int64_t first_ms = INT64_MAX, last_ms = INT64_MIN;
    for (const struct history_series *series = bounds->series; series < bounds->series + bounds->count; series++) {
        double highest_sum = points_max(readings_points(sums, series->labels));
        for (size_t i = 0; i < series->points.count; i++) {
            if (series->points.values[i] <= highest_sum)
                continue;
            first_ms = TM_MIN(first_ms, series->points.times_ms[i]);
            last_ms = TM_MAX(last_ms, series->points.times_ms[i]);
        }
    }
    if (first_ms > last_ms)
        return &fleet->reader.empty;
    struct question alone = stepped;
    alone.combine = COMBINE_MAX;
    alone.time_ms = last_ms;
    alone.window_ms += last_ms - first_ms;
    alone.steps = 0;
    return fleet_ask(fleet, alone);
}

static double peak_so_far(struct readings *largest, struct readings *sums, struct tm_slice labels)
{
    return fmax(readings_value(largest, labels), points_max(readings_points(sums, labels)));
}

static int highest_first(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

/* A height that so many of the sums are known to reach. */
static double height_to_beat(struct reader *reader, struct readings *largest, struct readings *sums,
                             const struct readings *bounds, size_t wanted)
{
    double *peaks = wanted && wanted < bounds->count ? reader_alloc(reader, bounds->count, sizeof *peaks) : NULL;
    if (!peaks)
        return -INFINITY;
    for (size_t i = 0; i < bounds->count; i++)
        peaks[i] = fmax(peak_so_far(largest, sums, bounds->series[i].labels), -INFINITY);
    qsort(peaks, bounds->count, sizeof *peaks, highest_first);
    return peaks[wanted - 1];
}

struct readings *peaks_of_range(struct fleet *fleet, struct question question, int64_t start_ms, size_t wanted)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    int64_t span_ms = reader->now_ms - start_ms;
    struct question stepped = cover(question, reader->now_ms, span_ms, OVER_MAX);
    const struct readings *bounds = fleet_ask(fleet, stepped);
    struct readings *sums = fleet_ask(fleet, cover(question, reader->now_ms, span_ms, OVER_LATEST));
    struct readings *largest = read_largest(fleet, stepped, bounds, sums);

    double to_beat = height_to_beat(reader, largest, sums, bounds, wanted);

    struct grouping peaks = {.reader = reader};
    for (const struct history_series *series = bounds->series; series < bounds->series + bounds->count; series++) {
        double peak = peak_so_far(largest, sums, series->labels);
        struct question one = question;
        one.labels = series->labels;
        struct tm_slice scope = question.labels;
        for (struct label label; labels_next(&scope, &label);)
            one.labels = reader_set_label(reader, one.labels, reader_copy(reader, label.name).ptr, label.value);
        if (points_max(series->points) >= to_beat)
            peak = search(fleet, one, series->labels, series->points, stepped.step_ms, peak, MOST_STEPS_SEARCHED);
        grouping_add(&peaks, (struct history_series){series->labels, {&reader->now_ms, &peak, 1}}, MERGE_FIRST);
    }
    return grouping_finish(&peaks, keep);
}
