/* The fleet by program. */
#include <math.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/fleet/members.h"
#include "collector/fleet/timeline.h"

#define SPLITS LABEL_HOST "," LABEL_USER "," LABEL_VERSION "," LABELS_OF_A_PLACE

static const struct {
    const char *key;
    enum quantity quantity;
} sums[] = {
    {"anonymous_bytes", QUANTITY_ANONYMOUS},
    {"resident_bytes", QUANTITY_RESIDENT},
    {"proportional_bytes", QUANTITY_PROPORTIONAL},
    {"private_bytes", QUANTITY_PRIVATE},
    {"swap_bytes", QUANTITY_SWAP},
};

struct program_list {
    struct ranking ranking;
    struct readings *sums[TM_COUNT(sums)];
    struct members *users, *versions; /* beside the rows */
    int64_t *findings;
};

static void write_row(const struct program_list *list, size_t position, struct tm_json *json)
{
    const struct ranking_row *row = &list->ranking.rows[position];
    tm_json_open(json, '{');
    tm_json_string(tm_json_key(json, LABEL_PROGRAM), labels_get(row->labels, TM_SLICE(LABEL_PROGRAM)));
    struct tm_slice rest = row->labels;
    for (struct label label; labels_next(&rest, &label);)
        if (!tm_slice_is(label.name, LABEL_PROGRAM))
            tm_json_string(tm_json_key_slice(json, label.name), label.value);
    tm_json_int(tm_json_key(json, "hosts"), (int64_t)row->hosts);
    members_write(&list->users[position], tm_json_key(json, "users"));
    members_write(&list->versions[position], tm_json_key(json, "versions"));
    tm_json_put_number(json, "processes", row->processes);
    for (size_t i = 0; i < TM_COUNT(sums) && list->sums[i]; i++)
        tm_json_put_number(json, sums[i].key, readings_value(list->sums[i], row->labels));
    api_list_write_figures(row, json);
    tm_json_int(tm_json_key(json, "findings"), list->findings[position]);
    tm_json_close(json, '}');
}

static enum tm_status parse_by(struct api_call *call, const char **out, struct tm_error *err)
{
    *out = LABEL_PROGRAM;
    for (struct tm_slice rest = api_text(call, "by"); rest.len;) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&rest, ','));
        if (label_names_include(*out, name))
            continue;
        if (!label_names_include(SPLITS, name))
            return tm_fail(err, TM_INVALID, "by: expected some of %s, not \"%.*s\"", SPLITS, TM_SLICE_ARG(name));
        if (!(*out = tm_arena_printf(call->arena, "%s,%.*s", *out, TM_SLICE_ARG(name))))
            return tm_fail_memory(err);
    }
    return TM_OK;
}

static enum tm_status list_programs(struct api_call *call, struct tm_error *err)
{
    struct api_list request;
    struct finding_list findings;
    struct program_list list = {0};
    struct ranking *ranking = &list.ranking;
    TM_TRY(api_list_parse(call, RANK_BY_PEAK, &request, err));
    TM_TRY(parse_by(call, &ranking->by, err));
    TM_TRY(api_heard_findings(call, &findings, err));

    struct fleet fleet = api_fleet(call);
    ranking->fleet = &fleet;
    ranking->scope = (struct question){SUBJECT_PROGRAM, .labels = api_labels(call, &fleet.reader, API_PROGRAM_SCOPE)};
    size_t count;
    const size_t *positions = api_list_rank(&request, ranking, &count);
    for (size_t i = 0; i < TM_COUNT(sums) && !request.is_brief; i++)
        list.sums[i] = fleet_ask(&fleet, ranking_question(ranking, sums[i].quantity, COMBINE_SUM));
    const struct readings *live = members_read(ranking, ranking_growth_question(ranking), LABEL_USER "," LABEL_VERSION);
    list.users = members_count(ranking, live, LABEL_USER);
    list.versions = members_count(ranking, live, LABEL_VERSION);
    list.findings = api_list_count_findings(ranking, findings);

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; fleet.reader.status == TM_OK && i < count; i++)
        write_row(&list, positions[i], &json);
    tm_json_close(&json, ']');
    ranking_free(ranking);
    return api_fleet_close(call, &fleet, err);
}

/* Unlike its versions, this also knows of a program that has none. */
static enum tm_status show_last_seen(struct api_call *call, struct tm_error *err)
{
    static const enum quantity signs[] = {QUANTITY_ANONYMOUS, QUANTITY_PROCESSES};
    struct appearance last = {0};
    TM_TRY(api_required(call, LABEL_PROGRAM, &last.name, err));
    struct fleet fleet = api_fleet(call);
    struct tm_slice labels = api_labels(call, &fleet.reader, LABEL_PROGRAM);
    bool is_running = false;
    for (size_t i = 0; i < TM_COUNT(signs) && !last.time_ms; i++) {
        struct question sign = {SUBJECT_PROGRAM, signs[i], .or_stand_in = true, .labels = labels}, live = sign;
        live.over = OVER_SAMPLE_TIME;
        live.combine = COMBINE_MAX;
        double seconds = readings_first_value(fleet_ask(&fleet, live));
        is_running = !isnan(seconds);
        if (is_running)
            last.time_ms = llround(seconds * 1000);
        else
            timeline_find(&fleet, (struct timeline){.question = sign, .label = LABEL_PROGRAM}, EDGE_LAST, &last, 1);
    }
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '{');
    tm_json_bool(tm_json_key(&json, "running"), is_running);
    if (last.time_ms)
        tm_json_put_time(&json, "last_seen", last.time_ms);
    tm_json_close(&json, '}');
    return api_fleet_close(call, &fleet, err);
}

const struct route api_programs_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/programs", .access = ROUTE_READ, .handle = list_programs},
    {.methods = HTTP_GET, .path = "/api/v1/last_seen", .access = ROUTE_READ, .handle = show_last_seen},
    {0},
};
