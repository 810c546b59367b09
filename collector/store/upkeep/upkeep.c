#include "collector/store/upkeep/upkeep.h"

#include <stdlib.h>

#include "common/base/log.h"

enum {
    TICK_MS = 1000,
    SAVE_TIME_EVERY_MS = 60 * 1000,
    HEAD_MAX_AGE_MS = 2 * 60 * 60 * 1000,
    HEAD_LEAST_BYTES = 8 << 20,
    /* Some 170 samples. Shorter chunks take more room on disk, and longer ones more memory. */
    HEAD_BYTES_A_SERIES = 256,
    CENSUS_LEAST_SERIES = 50000,
    SPELLINGS_A_SERIES = 4,
    PROBE_BYTES = 256 * 1024,
};

/* The start of 2026. A machine that boots in 1970 must not be held to that once its clock is set. */
#define FIRST_CREDIBLE_MS INT64_C(1767225600000)

static bool head_is_full(const struct store *store, struct head_size size)
{
    size_t usual = TM_MAX((size_t)HEAD_LEAST_BYTES, size.series * HEAD_BYTES_A_SERIES);
    return size.sample_bytes >= (store->options.head_bytes ? store->options.head_bytes : usual);
}

/* Under the store's lock. */
static bool journal_is_large(const struct store *store, const struct head *head)
{
    const struct journal_span *newest = store->span_count ? &store->spans[store->span_count - 1] : NULL;
    return store->options.max_bytes && newest && newest->head == head->number &&
           newest->bytes > store->options.max_bytes / 4;
}

void upkeep_note_growth(struct store *store, struct head *head)
{
    bool full = head_is_full(store, head_size(head));
    if (!full && !store->options.max_bytes)
        return;
    pthread_mutex_lock(&store->lock);
    if ((full || journal_is_large(store, head)) && store->upkeep && !store->upkeep->woken) {
        store->upkeep->woken = true;
        pthread_cond_broadcast(&store->changed);
    }
    pthread_mutex_unlock(&store->lock);
}

/* Whether most of the catalog is of no more use: series that have ended or were refused, or spellings never repeated.
 */
static bool head_is_cluttered(struct upkeep *upkeep, struct head *head)
{
    struct catalog_size size = catalog_size(head->catalog);
    if (size.spellings > size.series * SPELLINGS_A_SERIES + CENSUS_LEAST_SERIES)
        return true;
    size_t weight = TM_MAX(size.series, size.bytes / 1024); /* Long labels count for more. */
    if (weight < CENSUS_LEAST_SERIES || weight < upkeep->series_at_census + upkeep->series_at_census / 8)
        return false;
    /* The series of a push that is still being read have no samples yet. */
    pthread_mutex_lock(&upkeep->store->lock);
    bool is_filling = head->open_batches > 0;
    pthread_mutex_unlock(&upkeep->store->lock);
    size_t settled_series = is_filling ? head_size(head).series : size.series;
    upkeep->series_at_census = weight;
    return head_count_live(head) < settled_series / 2;
}

static bool head_is_due(struct upkeep *upkeep, struct head *head)
{
    struct store *store = upkeep->store;
    struct head_size size = head_size(head);
    int64_t now_ms = tm_monotonic_ms(store->options.clock);
    if (upkeep->watched_head != head->number)
        upkeep->series_at_census = 0;
    if (upkeep->watched_head != head->number || size.samples == 0)
        upkeep->head_began_ms = now_ms;
    upkeep->watched_head = head->number;

    pthread_mutex_lock(&store->lock);
    bool large = journal_is_large(store, head);
    pthread_mutex_unlock(&store->lock);
    return large || head_is_full(store, size) || now_ms - upkeep->head_began_ms >= HEAD_MAX_AGE_MS ||
           (size.samples && expiry_is_due(store, size.span)) || head_is_cluttered(upkeep, head);
}

static enum tm_status seal(struct upkeep *upkeep, bool always, struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct view *view = view_acquire(store);
    struct head *head = view->heads[view->head_count - 1];
    /* While seals fail, more heads would only hold the same labels again. */
    bool due = always ? catalog_size(head->catalog).series > 0 : view->head_count == 1 && head_is_due(upkeep, head);
    view_release(view);
    pthread_mutex_lock(&store->lock);
    bool rotated = !due || store_rotate(store, NULL);
    pthread_mutex_unlock(&store->lock);
    return rotated ? compact_seal(upkeep, always, err) : tm_fail_memory(err);
}

enum tm_status upkeep_seal_if_due(struct upkeep *upkeep, struct tm_error *err)
{
    return seal(upkeep, false, err);
}

static enum tm_status put_time(sqlite3 *sql, void *context, struct tm_error *err)
{
    return setting_put(sql, SETTING_TRUSTED_NOW, ((struct store *)context)->trusted_now_ms, err);
}

static enum tm_status advance_time(struct upkeep *upkeep, bool save, struct tm_error *err)
{
    struct store *store = upkeep->store;
    int64_t now_ms = tm_monotonic_ms(store->options.clock);
    int64_t trusted_ms =
        store->trusted_now_ms < FIRST_CREDIBLE_MS ? tm_wall_ms(store->options.clock) : store->trusted_now_ms;
    int64_t lag_ms = tm_wall_ms(store->options.clock) - trusted_ms;
    store->trusted_now_ms = trusted_ms + TM_MAX(0, TM_MIN(lag_ms, 2 * (now_ms - upkeep->ticked_ms)));
    upkeep->ticked_ms = now_ms;
    if (!save && now_ms - upkeep->time_saved_ms < SAVE_TIME_EVERY_MS)
        return TM_OK;
    upkeep->time_saved_ms = now_ms;
    return db_write(store->db, put_time, store, err);
}

/* Emptying the WAL may be all the room that there is to find. A large write then shows whether pushes would fit. */
static enum tm_status probe(sqlite3 *sql, void *context, struct tm_error *err)
{
    (void)context;
    sqlite3_wal_checkpoint_v2(sql, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    TM_TRY(db_run(sql, err, "REPLACE INTO setting VALUES ('probe', randomblob(?))", "i", (int64_t)PROBE_BYTES));
    return db_exec(sql, "DELETE FROM setting WHERE name = 'probe'", err);
}

static enum tm_status limit_feeds(struct upkeep *upkeep, struct tm_error *err)
{
    return feed_cursors_limit(upkeep->store, err);
}

/* One step's failure must not stop the others: on a full disk, expiry is the cure. */
static enum tm_status run_round(struct upkeep *upkeep, bool always_seal, struct tm_error *err)
{
    static enum tm_status (*const steps[])(struct upkeep *, struct tm_error *) = {
        limit_feeds, reclaim_rows, expire_old, expire_purged, expire_excess, compact_merge, reclaim_pages};
    struct store *store = upkeep->store;
    pthread_mutex_lock(&upkeep->working);
    enum tm_status status = advance_time(upkeep, false, err);
    enum tm_status next = seal(upkeep, always_seal, status == TM_OK ? err : NULL);
    status = status == TM_OK ? next : status;
    for (size_t i = 0; i < TM_COUNT(steps) && !upkeep->stopping; i++) {
        next = steps[i](upkeep, status == TM_OK ? err : NULL);
        status = status == TM_OK ? next : status;
    }
    if (store_ready(store, NULL) != TM_OK && db_on_writer(store->db, probe, NULL, NULL) == TM_OK)
        store_note_write(store, TM_OK, NULL);
    pthread_mutex_unlock(&upkeep->working);
    return status;
}

enum tm_status store_maintain(struct store *store, bool seal, struct tm_error *err)
{
    return run_round(store->upkeep, seal, err);
}

static void *run_rounds(void *context)
{
    struct upkeep *upkeep = context;
    struct store *store = upkeep->store;
    for (bool was_failing = false; !upkeep->stopping;) {
        struct tm_error err;
        bool failing = run_round(upkeep, false, &err) != TM_OK && !upkeep->stopping;
        if (failing && !was_failing)
            tm_log("upkeep of the database failed, and is tried again: %s", err.message);
        was_failing = failing;

        pthread_mutex_lock(&store->lock);
        bool can_seal = store->view->head_count > 1 && store->view->heads[0]->open_batches == 0;
        if (!upkeep->stopping && (failing || !(upkeep->woken || can_seal)))
            tm_cond_wait_ms(&store->changed, &store->lock, TICK_MS);
        upkeep->woken = failing; /* so that commits do not cut the wait short */
        pthread_mutex_unlock(&store->lock);
    }
    return NULL;
}

static enum tm_status find_next_segment(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct upkeep *upkeep = context;
    int64_t last_part = 0;
    int64_t last_segment = 0;
    TM_TRY(db_integer(sql, "SELECT max(id) FROM part", &last_part, err));
    TM_TRY(db_integer(sql, "SELECT max(id) FROM segment", &last_segment, err));
    upkeep->next_segment_id = TM_MAX(last_part >> SEGMENT_PART_BITS, last_segment) + 1;
    return TM_OK;
}

enum tm_status upkeep_start(struct store *store, struct tm_error *err)
{
    struct upkeep *upkeep = store->upkeep = malloc(sizeof *upkeep);
    if (!upkeep)
        return tm_fail_memory(err);
    int64_t now_ms = tm_monotonic_ms(store->options.clock);
    *upkeep = (struct upkeep){.store = store, .has_garbage = true, .ticked_ms = now_ms, .time_saved_ms = now_ms};
    pthread_mutex_init(&upkeep->working, NULL);
    TM_TRY(db_read(store->db, find_next_segment, upkeep, err));
    if (!store->trusted_now_ms) {
        store->trusted_now_ms = tm_wall_ms(store->options.clock);
        TM_TRY(advance_time(upkeep, true, err));
    }
    if (store->options.no_upkeep)
        return TM_OK;
    int code = pthread_create(&upkeep->thread, NULL, run_rounds, upkeep);
    upkeep->has_thread = code == 0;
    return code == 0 ? TM_OK : tm_fail(err, TM_IO, "start the upkeep thread: %s", strerror(code));
}

static enum tm_status last_round(struct upkeep *upkeep, struct tm_error *err)
{
    TM_TRY(advance_time(upkeep, true, err));
    TM_TRY(seal(upkeep, true, err));
    TM_TRY(reclaim_rows(upkeep, err));
    return reclaim_all_pages(upkeep->store->db, err);
}

void upkeep_stop(struct store *store, bool finish)
{
    struct upkeep *upkeep = store->upkeep;
    if (!upkeep)
        return;
    pthread_mutex_lock(&store->lock);
    upkeep->stopping = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    if (upkeep->has_thread)
        pthread_join(upkeep->thread, NULL);
    struct tm_error err;
    if (finish && last_round(upkeep, &err) != TM_OK)
        tm_log("the database was not tidied, but nothing is lost: %s", err.message);
    for (size_t i = 0; i < upkeep->retired_count; i++)
        segment_release(upkeep->retired[i]);
    free(upkeep->retired);
    pthread_mutex_destroy(&upkeep->working);
    free(upkeep);
    store->upkeep = NULL;
}
