#include "collector/store/upkeep/upkeep.h"

#include <stdlib.h>

#include "collector/store/journal/feed_cursors.h"
#include "collector/store/state/settings.h"
#include "collector/store/upkeep/expire.h"
#include "collector/store/upkeep/merge.h"
#include "collector/store/upkeep/reclaim.h"
#include "collector/store/upkeep/seal.h"
#include "collector/store/upkeep/watch.h"
#include "common/base/log.h"

enum { TICK_MS = 1000 };

static enum tm_status limit_feeds(struct upkeep *upkeep, struct tm_error *err)
{
    return feed_cursors_limit(upkeep->store, err);
}

static enum tm_status describe_all(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct view *view = context;
    for (size_t i = 0; i < view->segment_count; i++)
        TM_TRY(segment_describe(sql, view->segments[i], err));
    return TM_OK;
}

/* This completes the migration of a file of format 5. With damage in the way, a salvage will. */
static enum tm_status describe_segments(struct upkeep *upkeep, struct tm_error *err)
{
    if (upkeep->has_described_segments)
        return TM_OK;
    struct view *view = state_acquire_view(upkeep->store);
    enum tm_status status = db_write(upkeep->store->db, describe_all, view, err);
    view_release(view);
    upkeep->has_described_segments = status == TM_OK || status == TM_CORRUPT;
    return upkeep->has_described_segments ? TM_OK : status;
}

/* One step's failure must not stop the others: on a full disk, expiry is the cure. */
enum tm_status upkeep_run_round(struct upkeep *upkeep, bool always_seal, struct tm_error *err)
{
    upkeep_step *const steps[] = {watch_time,
                                  describe_segments,
                                  always_seal ? seal_now : seal_if_due,
                                  watch_grace,
                                  limit_feeds,
                                  reclaim_rows,
                                  expire_old,
                                  expire_purged,
                                  expire_excess,
                                  merge_where_worth_it,
                                  reclaim_pages,
                                  watch_damage,
                                  watch_disk};
    enum tm_status status = TM_OK;
    pthread_mutex_lock(&upkeep->working);
    for (size_t i = 0; i < TM_COUNT(steps) && !upkeep->stopping; i++) {
        enum tm_status next = steps[i](upkeep, status == TM_OK ? err : NULL);
        status = status == TM_OK ? next : status;
    }
    pthread_mutex_unlock(&upkeep->working);
    return status;
}

static void *run_rounds(void *context)
{
    struct upkeep *upkeep = context;
    struct store *store = upkeep->store;
    for (bool was_failing = false; !upkeep->stopping;) {
        struct tm_error err;
        bool failing = upkeep_run_round(upkeep, false, &err) != TM_OK && !upkeep->stopping;
        if (failing && !was_failing)
            tm_log("upkeep of the database failed, and is tried again: %s", err.message);
        was_failing = failing;

        pthread_mutex_lock(&store->lock);
        bool can_seal = store->view->head_count > 1 && store->view->heads[0]->open_batches == 0;
        if (!upkeep->stopping && (failing || !(store->upkeep_is_woken || can_seal)))
            tm_cond_wait_ms(&store->changed, &store->lock, TICK_MS);
        store->upkeep_is_woken = failing; /* so that commits do not cut the wait short */
        pthread_mutex_unlock(&store->lock);
    }
    return NULL;
}

static enum tm_status load_worker(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct upkeep *upkeep = context;
    int64_t last_part = 0;
    int64_t last_segment = 0;
    TM_TRY(db_integer(sql, "SELECT max(id) FROM part", &last_part, err));
    TM_TRY(db_integer(sql, "SELECT max(id) FROM segment", &last_segment, err));
    upkeep->next_segment_id = TM_MAX(last_part >> SEGMENT_PART_BITS, last_segment) + 1;
    return setting_get(sql, SETTING_DAMAGED_PART, &upkeep->damaged_part, err);
}

enum tm_status upkeep_start(struct store *store, struct tm_error *err)
{
    struct upkeep *upkeep = store->upkeep = malloc(sizeof *upkeep);
    if (!upkeep)
        return tm_fail_memory(err);
    *upkeep = (struct upkeep){.store = store, .has_garbage = true};
    pthread_mutex_init(&upkeep->working, NULL);
    TM_TRY(db_read(store->db, load_worker, upkeep, err));
    /* Before the first push. If they fail, the collector must still start, and the next round tries again. */
    watch_time(upkeep, NULL);
    watch_disk(upkeep, NULL);
    if (store->options.no_upkeep)
        return TM_OK;
    int code = pthread_create(&upkeep->thread, NULL, run_rounds, upkeep);
    upkeep->has_thread = code == 0;
    return code == 0 ? TM_OK : tm_fail(err, TM_IO, "start the upkeep thread: %s", strerror(code));
}

static enum tm_status last_round(struct upkeep *upkeep, struct tm_error *err)
{
    upkeep->save_after_ms = 0;
    TM_TRY(watch_time(upkeep, err));
    TM_TRY(describe_segments(upkeep, err));
    TM_TRY(watch_damage(upkeep, err));
    TM_TRY(seal_now(upkeep, err));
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
