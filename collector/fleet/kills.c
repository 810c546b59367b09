#include "collector/fleet/kills.h"

#include <math.h>

#include "collector/fleet/regroup.h"

bool kills_are_of_cgroup(struct tm_slice labels)
{
    return labels_get(labels, TM_SLICE(LABEL_CGROUP)).len || labels_get(labels, TM_SLICE(LABEL_CONTAINER)).len;
}

bool kills_lie_within(struct tm_slice inner, struct tm_slice outer)
{
    struct tm_slice path = labels_get(inner, TM_SLICE(LABEL_CGROUP)),
                    parent = labels_get(outer, TM_SLICE(LABEL_CGROUP));
    return tm_slice_equal(labels_get(inner, TM_SLICE(LABEL_HOST)), labels_get(outer, TM_SLICE(LABEL_HOST))) &&
           (kills_are_of_cgroup(outer) ? path.len > parent.len && cgroup_encloses(parent, path)
                                       : kills_are_of_cgroup(inner));
}

/* kube-state-metrics gives a pod no host once it has long ended. Its own memory still says where it ran. */
static bool ran_on(struct fleet *fleet, struct tm_slice container, struct tm_slice host, int64_t span_ms)
{
    struct tm_slice its_host = labels_get(container, TM_SLICE(LABEL_HOST));
    if (!host.len || its_host.len)
        return !host.len || tm_slice_equal(its_host, host);
    const struct readings *keep = fleet->reader.newest;
    struct question question = {SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE,
                                .labels = reader_set_label(&fleet->reader, container, LABEL_HOST, host),
                                .over = OVER_LAST, .window_ms = span_ms};
    bool did = fleet_ask(fleet, question)->count > 0;
    reader_release(&fleet->reader, keep);
    return did;
}

/* Of the counters that are above zero, which on most hosts none is. */
static struct readings *read_least(struct fleet *fleet, struct question question, const struct readings *most)
{
    struct tm_map hosts = {0};
    for (const struct history_series *series = most->series; series < most->series + most->count; series++)
        if (points_last(series->points) > 0)
            reader_check_memory(&fleet->reader,
                                tm_map_add(&hosts, labels_get(series->labels, TM_SLICE(LABEL_HOST))) != TM_MAP_NONE);
    if (!question.any_of.label && hosts.count <= ANY_OF_FEW && tm_map_find(&hosts, TM_SLICE("")) == TM_MAP_NONE)
        question.any_of = (struct any_of){LABEL_HOST, hosts.keys, hosts.count};
    question.over = OVER_MIN;
    struct readings *least = fleet_ask(fleet, question);
    tm_map_free(&hosts);
    return least;
}

/* The samples of the counters that did not stand still. Their least and greatest are found without reading them. */
static struct readings *read_moved(struct fleet *fleet, struct question question)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping moved = {.reader = reader};
    struct tm_slice host = labels_get(question.labels, TM_SLICE(LABEL_HOST));
    if (question.any_of.label)
        question.labels = reader_filter(reader, question.labels, LABELS_WITHOUT, LABEL_HOST);
    question.over = OVER_MAX;
    const struct readings *most = fleet_ask(fleet, question);
    struct readings *least = read_least(fleet, question, most);
    for (const struct history_series *series = most->series; series < most->series + most->count; series++) {
        if (!(points_last(series->points) > readings_value(least, series->labels)) ||
            !ran_on(fleet, series->labels, host, question.window_ms))
            continue;
        const struct readings *before = reader->newest;
        struct tm_points samples =
            fleet_samples(fleet, question.subject, question.quantity, series->labels, question.window_ms);
        grouping_add(&moved, (struct history_series){series->labels, samples}, MERGE_FIRST);
        reader_release(reader, before);
    }
    return grouping_finish(&moved, keep);
}

/* cAdvisor often loses a container before it has told of the kill. Kubernetes counts the restart, and says why. */
static void add_restarts(struct fleet *fleet, struct history_series restarts, struct tm_slice scope, int64_t span_ms,
                         struct grouping *all)
{
    struct reader *reader = &fleet->reader;
    struct tm_slice labels = restarts.labels, asked_host = labels_get(scope, TM_SLICE(LABEL_HOST));
    if (asked_host.len)
        labels = reader_set_label(reader, labels, LABEL_HOST, asked_host);
    struct tm_slice host = reader_filter(reader, labels, LABELS_ONLY, LABEL_HOST);
    if (host.len && !isnan(fleet_value(fleet, SUBJECT_REPORTER, QUANTITY_INTERVAL, host)))
        return;
    struct tm_points by_oom = fleet_samples(fleet, SUBJECT_CGROUP, QUANTITY_ENDED_BY_OOM, restarts.labels, span_ms);
    struct tm_points starts = restarts.points;
    double *kills = reader_alloc(reader, starts.count, sizeof *kills);
    for (size_t i = 1; kills && i < starts.count; i++) {
        int64_t near_ms = (starts.times_ms[i] - starts.times_ms[i - 1]) / 2;
        struct tm_points reason = points_from(by_oom, starts.times_ms[i] - near_ms);
        bool was_killed = reason.count && reason.times_ms[0] <= starts.times_ms[i] + near_ms;
        kills[i] = kills[i - 1] + (was_killed ? points_rise(starts, i) : 0);
    }
    if (kills && kills[starts.count - 1] > 0)
        grouping_add(all, (struct history_series){labels, {starts.times_ms, kills, starts.count}}, MERGE_FIRST);
}

/* Restarts name no host, so those of one host are asked for by its pods, where any are known. */
static struct readings *read_restarts(struct fleet *fleet, struct question question)
{
    struct question pods = {SUBJECT_CGROUP,    QUANTITY_UNRECLAIMABLE,          .labels = question.labels,
                            .over = OVER_LAST, .window_ms = question.window_ms, .combine = COMBINE_COUNT,
                            .by = LABEL_POD};
    if (!labels_get(question.labels, TM_SLICE(LABEL_HOST)).len)
        return read_moved(fleet, question);
    const struct readings *found = fleet_ask(fleet, pods);
    struct tm_slice *names = reader_alloc(&fleet->reader, found->count, sizeof *names);
    for (size_t i = 0; names && i < found->count; i++) {
        names[i] = labels_get(found->series[i].labels, TM_SLICE(LABEL_POD));
        question.any_of = (struct any_of){LABEL_POD, names, i + 1};
    }
    return read_moved(fleet, question);
}

struct readings *kills_read(struct fleet *fleet, struct tm_slice labels, int64_t span_ms)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping all = {.reader = reader};
    struct question question = {SUBJECT_CGROUP, QUANTITY_STARTS, .labels = labels, .window_ms = span_ms};
    const struct readings *restarts = read_restarts(fleet, question);
    for (size_t i = 0; i < restarts->count; i++)
        add_restarts(fleet, restarts->series[i], labels, span_ms, &all);
    question.quantity = QUANTITY_OOM_KILLS;
    const struct readings *cgroups = read_moved(fleet, question);
    for (size_t i = 0; i < cgroups->count; i++)
        if (tm_map_find(&all.keys, cgroups->series[i].labels) == TM_MAP_NONE)
            grouping_add(&all, cgroups->series[i], MERGE_FIRST);
    question.subject = SUBJECT_HOST;
    grouping_add_all(&all, read_moved(fleet, question), MERGE_FIRST);
    return grouping_finish(&all, keep);
}
