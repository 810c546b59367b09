#include "collector/findings/backtest.h"

#include <stdlib.h>

#include "collector/findings/findings_state.h"
#include "collector/findings/lifecycle.h"
#include "common/text/units.h"

struct backtest {
    struct findings *findings;
    struct backtest_request request;
    int64_t interval_ms; /* between passes, as far as the lifecycle is concerned */
    struct audience audience;
    struct shared_rules *rules;
    struct mute_list mutes;
    struct retired_hosts retired;
    struct tm_arena arena;

    struct detect_memory memory;
    struct ledger ledger;
    int64_t now_ms; /* of the next pass */
    int64_t previous_ms;
    int64_t first_watched_ms;
};

static enum tm_status plan(struct backtest *backtest, struct tm_error *err)
{
    struct backtest_request *request = &backtest->request;
    int64_t present_ms = findings_now_ms(backtest->findings);
    request->end_ms = TM_MIN(request->end_ms, present_ms);
    if (request->start_ms <= 0 || request->start_ms >= request->end_ms)
        return tm_fail(err, TM_INVALID, "start: must lie after 1970, and before the end and the present");
    int64_t span_ms = request->end_ms - request->start_ms, live_ms = backtest->findings->interval_ms;
    backtest->interval_ms = request->step_ms ? request->step_ms
                            : live_ms        ? live_ms
                                             : TM_MAX(backtest->findings->after_ms / 30, 1);
    if (request->step_ms == 0)
        request->step_ms = (span_ms / BACKTEST_DEFAULT_PASSES / backtest->interval_ms + 1) * backtest->interval_ms;
    if (span_ms / request->step_ms >= BACKTEST_MAX_PASSES)
        return tm_fail(err, TM_INVALID, "step: that is over the limit of %d passes; make it longer than %s",
                       BACKTEST_MAX_PASSES, tm_human_duration(span_ms / BACKTEST_MAX_PASSES + 1).text);
    backtest->now_ms = request->start_ms;
    TM_TRY(mutes_load(backtest->findings->db, request->start_ms, &backtest->arena, &backtest->mutes, err));
    return retired_load(backtest->findings->db, &backtest->arena, &backtest->retired, err);
}

enum tm_status backtest_open(struct findings *findings, const struct backtest_request *request, struct backtest **out,
                             struct tm_error *err)
{
    struct backtest *backtest = calloc(1, sizeof *backtest);
    if (!backtest)
        return tm_fail_memory(err);
    backtest->findings = findings;
    backtest->request = *request;
    backtest->rules = findings_hold_rules(findings);
    backtest->audience = findings->audience;
    backtest->audience.page_url = NULL; /* these findings have no page */
    enum tm_status status =
        ++findings->backtests > BACKTEST_MAX_AT_ONCE
            ? tm_fail(err, TM_BUSY, "%d backtests are running, which is the limit: try later", BACKTEST_MAX_AT_ONCE)
            : plan(backtest, err);
    if (status == TM_OK)
        *out = backtest;
    else
        backtest_close(backtest);
    return status;
}

void backtest_close(struct backtest *backtest)
{
    if (!backtest)
        return;
    backtest->findings->backtests--;
    findings_release_rules(backtest->rules);
    detect_memory_free(&backtest->memory);
    ledger_release(&backtest->ledger);
    tm_arena_free(&backtest->arena);
    free(backtest);
}

bool backtest_is_done(const struct backtest *backtest)
{
    return backtest->now_ms > backtest->request.end_ms;
}

int64_t backtest_first_watched_ms(const struct backtest *backtest)
{
    return backtest->first_watched_ms;
}

static bool has_anything_to_watch(const struct backtest *backtest)
{
    static const struct question counts[] = {{.subject = SUBJECT_HOST, .quantity = QUANTITY_TOTAL},
                                             {SUBJECT_PROGRAM, QUANTITY_ANONYMOUS, .or_stand_in = true},
                                             {SUBJECT_PROCESS, QUANTITY_ANONYMOUS, .or_stand_in = true},
                                             {SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, .or_stand_in = true}};
    for (size_t i = 0; i < TM_COUNT(counts); i++)
        if (findings_count(backtest->findings, counts[i], backtest->now_ms) > 0)
            return true;
    return false;
}

/* The mutes and retirements that people had made by then. */
static bool recall_notes(const struct backtest *backtest, struct tm_arena *arena, struct ledger_pass *pass)
{
    pass->mutes.items = TM_NEW(arena, struct mute, backtest->mutes.count + 1);
    pass->retired.items = TM_NEW(arena, struct retired_host, backtest->retired.count + 1);
    if (!pass->mutes.items || !pass->retired.items)
        return false;
    for (size_t i = 0; i < backtest->mutes.count; i++)
        if (backtest->mutes.items[i].created_ms <= pass->now_ms && pass->now_ms < backtest->mutes.items[i].until_ms)
            pass->mutes.items[pass->mutes.count++] = backtest->mutes.items[i];
    for (size_t i = 0; i < backtest->retired.count; i++)
        if (backtest->retired.items[i].retired_ms <= pass->now_ms)
            pass->retired.items[pass->retired.count++] = backtest->retired.items[i];
    return true;
}

static enum tm_status keep_selected(const struct backtest_request *request, struct finding_list *seen,
                                    struct tm_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < seen->count; i++) {
        bool matches = request->selector_count == 0;
        for (size_t k = 0; k < request->selector_count && !matches; k++)
            TM_TRY(finding_test(&seen->items[i], request->selectors[k], &matches, err));
        if (matches)
            seen->items[kept++] = seen->items[i];
    }
    seen->count = kept;
    return TM_OK;
}

static enum tm_status run_pass(struct backtest *backtest, struct tm_arena *arena, struct sightings *sightings,
                               struct ledger *after, struct tm_error *err)
{
    const struct findings *findings = backtest->findings;
    struct detection detection = {.history = findings->history,
                                  .cancel = backtest->request.cancel,
                                  .rules = &backtest->rules->rules,
                                  .memory = &backtest->memory,
                                  .times = {.now_ms = backtest->now_ms,
                                            .after_ms = findings->after_ms,
                                            .previous_ms = backtest->previous_ms,
                                            .started_ms = backtest->request.start_ms,
                                            .is_backtest = true}};
    struct ledger_pass pass = {.now_ms = backtest->now_ms,
                               .interval_ms = backtest->interval_ms,
                               .after_ms = findings->after_ms,
                               .audience = &backtest->audience};
    TM_TRY(ledger_copy_for_detectors(&backtest->ledger, arena, &detection.open, err));
    TM_TRY(detect_all(&detection, sightings, err));
    ledger_take_sightings(&pass, sightings);
    TM_TRY(keep_selected(&backtest->request, &pass.seen, err));
    return recall_notes(backtest, arena, &pass) ? ledger_advance(&backtest->ledger, &pass, after, err)
                                                : tm_fail_memory(err);
}

static int64_t next_pass_ms(const struct backtest *backtest)
{
    int64_t step_ms = backtest->request.step_ms, past_ms = (backtest->now_ms - backtest->request.start_ms) % step_ms;
    for (size_t i = 0; past_ms == 0 && i < backtest->ledger.findings.count; i++) {
        int sightings = backtest->ledger.findings.items[i].sightings;
        if (sightings > 0 && sightings < LIFECYCLE_CONFIRMED)
            return backtest->now_ms + backtest->interval_ms;
    }
    return backtest->now_ms - past_ms + step_ms;
}

enum tm_status backtest_step(struct backtest *backtest, struct tm_json *json, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct sightings sightings = {0};
    struct ledger after = {0};
    enum tm_status status = run_pass(backtest, &arena, &sightings, &after, err);
    sightings_free(&sightings);
    tm_arena_free(&arena);
    if (status != TM_OK) {
        ledger_release(&after);
        return tm_wrap(err, status, "the pass at %s", tm_format_time(backtest->now_ms).text);
    }
    ledger_release(&backtest->ledger);
    backtest->ledger = after;
    for (size_t i = 0; i < after.notices.count; i++)
        if (after.notices.items[i].news.bodies[CHANNEL_WEBHOOK])
            tm_json_raw(json, tm_slice_of(after.notices.items[i].news.bodies[CHANNEL_WEBHOOK]));
    if (!backtest->first_watched_ms && (after.findings.count || has_anything_to_watch(backtest)))
        backtest->first_watched_ms = backtest->now_ms;
    backtest->previous_ms = backtest->now_ms;
    backtest->now_ms = next_pass_ms(backtest);
    return TM_OK;
}
