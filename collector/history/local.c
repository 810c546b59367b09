#include "collector/history/local.h"

#include "collector/promql/promql.h"
#include "collector/store/scan.h"

static enum tm_status receive(void *context, struct tm_slice labels, struct tm_points points, struct tm_error *err)
{
    struct answer *answer = context;
    if (!points.count) {
        answer->result->string = tm_arena_copy(&answer->result->arena, labels);
        return answer->result->string.ptr ? TM_OK : tm_fail_memory(err);
    }
    int64_t *times_ms = NULL;
    double *values = NULL;
    TM_TRY(answer_add(answer, labels, points.count, &times_ms, &values, err));
    memcpy(times_ms, points.times_ms, points.count * sizeof *times_ms);
    memcpy(values, points.values, points.count * sizeof *values);
    return TM_OK;
}

enum tm_status local_query(struct store *store, struct tm_slice expression, const struct history_request *request,
                           struct history_result *result, struct tm_error *err)
{
    static const enum history_type types[] = {[PROMQL_SCALAR] = HISTORY_SCALAR,
                                              [PROMQL_VECTOR] = HISTORY_VECTOR,
                                              [PROMQL_MATRIX] = HISTORY_MATRIX,
                                              [PROMQL_STRING] = HISTORY_STRING};
    struct answer answer = {.result = result};
    struct promql_request asked = {
        .start_ms = request->step_ms ? request->start_ms : request->end_ms,
        .end_ms = request->end_ms,
        .step_ms = request->step_ms,
        .lookback_ms = request->lookback_ms ? request->lookback_ms : TM_LOOKBACK_MS,
        .deadline = tm_deadline_in(request->timeout_ms, request->cancel),
        .helpers = request->helpers,
        .receive = receive,
        .context = &answer,
    };
    struct promql_outcome outcome = {0};
    TM_TRY(answer_finish(&answer, promql_run(store, expression, &asked, &outcome, err), err));

    result->type = request->step_ms ? HISTORY_MATRIX : types[outcome.type];
    if (result->type == HISTORY_MATRIX || !outcome.ordered)
        answer_sort(result);
    result->damaged = outcome.damaged_blocks;
    return TM_OK;
}

enum tm_status local_series(struct store *store, struct selector selector, const struct history_search *search,
                            const struct tm_deadline *deadline, struct tm_map *found, size_t *damaged,
                            struct tm_error *err)
{
    struct store_scan *scan = NULL;
    enum tm_status status =
        store_scan_open(store, selector, (struct store_range){search->start_ms, search->end_ms}, &scan, err);
    while (status == TM_OK && (!search->limit || found->count <= search->limit)) {
        struct tm_slice labels;
        status = store_scan_next(scan, &labels, err);
        if (status == TM_OK)
            status = found_add(found, labels, err);
        if (status == TM_OK)
            status = tm_deadline_check(deadline, err);
    }
    *damaged += scan ? store_scan_damaged(scan) : 0;
    store_scan_close(scan);
    return status == TM_NOT_FOUND ? TM_OK : status;
}

enum tm_status local_labels(struct store *store, struct selector selector, struct tm_slice name,
                            const struct history_search *search, struct tm_map *found, size_t *damaged,
                            struct tm_error *err)
{
    return store_labels(store, selector, (struct store_range){search->start_ms, search->end_ms},
                        (struct label_harvest){name, found, search->enough}, damaged, err);
}
