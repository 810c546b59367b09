#include "collector/store/upkeep/watch.h"

#include <math.h>
#include <stdio.h>

#include "collector/store/state/settings.h"
#include "collector/store/upkeep/reclaim.h"
#include "common/base/log.h"
#include "common/text/units.h"

enum { SAVE_EVERY_MS = 60 * 1000, PROBE_BYTES = 256 * 1024, RESERVE_STEP_BYTES = 1 << 20 };

static enum tm_status save_times(sqlite3 *sql, void *context, struct tm_error *err)
{
    struct store *store = context;
    TM_TRY(clock_guard_save(&store->guard, sql, err));
    return limits_save(&store->limits, sql, err);
}

enum tm_status watch_time(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    int64_t elapsed_ms = clock_guard_tick(&store->guard);
    if (store->limits.grace_left_ms) {
        bool is_short = disk_reserve_measure(db_reserve(store->db)).is_short;
        limits_tick(&store->limits, is_short ? store->limits.grace_left_ms : elapsed_ms);
        if (!store->limits.grace_left_ms)
            tm_log("the smaller limits are enforced from now on%s", is_short ? ", as the disk is nearly full" : "");
    }
    if (store->guard.ticked_ms < upkeep->save_after_ms)
        return TM_OK;
    TM_TRY(db_write(store->db, save_times, store, err));
    upkeep->save_after_ms = store->guard.ticked_ms + SAVE_EVERY_MS;
    return TM_OK;
}

/* Emptying the WAL may be all the room that there is to find. A large write then shows whether pushes would fit. */
static enum tm_status probe(sqlite3 *sql, void *context, struct tm_error *err)
{
    (void)context;
    db_rewind_wal(sql, NULL);
    TM_TRY(db_run(sql, err, "REPLACE INTO setting VALUES ('probe', randomblob(?))", "i", (int64_t)PROBE_BYTES));
    return db_exec(sql, "DELETE FROM setting WHERE name = 'probe'", err);
}

/* What the largest seal or rewrite may write before it frees anything. */
static int64_t largest_source_bytes(struct store *store)
{
    struct view *view = state_acquire_view(store);
    int64_t bytes = 0;
    for (size_t i = 0; i < view->segment_count; i++)
        bytes = TM_MAX(bytes, view->segments[i]->bytes);
    for (size_t i = 0; i < view->head_count; i++)
        bytes = TM_MAX(bytes, (int64_t)head_size(view->heads[i]).sample_bytes);
    view_release(view);
    return (bytes / RESERVE_STEP_BYTES + 1) * RESERVE_STEP_BYTES;
}

static enum tm_status follow_trend(struct upkeep *upkeep, int64_t spare_bytes, struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct file_size size;
    TM_TRY(reclaim_measure(store->db, &size, err));
    int64_t room_bytes = spare_bytes + size.free_bytes;
    /* A seal gives back about two thirds of what its journal took. */
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->span_count; i++)
        room_bytes += store->spans[i].head > store->sealed_head ? store->spans[i].bytes / 3 * 2 : 0;
    pthread_mutex_unlock(&store->lock);
    disk_trend_add(&upkeep->disk_trend, (struct disk_reading){tm_monotonic_ms(store->options.clock), room_bytes});
    int64_t max_bytes = store->limits.max_bytes.enforced;
    bool limit_comes_first = max_bytes && size.bytes < max_bytes && max_bytes - size.bytes < spare_bytes / 2;
    store->full_in_ms = limit_comes_first ? 0 : disk_trend_full_in_ms(&upkeep->disk_trend);
    return TM_OK;
}

enum tm_status watch_disk(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct disk_reserve *reserve = db_reserve(store->db);
    disk_reserve_refill(reserve, largest_source_bytes(store));
    struct disk_space space = disk_reserve_measure(reserve);
    upkeep->has_freed |= space.is_full && !upkeep->is_disk_full; /* so that the free pages are given back */
    upkeep->is_disk_full = space.is_full;
    struct tm_error refusal;
    if (disk_reserve_admit(reserve, 0, &refusal) != TM_OK)
        state_note_write(store, TM_IO, &refusal);
    else if (state_check_writing(store, NULL) != TM_OK && db_on_writer(store->db, probe, NULL, NULL) == TM_OK)
        state_note_write(store, TM_OK, NULL);
    return follow_trend(upkeep, space.spare_bytes, err);
}

static void log_shrinking(const struct store *store, const char *flag, struct tm_text wanted, struct tm_text enforced,
                          double bytes, const char *which)
{
    tm_log("%s is now %s, and was %s. After %s more of running, that frees about %s of history: %s. "
           "To keep it, start with the old value. To free it now, give --trim-now",
           flag, wanted.text, enforced.text, tm_human_duration(store->limits.grace_left_ms).text,
           tm_human_bytes(bytes).text, which);
}

enum tm_status watch_grace(struct upkeep *upkeep, struct tm_error *err)
{
    (void)err;
    struct store *store = upkeep->store;
    struct limits *limits = &store->limits;
    if (!limits->grace_left_ms) {
        store->trim_bytes = 0;
        return TM_OK;
    }
    struct view *view = state_acquire_view(store);
    int64_t shown_from_ms = state_shown_from_ms(store);
    double too_old = view_bytes_before(view, shown_from_ms) - view_bytes_before(view, state_kept_from_ms(store));
    double too_large = 0;
    if (limits->max_bytes.wanted != limits->max_bytes.enforced)
        too_large = TM_MAX(view_bytes_before(view, INT64_MAX) - (double)limits->max_bytes.wanted, 0);
    view_release(view);
    store->trim_bytes = (int64_t)ceil(TM_MAX(too_old, too_large));
    if (upkeep->logged_grace)
        return TM_OK;
    upkeep->logged_grace = true;
    /* Not "unlimited", as it may be that the file did not remember. */
    const struct tm_text larger = {"larger"};
    const struct store_limit *time = &limits->retention_ms;
    const struct store_limit *size = &limits->max_bytes;
    char older[80];
    snprintf(older, sizeof older, "the samples from before %s",
             tm_format_time(TM_MAX(shown_from_ms, 0) / 1000 * 1000).text);
    if (time->wanted != time->enforced)
        log_shrinking(store, "--retention", tm_human_duration(time->wanted),
                      time->enforced ? tm_human_duration(time->enforced) : larger, too_old, older);
    if (size->wanted != size->enforced)
        log_shrinking(store, "--max-db-size", tm_human_bytes((double)size->wanted),
                      size->enforced ? tm_human_bytes((double)size->enforced) : larger, too_large,
                      "the oldest samples");
    return TM_OK;
}

static enum tm_status save_damaged_part(sqlite3 *sql, void *id, struct tm_error *err)
{
    return setting_put(sql, SETTING_DAMAGED_PART, *(int64_t *)id, err);
}

/* A block that can be read again was not damaged, but met a passing fault. Returns the id of one that cannot, or 0. */
static int64_t find_damaged_part(struct store *store)
{
    struct view *view = state_acquire_view(store);
    struct tm_buffer bytes = {0};
    int64_t found = 0;
    for (size_t i = 0; i < view->segment_count && !found; i++) {
        struct segment *segment = view->segments[i];
        size_t part = (size_t)segment->damaged_part & SEGMENT_DESCRIPTION_PART;
        if (segment->damaged_part && segment_read_part(store->db, segment, part, &bytes, NULL) == TM_OK)
            segment->damaged_part = 0;
        found = segment->damaged_part;
    }
    tm_buffer_free(&bytes);
    view_release(view);
    return found;
}

static enum tm_status delete_losses(sqlite3 *sql, void *cutoff_ms, struct tm_error *err)
{
    return db_run(sql, err, "DELETE FROM loss WHERE to_ms < ?", "i", *(int64_t *)cutoff_ms);
}

static enum tm_status forget_expired_losses(struct store *store, struct tm_error *err)
{
    int64_t cutoff_ms = state_kept_from_ms(store);
    struct losses *losses = &store->losses;
    pthread_mutex_lock(&store->lock);
    size_t before = losses->count;
    for (size_t i = losses->count; i-- > 0;)
        if (losses->items[i].span.to_ms < cutoff_ms)
            losses->items[i] = losses->items[--losses->count];
    bool has_expired = losses->count < before;
    pthread_mutex_unlock(&store->lock);
    return has_expired ? db_write(store->db, delete_losses, &cutoff_ms, err) : TM_OK;
}

enum tm_status watch_damage(struct upkeep *upkeep, struct tm_error *err)
{
    struct store *store = upkeep->store;
    int64_t part = find_damaged_part(store);
    if (part != upkeep->damaged_part)
        TM_TRY(db_write(store->db, save_damaged_part, &part, err));
    upkeep->damaged_part = part;
    return forget_expired_losses(store, err);
}
