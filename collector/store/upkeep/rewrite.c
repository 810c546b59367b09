#include "collector/store/upkeep/rewrite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/store/read/series_merge.h"
#include "collector/store/segment/segment_writer.h"
#include "collector/store/state/settings.h"
#include "common/base/log.h"

enum {
    SAMPLES_BETWEEN_PAUSES = 4000000,
    /* A segment is rewritten once it reaches this share of the retention past the cutoff: so at most 8 times. */
    RETENTION_SHARE = 8,
};

struct replacement {
    struct view *sources;
    struct segment *segment;
    struct losses losses; /* that the commit is to record */
    bool spares_descriptions;
};

bool rewrite_is_due(const struct upkeep *upkeep, struct store_range span)
{
    int64_t retention_ms = upkeep->store->limits.retention_ms.enforced;
    int64_t cutoff_ms = state_kept_from_ms(upkeep->store);
    if (!retention_ms || span.from_ms >= cutoff_ms)
        return false;
    double stretch_ms = (double)retention_ms;
    if (upkeep->is_disk_full)
        stretch_ms = TM_MIN(stretch_ms, (double)span.to_ms - (double)span.from_ms);
    return span.to_ms < cutoff_ms || (double)cutoff_ms - (double)span.from_ms > stretch_ms / RETENTION_SHARE;
}

static enum tm_status copy_series(struct upkeep *upkeep, struct series_merge *merge, struct segment_writer *writer,
                                  upkeep_step *meanwhile, struct tm_error *err)
{
    enum tm_status status;
    size_t since_pause = 0;
    for (struct tm_slice labels; (status = series_merge_next(merge, &labels, err)) == TM_OK;) {
        struct tm_points points;
        TM_TRY(series_merge_points(merge, NULL, &points, err));
        TM_TRY(segment_writer_add(writer, labels, points, err));
        if (meanwhile && upkeep->stopping)
            return tm_fail(err, TM_CANCELLED, "the store is closing");
        if (meanwhile && (since_pause += points.count) >= SAMPLES_BETWEEN_PAUSES) {
            TM_TRY(meanwhile(upkeep, err));
            since_pause = 0;
        }
    }
    return status == TM_NOT_FOUND ? segment_writer_finish(writer, err) : status;
}

/* SQLite reports a passing read error as damage, so blocks are given up only when a second try agrees. */
static enum tm_status give_up_blocks(struct upkeep *upkeep, struct replacement *replacement, struct tm_error *err)
{
    if (upkeep->doubted_head != replacement->segment->last_head) {
        upkeep->doubted_head = replacement->segment->last_head;
        return tm_fail(err, TM_CORRUPT, "a block could not be read");
    }
    for (size_t i = 0; i < replacement->sources->segment_count; i++) {
        const struct segment *source = replacement->sources->segments[i];
        struct loss loss = {.found_ms = tm_wall_ms(upkeep->store->options.clock), .span = source->span};
        loss.span.to_ms = TM_MIN(loss.span.to_ms, loss.found_ms + STORE_MAX_FUTURE_MS);
        snprintf(loss.what, sizeof loss.what, "damaged blocks of segment %" PRId64, source->id);
        if (source->damaged_part && !losses_add(&replacement->losses, loss))
            return tm_fail_memory(err);
    }
    return TM_OK;
}

static enum tm_status write_parts(struct upkeep *upkeep, struct rewrite rewrite, struct replacement *replacement,
                                  struct tm_error *err)
{
    struct store *store = upkeep->store;
    struct store_range kept = {TM_MAX(rewrite.floor_ms, state_kept_from_ms(store)), INT64_MAX};
    struct series_merge merge = {0};
    struct segment_writer *writer = segment_writer_new(store->db, replacement->segment);
    enum tm_status status =
        writer ? series_merge_open(&merge, store, replacement->sources, (struct selector){0}, kept, err)
               : tm_fail_memory(err);
    if (status == TM_OK)
        status = copy_series(upkeep, &merge, writer, rewrite.meanwhile, err);
    if (status == TM_OK && merge.reading.damaged)
        status = give_up_blocks(upkeep, replacement, err);
    series_merge_close(&merge);
    segment_writer_free(writer);
    return status;
}

/* Also makes room for its new losses among the store's. */
static bool gather_losses(struct store *store, struct replacement *replacement)
{
    struct losses *known = &store->losses;
    pthread_mutex_lock(&store->lock);
    bool has_room = TM_RESERVE(known->items, known->capacity, known->count + replacement->losses.count);
    for (size_t i = 0; has_room && replacement->sources->head_count && i < known->count; i++)
        if (known->items[i].unsealed_head == replacement->segment->last_head)
            has_room = losses_add(&replacement->losses, known->items[i]);
    pthread_mutex_unlock(&store->lock);
    return has_room;
}

static enum tm_status swap_rows(sqlite3 *sql, void *context, struct tm_error *err)
{
    const struct replacement *replacement = context;
    const struct view *sources = replacement->sources;
    const struct segment *segment = replacement->segment;
    /* By heads and not by ids, so that it also clears up after a swap that was stored but could not be published. */
    int64_t first_head = sources->head_count ? segment->last_head : sources->segments[0]->last_head;
    TM_TRY(segment_delete(sql, first_head, segment->last_head, replacement->spares_descriptions, err));
    if (segment->series)
        TM_TRY(segment_insert(sql, segment, err));
    for (size_t i = 0; i < replacement->losses.count; i++)
        TM_TRY(loss_insert(sql, &replacement->losses.items[i], err));
    return sources->head_count ? setting_put(sql, SETTING_SEALED_HEAD, segment->last_head, err) : TM_OK;
}

static enum tm_status commit(struct store *store, struct replacement *replacement, struct tm_error *err)
{
    if (!gather_losses(store, replacement))
        return tm_fail_memory(err);
    enum tm_status status = db_write(store->db, swap_rows, replacement, err);
    /* One on a damaged page cannot be deleted, but nor can a salvage find it. */
    if ((replacement->spares_descriptions = status == TM_CORRUPT))
        status = db_write(store->db, swap_rows, replacement, err);
    TM_TRY(status);
    for (size_t i = 0; i < replacement->losses.count; i++) {
        struct loss loss = replacement->losses.items[i];
        tm_log("the samples in %s are lost for good", loss.what);
        pthread_mutex_lock(&store->lock);
        if (!loss.unsealed_head)
            losses_add(&store->losses, loss);
        pthread_mutex_unlock(&store->lock);
    }
    return TM_OK;
}

static enum tm_status publish(struct upkeep *upkeep, struct replacement *replacement, size_t place,
                              struct tm_error *err)
{
    struct store *store = upkeep->store;
    const struct view *sources = replacement->sources;
    if (!TM_RESERVE(upkeep->retired, upkeep->retired_capacity, upkeep->retired_count + sources->segment_count))
        return tm_fail_memory(err);
    TM_TRY(commit(store, replacement, err));

    struct view_change change = {.first_segment = place,
                                 .old_segments = sources->segment_count,
                                 .new_segment = replacement->segment->series ? replacement->segment : NULL,
                                 .drop_oldest_head = sources->head_count > 0};
    pthread_mutex_lock(&store->lock);
    bool published = state_publish(store, &change);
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

enum tm_status rewrite_run(struct upkeep *upkeep, struct rewrite rewrite, struct tm_error *err)
{
    const struct view *sources = rewrite.sources;
    int64_t last_head =
        sources->head_count ? sources->heads[0]->number : sources->segments[sources->segment_count - 1]->last_head;
    struct replacement replacement = {.sources = view_new(sources),
                                      .segment = segment_new(upkeep->next_segment_id++, last_head)};
    enum tm_status status = replacement.sources && replacement.segment ? write_parts(upkeep, rewrite, &replacement, err)
                                                                       : tm_fail_memory(err);
    if (status == TM_OK)
        status = publish(upkeep, &replacement, rewrite.place, err);
    upkeep->has_garbage |= status != TM_OK;
    view_release(replacement.sources);
    segment_release(replacement.segment);
    free(replacement.losses.items);
    return status;
}
