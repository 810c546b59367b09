/* Starting and stopping, and the thread that keeps the schedule of passes. */
#include <stdlib.h>

#include "collector/findings/findings_state.h"
#include "collector/findings/pace.h"
#include "collector/findings/records.h"
#include "common/base/log.h"
#include "common/net/fetch.h"

/* False when it is time to stop. */
static bool wait_until(struct findings *findings, int64_t due_ms)
{
    pthread_mutex_lock(&findings->lock);
    for (int64_t left_ms; !findings->stopping && (left_ms = due_ms - tm_monotonic_ms(NULL)) > 0;)
        tm_cond_wait_ms(&findings->wake, &findings->lock, left_ms);
    pthread_mutex_unlock(&findings->lock);
    return !findings->stopping;
}

/* The share of a core for a pass of that cost. Only a dear one is worth counting the hosts for. */
static int64_t allowed_percent(struct findings *findings, int64_t work_ms)
{
    if (work_ms * 100 <= PACE_LEAST_PERCENT * findings->interval_ms)
        return PACE_LEAST_PERCENT;
    return pace_percent((int64_t)findings_count_hosts(findings, findings_now_ms(findings)));
}

static void *detect_for_ever(void *context)
{
    struct findings *findings = context;
    struct pace pace = {0};
    bool failing = false, is_behind = false;
    for (int64_t due_ms = tm_monotonic_ms(NULL) + findings->interval_ms; wait_until(findings, due_ms);) {
        int64_t start_ms = tm_monotonic_ms(NULL), start_cpu_us = findings->cpu_us;
        struct tm_error err;
        bool failed = findings_detect(findings, &err) != TM_OK && !findings->stopping;
        if (failed && !failing)
            tm_log("detection failed, so findings stay as they are: %s", err.message);
        else if (failing && !failed && !findings->stopping)
            tm_log("detection works again");
        failing = failed;
        int64_t work_ms = (findings->cpu_us - start_cpu_us) / 1000, percent = allowed_percent(findings, work_ms);
        int64_t earliest_ms = pace_next_ms(&pace, start_ms, work_ms, percent);
        due_ms = TM_MAX(start_ms + findings->interval_ms, earliest_ms);
        if (due_ms == earliest_ms && !is_behind)
            tm_log("a detection pass took %s of CPU, so passes come less often than --detect-interval, to keep to %d%% "
                   "of a core",
                   tm_human_duration(work_ms).text, (int)percent);
        is_behind = due_ms == earliest_ms || (is_behind && pace.paid_until_ms > due_ms);
    }
    return NULL;
}

static bool copy_audience(struct findings *findings, const struct findings_options *options)
{
    struct tm_arena *arena = &findings->arena;
    struct audience *audience = &findings->audience;
    char *page_url = options->public_url ? tm_fetch_join(options->public_url, "/#/findings/") : NULL;
    audience->collector = tm_arena_copy(arena, tm_slice_of(options->name)).ptr;
    audience->group_by = tm_arena_copy(arena, tm_slice_of(options->group_by)).ptr;
    audience->page_url = page_url ? tm_arena_copy(arena, tm_slice_of(page_url)).ptr : NULL;
    free(page_url);
    return audience->collector && audience->group_by && (audience->page_url || !options->public_url);
}

static enum tm_status open_notifier(struct findings *findings, const struct findings_options *options,
                                    struct tm_error *err)
{
    struct tm_buffer firing = {0};
    notices_write_firing(findings->ledger.notices, &firing);
    struct notifier_options notify = {
        .db = options->db,
        .urls = {[CHANNEL_WEBHOOK] = options->webhooks, [CHANNEL_ALERTMANAGER] = options->alertmanagers},
        .repeated = &(struct message){.bodies[CHANNEL_ALERTMANAGER] = tm_buffer_text(&firing)}};
    findings->has_receivers = options->webhooks.count || options->alertmanagers.count;
    enum tm_status status = firing.failed ? tm_fail_memory(err) : notifier_open(&notify, &findings->notifier, err);
    tm_buffer_free(&firing);
    return status;
}

/* Damage to these tables must not keep the collector from taking samples. Open findings are found again. */
static enum tm_status load_ledger(struct findings *findings, struct tm_error *err)
{
    int64_t since_ms = findings->started_ms - ledger_memory_ms(findings->after_ms);
    enum tm_status status = records_load_ledger(findings->db, since_ms, &findings->ledger, err);
    if (status != TM_CORRUPT)
        return status;
    tm_log("cannot read the findings so far, so some may be told again: %s", err->message);
    return TM_OK;
}

static enum tm_status start(struct findings *findings, const struct findings_options *options, struct tm_error *err)
{
    if (!copy_audience(findings, options))
        return tm_fail_memory(err);
    TM_TRY(findings_set_rules(findings, options->rules, err));
    TM_TRY(records_last_pass(findings->db, &findings->away_since_ms, err));
    findings->previous_ms = findings->away_since_ms;
    TM_TRY(load_ledger(findings, err));
    TM_TRY(open_notifier(findings, options, err));
    if (findings->interval_ms == 0)
        return TM_OK;
    findings->has_thread = pthread_create(&findings->thread, NULL, detect_for_ever, findings) == 0;
    return findings->has_thread ? TM_OK : tm_fail(err, TM_NO_MEMORY, "cannot start the thread for detection");
}

enum tm_status findings_open(const struct findings_options *options, struct findings **out, struct tm_error *err)
{
    struct findings *findings = calloc(1, sizeof *findings);
    if (!findings)
        return tm_fail_memory(err);
    findings->clock = options->clock;
    findings->guarded = options->guarded;
    findings->db = options->db;
    findings->history = options->history;
    findings->interval_ms = options->detect_interval_ms;
    findings->after_ms = TM_MAX(options->detect_after_ms, 100);
    findings->started_ms = findings_now_ms(findings);
    pthread_mutex_init(&findings->pass_lock, NULL);
    pthread_mutex_init(&findings->change_lock, NULL);
    pthread_mutex_init(&findings->ledger_lock, NULL);
    pthread_mutex_init(&findings->lock, NULL);
    tm_cond_init(&findings->wake);

    enum tm_status status = start(findings, options, err);
    if (status == TM_OK)
        *out = findings;
    else
        findings_close(findings);
    return status;
}

void findings_close(struct findings *findings)
{
    if (!findings)
        return;
    pthread_mutex_lock(&findings->lock);
    findings->stopping = true;
    pthread_cond_signal(&findings->wake);
    pthread_mutex_unlock(&findings->lock);
    if (findings->has_thread)
        pthread_join(findings->thread, NULL);
    notifier_close(findings->notifier);
    findings_release_rules(findings->rules);
    detect_memory_free(&findings->memory);
    ledger_release(&findings->ledger);
    tm_arena_free(&findings->arena);
    pthread_cond_destroy(&findings->wake);
    pthread_mutex_destroy(&findings->lock);
    pthread_mutex_destroy(&findings->ledger_lock);
    pthread_mutex_destroy(&findings->change_lock);
    pthread_mutex_destroy(&findings->pass_lock);
    free(findings);
}
