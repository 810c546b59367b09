/* state.h: what the rooms of the store share. */
#pragma once

#include "collector/store/state/clock_guard.h"
#include "collector/store/state/limits.h"
#include "collector/store/state/losses.h"
#include "collector/store/state/view.h"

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
    struct store_options options; /* its limits are only a request: `limits` has those in force */
    struct journal *journal;      /* NULL when read-only, as is the next */
    struct upkeep *upkeep;
    struct index_cache *index_cache;
    struct store_counters counters;
    struct clock_guard guard;
    struct limits limits;
    _Atomic int64_t closed_until_ms;  /* the latest time in the segments and in the heads before the last */
    _Atomic int64_t repeat_search_ns; /* monotonic: from when on repeats may be searched for again */
    _Atomic int64_t full_in_ms;
    _Atomic int64_t trim_bytes; /* what the end of the grace will free */

    /* Held for moments, and never across I/O. */
    pthread_mutex_t lock;
    pthread_cond_t changed; /* a head is due or has lost its last batch, or the store is closing */
    bool upkeep_is_woken;
    struct view *view;
    int64_t sealed_head; /* this one and all before are in segments */
    int64_t last_row;
    int64_t journal_bytes; /* a running total, which deleting rows does not lower */
    struct journal_span *spans;
    size_t span_count, span_capacity;
    struct feed_cursor *feeds;
    size_t feed_count;
    struct losses losses;
    bool failing;
    struct tm_error failure;
};

struct view *state_acquire_view(struct store *store);
/* Reads show no sample from before the first. Samples from before the second may be freed, which is never later. */
int64_t state_shown_from_ms(const struct store *store);
int64_t state_kept_from_ms(const struct store *store);
/* Notes whether writing works, and logs when that changes. */
void state_note_write(struct store *store, enum tm_status status, const struct tm_error *err);
enum tm_status state_check_writing(struct store *store, struct tm_error *err);
/* Whether the head has enough samples, or enough of the journal, to be sealed. */
bool state_head_is_full(struct store *store, struct head *head);

/* The rest is called under the store's lock. What returns false has changed nothing, for want of memory. */

bool state_publish(struct store *store, const struct view_change *change);
/* Starts a new head. `purge` may be NULL. */
bool state_rotate(struct store *store, const struct purge *purge);
/* The first makes room for what the second records. */
bool state_reserve_span(struct store *store);
void state_note_row(struct store *store, int64_t head, int64_t row, int64_t bytes);
