/* records.h: findings and their histories in the database. What is loaded lives in the caller's arena.
 * Threads: any. */
#pragma once

#include "collector/detect/finding.h"

struct db;

enum { RECORDS_KEPT_DAYS = 90, RECORDS_MAX_RESOLVED = 10000, RECORDS_MAX_EVENTS = 50, RECORDS_OUTBOX_DAYS = 7 };

struct finding_event {
    int64_t time_ms;
    const char *event;
    const char *severity;
    const char *summary;
};

/* A finding to store, and the event to add to its history, or NULL. */
struct finding_change {
    struct finding finding;
    const char *event;
};

enum tm_status records_load_open(struct db *db, struct tm_arena *arena, struct finding_list *out, struct tm_error *err);
/* The open ones of a kind. */
enum tm_status records_load_kind(struct db *db, enum finding_kind kind, struct tm_arena *arena,
                                 struct finding_list *out, struct tm_error *err);
enum tm_status records_load_resolved(struct db *db, int64_t since_ms, struct tm_arena *arena, struct finding_list *out,
                                     struct tm_error *err);
enum tm_status records_load_all(struct db *db, struct tm_arena *arena, struct finding_list *out, struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status records_load_one(struct db *db, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                                struct tm_error *err);
/* Oldest first. */
enum tm_status records_load_events(struct db *db, struct tm_slice id, struct tm_arena *arena,
                                   struct finding_event **out, size_t *count, struct tm_error *err);

/* Writes in several short transactions, so that pushes never wait long. */
enum tm_status records_store(struct db *db, const struct finding_change *changes, size_t count, struct tm_error *err);

/* Notes the time of a pass, and forgets old resolved findings, expired mutes and undelivered notifications. */
enum tm_status records_end_pass(struct db *db, int64_t now_ms, struct tm_error *err);
/* 0 if there has been none. */
enum tm_status records_last_pass(struct db *db, int64_t *out_ms, struct tm_error *err);
