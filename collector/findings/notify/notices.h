/* notices.h: what people have been told about each cause, and what is news.
 *
 *     (none) ─▶ pending ─▶ told ◀─▶ muted
 *
 * A cause is pending for one pass, so that hosts which show it a moment apart share one message. */
#pragma once

#include "collector/db/db.h"
#include "collector/findings/notify/messages.h"

enum notice_state { NOTICE_NONE, NOTICE_PENDING, NOTICE_TOLD, NOTICE_MUTED };

struct notice {
    struct tm_slice cause;
    enum notice_state state;
    enum severity severity; /* the highest that was told */
    int64_t told_ms;
    const char *alert_labels;
    const char *alert;
};

struct news {
    struct notice notice;           /* as it should be stored */
    const char *messages[CHANNELS]; /* NULL where there is nothing to say */
};

/* *out lives in the arena. */
enum tm_status notices_compare(struct db *db, const char *page_url, int64_t now_ms, struct tm_arena *arena,
                               struct news **out, size_t *count, struct tm_error *err);
/* NOTICE_NONE deletes it. */
enum tm_status notices_store(sqlite3 *sql, const struct notice *notice, struct tm_error *err);
/* By cause. *out lives in the arena. */
enum tm_status notices_load(struct db *db, struct tm_arena *arena, struct notice **out, size_t *count,
                            struct tm_error *err);
