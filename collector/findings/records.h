/* records.h: the ledger, and the findings that it has let go, in the database. Threads: any. */
#pragma once

#include "collector/findings/ledger.h"
#include "collector/findings/notify/notifier.h"

enum { RECORDS_KEPT_DAYS = 90, RECORDS_MAX_RESOLVED = 10000, RECORDS_MAX_EVENTS = 50 };

struct finding_event {
    int64_t time_ms;
    const char *event;
    const char *severity;
    const char *summary;
};

/* With the findings that resolved from resolved_since_ms on. The caller frees *out, also after a failure. */
enum tm_status records_load_ledger(struct db *db, int64_t resolved_since_ms, struct ledger *out, struct tm_error *err);

/* These two write in several short transactions, so that pushes never wait long. */

/* Those that are open or have an event. */
enum tm_status records_save_findings(struct db *db, struct finding_list findings, struct tm_error *err);
/* A notice and its news are committed together, so that a restart neither repeats nor loses news. */
enum tm_status records_save_notices(struct db *db, struct notice_list notices, struct notifier *notifier,
                                    int64_t now_ms, struct tm_error *err);

/* What these three load lives in the arena. */
enum tm_status records_load_resolved(struct db *db, struct tm_arena *arena, struct finding_list *out,
                                     struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status records_load_one(struct db *db, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                                struct tm_error *err);
/* Oldest first. */
enum tm_status records_load_events(struct db *db, struct tm_slice id, struct tm_arena *arena,
                                   struct finding_event **out, size_t *count, struct tm_error *err);

/* Notes the time of a pass, and forgets old resolved findings, expired mutes and undelivered notifications. */
enum tm_status records_end_pass(struct db *db, int64_t now_ms, struct tm_error *err);
/* 0 if there has been none. */
enum tm_status records_last_pass(struct db *db, int64_t *out_ms, struct tm_error *err);
