/* marks.h: notes on the time axis, such as deploys. What is loaded lives in the caller's arena. Threads: any. */
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"

struct db;

/* Past this many, the one added first goes. */
enum { MARKS_MAX = 10000 };

struct mark {
    int64_t id;
    struct tm_slice match; /* a selector, or empty for everything */
    int64_t time_ms;
    struct tm_slice text;
};

/* Sets mark->id. The caller has checked the selector. */
enum tm_status marks_add(struct db *db, struct mark *mark, struct tm_error *err);
/* TM_NOT_FOUND without one. */
enum tm_status marks_delete(struct db *db, int64_t id, struct tm_error *err);

/* By time, those that may apply to something with these packed labels: a mark's matchers on other names are not
 * tested. */
enum tm_status marks_load(struct db *db, int64_t start_ms, int64_t end_ms, struct tm_slice labels,
                          struct tm_arena *arena, struct mark **out, size_t *count, struct tm_error *err);
