#include "collector/api/prometheus/selection.h"

struct branch {
    struct selector selector;
    struct store_scan *scan; /* NULL once it has ended */
    struct tm_slice labels;
    bool must_move; /* its series has been given, or it has yet to start */
};

struct selection {
    struct api_call *call;
    struct tm_deadline deadline;
    struct branch *branches;
    size_t count;
    struct branch *current;
    bool has_met_damage;
};

enum tm_status selection_timeout(const struct api_call *call, int64_t *out_ms, struct tm_error *err)
{
    int64_t asked_ms = 0;
    TM_TRY(api_duration(call, "timeout", &asked_ms, err));
    int64_t left_ms = TM_MAX(call->deadline_ms - tm_monotonic_ms(call->api->clock), 1);
    *out_ms = asked_ms > 0 ? TM_MIN(asked_ms, left_ms) : left_ms;
    return TM_OK;
}

static enum tm_status read_matches(struct api_call *call, const struct tm_slice **out, size_t *count,
                                   struct tm_error *err)
{
    struct tm_slice *texts = TM_NEW(call->arena, struct tm_slice, HISTORY_MAX_SELECTORS + 1);
    if (!texts)
        return tm_fail_memory(err);
    *out = texts;
    *count = 0;
    for (size_t cursor = 0; api_next(call, "match[]", &cursor, &texts[*count]);)
        if (++*count > HISTORY_MAX_SELECTORS)
            return tm_fail(err, TM_INVALID, "more than the limit of %d match[] parameters", HISTORY_MAX_SELECTORS);
    return TM_OK;
}

enum tm_status selection_search(struct api_call *call, struct history_search *search, struct tm_error *err)
{
    uint64_t limit = 0;
    *search = (struct history_search){.start_ms = INT64_MIN, .end_ms = INT64_MAX, .cancel = call->cancel};
    TM_TRY(read_matches(call, &search->selectors, &search->selector_count, err));
    TM_TRY(api_time(call, "start", &search->start_ms, err));
    TM_TRY(api_time(call, "end", &search->end_ms, err));
    TM_TRY(api_count(call, "limit", &limit, err));
    search->limit = (size_t)TM_MIN(limit, SIZE_MAX);
    return selection_timeout(call, &search->timeout_ms, err);
}

static enum tm_status open_scans(struct selection *selection, struct store_range range, struct tm_error *err)
{
    struct store_selection wanted[HISTORY_MAX_SELECTORS] = {0};
    struct store_scan *scans[HISTORY_MAX_SELECTORS];
    for (size_t i = 0; i < selection->count; i++)
        wanted[i] = (struct store_selection){selection->branches[i].selector, range};
    TM_TRY(store_scans_open(selection->call->api->store, wanted, selection->count, scans, err));
    for (size_t i = 0; i < selection->count; i++) {
        selection->branches[i].scan = scans[i];
        selection->branches[i].must_move = true;
    }
    return TM_OK;
}

enum tm_status selection_open(struct api_call *call, struct store_range range, struct selection **out,
                              struct tm_error *err)
{
    const struct tm_slice *texts = NULL;
    size_t text_count = 0;
    TM_TRY(read_matches(call, &texts, &text_count, err));
    struct selection *selection = TM_NEW(call->arena, struct selection, 1);
    struct branch *branches = TM_NEW(call->arena, struct branch, text_count + 1);
    if (!selection || !branches)
        return tm_fail_memory(err);
    *selection = (struct selection){.call = call, .branches = branches, .count = TM_MAX(text_count, 1)};
    selection_start_part(selection);

    enum tm_status status = TM_OK;
    for (size_t i = 0; i < text_count && status == TM_OK; i++)
        status = selector_parse_until(texts[i], &selection->deadline, call->arena, &branches[i].selector, err);
    if (status != TM_OK)
        return tm_wrap(err, status, "match[]");
    TM_TRY(open_scans(selection, range, err));
    *out = selection;
    return TM_OK;
}

void selection_close(struct selection *selection)
{
    for (size_t i = 0; selection && i < selection->count; i++)
        store_scan_close(selection->branches[i].scan);
}

void selection_start_part(struct selection *selection)
{
    const struct api *api = selection->call->api;
    selection->deadline = tm_deadline_in(api->query_timeout_ms, api->stopping);
}

static enum tm_status move_branch(struct selection *selection, struct branch *branch, struct tm_error *err)
{
    branch->must_move = false;
    enum tm_status status = store_scan_next(branch->scan, &branch->labels, err);
    selection->has_met_damage |= store_scan_damaged(branch->scan) > 0;
    api_warn_of_damage(selection->call, store_scan_damaged(branch->scan));
    if (status != TM_NOT_FOUND)
        return status;
    store_scan_close(branch->scan);
    branch->scan = NULL;
    return TM_OK;
}

enum tm_status selection_next(struct selection *selection, struct tm_slice *labels, struct tm_error *err)
{
    TM_TRY(tm_deadline_check(&selection->deadline, err));
    struct branch *end = selection->branches + selection->count;
    struct branch *least = NULL;
    for (struct branch *branch = selection->branches; branch < end; branch++) {
        if (branch->must_move)
            TM_TRY(move_branch(selection, branch, err));
        if (branch->scan && (!least || tm_slice_compare(branch->labels, least->labels) < 0))
            least = branch;
    }
    if (!least)
        return TM_NOT_FOUND;
    for (struct branch *branch = least; branch < end; branch++)
        branch->must_move = branch->scan && tm_slice_equal(branch->labels, least->labels);
    selection->current = least;
    *labels = least->labels;
    return TM_OK;
}

enum tm_status selection_points(struct selection *selection, const struct store_hint *hint, struct tm_points *points,
                                struct tm_error *err)
{
    return store_scan_points(selection->current->scan, hint, points, err);
}

bool selection_has_met_damage(const struct selection *selection)
{
    return selection->has_met_damage;
}

enum tm_status selection_test(const struct selection *selection, struct tm_slice labels, bool *matches,
                              struct tm_error *err)
{
    *matches = false;
    for (size_t i = 0; i < selection->count && !*matches; i++)
        TM_TRY(selector_test(selection->branches[i].selector, labels, matches, err));
    return TM_OK;
}
