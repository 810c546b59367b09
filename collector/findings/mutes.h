/* mutes.h: a muted finding is still tracked, but notifies nobody and leaves the list of open ones.
 * What is loaded lives in the caller's arena. Threads: any. */
#pragma once

#include "collector/detect/finding.h"
#include "common/text/json.h"

struct db;

enum { MUTES_MAX = 1000 };

struct mute {
    int64_t id;
    struct tm_slice match; /* a selector */
    int64_t until_ms;
    struct tm_slice comment;
    int64_t created_ms;
    struct selector selector; /* of a mute that was loaded */
};

struct mute_list {
    struct mute *items;
    size_t count;
};

/* Sets mute->id. The caller has checked the selector. TM_LIMIT when MUTES_MAX are in force. */
enum tm_status mutes_add(struct db *db, struct mute *mute, struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status mutes_delete(struct db *db, int64_t id, struct tm_error *err);
/* Those that last beyond now_ms, oldest first. */
enum tm_status mutes_load(struct db *db, int64_t now_ms, struct tm_arena *arena, struct mute_list *out,
                          struct tm_error *err);

/* A finding that has gained labels is also held by what held it without them. */
bool mute_holds(const struct mute *mute, const struct finding *finding);
/* Sets each finding's muted_by to the first that holds it, or 0. */
void mutes_mark(struct mute_list mutes, struct finding_list findings);

/* An object. */
void mute_write_json(const struct mute *mute, struct tm_json *json);
