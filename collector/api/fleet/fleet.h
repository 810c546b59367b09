/* fleet.h: what the routes about hosts, programs and findings share. */
#pragma once

#include "collector/api/server/api.h"
#include "collector/detect/finding.h"
#include "collector/fleet/ranking.h"
#include "common/text/json_fields.h"

/* For the call's time and deadline. The caller closes it with the second, which passes on its warnings. */
struct fleet api_fleet(const struct api_call *call);
enum tm_status api_fleet_close(struct api_call *call, struct fleet *fleet, struct tm_error *err);
/* Packed labels, from those of the parameters that are named, with commas, and given. */
struct tm_slice api_labels(const struct api_call *call, struct reader *reader, const char *names);
/* The parameters that choose programs. */
#define API_PROGRAM_SCOPE LABEL_HOST "," LABEL_PROGRAM "," LABEL_USER "," LABELS_OF_A_PLACE
/* Those that are open and not muted, in the call's arena. */
enum tm_status api_heard_findings(struct api_call *call, struct finding_list *out, struct tm_error *err);
/* The parameter `window`: how far back growth is measured. */
enum tm_status api_window(const struct api_call *call, int64_t *out_ms, struct tm_error *err);

/* A time that has not come yet is now. */
enum tm_status api_past_time(const struct api_call *call, const char *name, int64_t *out_ms, struct tm_error *err);
/* The position of a parameter's value among the choices, which are ended by NULL. */
enum tm_status api_choice(const struct api_call *call, const char *name, const char *const *choices, size_t *out,
                          struct tm_error *err);

/* The parameters `time`, `window`, `sort`, `offset`, `limit` and `brief` of a ranked list. */
struct api_list {
    int64_t time_ms, window_ms;
    enum ranking_order order;
    uint64_t offset, limit;
    bool is_brief;
};

/* `sort` may name the orders up to `last`. */
enum tm_status api_list_parse(const struct api_call *call, enum ranking_order last, struct api_list *out,
                              struct tm_error *err);
/* Fills the ranking, and gives the positions of the rows to write. Only a list by peak has what no longer runs. */
size_t *api_list_rank(const struct api_list *list, struct ranking *ranking, size_t *count);
/* The same positions, of a ranking that is filled. */
size_t *api_list_pick(const struct api_list *list, struct ranking *ranking, size_t *count);
/* As members of an object. */
void api_list_write_figures(const struct ranking_row *row, struct tm_json *json);
/* For each row, how many of the findings are about it. In the reader's arena. */
int64_t *api_list_count_findings(struct ranking *ranking, struct finding_list findings);

/* The route of the OOM kills behind a workload's count. */
enum tm_status api_list_kills(struct api_call *call, struct tm_error *err);
