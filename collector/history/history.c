/* Checks a request, and hands it to one backend or the other. */
#include "collector/history/history.h"

#include <stdlib.h>

#include "collector/history/engine.h"
#include "collector/history/local.h"
#include "collector/promql/promql.h"

struct history {
    struct store *store;
    struct engine_client *engine; /* NULL: the store answers */
};

enum tm_status history_open(struct store *store, const struct history_options *options, struct history **out,
                            struct tm_error *err)
{
    struct history *history = calloc(1, sizeof *history);
    if (!history)
        return tm_fail_memory(err);
    history->store = store;
    enum tm_status status = options->engine_url ? engine_client_open(options, &history->engine, err) : TM_OK;
    if (status != TM_OK) {
        free(history);
        return tm_wrap(err, status, "engine");
    }
    *out = history;
    return TM_OK;
}

void history_close(struct history *history)
{
    if (history)
        engine_client_close(history->engine);
    free(history);
}

enum tm_status history_set_token(struct history *history, const char *token, struct tm_error *err)
{
    return history->engine ? engine_client_set_token(history->engine, token, err) : TM_OK;
}

bool history_is_remote(const struct history *history)
{
    return history->engine != NULL;
}

static bool is_in_range(int64_t time_ms)
{
    return time_ms >= -PROMQL_MAX_TIME_MS && time_ms <= PROMQL_MAX_TIME_MS;
}

static enum tm_status check_request(const struct history_request *request, struct tm_error *err)
{
    int64_t start_ms = request->step_ms ? request->start_ms : request->end_ms;
    if (!is_in_range(start_ms) || !is_in_range(request->end_ms))
        return tm_fail(err, TM_INVALID, "the time is out of range");
    if (TM_MIN(request->step_ms, request->lookback_ms) < 0 ||
        !is_in_range(TM_MAX(request->step_ms, request->lookback_ms)))
        return tm_fail(err, TM_INVALID, "the step or the lookback is out of range");
    if (request->end_ms < start_ms)
        return tm_fail(err, TM_INVALID, "end must not be before start");
    if (request->step_ms && (request->end_ms - start_ms) / request->step_ms > HISTORY_MAX_STEPS)
        return tm_fail(err, TM_INVALID, "more than the limit of %d points a series: take a longer step",
                       HISTORY_MAX_STEPS);
    return TM_OK;
}

enum tm_status history_query(struct history *history, struct tm_slice expression, const struct history_request *request,
                             struct history_result *result, struct tm_error *err)
{
    *result = (struct history_result){0};
    TM_TRY(check_request(request, err));
    return history->engine ? engine_query(history->engine, expression, request, result, err)
                           : local_query(history->store, expression, request, result, err);
}

/* One search, for series if there is no label name to ask about. */
struct searching {
    struct history *history;
    const struct history_search *search;
    const struct tm_slice *name;
    struct tm_deadline deadline;
    struct tm_arena arena;
    struct tm_map found;
    size_t damaged;
};

/* Under an engine this only checks the selector, so that a fault reads the same with any. */
static enum tm_status search_with(struct searching *searching, struct tm_slice text, struct tm_error *err)
{
    struct store *store = searching->history->store;
    struct selector selector;
    TM_TRY(tm_deadline_check(&searching->deadline, err));
    enum tm_status status = selector_parse_until(text, &searching->deadline, &searching->arena, &selector, err);
    if (status == TM_OK)
        status = selector_check_narrow(selector, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "match[]");
    if (searching->history->engine)
        return TM_OK;
    const struct history_search *search = searching->search;
    if (searching->name)
        return local_labels(store, selector, *searching->name, search, &searching->found, &searching->damaged, err);
    return local_series(store, selector, search, &searching->deadline, &searching->found, &searching->damaged, err);
}

static enum tm_status find(struct searching *searching, struct tm_error *err)
{
    const struct history *history = searching->history;
    const struct history_search *search = searching->search;
    if (search->end_ms < search->start_ms)
        return tm_fail(err, TM_INVALID, "end must not be before start");
    if (search->selector_count > HISTORY_MAX_SELECTORS)
        return tm_fail(err, TM_INVALID, "more than the limit of %d match[] parameters", HISTORY_MAX_SELECTORS);
    if (!search->selector_count && !searching->name)
        return tm_fail(err, TM_INVALID, "no match[] parameter provided");
    for (size_t i = 0; i < search->selector_count; i++) {
        TM_TRY(search_with(searching, search->selectors[i], err));
        tm_arena_free(&searching->arena);
    }
    if (history->engine)
        return searching->name ? engine_labels(history->engine, *searching->name, search, &searching->found, err)
                               : engine_series(history->engine, search, &searching->found, err);
    if (!search->selector_count)
        return local_labels(history->store, (struct selector){0}, *searching->name, search, &searching->found,
                            &searching->damaged, err);
    return TM_OK;
}

static int by_labels(const void *a, const void *b)
{
    return labels_compare(*(const struct tm_slice *)a, *(const struct tm_slice *)b);
}

static enum tm_status find_list(struct history *history, const struct tm_slice *name,
                                const struct history_search *search, struct history_list *list, struct tm_error *err)
{
    struct searching searching = {.history = history,
                                  .search = search,
                                  .name = name,
                                  .deadline = tm_deadline_in(search->timeout_ms, search->cancel)};
    *list = (struct history_list){0};
    enum tm_status status = find(&searching, err);
    if (status == TM_OK)
        status = found_to_list(&searching.found, name ? tm_slice_order : by_labels, search->limit, list, err);
    list->damaged = searching.damaged;
    tm_map_free(&searching.found);
    tm_arena_free(&searching.arena);
    return status;
}

enum tm_status history_series(struct history *history, const struct history_search *search, struct history_list *list,
                              struct tm_error *err)
{
    return find_list(history, NULL, search, list, err);
}

enum tm_status history_labels(struct history *history, struct tm_slice name, const struct history_search *search,
                              struct history_list *list, struct tm_error *err)
{
    return find_list(history, &name, search, list, err);
}
