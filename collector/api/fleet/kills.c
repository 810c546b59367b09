/* The hosts and cgroups that had OOM kills, and when. */
#include "collector/fleet/kills.h"

#include "collector/api/fleet/fleet.h"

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
    const struct readings *counters = kills_read(&fleet, scope, window_ms);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < counters->count; i++)
        if (points_increase(counters->series[i].points) > 0)
            write_kills(&counters->series[i], &json);
    tm_json_close(&json, ']');
    return api_fleet_close(call, &fleet, err);
}
