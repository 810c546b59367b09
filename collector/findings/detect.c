#include "collector/findings/detect.h"

#include "collector/findings/lifecycle.h"
#include "collector/findings/retired.h"
#include "collector/fleet/roster.h"

static enum tm_status welcome_back(struct db *db, const struct detection *detection, struct tm_error *err)
{
    struct fleet fleet = {.reader = {.history = detection->history,
                                     .now_ms = detection->times.now_ms,
                                     .deadline_ms = tm_monotonic_ms(NULL) + TM_MINUTES(1)}};
    struct retired_hosts retired = {0};
    reader_check(&fleet.reader, retired_load(db, &fleet.reader.arena, &retired, err), err);
    struct roster roster =
        retired.count ? roster_read(&fleet, (struct roster_request){.start_ms = fleet.reader.now_ms - TM_DAYS(1)})
                      : (struct roster){0};
    for (size_t i = 0; i < retired.count; i++) {
        const struct roster_host *host = roster_find(roster, retired.items[i].name);
        if (host && host->last_seen_ms > retired.items[i].retired_ms)
            reader_check(&fleet.reader, retired_remove(db, retired.items[i], err), err);
    }
    return fleet_close(&fleet, err);
}

static enum tm_status store_kind(struct db *db, enum finding_kind kind, struct sightings *sightings, int64_t now_ms,
                                 int64_t hold_ms, struct tm_error *err)
{
    struct finding_list open, seen = {sightings->of_kind[kind].items, 0};
    struct retired_hosts retired;
    TM_TRY(retired_load(db, &sightings->arena, &retired, err));
    for (size_t i = 0; i < sightings->of_kind[kind].count; i++)
        if (!retired_since_ms(retired, labels_get(seen.items[i].labels, TM_SLICE(LABEL_HOST))))
            seen.items[seen.count++] = seen.items[i];
    TM_TRY(records_load_kind(db, kind, &sightings->arena, &open, err));
    finding_list_sort_unique(&open);
    if (open.count + seen.count == 0)
        return TM_OK;
    struct finding_change *changes = TM_NEW(&sightings->arena, struct finding_change, open.count + seen.count);
    if (!changes)
        return tm_fail_memory(err);
    return records_store(db, changes, lifecycle_compare(open, seen, now_ms, hold_ms, changes), err);
}

enum tm_status detect_and_store(struct db *db, struct detection detection, int64_t hold_ms,
                                pthread_mutex_t *records_lock, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct sightings sightings = {0};
    enum tm_status status = welcome_back(db, &detection, err);
    if (status == TM_OK)
        status = records_load_open(db, &arena, &detection.open, err);
    enum tm_status detected = status == TM_OK ? detect_all(&detection, &sightings, err) : status;
    pthread_mutex_lock(records_lock);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS && status == TM_OK; kind++)
        if (!sightings.failed[kind])
            status = store_kind(db, kind, &sightings, detection.times.now_ms, hold_ms, err);
    pthread_mutex_unlock(records_lock);
    sightings_free(&sightings);
    tm_arena_free(&arena);
    return status == TM_OK ? detected : status;
}
