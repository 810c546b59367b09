#include "collector/store/store.h"

#include <stdlib.h>

#include "collector/store/journal/journal.h"
#include "collector/store/upkeep/upkeep.h"
#include "common/base/log.h"

enum tm_status setting_get(sqlite3 *sql, const char *name, int64_t *value, struct tm_error *err)
{
    sqlite3_stmt *stmt = NULL;
    TM_TRY(db_prepare(sql, &stmt, err, "SELECT value FROM setting WHERE name = ?", "t", name));
    enum tm_status status = db_step(stmt, err);
    *value = status == TM_OK ? sqlite3_column_int64(stmt, 0) : 0;
    return db_finish(stmt, status);
}

enum tm_status setting_put(sqlite3 *sql, const char *name, int64_t value, struct tm_error *err)
{
    return db_run(sql, err, "REPLACE INTO setting VALUES (?, ?)", "ti", name, value);
}

int64_t store_cutoff_ms(const struct store *store)
{
    if (!store->options.retention_ms)
        return INT64_MIN;
    return TM_MIN(tm_wall_ms(store->options.clock), (int64_t)store->trusted_now_ms) - store->options.retention_ms;
}

static void store_free(struct store *store)
{
    view_release(store->view);
    for (size_t i = 0; i < store->feed_count; i++)
        free(store->feeds[i].name);
    free(store->feeds);
    free(store->spans);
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

void store_note_write(struct store *store, enum tm_status status, const struct tm_error *err)
{
    pthread_mutex_lock(&store->lock);
    bool changed = store->failing != (status != TM_OK);
    store->failing = status != TM_OK;
    if (status != TM_OK)
        store->failure = *err;
    pthread_mutex_unlock(&store->lock);
    if (changed && status != TM_OK)
        tm_log("cannot store samples, so pushes are refused for now: %s", err->message);
    else if (changed)
        tm_log("storing samples again");
}

enum tm_status store_ready(struct store *store, struct tm_error *err)
{
    pthread_mutex_lock(&store->lock);
    enum tm_status status =
        store->failing ? tm_fail(err, TM_IO, "cannot store samples: %s", store->failure.message) : TM_OK;
    pthread_mutex_unlock(&store->lock);
    return status;
}

struct store_health store_health(struct store *store)
{
    struct store_health health = {.disk_free_bytes = db_disk_room(store->db),
                                  .damaged_places = store->counters.damaged};
    health.is_refusing = store_ready(store, &health.refusal) != TM_OK;
    return health;
}

int64_t store_damage_count(const struct store *store)
{
    return store->counters.damaged;
}

bool store_rotate(struct store *store, const struct purge *purge)
{
    struct head *head = head_new(store->view->heads[store->view->head_count - 1]->number + 1);
    bool rotated = head && view_publish(store, &(struct view_change){.new_head = head, .new_purge = purge});
    head_release(head);
    return rotated;
}

struct purging {
    struct store *store;
    struct tm_slice pair;
};

/* The new head divides what is purged from what comes later. The purge counts as an open batch of the old one, so
 * that no seal applies it before it is stored. */
static enum tm_status purge_on_writer(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct purging *purging = context;
    struct store *store = purging->store;
    pthread_mutex_lock(&store->lock);
    struct head *head = store->view->heads[store->view->head_count - 1];
    struct purge purge = {head->number, purging->pair};
    bool rotated = store_rotate(store, &purge);
    head->open_batches++;
    pthread_mutex_unlock(&store->lock);

    enum tm_status status = rotated
                                ? db_run(sql, err, "INSERT INTO purge VALUES (?, ?)", "ib", purge.last_head, purge.pair)
                                : tm_fail_memory(err);

    pthread_mutex_lock(&store->lock);
    if (rotated && status != TM_OK)
        view_publish(store, &(struct view_change){.drop_purge = purge.last_head});
    head->open_batches--;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    return status;
}

enum tm_status store_purge(struct store *store, struct label label, struct tm_error *err)
{
    if (!label.value.len)
        return tm_fail(err, TM_INVALID, "a purge needs a label with a value");
    struct tm_buffer pair = {0};
    labels_add(&pair, label);
    enum tm_status status =
        pair.failed ? tm_fail_memory(err)
                    : db_on_writer(store->db, purge_on_writer, &(struct purging){store, tm_buffer_slice(&pair)}, err);
    tm_buffer_free(&pair);
    return status;
}
