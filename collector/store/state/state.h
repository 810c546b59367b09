/* state.h: what the files of the store share. */
#pragma once

#include "collector/store/head/head.h"
#include "collector/store/scan.h"
#include "collector/store/segment/segment.h"

/* Heads, segments and purges at one moment, oldest first. It never changes: a change publishes a new view. */
struct view {
    atomic_int references;
    struct segment **segments;
    size_t segment_count;
    struct head **heads; /* the last takes the pushes, unless the store is read-only */
    size_t head_count;
    struct purge *purges;
    size_t purge_count;
    struct tm_arena arena;
};

/* The journal rows of one head. Those of two heads interleave a little. */
struct journal_span {
    int64_t head;
    int64_t first_row;
    int64_t last_row;
    int64_t bytes;
};

struct feed_cursor {
    char *name;
    int64_t confirmed;
    int64_t confirmed_bytes; /* the journal's running total at that row */
    int64_t lost_rows;
};

struct store_counters {
    _Atomic int64_t commits;
    _Atomic int64_t commit_failures;
    _Atomic int64_t commit_ns;
    _Atomic int64_t seals;
    _Atomic int64_t merges;
    _Atomic int64_t damaged;
};

struct store {
    struct db *db;
    struct store_options options;
    struct journal *journal; /* NULL when read-only */
    struct upkeep *upkeep;
    struct index_cache *index_cache;
    struct store_counters counters;
    /* Wall time, but moving forward at most twice as fast as monotonic time, so that a clock step expires nothing. */
    _Atomic int64_t trusted_now_ms;

    /* Held for moments, and never across I/O. */
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a head is due or has lost its last batch, or the store is closing */
    struct view *view;
    int64_t sealed_head; /* this one and all before are in segments */
    int64_t last_row;
    int64_t journal_bytes; /* a running total, which deleting rows does not lower */
    struct journal_span *spans;
    size_t span_count, span_capacity;
    struct feed_cursor *feeds;
    size_t feed_count;
    bool failing;
    struct tm_error failure;
};

/* view.c */

struct view *view_acquire(struct store *store);
void view_release(struct view *view); /* Accepts NULL. */
/* Takes references to what `content` names, and copies its arrays. NULL without memory. */
struct view *view_new(const struct view *content);

/* One edit of the view. Zeroed members change nothing. */
struct view_change {
    size_t first_segment; /* `old_segments` from here on give way to `new_segment`, if there is one */
    size_t old_segments;
    struct segment *new_segment;
    bool drop_oldest_head;
    struct head *new_head;
    const struct purge *new_purge;
    int64_t drop_purge; /* by its last_head */
};
/* Under the store's lock. False, with no change, without memory. */
bool view_publish(struct store *store, const struct view_change *change);

/* scan.c */

/* Scans just the sources in `view`, of which it takes a reference. Its heads must be finished. */
enum tm_status scan_view(struct store *store, struct view *view, struct selector selector, struct store_range range,
                         struct store_scan **out, struct tm_error *err);

/* store.c */

/* Samples before this have expired. */
int64_t store_cutoff_ms(const struct store *store);
/* Under the store's lock: starts a new head. */
bool store_rotate(struct store *store, const struct purge *purge);
/* Notes whether writing works, and logs when that changes. */
void store_note_write(struct store *store, enum tm_status status, const struct tm_error *err);
enum tm_status setting_get(sqlite3 *sql, const char *name, int64_t *value, struct tm_error *err); /* 0 if unset */
enum tm_status setting_put(sqlite3 *sql, const char *name, int64_t value, struct tm_error *err);

#define SETTING_SEALED_HEAD "sealed_head"
#define SETTING_TRUSTED_NOW "trusted_now_ms"

/* load.c: fills a new store from its file. */
enum tm_status store_load(struct store *store, struct tm_error *err);
