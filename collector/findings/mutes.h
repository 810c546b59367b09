/* mutes.h: a muted finding is still tracked, but notifies nobody and leaves the list of open ones.
 * What is loaded lives in the caller's arena. Threads: any. */
#pragma once

#include "collector/detect/finding.h"

struct db;

enum { MUTES_MAX = 1000 };

struct mute {
    int64_t id;
    struct tm_slice match; /* a selector */
    int64_t until_ms;
    struct tm_slice comment;
    int64_t created_ms;
};

/* Sets mute->id. The caller has checked the selector. TM_LIMIT when MUTES_MAX are in force. */
enum tm_status mutes_add(struct db *db, struct mute *mute, struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status mutes_delete(struct db *db, int64_t id, struct tm_error *err);
/* Those in force, oldest first. */
enum tm_status mutes_load(struct db *db, int64_t now_ms, struct tm_arena *arena, struct mute **out, size_t *count,
                          struct tm_error *err);

/* Sets each finding's muted_by. */
enum tm_status mutes_apply(struct db *db, int64_t now_ms, struct tm_arena *arena, struct finding_list findings,
                           struct tm_error *err);
