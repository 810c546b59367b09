/* worker.h: what the steps of the upkeep remember between rounds. */
#pragma once

#include "collector/store/state/state.h"
#include "collector/store/upkeep/disk_trend.h"

struct upkeep {
    struct store *store;
    pthread_t thread;
    bool has_thread;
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
    int64_t damaged_part; /* as it is stored */
    bool logged_stuck_rows;
    bool has_described_segments;

    bool is_disk_full;
    struct disk_trend disk_trend;
    bool logged_grace;
    bool logged_excess;

    int64_t merge_after_ms; /* monotonic, as are the next two */
    int64_t save_after_ms;
    int64_t head_began_ms;
    int64_t watched_head;
    size_t series_at_census;
};

typedef enum tm_status upkeep_step(struct upkeep *upkeep, struct tm_error *err);
