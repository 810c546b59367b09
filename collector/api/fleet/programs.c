/* The fleet by program. */
#include <math.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/fleet/members.h"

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
    TM_TRY(api_list_parse(call, &request, err));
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

const struct route api_programs_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/programs", .access = ROUTE_READ, .handle = list_programs},
    {0},
};
