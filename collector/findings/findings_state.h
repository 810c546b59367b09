/* findings_state.h: what the files behind findings.h share. Locks are taken in the order in which they stand here. */
#pragma once

#include "collector/findings/findings.h"
#include "collector/findings/ledger.h"

/* A pass or a backtest keeps the rules that it began with. */
struct shared_rules {
    struct detect_rules rules;
    atomic_int holders;
};

struct findings {
    const struct tm_clock *clock;
    struct guarded_clock guarded;
    struct db *db;
    struct history *history;
    struct notifier *notifier;
    struct audience audience; /* its texts are in the arena */
    struct tm_arena arena;
    bool has_receivers;
    int64_t interval_ms;
    int64_t after_ms;
    int64_t started_ms;
    int64_t away_since_ms;

    pthread_mutex_t pass_lock; /* held through a pass; guards the next two */
    int64_t previous_ms;
    struct detect_memory memory;

    /* Whoever changes the ledger holds both, and keeps the first while saving it. To read it, either will do. So no
     * reader waits for the disk. */
    pthread_mutex_t change_lock;
    pthread_mutex_t ledger_lock;
    struct ledger ledger;

    pthread_mutex_t lock; /* guards the next four, and the wait */
    struct shared_rules *rules;
    struct detection_status status;
    int64_t running_since_ms, failing_since_ms; /* monotonic; 0 if it is not */
    pthread_cond_t wake;
    atomic_bool stopping;
    pthread_t thread;
    bool has_thread;

    atomic_bool hosts_follow_wall_clock;
    atomic_int backtests;
    _Atomic int64_t failures, cpu_us, last_pass_us;
};

/* findings_pass.c */

struct shared_rules *findings_hold_rules(struct findings *findings);
void findings_release_rules(struct shared_rules *shared); /* Accepts NULL. */
/* For a finding that was changed in place. The caller holds change_lock. */
enum tm_status findings_save(struct findings *findings, struct tm_error *err);
/* Those that reported at that time; 0 if history cannot say. */
double findings_count_hosts(struct findings *findings, int64_t time_ms);
/* How many series answer the question at that time. */
double findings_count(struct findings *findings, struct question question, int64_t time_ms);
