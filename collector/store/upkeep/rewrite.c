/* compact.c: makes segments: from a head (a seal), from several segments (a merge), or from one, less what has expired.
 */
#include <malloc.h>

#include "collector/store/upkeep/upkeep.h"

enum {
    MERGE_WIDTH = 8,
    MAX_MERGE_WIDTH = 32,
    LEAST_GAIN = 4,
    LEAST_GAIN_AT_A_LIMIT = 2,
    /* A reader decodes a series' whole column of times, so these bound the cost of a short query. */
    MAX_USUAL_SAMPLES = 20000,
    MAX_LONGEST_SAMPLES = 2000000,
    /* The index is built in memory. Where labels churn, this keeps that in proportion to one head's. */
    INDEX_PAGES_ALWAYS_ALLOWED = 128,
    MAX_SEGMENT_BYTES = 1 << 30,
    SPARE_DISK_BYTES = 16 << 20,
    MERGE_RETRY_MS = 60 * 1000,
    SAMPLES_BETWEEN_PAUSES = 4000000,
};

struct replacement {
    struct view *sources;
    struct segment *segment;
};

static enum tm_status copy_series(struct upkeep *upkeep, struct store_scan *scan, struct segment_writer *writer,
                                  bool may_pause, struct tm_error *err)
{
    enum tm_status status;
    size_t since_pause = 0;
    for (struct tm_slice labels; (status = store_scan_next(scan, &labels, err)) == TM_OK;) {
        struct tm_points points;
        TM_TRY(store_scan_points(scan, NULL, &points, err));
        TM_TRY(segment_writer_add(writer, labels, points, err));
        if (may_pause && upkeep->stopping)
            return tm_fail(err, TM_CANCELLED, "the store is closing");
        if (may_pause && (since_pause += points.count) >= SAMPLES_BETWEEN_PAUSES) {
            TM_TRY(upkeep_seal_if_due(upkeep, err));
            since_pause = 0;
        }
    }
    return status == TM_NOT_FOUND ? segment_writer_finish(writer, err) : status;
}

static enum tm_status write_parts(struct upkeep *upkeep, const struct replacement *replacement, int64_t floor_ms,
                                  struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct store_scan *scan = NULL;
    struct segment_writer *writer = segment_writer_new(store->db, replacement->segment);
    enum tm_status status = writer ? scan_view(store, replacement->sources, (struct selector){0},
                                               (struct store_range){floor_ms, INT64_MAX}, &scan, err)
                                   : tm_fail_memory(err);
    if (status == TM_OK)
        status = copy_series(upkeep, scan, writer, replacement->sources->head_count == 0, err);
    /* SQLite reports a passing read error as damage, so a block is given up only when a second try agrees. */
    if (status == TM_OK && store_scan_damaged(scan) && upkeep->doubted_head != replacement->segment->last_head) {
        upkeep->doubted_head = replacement->segment->last_head;
        status = tm_fail(err, TM_CORRUPT, "a block could not be read");
    }
    store_scan_close(scan);
    segment_writer_free(writer);
    return status;
}

static enum tm_status swap_rows(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct replacement *replacement = context;
    const struct view *sources = replacement->sources;
    const struct segment *segment = replacement->segment;
    /* By heads and not by ids, so that it also clears up after a swap that was stored but could not be published. */
    int64_t first_head = sources->head_count ? segment->last_head : sources->segments[0]->last_head;
    TM_TRY(
        db_run(sql, err, "DELETE FROM segment WHERE last_head BETWEEN ? AND ?", "ii", first_head, segment->last_head));
    if (segment->series)
        TM_TRY(segment_insert(sql, segment, err));
    return sources->head_count ? setting_put(sql, SETTING_SEALED_HEAD, segment->last_head, err) : TM_OK;
}

static enum tm_status publish(struct upkeep *upkeep, const struct replacement *replacement, size_t first,
                              struct tm_error *err)
{
    struct store *store = upkeep->store;
    const struct view *sources = replacement->sources;
    if (!TM_RESERVE(upkeep->retired, upkeep->retired_capacity, upkeep->retired_count + sources->segment_count))
        return tm_fail_memory(err);
    TM_TRY(db_write(store->db, swap_rows, (void *)replacement, err));

    struct view_change change = {.first_segment = first,
                                 .old_segments = sources->segment_count,
                                 .new_segment = replacement->segment->series ? replacement->segment : NULL,
                                 .drop_oldest_head = sources->head_count > 0};
    pthread_mutex_lock(&store->lock);
    bool published = view_publish(store, &change);
    if (published && sources->head_count)
        store->sealed_head = replacement->segment->last_head;
    pthread_mutex_unlock(&store->lock);

    /* If the view still has the old segments, both their parts and the new one's must be kept from the sweep. */
    upkeep->must_not_sweep |= !published;
    for (size_t i = 0; published && i < sources->segment_count; i++) {
        sources->segments[i]->references++;
        upkeep->retired[upkeep->retired_count++] = sources->segments[i];
    }
    return published ? TM_OK : tm_fail_memory(err);
}

/* `sources` is a head or some segments, with the purges, of a view that the caller holds. */
static enum tm_status replace(struct upkeep *upkeep, const struct view *sources, size_t first, int64_t floor_ms,
                              struct tm_error *err)
{
    int64_t last_head =
        sources->head_count ? sources->heads[0]->number : sources->segments[sources->segment_count - 1]->last_head;
    struct replacement replacement = {view_new(sources), segment_new(upkeep->next_segment_id++, last_head)};
    enum tm_status status = replacement.sources && replacement.segment
                                ? write_parts(upkeep, &replacement, floor_ms, err)
                                : tm_fail_memory(err);
    if (status == TM_OK)
        status = publish(upkeep, &replacement, first, err);
    upkeep->has_garbage |= status != TM_OK;
    view_release(replacement.sources);
    segment_release(replacement.segment);
    return status;
}

static bool oldest_head_is_finished(struct store *store, bool wait)
{
    pthread_mutex_lock(&store->lock);
    while (wait && store->view->head_count > 1 && store->view->heads[0]->open_batches)
        pthread_cond_wait(&store->changed, &store->lock);
    bool finished = store->view->head_count > 1 && store->view->heads[0]->open_batches == 0;
    pthread_mutex_unlock(&store->lock);
    return finished;
}

enum tm_status compact_seal(struct upkeep *upkeep, bool wait, struct tm_error *err)
{
    struct store *store = upkeep->store;
    while (oldest_head_is_finished(store, wait)) {
        struct view *view = view_acquire(store);
        catalog_finish(view->heads[0]->catalog);
        struct view sources = {
            .heads = view->heads, .head_count = 1, .purges = view->purges, .purge_count = view->purge_count};
        enum tm_status status = replace(upkeep, &sources, view->segment_count, INT64_MIN, err);
        view_release(view);
        if (status != TM_OK)
            return tm_wrap(err, status, "seal");
        store->counters.seals++;
        malloc_trim(0);
    }
    return TM_OK;
}

enum tm_status compact_rewrite(struct upkeep *upkeep, size_t first, size_t count, int64_t floor_ms,
                               struct tm_error *err)
{
    struct view *view = view_acquire(upkeep->store);
    /* A copy, as the whole view would keep the heads in memory that are sealed meanwhile. */
    struct view *sources = view_new(&(struct view){.segments = view->segments + first,
                                                   .segment_count = count,
                                                   .purges = view->purges,
                                                   .purge_count = view->purge_count});
    view_release(view);
    enum tm_status status = sources ? replace(upkeep, sources, first, floor_ms, err) : tm_fail_memory(err);
    view_release(sources);
    return status;
}

/* How many segments from `first` on to merge, or 0. The result must be several times its largest source, so that each
 * sample is rewritten only a few times in its life. */
static size_t merge_width(const struct store *store, const struct view *view, size_t first)
{
    int64_t max_bytes =
        store->options.max_bytes ? TM_MIN(store->options.max_bytes / 8, MAX_SEGMENT_BYTES) : MAX_SEGMENT_BYTES;
    size_t max_pages =
        TM_MAX(INDEX_PAGES_ALWAYS_ALLOWED, MERGE_WIDTH * view->segments[view->segment_count - 1]->page_count);
    size_t pages = 0;
    int64_t bytes = 0;
    int64_t largest = 0;
    int64_t usual = 0;
    int64_t longest = 0;
    for (size_t width = 0; first + width < view->segment_count; width++) {
        const struct segment *segment = view->segments[first + width];
        usual += segment->samples / TM_MAX(segment->series, 1);
        longest += segment->longest;
        pages += segment->page_count;
        if (bytes + segment->bytes > max_bytes || usual > MAX_USUAL_SAMPLES || longest > MAX_LONGEST_SAMPLES ||
            pages > max_pages || width == MAX_MERGE_WIDTH)
            return width > 1 && largest * LEAST_GAIN_AT_A_LIMIT <= bytes ? width : 0;
        bytes += segment->bytes;
        largest = TM_MAX(largest, segment->bytes);
        if (width + 1 >= MERGE_WIDTH && largest * LEAST_GAIN <= bytes)
            return width + 1;
    }
    return 0;
}

/* A merge only saves space in the end, so it must not take the room that pushes need. */
static enum tm_status has_room(struct store *store, int64_t bytes, bool *fits, struct tm_error *err)
{
    struct file_size size;
    TM_TRY(reclaim_measure(store->db, &size, err));
    *fits = db_disk_room(store->db) - SPARE_DISK_BYTES > bytes - size.free_bytes;
    return TM_OK;
}

enum tm_status compact_merge(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    while (tm_monotonic_ms(store->options.clock) >= upkeep->merge_after_ms) {
        struct view *view = view_acquire(store);
        size_t first = 0;
        size_t width = 0;
        while (first < view->segment_count && !(width = merge_width(store, view, first)))
            first++;
        int64_t bytes = 0;
        for (size_t i = first; i < first + width; i++)
            bytes += view->segments[i]->bytes;
        view_release(view);
        bool fits = false;
        if (width)
            TM_TRY(has_room(store, bytes, &fits, err));
        if (!fits)
            break;
        enum tm_status status = compact_rewrite(upkeep, first, width, INT64_MIN, err);
        if (status != TM_OK) {
            upkeep->merge_after_ms = tm_monotonic_ms(store->options.clock) + MERGE_RETRY_MS;
            return tm_wrap(err, status, "merge");
        }
        store->counters.merges++;
        malloc_trim(0);
        TM_TRY(reclaim_rows(upkeep, err));
    }
    return TM_OK;
}
