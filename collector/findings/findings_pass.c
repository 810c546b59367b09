/* What changes the ledger of a running collector: a pass, and a host's retirement. */
#include <stdlib.h>

#include "collector/findings/findings_state.h"
#include "collector/findings/records.h"
#include "collector/fleet/roster.h"

int64_t findings_guarded_ms(const struct findings *findings)
{
    return findings->guarded.now_ms ? findings->guarded.now_ms(findings->guarded.context) : tm_wall_ms(findings->clock);
}

int64_t findings_now_ms(const struct findings *findings)
{
    return findings->hosts_follow_wall_clock ? tm_wall_ms(findings->clock) : findings_guarded_ms(findings);
}

static struct fleet fleet_at(struct findings *findings, int64_t now_ms)
{
    return (struct fleet){.reader = {.history = findings->history,
                                     .now_ms = now_ms,
                                     .deadline_ms = tm_monotonic_ms(NULL) + TM_MINUTES(1),
                                     .cancel = &findings->stopping}};
}

double findings_count(struct findings *findings, struct question question, int64_t time_ms)
{
    struct fleet fleet = fleet_at(findings, time_ms);
    question.combine = COMBINE_COUNT;
    double count = fmax(readings_first_value(fleet_ask(&fleet, question)), 0);
    fleet_close(&fleet, NULL);
    return count;
}

double findings_count_hosts(struct findings *findings, int64_t time_ms)
{
    return findings_count(findings, (struct question){.subject = SUBJECT_HOST, .quantity = QUANTITY_TOTAL}, time_ms);
}

/* A clock may be right to jump, as when a paused machine wakes. Passes that stayed behind would then see nothing new.
 */
static void choose_clock(struct findings *findings)
{
    int64_t wall_ms = tm_wall_ms(findings->clock), guarded_ms = findings_guarded_ms(findings);
    double at_wall = llabs(wall_ms - guarded_ms) > TM_LOOKBACK_MS ? findings_count_hosts(findings, wall_ms) : 0;
    findings->hosts_follow_wall_clock = at_wall > 0 && at_wall >= findings_count_hosts(findings, guarded_ms);
}

struct shared_rules *findings_hold_rules(struct findings *findings)
{
    pthread_mutex_lock(&findings->lock);
    struct shared_rules *shared = findings->rules;
    shared->holders++;
    pthread_mutex_unlock(&findings->lock);
    return shared;
}

void findings_release_rules(struct shared_rules *shared)
{
    if (!shared || --shared->holders > 0)
        return;
    detect_rules_free(&shared->rules);
    free(shared);
}

enum tm_status findings_set_rules(struct findings *findings, struct flag_items rules, struct tm_error *err)
{
    struct shared_rules *fresh = calloc(1, sizeof *fresh), *unused = fresh;
    if (!fresh)
        return tm_fail_memory(err);
    fresh->holders = 1;
    enum tm_status status = detect_rules_parse(rules, &fresh->rules, err);
    if (status == TM_OK) {
        pthread_mutex_lock(&findings->lock);
        unused = findings->rules;
        findings->rules = fresh;
        pthread_mutex_unlock(&findings->lock);
    }
    findings_release_rules(unused);
    return status;
}

enum tm_status findings_save(struct findings *findings, struct tm_error *err)
{
    enum tm_status status = records_save_findings(findings->db, findings->ledger.findings, err);
    findings->ledger.is_unsaved |= status != TM_OK;
    return status;
}

static enum tm_status save_and_send(struct findings *findings, int64_t now_ms, struct tm_error *err)
{
    struct notice_list notices = findings->ledger.notices;
    enum tm_status status = findings_save(findings, err);
    if (status == TM_OK)
        status = records_save_notices(findings->db, notices, findings->notifier, now_ms, err);
    findings->ledger.is_unsaved = status != TM_OK;

    struct tm_buffer firing = {0};
    notices_write_firing(notices, &firing);
    struct message repeated = {.bodies[CHANNEL_ALERTMANAGER] = tm_buffer_text(&firing)};
    if (!firing.failed)
        notifier_repeat(findings->notifier, &repeated);
    tm_buffer_free(&firing);
    for (size_t i = 0; i < notices.count; i++)
        notifier_send(findings->notifier, &notices.items[i].news);
    return status;
}

static enum tm_status advance(struct findings *findings, const struct ledger_pass *pass, struct tm_error *err)
{
    struct ledger after, unused;
    pthread_mutex_lock(&findings->ledger_lock);
    enum tm_status status = ledger_advance(&findings->ledger, pass, &after, err);
    unused = status == TM_OK ? findings->ledger : after;
    if (status == TM_OK)
        findings->ledger = after;
    pthread_mutex_unlock(&findings->ledger_lock);
    ledger_release(&unused);
    return status == TM_OK ? save_and_send(findings, pass->now_ms, err) : status;
}

/* Advances the ledger by what was seen, saves it, and sends its news, also when it cannot be saved. */
static enum tm_status settle(struct findings *findings, int64_t now_ms, const struct sightings *sightings,
                             struct tm_error *err)
{
    struct ledger_pass pass = {.now_ms = now_ms,
                               .interval_ms = findings->interval_ms,
                               .after_ms = findings->after_ms,
                               .audience = findings->has_receivers ? &findings->audience : NULL};
    struct tm_arena arena = {0};
    ledger_take_sightings(&pass, sightings);
    pthread_mutex_lock(&findings->change_lock);
    /* If damage hides a mute, it is better to tell too much than nothing. */
    enum tm_status muted = mutes_load(findings->db, findings_guarded_ms(findings), &arena, &pass.mutes, err);
    enum tm_status retired = retired_load(findings->db, &arena, &pass.retired, err);
    enum tm_status status = advance(findings, &pass, err);
    pthread_mutex_unlock(&findings->change_lock);
    tm_arena_free(&arena);
    return status != TM_OK ? status : retired != TM_OK ? retired : muted;
}

/* A retired host that reports again is watched again. */
static enum tm_status end_retirements(struct findings *findings, int64_t now_ms, struct tm_arena *arena,
                                      struct tm_error *err)
{
    struct retired_hosts retired;
    TM_TRY(retired_load(findings->db, arena, &retired, err));
    if (retired.count == 0)
        return TM_OK;
    struct fleet fleet = fleet_at(findings, now_ms);
    struct roster roster = roster_read(&fleet, (struct roster_request){.start_ms = now_ms - TM_DAYS(1)});
    for (size_t i = 0; i < retired.count; i++) {
        const struct roster_host *host = roster_find(roster, retired.items[i].name);
        if (host && host->last_seen_ms > retired.items[i].retired_ms)
            reader_check(&fleet.reader, retired_remove(findings->db, retired.items[i], err), err);
    }
    return fleet_close(&fleet, err);
}

static enum tm_status prepare(struct findings *findings, const struct detect_rules *rules, int64_t now_ms,
                              struct tm_arena *arena, struct detection *out, struct tm_error *err)
{
    *out = (struct detection){.history = findings->history,
                              .cancel = &findings->stopping,
                              .rules = rules,
                              .times = {.now_ms = now_ms,
                                        .after_ms = findings->after_ms,
                                        .started_ms = findings->started_ms,
                                        .away_since_ms = findings->away_since_ms}};
    pthread_mutex_lock(&findings->ledger_lock);
    enum tm_status status = ledger_copy_for_detectors(&findings->ledger, arena, &out->open, err);
    pthread_mutex_unlock(&findings->ledger_lock);
    return status;
}

static enum tm_status run_pass(struct findings *findings, const struct detect_rules *rules, int64_t now_ms,
                               struct tm_arena *arena, struct tm_error *err)
{
    struct detection detection;
    struct sightings sightings;
    struct tm_error later;
    TM_TRY(prepare(findings, rules, now_ms, arena, &detection, err));
    detection.memory = &findings->memory;
    detection.times.previous_ms = findings->previous_ms;
    enum tm_status unretired = end_retirements(findings, now_ms, arena, err);
    enum tm_status detected = detect_all(&detection, &sightings, err);
    enum tm_status settled = settle(findings, now_ms, &sightings, &later);
    sightings_free(&sightings);
    TM_TRY(detected);
    findings->previous_ms = now_ms;
    TM_TRY(unretired);
    return settled == TM_OK ? records_end_pass(findings->db, findings_guarded_ms(findings), err)
                            : tm_fail(err, settled, "%s", later.message);
}

enum tm_status findings_detect_trouble(struct findings *findings, void (*look)(struct pass *pass, void *context),
                                       void *context, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct detection detection;
    struct sightings sightings = {0};
    struct shared_rules *shared = findings_hold_rules(findings);
    enum tm_status status = prepare(findings, &shared->rules, findings_now_ms(findings), &arena, &detection, err);
    if (status == TM_OK)
        status = detect_with(&detection, FINDING_COLLECTOR_TROUBLE, look, context, &sightings, err);
    bool matters = sightings.of_kind[FINDING_COLLECTOR_TROUBLE].count > 0;
    for (size_t i = 0; status == TM_OK && i < detection.open.count; i++)
        matters |= detection.open.items[i].kind == FINDING_COLLECTOR_TROUBLE;
    if (status == TM_OK && matters)
        status = settle(findings, detection.times.now_ms, &sightings, err);
    sightings_free(&sightings);
    findings_release_rules(shared);
    tm_arena_free(&arena);
    return status;
}

enum tm_status findings_detect(struct findings *findings, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct tm_error failure = {""};
    pthread_mutex_lock(&findings->pass_lock);
    choose_clock(findings);
    int64_t now_ms = findings_now_ms(findings), start_ns = tm_monotonic_ns(), start_cpu_ns = tm_thread_cpu_ns();
    pthread_mutex_lock(&findings->lock);
    findings->running_since_ms = tm_monotonic_ms(findings->clock);
    pthread_mutex_unlock(&findings->lock);

    struct shared_rules *shared = findings_hold_rules(findings);
    enum tm_status status = run_pass(findings, &shared->rules, now_ms, &arena, &failure);
    findings_release_rules(shared);
    tm_arena_free(&arena);
    findings->cpu_us += (tm_thread_cpu_ns() - start_cpu_ns) / 1000;
    findings->last_pass_us = (tm_monotonic_ns() - start_ns) / 1000;
    findings->failures += status != TM_OK;

    pthread_mutex_lock(&findings->lock);
    findings->status.passes++;
    findings->status.last_pass_ms = now_ms;
    findings->status.failed_passes = status == TM_OK ? 0 : findings->status.failed_passes + 1;
    findings->status.failure = status == TM_OK ? (struct tm_error){""} : failure;
    if (findings->status.failed_passes == 1)
        findings->failing_since_ms = findings->running_since_ms;
    findings->running_since_ms = 0;
    pthread_mutex_unlock(&findings->lock);
    pthread_mutex_unlock(&findings->pass_lock);
    return status == TM_OK ? TM_OK : tm_fail(err, status, "%s", failure.message);
}

static enum tm_status retire(struct findings *findings, struct retired_host host, struct tm_error *err)
{
    TM_TRY(retired_add(findings->db, host, err));
    pthread_mutex_lock(&findings->ledger_lock);
    enum tm_status status = ledger_resolve_host(&findings->ledger, host.name, host.retired_ms, err);
    pthread_mutex_unlock(&findings->ledger_lock);
    return status == TM_OK ? findings_save(findings, err) : status;
}

enum tm_status findings_retire_host(struct findings *findings, struct tm_slice host, struct tm_error *err)
{
    pthread_mutex_lock(&findings->change_lock);
    enum tm_status status = retire(findings, (struct retired_host){host, findings_now_ms(findings)}, err);
    pthread_mutex_unlock(&findings->change_lock);
    return status;
}
