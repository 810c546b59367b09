/* limits.h: the retention and the size limit, as the file remembers them.
 *
 * A mistyped flag must not cost history. So a limit that shrinks is enforced only after a day of running, and until
 * then the old one is. With 90 days stored and `--retention 90m`, reads show 90 minutes, and the file keeps 90 days.
 * Threads: one loads, ticks and saves; any may read. */
#pragma once

#include "collector/db/statement.h"
#include "collector/store/state/options.h"

/* 0 is no limit. */
struct store_limit {
    int64_t wanted;
    _Atomic int64_t enforced;
};

struct limits {
    struct store_limit retention_ms;
    struct store_limit max_bytes;
    _Atomic int64_t grace_left_ms; /* 0 when both are enforced as wanted */
};

/* What a file holds, from which its limits are judged if it remembers none. */
struct limits_evidence {
    int64_t age_ms; /* of its oldest sample, when it was last open */
    int64_t bytes;
};

enum tm_status limits_load(struct limits *limits, const struct store_options *options, struct limits_evidence evidence,
                           sqlite3 *sql, struct tm_error *err);
enum tm_status limits_save(const struct limits *limits, sqlite3 *sql, struct tm_error *err);
/* Uses up this much of the grace. */
void limits_tick(struct limits *limits, int64_t elapsed_ms);
