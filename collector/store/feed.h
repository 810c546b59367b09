/* feed.h: reads the journal behind a durable cursor, for forwarding.
 *
 * Rows are numbered upwards in order of commit. A row holds its pushes' samples as they were accepted: thinned within
 * one push, but before a later push displaced any (coalesce.h does that), and perhaps with a repeat of an earlier one.
 * Threads: one at a time for a feed. */
#pragma once

#include "collector/store/store.h"
#include "common/prom/sample.h"

struct store_feed;

struct store_feed_sample {
    struct tm_slice labels; /* packed */
    int64_t time_ms;
    double value;
};

struct store_feed_row {
    int64_t number;
    int64_t committed_ms; /* by the collector's wall clock */
    const struct store_feed_sample *samples;
    size_t count;
};

struct store_feed_state {
    int64_t waiting_bytes; /* of the rows past the cursor */
    int64_t lost_rows;     /* dropped unread since the feed opened, as the buffer was full */
};

/* `name` is one of store_options.feeds. It is stored, so it must hold no secret. Reading resumes after the cursor;
 * a new name starts with what is committed after store_open. */
enum tm_status store_feed_open(struct store *store, const char *name, struct store_feed **out, struct tm_error *err);
void store_feed_close(struct store_feed *feed); /* Accepts NULL. */

/* The next row, borrowed until the next call. TM_NOT_FOUND when there is none yet: ask again later. */
enum tm_status store_feed_next(struct store_feed *feed, struct store_feed_row *row, struct tm_error *err);
/* Stores that rows up to `number` are dealt with. It costs a commit, so call it about once a second at most. */
enum tm_status store_feed_confirm(struct store_feed *feed, int64_t number, struct tm_error *err);
struct store_feed_state store_feed_state(struct store_feed *feed);
