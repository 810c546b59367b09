#include "collector/api/fleet/fleet.h"

#include <math.h>

#include "collector/findings/findings.h"
#include "common/base/clock.h"

struct fleet api_fleet(const struct api_call *call)
{
    int64_t left_ms = call->deadline_ms - tm_monotonic_ms(call->api->clock);
    return (struct fleet){.reader = {.history = call->api->history,
                                     .now_ms = call->now_ms,
                                     .deadline_ms = tm_monotonic_ms(NULL) + left_ms,
                                     .cancel = call->cancel,
                                     .helpers = call->helpers}};
}

enum tm_status api_fleet_close(struct api_call *call, struct fleet *fleet, struct tm_error *err)
{
    api_warn_of_damage(call, fleet->reader.damaged);
    return fleet_close(fleet, err);
}

struct tm_slice api_labels(const struct api_call *call, struct reader *reader, const char *names)
{
    struct tm_slice labels = TM_SLICE("");
    for (struct tm_slice rest = tm_slice_of(names); rest.len;) {
        const char *name = reader_copy(reader, tm_slice_take_until(&rest, ',')).ptr;
        labels = reader_set_label(reader, labels, name, api_text(call, name));
    }
    return labels;
}

enum tm_status api_heard_findings(struct api_call *call, struct finding_list *out, struct tm_error *err)
{
    return findings_list(call->api->findings, FINDINGS_HEARD, call->arena, out, err);
}

enum tm_status api_window(const struct api_call *call, int64_t *out_ms, struct tm_error *err)
{
    *out_ms = TM_HOURS(1);
    TM_TRY(api_duration(call, "window", out_ms, err));
    return *out_ms > 0 && *out_ms <= TM_DAYS(36500)
               ? TM_OK
               : tm_fail(err, TM_INVALID, "window: must be above 0, and at most 100y");
}

enum tm_status api_past_time(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err)
{
    TM_TRY(api_time(call, name, out_ms, err));
    *out_ms = TM_MIN(*out_ms, call->now_ms);
    return TM_OK;
}

enum tm_status api_choice(const struct api_call *call, const char *name, const char *const *choices, size_t *out,
                          struct tm_error *err)
{
    struct tm_slice value = api_text(call, name);
    const char *listed = "";
    for (size_t i = 0; value.len && choices[i]; i++) {
        if (tm_slice_is(value, choices[i])) {
            *out = i;
            return TM_OK;
        }
        if (!(listed = tm_arena_printf(call->arena, "%s%s%s", listed,
                                       !i               ? ""
                                       : choices[i + 1] ? ", "
                                                        : " or ",
                                       choices[i])))
            return tm_fail_memory(err);
    }
    return value.len ? tm_fail(err, TM_INVALID, "%s: expected %s, not \"%.*s\"", name, listed, TM_SLICE_ARG(value))
                     : TM_OK;
}

enum tm_status api_list_parse(const struct api_call *call, enum ranking_order last, struct api_list *out,
                              struct tm_error *err)
{
    const char *orders[] = {[RANK_BY_SIZE] = "memory",
                            [RANK_BY_GROWTH] = "growth",
                            [RANK_BY_PEAK] = "peak",
                            [RANK_BY_FULLNESS] = "fullest",
                            NULL};
    orders[last + 1] = NULL;
    size_t order = RANK_BY_SIZE;
    TM_TRY(api_choice(call, "sort", orders, &order, err));
    *out = (struct api_list){.time_ms = call->now_ms, .order = (enum ranking_order)order};
    TM_TRY(api_past_time(call, "time", &out->time_ms, err));
    TM_TRY(api_count(call, "offset", &out->offset, err));
    TM_TRY(api_count(call, "limit", &out->limit, err));
    TM_TRY(api_switch(call, "brief", &out->is_brief, err));
    return api_window(call, &out->window_ms, err);
}

size_t *api_list_rank(const struct api_list *list, struct ranking *ranking, size_t *count)
{
    ranking->fleet->reader.now_ms = list->time_ms;
    ranking->start_ms = list->time_ms - list->window_ms;
    ranking_read_sizes(ranking);
    ranking_read_changes(ranking);
    if (list->order == RANK_BY_PEAK)
        ranking_find_peaks(ranking,
                           list->limit ? TM_MIN(list->offset, UINT32_MAX) + TM_MIN(list->limit, UINT32_MAX) : 0);
    ranking_discount_forks(ranking, list->order == RANK_BY_PEAK);
    return api_list_pick(list, ranking, count);
}

size_t *api_list_pick(const struct api_list *list, struct ranking *ranking, size_t *count)
{
    size_t *positions = ranking_sort(ranking, list->order), passed = 0;
    *count = 0;
    for (size_t i = 0; positions && i < ranking->count && (!list->limit || *count < list->limit); i++)
        if ((list->order == RANK_BY_PEAK || ranking->rows[positions[i]].is_running) && passed++ >= list->offset)
            positions[(*count)++] = positions[i];
    return positions;
}

void api_list_write_figures(const struct ranking_row *row, struct tm_json *json)
{
    tm_json_put_number(json, "size_bytes", row->size_bytes);
    tm_json_put_number(json, "change_bytes", row->end_bytes - row->start_bytes);
    tm_json_put_number(json, "peak_bytes", row->peak_bytes);
}

int64_t *api_list_count_findings(struct ranking *ranking, struct finding_list findings)
{
    int64_t *counts = reader_alloc(&ranking->fleet->reader, ranking->count, sizeof *counts);
    for (size_t i = 0; counts && i < findings.count; i++) {
        const struct ranking_row *row = ranking_find(ranking, findings.items[i].labels);
        if (row && labels_include(findings.items[i].labels, ranking->scope.labels))
            counts[row - ranking->rows]++;
    }
    return counts;
}
