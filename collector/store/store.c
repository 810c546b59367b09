#include "collector/store/store.h"

#include <stdlib.h>

#include "collector/store/journal/feed_cursors.h"
#include "collector/store/journal/journal.h"
#include "collector/store/load.h"
#include "collector/store/upkeep/upkeep.h"

static void store_free(struct store *store)
{
    view_release(store->view);
    for (size_t i = 0; i < store->feed_count; i++)
        free(store->feeds[i].name);
    free(store->feeds);
    free(store->spans);
    free(store->losses.items);
    index_cache_free(store->index_cache);
    pthread_cond_destroy(&store->changed);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static enum tm_status start_writing(struct store *store, struct tm_error *err)
{
    TM_TRY(feed_cursors_open(store, err));
    if (!(store->journal = journal_new(store)))
        return tm_fail_memory(err);
    return upkeep_start(store, err);
}

enum tm_status store_open(struct db *db, const struct store_options *options, struct store **out, struct tm_error *err)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store)
        return tm_fail_memory(err);
    store->db = db;
    store->options = *options;
    pthread_mutex_init(&store->lock, NULL);
    tm_cond_init(&store->changed);
    store->index_cache = index_cache_new();
    enum tm_status status = store->index_cache ? store_load(store, err) : tm_fail_memory(err);
    if (status == TM_OK && !db_is_read_only(db))
        status = start_writing(store, err);
    if (status != TM_OK) {
        journal_free(store->journal);
        upkeep_stop(store, false);
        store_free(store);
        return tm_wrap(err, status, "open the store");
    }
    *out = store;
    return TM_OK;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    journal_free(store->journal);
    upkeep_stop(store, true);
    store_free(store);
}

enum tm_status store_ready(struct store *store, struct tm_error *err)
{
    return state_check_writing(store, err);
}

struct store_health store_health(struct store *store)
{
    struct store_health health = {.disk_free_bytes = disk_reserve_measure(db_reserve(store->db)).spare_bytes,
                                  .full_in_ms = store->full_in_ms,
                                  .trim_bytes = store->trim_bytes};
    health.trim_in_ms = health.trim_bytes ? store->limits.grace_left_ms : 0;
    pthread_mutex_lock(&store->lock);
    if ((health.is_refusing = store->failing))
        health.refusal = store->failure;
    health.damaged_places = (int64_t)losses_within(&store->losses, RANGE_ALL);
    for (size_t i = 0; i < store->view->segment_count; i++)
        health.damaged_places += store->view->segments[i]->damaged_part != 0;
    pthread_mutex_unlock(&store->lock);
    return health;
}

int64_t store_now_ms(const struct store *store)
{
    return clock_guard_believed_ms(&store->guard);
}

enum tm_status store_maintain(struct store *store, bool seal, struct tm_error *err)
{
    return upkeep_run_round(store->upkeep, seal, err);
}

int64_t store_damage_count(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    size_t losses = losses_within(&store->losses, RANGE_ALL);
    pthread_mutex_unlock(&store->lock);
    return store->counters.damaged + (int64_t)losses;
}

struct purging {
    struct store *store;
    struct tm_slice hosts;
};

/* The new head divides what is purged from what comes later. The purge counts as an open batch of the old one, so
 * that no seal applies it before it is stored. */
static enum tm_status purge_on_writer(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct purging *purging = context;
    struct store *store = purging->store;
    pthread_mutex_lock(&store->lock);
    struct head *head = store->view->heads[store->view->head_count - 1];
    struct purge purge = {head->number, purging->hosts};
    bool rotated = state_rotate(store, &purge);
    head->open_batches++;
    pthread_mutex_unlock(&store->lock);

    enum tm_status status =
        rotated ? db_run(sql, err, "INSERT INTO purge VALUES (?, ?)", "ib", purge.last_head, purge.hosts)
                : tm_fail_memory(err);

    pthread_mutex_lock(&store->lock);
    if (rotated && status != TM_OK)
        state_publish(store, &(struct view_change){.drop_purge = purge.last_head});
    head->open_batches--;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    return status;
}

enum tm_status store_purge(struct store *store, struct tm_slice host, const struct tm_slice *relayed,
                           size_t relayed_count, struct tm_error *err)
{
    if (!host.len)
        return tm_fail(err, TM_INVALID, "a purge needs a host");
    struct tm_buffer hosts = {0};
    purge_write_hosts(host, relayed, relayed_count, &hosts);
    enum tm_status status =
        hosts.failed ? tm_fail_memory(err)
                     : db_on_writer(store->db, purge_on_writer, &(struct purging){store, tm_buffer_slice(&hosts)}, err);
    tm_buffer_free(&hosts);
    return status;
}
