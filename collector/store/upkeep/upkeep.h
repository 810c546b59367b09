/* upkeep.h: the store's own thread, which seals, merges, expires and gives space back. It alone changes the list of
 * segments. It encodes by itself, and hands the writer thread only short slices, so pushes never wait for long. */
#pragma once

#include "collector/store/state/state.h"

struct upkeep {
    struct store *store;
    pthread_t thread;
    bool has_thread;
    bool woken;           /* under the store's lock */
    atomic_bool stopping; /* a merge gives up, a seal does not */

    /* Held for a whole round, and guards the rest. */
    pthread_mutex_t working;
    int64_t next_segment_id;
    struct segment **retired; /* out of the view, but perhaps still being read */
    size_t retired_count, retired_capacity;
    bool has_garbage;
    bool must_not_sweep; /* the file and the view disagree about the segments, until a restart */
    bool has_freed;      /* this and the next: since the file was last considered for shrinking */
    bool has_expired;
    int64_t last_journal_bytes; /* of the head that was sealed last */

    int64_t doubted_head; /* the last head of the rewrite that last met damage */
    bool logged_stuck_rows;

    int64_t merge_after_ms; /* monotonic */
    int64_t ticked_ms;      /* monotonic, as are the next two */
    int64_t time_saved_ms;
    int64_t head_began_ms;
    int64_t watched_head;
    size_t series_at_census;
};

enum tm_status upkeep_start(struct store *store, struct tm_error *err);
/* Ends the thread; then, if `finish`, seals what is left and shrinks the file. Accepts a store without one. */
void upkeep_stop(struct store *store, bool finish);
/* From the writer thread, after a commit: wakes the thread if this head has become due. */
void upkeep_note_growth(struct store *store, struct head *head);

/* compact.c */

/* Seals the heads before the last. One with open batches is waited for if `wait`, and left for later if not. */
enum tm_status compact_seal(struct upkeep *upkeep, bool wait, struct tm_error *err);
/* Replaces `count` neighbouring segments of the present view with one that has their samples from floor_ms on. */
enum tm_status compact_rewrite(struct upkeep *upkeep, size_t first, size_t count, int64_t floor_ms,
                               struct tm_error *err);
enum tm_status compact_merge(struct upkeep *upkeep, struct tm_error *err);
/* upkeep.c: what must go on during a long rewrite. */
enum tm_status upkeep_seal_if_due(struct upkeep *upkeep, struct tm_error *err);

/* expire.c: by retention, by purges and by the size limit. */
/* Whether enough of this span has expired to be worth a rewrite. */
bool expiry_is_due(const struct store *store, struct store_range span);
enum tm_status expire_old(struct upkeep *upkeep, struct tm_error *err);
enum tm_status expire_purged(struct upkeep *upkeep, struct tm_error *err);
enum tm_status expire_excess(struct upkeep *upkeep, struct tm_error *err);

/* reclaim.c */

struct file_size {
    int64_t bytes;
    int64_t free_bytes;
};

enum tm_status reclaim_measure(struct db *db, struct file_size *size, struct tm_error *err);
/* Deletes the journal rows and the parts that nobody needs any more. */
enum tm_status reclaim_rows(struct upkeep *upkeep, struct tm_error *err);
/* Shortens the file, where that is worth it. */
enum tm_status reclaim_pages(struct upkeep *upkeep, struct tm_error *err);
/* The same for all free pages in one step, which would hold up pushes; unless it would hold up a stop. */
enum tm_status reclaim_all_pages(struct db *db, struct tm_error *err);

/* feed_cursors.c */

/* Loads or starts the cursors that the options name, and forgets all others. */
enum tm_status feed_cursors_open(struct store *store, struct tm_error *err);
/* Moves on each cursor that has more waiting than the buffer allows. */
enum tm_status feed_cursors_limit(struct store *store, struct tm_error *err);
enum tm_status feed_cursor_move(struct store *store, struct feed_cursor *cursor, int64_t row, struct tm_error *err);
