/* head.h: the samples that are in the journal but not yet in a segment.
 *
 * One head takes pushes until it is due. Then a new one starts with an empty catalog, which is how series that have
 * ended are forgotten, and the old one is sealed once its last batch is in.
 * Threads: one adds samples; any number read, and hold the lock only to note how far each series has come. */
#pragma once

#include <pthread.h>

#include "collector/store/format/range.h"
#include "collector/store/format/row.h"
#include "collector/store/head/catalog.h"
#include "collector/store/head/coalesce.h"
#include "collector/store/head/outcome.h"
#include "collector/store/head/stream.h"

/* What few series need. */
struct track_extra {
    struct stream late; /* in order of arrival */
    int64_t latest_late_ms;
    struct tm_sample earlier[COALESCE_KEEPS - 1]; /* what the open window keeps besides the newest */
    size_t earlier_count;
};

/* One series. In order of time: settled, extra->earlier, newest. */
struct track {
    struct stream settled;
    struct tm_sample newest;
    int64_t oldest_ms;
    uint32_t extra; /* in `pieces`, or 0 */
    bool has_newest;
    bool varies; /* it has had two values; only meaningful without an extra */
};

struct head_size {
    size_t series;
    size_t samples;
    size_t sample_bytes;
    struct store_range span;
};

struct head {
    atomic_int references;
    int64_t number;
    struct catalog *catalog;

    /* The store's, under its lock. */
    size_t open_batches;
    /* The journal's, on the writer thread. */
    size_t journalled_series;

    pthread_mutex_t lock;
    struct head_size size;
    int64_t *group_newest_ms; /* for each of the catalog's groups of series */
    size_t group_capacity;
    struct slab tracks; /* by series number */
    struct slab pieces;
};

/* With one reference. */
struct head *head_new(int64_t number);
void head_release(struct head *head); /* Accepts NULL. */
struct head_size head_size(struct head *head);

/* Once a batch is on disk it must not fail, so this gets the memory first: for series numbers below `series`, and for
 * `samples` more samples. */
bool head_reserve(struct head *head, size_t series, size_t samples);
/* Adds one push, whose samples are in order of time within each series, and counts them into *outcome.
 * It reorders the samples. `now_ms` is when the push was committed. */
void head_add(struct head *head, struct row_sample *samples, size_t count, int64_t interval_ms, int64_t now_ms,
              struct store_outcome *outcome);
/* Whether the series has a sample from before this time, and none from it on. */
bool head_is_continued_by(struct head *head, const struct row_sample *sample);
/* Under the lock. The groups that have a sample from this time on. */
void head_find_groups(const struct head *head, int64_t from_ms, struct catalog_groups *out);
/* Whether its span overlaps the range. It also finds the groups for that. */
bool head_may_have(struct head *head, struct store_range range, struct catalog_groups *groups);
/* As catalog_list_labels, among the series whose span of time overlaps the range. */
enum tm_status head_list_labels(struct head *head, const struct filter *filter, struct store_range range,
                                struct label_harvest harvest, struct tm_error *err);
/* How many series have a sample within the lookback of the newest series' own. */
size_t head_count_live(struct head *head);

static inline struct track *head_track(const struct head *head, size_t number)
{
    return slab_at(&head->tracks, (uint32_t)((number + 1) * (sizeof(struct track) / SLAB_UNIT)));
}
