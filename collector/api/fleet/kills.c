/* The hosts and cgroups that had OOM kills, and when. */
#include "collector/fleet/kills.h"

#include "collector/api/fleet/fleet.h"
#include "collector/fleet/regroup.h"

/* Those that ran on the host while it had no reporter. */
static struct any_of scraped_pods(struct fleet *fleet, struct tm_slice host, int64_t window_ms)
{
    const struct readings *pods = fleet_ask(
        fleet, (struct question){SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, .only_foreign = true, .labels = host,
                                 .over = OVER_LAST, .window_ms = window_ms, .combine = COMBINE_COUNT, .by = LABEL_POD});
    struct tm_slice *names = reader_alloc(&fleet->reader, pods->count, sizeof *names);
    for (size_t i = 0; names && i < pods->count; i++)
        names[i] = labels_get(pods->series[i].labels, TM_SLICE(LABEL_POD));
    return (struct any_of){LABEL_POD, names, names ? pods->count : 0};
}

/* Kubernetes' counts of restarts name no host, so to ask for a host's kills would read those of the whole fleet. This
 * asks for each of its cgroups that has ever been killed or restarted. */
static const struct readings *read_of_host(struct fleet *fleet, struct tm_slice host, int64_t window_ms)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping all = {.reader = reader};
    struct question signs[] = {{SUBJECT_CGROUP, QUANTITY_OOM_KILLS, .labels = host},
                               {SUBJECT_CGROUP, QUANTITY_STARTS, .any_of = scraped_pods(fleet, host, window_ms)}};
    for (struct question *sign = signs; sign < signs + TM_COUNT(signs); sign++) {
        sign->over = OVER_MAX;
        sign->window_ms = window_ms;
        const struct readings *most = fleet_ask(fleet, *sign);
        for (const struct history_series *series = most->series; series < most->series + most->count; series++) {
            if (!(points_last(series->points) > 0))
                continue;
            struct tm_slice cgroup =
                reader_set_label(reader, series->labels, LABEL_HOST, labels_get(host, TM_SLICE(LABEL_HOST)));
            grouping_add_all(&all, kills_read(fleet, cgroup, window_ms), MERGE_FIRST);
        }
    }
    struct question own = {SUBJECT_HOST, QUANTITY_OOM_KILLS, .labels = host, .over = OVER_SAMPLES,
                           .window_ms = window_ms};
    grouping_add_all(&all, fleet_ask(fleet, own), MERGE_FIRST);
    return grouping_finish(&all, keep);
}

static void write_kills(const struct history_series *counter, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_labels(tm_json_key(json, "labels"), counter->labels);
    tm_json_put_number(json, "oom_kills", points_increase(counter->points));
    tm_json_open(tm_json_key(json, "events"), '[');
    for (size_t i = 1; i < counter->points.count; i++) {
        if (points_rise(counter->points, i) <= 0)
            continue;
        tm_json_open(json, '{');
        tm_json_put_time(json, "time", counter->points.times_ms[i]);
        tm_json_put_number(json, "oom_kills", points_rise(counter->points, i));
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
    tm_json_close(json, '}');
}

enum tm_status api_list_kills(struct api_call *call, struct tm_error *err)
{
    int64_t time_ms = call->now_ms, window_ms;
    TM_TRY(api_past_time(call, "time", &time_ms, err));
    TM_TRY(api_window(call, &window_ms, err));
    struct fleet fleet = api_fleet(call);
    fleet.reader.now_ms = time_ms;
    struct tm_slice scope = api_labels(call, &fleet.reader, LABEL_HOST "," LABEL_CGROUP "," LABELS_OF_A_PLACE);
    bool is_host = scope.len && !reader_filter(&fleet.reader, scope, LABELS_WITHOUT, LABEL_HOST).len;
    const struct readings *counters =
        is_host ? read_of_host(&fleet, scope, window_ms) : kills_read(&fleet, scope, window_ms);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < counters->count; i++)
        if (points_increase(counters->series[i].points) > 0)
            write_kills(&counters->series[i], &json);
    tm_json_close(&json, ']');
    return api_fleet_close(call, &fleet, err);
}
