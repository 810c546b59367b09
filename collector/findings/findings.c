#include "collector/findings/findings.h"

#include <stdlib.h>
#include <time.h>

#include "collector/findings/detect.h"
#include "collector/findings/export.h"
#include "collector/findings/lifecycle.h"
#include "collector/findings/notify/notifier.h"
#include "collector/findings/pace.h"
#include "collector/findings/retired.h"
#include "common/base/log.h"

struct findings {
    const struct tm_clock *clock;
    struct db *db;
    struct history *history;
    struct notifier *notifier;
    int64_t interval_ms;
    int64_t after_ms;
    int64_t started_ms;
    int64_t away_since_ms;

    pthread_mutex_t pass_lock; /* held through a pass; guards the next two */
    struct detect_rules rules;
    int64_t previous_ms;
    struct detect_memory memory;
    pthread_mutex_t records_lock;

    pthread_mutex_t lock; /* guards the next two, and the wait */
    struct detect_rules new_rules;
    bool has_new_rules;
    pthread_cond_t wake;
    atomic_bool stopping;
    pthread_t thread;
    bool has_thread;

    _Atomic int64_t passes, failures, cpu_us, last_pass_us;
};

static int64_t thread_cpu_us(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

enum tm_status findings_set_rules(struct findings *findings, struct flag_items rules, struct tm_error *err)
{
    struct detect_rules parsed;
    enum tm_status status = detect_rules_parse(rules, &parsed, err);
    if (status != TM_OK) {
        detect_rules_free(&parsed);
        return status;
    }
    pthread_mutex_lock(&findings->lock);
    detect_rules_free(&findings->new_rules);
    findings->new_rules = parsed;
    findings->has_new_rules = true;
    pthread_mutex_unlock(&findings->lock);
    return TM_OK;
}

static void adopt_new_rules(struct findings *findings)
{
    pthread_mutex_lock(&findings->lock);
    if (findings->has_new_rules) {
        detect_rules_free(&findings->rules);
        findings->rules = findings->new_rules;
        findings->new_rules = (struct detect_rules){0};
        findings->has_new_rules = false;
    }
    pthread_mutex_unlock(&findings->lock);
}

static enum tm_status run_pass(struct findings *findings, struct tm_error *err)
{
    int64_t now_ms = tm_wall_ms(findings->clock), hold_ms = findings->after_ms / 3;
    struct detection detection = {
        .history = findings->history,
        .cancel = &findings->stopping,
        .rules = &findings->rules,
        .memory = &findings->memory,
        .times = {now_ms, findings->after_ms, findings->previous_ms, findings->started_ms, findings->away_since_ms},
    };
    hold_ms = findings->interval_ms ? TM_MIN(hold_ms, 10 * findings->interval_ms) : hold_ms;
    enum tm_status detected = detect_and_store(findings->db, detection, hold_ms, &findings->records_lock, err);
    if (detected == TM_OK)
        findings->previous_ms = now_ms;
    TM_TRY(notifier_update(findings->notifier, now_ms, err));
    return detected == TM_OK ? records_end_pass(findings->db, now_ms, err) : detected;
}

enum tm_status findings_detect(struct findings *findings, struct tm_error *err)
{
    pthread_mutex_lock(&findings->pass_lock);
    int64_t start_ns = tm_monotonic_ns(), start_cpu_us = thread_cpu_us();
    adopt_new_rules(findings);
    enum tm_status status = run_pass(findings, err);
    findings->cpu_us += thread_cpu_us() - start_cpu_us;
    findings->last_pass_us = (tm_monotonic_ns() - start_ns) / 1000;
    findings->failures += status != TM_OK;
    findings->passes++;
    pthread_mutex_unlock(&findings->pass_lock);
    return status;
}

/* False when it is time to stop. */
static bool wait_until(struct findings *findings, int64_t due_ms)
{
    pthread_mutex_lock(&findings->lock);
    for (int64_t left_ms; !findings->stopping && (left_ms = due_ms - tm_monotonic_ms(NULL)) > 0;)
        tm_cond_wait_ms(&findings->wake, &findings->lock, left_ms);
    pthread_mutex_unlock(&findings->lock);
    return !findings->stopping;
}

static void *detect_for_ever(void *context)
{
    struct findings *findings = context;
    struct pace pace = {0};
    bool failing = false;
    for (int64_t due_ms = tm_monotonic_ms(NULL) + findings->interval_ms; wait_until(findings, due_ms);) {
        int64_t start_ms = tm_monotonic_ms(NULL), start_cpu_us = thread_cpu_us();
        struct tm_error err;
        bool failed = findings_detect(findings, &err) != TM_OK && !findings->stopping;
        if (failed && !failing)
            tm_log("detection failed, so findings stay as they are: %s", err.message);
        else if (failing && !failed && !findings->stopping)
            tm_log("detection works again");
        failing = failed;
        due_ms = pace_next_ms(&pace, start_ms, (thread_cpu_us() - start_cpu_us) / 1000, findings->interval_ms);
    }
    return NULL;
}

static enum tm_status start(struct findings *findings, const struct findings_options *options, struct tm_error *err)
{
    TM_TRY(detect_rules_parse(options->rules, &findings->rules, err));
    TM_TRY(records_last_pass(findings->db, &findings->away_since_ms, err));
    findings->previous_ms = findings->away_since_ms;
    struct notifier_options notify = {options->db, options->webhooks, options->alertmanagers, options->public_url};
    TM_TRY(notifier_open(&notify, &findings->notifier, err));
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
    findings->db = options->db;
    findings->history = options->history;
    findings->interval_ms = options->detect_interval_ms;
    findings->after_ms = TM_MAX(options->detect_after_ms, 100);
    findings->started_ms = tm_wall_ms(options->clock);
    pthread_mutex_init(&findings->pass_lock, NULL);
    pthread_mutex_init(&findings->records_lock, NULL);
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
    detect_memory_free(&findings->memory);
    detect_rules_free(&findings->rules);
    detect_rules_free(&findings->new_rules);
    pthread_cond_destroy(&findings->wake);
    pthread_mutex_destroy(&findings->lock);
    pthread_mutex_destroy(&findings->records_lock);
    pthread_mutex_destroy(&findings->pass_lock);
    free(findings);
}

static enum tm_status retire(struct db *db, struct retired_host host, struct tm_arena *arena, struct tm_error *err)
{
    struct finding_list open;
    TM_TRY(retired_add(db, host, err));
    TM_TRY(records_load_open(db, arena, &open, err));
    for (size_t i = 0; i < open.count; i++) {
        struct finding_change change = lifecycle_resolve(open.items[i], host.retired_ms);
        if (tm_slice_equal(labels_get(change.finding.labels, TM_SLICE("host")), host.name))
            TM_TRY(records_store(db, &change, 1, err));
    }
    return TM_OK;
}

enum tm_status findings_retire_host(struct findings *findings, struct tm_slice host, struct tm_error *err)
{
    struct tm_arena arena = {0};
    pthread_mutex_lock(&findings->records_lock);
    enum tm_status status = retire(findings->db, (struct retired_host){host, tm_wall_ms(findings->clock)}, &arena, err);
    pthread_mutex_unlock(&findings->records_lock);
    tm_arena_free(&arena);
    return status;
}

void findings_report(struct findings *findings, const struct metric_sink *sink)
{
    static const struct metric passes = {"tidemark_collector_detect_passes_total", METRIC_COUNTER,
                                         "Detection passes that have ended."};
    static const struct metric failures = {"tidemark_collector_detect_failures_total", METRIC_COUNTER,
                                           "Detection passes in which a query or a write failed."};
    static const struct metric cpu = {"tidemark_collector_detect_cpu_seconds_total", METRIC_COUNTER,
                                      "CPU time spent on detection."};
    static const struct metric duration = {"tidemark_collector_detect_duration_seconds", METRIC_GAUGE,
                                           "How long the last detection pass took."};
    metric_add(sink, &passes, (double)findings->passes);
    metric_add(sink, &failures, (double)findings->failures);
    metric_add(sink, &cpu, (double)findings->cpu_us / 1e6);
    metric_add(sink, &duration, (double)findings->last_pass_us / 1e6);
    notifier_report(findings->notifier, sink);
}

void findings_export(struct findings *findings, const struct metric_sink *sink)
{
    export_findings(findings->db, tm_wall_ms(findings->clock), sink);
}
