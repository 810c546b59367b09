/* What grew, and what shrank, between two times. */

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "common/base/clock.h"
#include "common/text/json_fields.h"

static void write_row(const struct ranking_row *row, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_labels(tm_json_key(json, "labels"), row->labels);
    api_list_write_figures(row, json);
    tm_json_put_number(json, "start_bytes", row->start_bytes);
    tm_json_put_number(json, "end_bytes", row->end_bytes);
    tm_json_put_number(json, "rise_bytes", row->peak_bytes - row->start_bytes);
    tm_json_put_number(json, "fall_bytes", row->peak_bytes - row->end_bytes);
    tm_json_close(json, '}');
}

static enum tm_status list_changes(struct api_call *call, struct tm_error *err)
{
    static const char *const orders[] = {"change", "swing", NULL};
    int64_t end_ms = call->now_ms;
    uint64_t limit = 0;
    size_t by_swing = 0;
    TM_TRY(api_time(call, "end", &end_ms, err));
    int64_t start_ms = end_ms - TM_HOURS(1);
    TM_TRY(api_time(call, "start", &start_ms, err));
    TM_TRY(api_count(call, "limit", &limit, err));
    TM_TRY(api_choice(call, "sort", orders, &by_swing, err));
    if (start_ms > end_ms)
        return tm_fail(err, TM_INVALID, "end is before start");
    if (start_ms < end_ms - TM_DAYS(36500))
        return tm_fail(err, TM_INVALID, "start and end are over 100 years apart: give them in seconds");

    struct fleet fleet = api_fleet(call);
    fleet.reader.now_ms = TM_MIN(end_ms, call->now_ms);
    struct ranking ranking = {.fleet = &fleet,
                              .scope = {SUBJECT_PROGRAM, .labels = api_labels(call, &fleet.reader, API_PROGRAM_SCOPE)},
                              .by = api_text(call, LABEL_HOST).len ? LABEL_HOST "," LABEL_PROGRAM : LABEL_PROGRAM,
                              .start_ms = start_ms};
    if (start_ms <= call->now_ms) {
        ranking_read_changes(&ranking);
        ranking_find_peaks(&ranking, 0);
        ranking_discount_forks(&ranking, true);
    }
    const size_t *positions = ranking_sort(&ranking, by_swing ? RANK_BY_SWING : RANK_BY_GROWTH);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; positions && i < ranking.count && (!limit || i < limit); i++)
        write_row(&ranking.rows[positions[i]], &json);
    tm_json_close(&json, ']');
    ranking_free(&ranking);
    return api_fleet_close(call, &fleet, err);
}

const struct route api_changes_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/changes", .access = ROUTE_READ, .handle = list_changes},
    {0},
};
