/* The fleet by workload, container and service, and the one ranked list behind `tidemark top`. */
#include <math.h>

#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "collector/fleet/kills.h"
#include "collector/fleet/members.h"
#include "collector/fleet/room.h"

#define CGROUP_SCOPE LABEL_HOST "," LABELS_OF_A_PLACE

/* Memory counts in every cgroup above a process. These matchers each leave one of them. */
static const struct matcher named[] = {
    {.name = {LABEL_UNIT, sizeof LABEL_UNIT - 1}, .op = MATCH_NOT_EQUAL},
    {.name = {LABEL_CONTAINER, sizeof LABEL_CONTAINER - 1}, .op = MATCH_EQUAL},
    {.name = {LABEL_CONTAINER, sizeof LABEL_CONTAINER - 1}, .op = MATCH_NOT_EQUAL},
    {.name = {LABEL_WORKLOAD, sizeof LABEL_WORKLOAD - 1}, .op = MATCH_NOT_EQUAL},
};
#define SERVICES ((struct selector){named, 2})
#define CONTAINERS ((struct selector){named + 2, 1})
#define CONTAINERS_OF_PODS ((struct selector){named + 2, 2})

struct pressure {
    double limit_bytes, kills;
};

struct workload_list {
    struct ranking ranking;
    size_t *positions, count, written;
    struct members *pods, *programs; /* beside the rows, as the next two are */
    struct pressure *pressures;
    int64_t *findings;
    struct readings *anonymous, *working_set;
};

static void add_limits(struct workload_list *list, enum limit_id limit)
{
    struct ranking *ranking = &list->ranking;
    size_t count;
    const struct room *rooms = rooms_under(ranking->fleet, &limits[limit], ranking->scope.labels, &count);
    for (const struct room *room = rooms; room < rooms + count; room++) {
        struct ranking_row *row = ranking_find(ranking, room->labels);
        if (row && (isnan(row->fullest_share) || room->used / room->size > row->fullest_share)) {
            row->fullest_share = room->used / room->size;
            list->pressures[row - ranking->rows].limit_bytes = room->size;
        }
    }
}

/* The kills that a workload's pods have counted and its containers have not. */
struct unclaimed_kills {
    double count;
    struct pressure *fullest; /* of its containers */
    double fullest_share;
};

/* A container's cgroup is often gone before its kill is read. Its pod's has counted it, and the fullest gets those. */
static void add_kills_of_pods(struct workload_list *list, const struct readings *kills)
{
    struct reader *reader = &list->ranking.fleet->reader;
    struct unclaimed_kills *unclaimed = reader_alloc(reader, kills->count, sizeof *unclaimed);
    struct tm_map workloads = {0};
    for (size_t i = 0; unclaimed && i < kills->count; i++) {
        struct tm_slice labels = kills->series[i].labels;
        struct tm_slice workload = reader_filter(reader, labels, LABELS_ONLY, LABEL_NAMESPACE "," LABEL_WORKLOAD);
        if (!workload.len || labels_get(labels, TM_SLICE(LABEL_CONTAINER)).len)
            continue;
        size_t at = tm_map_add(&workloads, workload);
        if (reader_check_memory(reader, at != TM_MAP_NONE))
            unclaimed[at].count += points_increase(kills->series[i].points);
    }
    for (size_t i = 0; workloads.count && i < list->ranking.count; i++) {
        struct pressure *pressure = &list->pressures[i];
        size_t at = tm_map_find(&workloads,
                                reader_filter(reader, list->ranking.rows[i].labels, LABELS_WITHOUT, LABEL_CONTAINER));
        if (at == TM_MAP_NONE)
            continue;
        unclaimed[at].count -= pressure->kills;
        double share = fmax(list->ranking.rows[i].fullest_share, 0);
        if (!unclaimed[at].fullest || share > unclaimed[at].fullest_share)
            unclaimed[at] = (struct unclaimed_kills){unclaimed[at].count, pressure, share};
    }
    for (size_t i = 0; i < workloads.count; i++)
        if (unclaimed[i].fullest && unclaimed[i].count > 0)
            unclaimed[i].fullest->kills += unclaimed[i].count;
    tm_map_free(&workloads);
}

static void add_kills(struct workload_list *list, int64_t window_ms)
{
    struct ranking *ranking = &list->ranking;
    const struct readings *kills = kills_read(ranking->fleet, ranking->scope.labels, window_ms);
    for (size_t i = 0; i < kills->count; i++) {
        const struct ranking_row *row = ranking_find(ranking, kills->series[i].labels);
        if (row)
            list->pressures[row - ranking->rows].kills += points_increase(kills->series[i].points);
    }
    add_kills_of_pods(list, kills);
}

static void fill(struct workload_list *list, struct api_list request, struct finding_list findings)
{
    struct ranking *ranking = &list->ranking;
    request.limit = request.offset = 0;
    list->positions = api_list_rank(&request, ranking, &list->count);
    list->pressures = reader_alloc(&ranking->fleet->reader, ranking->count, sizeof *list->pressures);
    if (list->count == 0 || !list->pressures)
        return;
    struct question cgroups = ranking_growth_question(ranking), programs = cgroups;
    programs.subject = SUBJECT_PROGRAM;
    programs.quantity = QUANTITY_ANONYMOUS;
    struct reader *reader = &ranking->fleet->reader;
    bool has_pods = label_names_include(ranking->by, TM_SLICE(LABEL_WORKLOAD));
    list->pods =
        members_count(ranking, has_pods ? members_read(ranking, cgroups, LABEL_POD) : &reader->empty, LABEL_POD);
    list->programs = members_count(ranking, members_read(ranking, programs, LABEL_PROGRAM), LABEL_PROGRAM);
    list->anonymous = list->working_set = &reader->empty;
    if (!request.is_brief) {
        list->anonymous = fleet_ask(ranking->fleet, ranking_question(ranking, QUANTITY_ANONYMOUS, COMBINE_SUM));
        list->working_set = fleet_ask(ranking->fleet, ranking_question(ranking, QUANTITY_WORKING_SET, COMBINE_SUM));
    }
    list->findings = api_list_count_findings(ranking, findings);
    add_limits(list, LIMIT_CGROUP);
    add_limits(list, LIMIT_CGROUP_INHERITED);
    add_kills(list, request.window_ms);
    if (request.order == RANK_BY_FULLNESS)
        list->positions = api_list_pick(&request, ranking, &list->count);
}

static void write_workload(const struct workload_list *list, size_t position, struct tm_json *json)
{
    const struct ranking_row *row = &list->ranking.rows[position];
    const struct pressure *pressure = &list->pressures[position];
    tm_json_open(json, '{');
    tm_json_labels(tm_json_key(json, "labels"), row->labels);
    tm_json_int(tm_json_key(json, "hosts"), (int64_t)row->hosts);
    tm_json_int(tm_json_key(json, "pods"), (int64_t)list->pods[position].count);
    members_write(&list->programs[position], tm_json_key(json, "programs"));
    api_list_write_figures(row, json);
    tm_json_put_number(json, "anonymous_bytes", readings_value(list->anonymous, row->labels));
    tm_json_put_number(json, "working_set_bytes", readings_value(list->working_set, row->labels));
    tm_json_put_number(json, "limit_bytes", pressure->limit_bytes ? pressure->limit_bytes : NAN);
    tm_json_put_number(json, "fullest_share", row->fullest_share);
    tm_json_put_number(json, "oom_kills", pressure->kills);
    tm_json_int(tm_json_key(json, "findings"), list->findings[position]);
    tm_json_close(json, '}');
}

/* Whether the next row of one list outranks the next of the other. */
static bool goes_first(const struct workload_list *one, const struct workload_list *other, enum ranking_order order)
{
    const struct ranking_row *a = &one->ranking.rows[one->positions[one->written]],
                             *b = &other->ranking.rows[other->positions[other->written]];
    if (order == RANK_BY_FULLNESS && ranking_figure(a, order) == ranking_figure(b, order))
        order = RANK_BY_SIZE;
    return ranking_figure(a, order) > ranking_figure(b, order);
}

static enum tm_status list_workloads(struct api_call *call, struct tm_error *err)
{
    struct api_list request;
    struct finding_list findings;
    TM_TRY(api_list_parse(call, RANK_BY_FULLNESS, &request, err));
    TM_TRY(api_heard_findings(call, &findings, err));
    struct fleet fleet = api_fleet(call);
    struct tm_slice scope = api_labels(call, &fleet.reader, CGROUP_SCOPE);
    struct workload_list containers = {.ranking = {&fleet,
                                                   {SUBJECT_CGROUP, .labels = scope, .match = CONTAINERS},
                                                   .by = LABEL_NAMESPACE "," LABEL_WORKLOAD "," LABEL_CONTAINER}};
    struct workload_list services = {
        .ranking = {&fleet, {SUBJECT_CGROUP, .labels = scope, .match = SERVICES}, .by = LABEL_UNIT}};
    fill(&containers, request, findings);
    fill(&services, request, findings);

    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (uint64_t i = 0; fleet.reader.status == TM_OK && i < containers.count + services.count; i++) {
        bool takes_service = containers.written == containers.count ||
                             (services.written < services.count && goes_first(&services, &containers, request.order));
        struct workload_list *list = takes_service ? &services : &containers;
        if (i >= request.offset && (!request.limit || i - request.offset < request.limit))
            write_workload(list, list->positions[list->written], &json);
        list->written++;
    }
    tm_json_close(&json, ']');
    ranking_free(&containers.ranking);
    ranking_free(&services.ranking);
    return api_fleet_close(call, &fleet, err);
}

static enum tm_status list_top(struct api_call *call, struct tm_error *err)
{
    static const char *const choices[] = {"program", "pid", "cgroup", "workload", NULL};
    const struct ranking views[] = {
        {.scope = {.subject = SUBJECT_PROGRAM}, .by = LABEL_PROGRAM},
        {.scope = {.subject = SUBJECT_PROCESS},
         .by = LABEL_HOST "," LABEL_PROGRAM "," LABEL_USER "," LABELS_OF_ONE_RUN},
        {.scope = {.subject = SUBJECT_CGROUP}, .by = LABEL_HOST "," LABEL_CGROUP "," LABELS_OF_A_PLACE "," LABEL_POD},
        {.scope = {.subject = SUBJECT_CGROUP, .match = CONTAINERS_OF_PODS}, .by = LABEL_NAMESPACE "," LABEL_WORKLOAD},
    };
    struct api_list request;
    size_t view = 0, count;
    TM_TRY(api_list_parse(call, RANK_BY_PEAK, &request, err));
    TM_TRY(api_choice(call, "by", choices, &view, err));
    struct ranking ranking = views[view];
    if (ranking.scope.subject == SUBJECT_CGROUP &&
        (api_text(call, LABEL_PROGRAM).len || api_text(call, LABEL_USER).len))
        return tm_fail(err, TM_INVALID, "a %s has no program and no user: list by program or by pid", choices[view]);

    struct fleet fleet = api_fleet(call);
    ranking.fleet = &fleet;
    ranking.scope.labels = api_labels(call, &fleet.reader, API_PROGRAM_SCOPE);
    const size_t *positions = api_list_rank(&request, &ranking, &count);
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < count; i++) {
        tm_json_open(&json, '{');
        tm_json_labels(tm_json_key(&json, "labels"), ranking.rows[positions[i]].labels);
        api_list_write_figures(&ranking.rows[positions[i]], &json);
        tm_json_close(&json, '}');
    }
    tm_json_close(&json, ']');
    ranking_free(&ranking);
    return api_fleet_close(call, &fleet, err);
}

const struct route api_workloads_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/workloads", .access = ROUTE_READ, .handle = list_workloads},
    {.methods = HTTP_GET, .path = "/api/v1/kills", .access = ROUTE_READ, .handle = api_list_kills},
    {.methods = HTTP_GET, .path = "/api/v1/top", .access = ROUTE_READ, .handle = list_top},
    {0},
};
