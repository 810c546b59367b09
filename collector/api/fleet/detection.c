/* Whether detection runs and what it covers, so that a page with no findings can say what that is worth. */
#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/findings/findings.h"
#include "common/text/json_fields.h"

struct watched_count {
    int64_t watched;  /* those that report now */
    int64_t learning; /* those of them that did not yet a whole --detect-after ago */
};

static struct watched_count coverage_of(struct fleet *fleet, struct question question, int64_t after_ms)
{
    question.combine = COMBINE_COUNT;
    const struct readings *now = fleet_ask(fleet, question);
    question.time_ms = fleet->reader.now_ms - after_ms;
    struct readings *then = fleet_ask(fleet, question);
    struct watched_count coverage = {.watched = (int64_t)now->count};
    for (size_t i = 0; i < now->count; i++)
        coverage.learning += readings_find(then, now->series[i].labels) == TM_MAP_NONE;
    return coverage;
}

static void put_counts(struct tm_json *json, const char *key, int64_t hosts, int64_t programs)
{
    tm_json_open(tm_json_key(json, key), '{');
    tm_json_int(tm_json_key(json, "hosts"), hosts);
    tm_json_int(tm_json_key(json, "programs"), programs);
    tm_json_close(json, '}');
}

static void put_coverage(struct api_call *call, int64_t after_ms, struct tm_json *json)
{
    struct tm_error err;
    struct fleet fleet = api_fleet(call);
    struct watched_count hosts =
        coverage_of(&fleet, (struct question){SUBJECT_HOST, QUANTITY_TOTAL, .by = LABEL_HOST}, after_ms);
    struct watched_count programs = coverage_of(
        &fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_ANONYMOUS, .or_stand_in = true, .by = LABEL_PROGRAM},
        after_ms);
    put_counts(json, "watched", hosts.watched, programs.watched);
    put_counts(json, "learning", hosts.learning, programs.learning);
    /* The state matters most when history cannot be read. */
    if (api_fleet_close(call, &fleet, &err) != TM_OK)
        api_warn(call, err.message);
}

static const char *state_of(const struct detection_status *status)
{
    if (status->interval_ms == 0)
        return "off";
    return status->passes == 0 ? "starting" : status->failed_passes ? "failing" : "running";
}

static enum tm_status show_detection(struct api_call *call, struct tm_error *err)
{
    struct detection_status status = findings_status(call->api->findings);
    struct finding_list open;
    TM_TRY(findings_list(call->api->findings, FINDINGS_OPEN, call->arena, &open, err));
    size_t muted = 0;
    for (size_t i = 0; i < open.count; i++)
        muted += open.items[i].muted_by != 0;

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "state"), state_of(&status));
    tm_json_put_number(&json, "interval_seconds", (double)status.interval_ms / 1000);
    tm_json_put_number(&json, "after_seconds", (double)status.after_ms / 1000);
    tm_json_int(tm_json_key(&json, "passes"), status.passes);
    if (status.passes)
        tm_json_put_time(&json, "last_pass_at", status.last_pass_ms);
    tm_json_put_text(&json, "error", tm_slice_of(status.failure.message));
    tm_json_int(tm_json_key(&json, "open"), (int64_t)(open.count - muted));
    tm_json_int(tm_json_key(&json, "muted"), (int64_t)muted);
    put_coverage(call, status.after_ms, &json);
    tm_json_close(&json, '}');
    return TM_OK;
}

const struct route api_detection_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/detection", .access = ROUTE_READ, .handle = show_detection},
    {0},
};
