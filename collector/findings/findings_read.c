/* The findings of a running collector, for routes. Open ones come from the ledger, so they show even when the disk
 * is too full to record them. */
#include "collector/findings/findings_state.h"
#include "collector/findings/records.h"
#include "common/base/map.h"

enum tm_status findings_mutes(struct findings *findings, struct tm_arena *arena, struct mute_list *out,
                              struct tm_error *err)
{
    return mutes_load(findings->db, findings_guarded_ms(findings), arena, out, err);
}

static enum tm_status copy_ledger(struct findings *findings, bool with_resolved, struct tm_arena *arena,
                                  struct finding_list *out, struct tm_error *err)
{
    pthread_mutex_lock(&findings->ledger_lock);
    enum tm_status status = ledger_copy_findings(&findings->ledger, with_resolved, arena, out, err);
    pthread_mutex_unlock(&findings->ledger_lock);
    return status;
}

static enum tm_status add_older(struct db *db, struct tm_arena *arena, struct finding_list *list, struct tm_error *err)
{
    struct finding_list older;
    TM_TRY(records_load_resolved(db, arena, &older, err));
    struct finding_list all = {TM_NEW(arena, struct finding, list->count + older.count + 1), 0};
    struct tm_map ids = {0};
    bool whole = all.items != NULL;
    for (size_t i = 0; whole && i < list->count + older.count; i++) {
        const struct finding *finding = i < list->count ? &list->items[i] : &older.items[i - list->count];
        size_t at = tm_map_add(&ids, tm_slice_of(finding->id.text));
        if (at == all.count)
            all.items[all.count++] = *finding;
        whole = at != TM_MAP_NONE;
    }
    tm_map_free(&ids);
    *list = all;
    return whole ? TM_OK : tm_fail_memory(err);
}

enum tm_status findings_list(struct findings *findings, enum findings_scope scope, struct tm_arena *arena,
                             struct finding_list *out, struct tm_error *err)
{
    struct mute_list mutes;
    struct finding_list list;
    TM_TRY(findings_mutes(findings, arena, &mutes, err));
    TM_TRY(copy_ledger(findings, scope == FINDINGS_ALL, arena, &list, err));
    if (scope == FINDINGS_ALL)
        TM_TRY(add_older(findings->db, arena, &list, err));
    mutes_mark(mutes, list);
    *out = (struct finding_list){list.items, 0};
    for (size_t i = 0; i < list.count; i++)
        if (scope != FINDINGS_HEARD || !list.items[i].muted_by)
            out->items[out->count++] = list.items[i];
    return TM_OK;
}

enum tm_status findings_get(struct findings *findings, struct tm_slice id, struct tm_arena *arena, struct finding *out,
                            struct tm_error *err)
{
    struct mute_list mutes;
    struct ledger copy = {0};
    TM_TRY(findings_mutes(findings, arena, &mutes, err));
    TM_TRY(copy_ledger(findings, true, arena, &copy.findings, err));
    const struct finding *found = ledger_find(&copy, id);
    if (found)
        *out = *found;
    else
        TM_TRY(records_load_one(findings->db, id, arena, out, err));
    mutes_mark(mutes, (struct finding_list){out, 1});
    return TM_OK;
}

enum tm_status findings_group(const struct findings *findings, struct finding_list list, struct tm_arena *arena,
                              struct finding_groups *out, struct tm_error *err)
{
    return groups_by_cause(list, findings->audience.group_by, arena, out, err);
}

struct detection_status findings_status(struct findings *findings)
{
    pthread_mutex_lock(&findings->lock);
    struct detection_status status = findings->status;
    int64_t now_ms = tm_monotonic_ms(findings->clock);
    status.running_for_ms = findings->running_since_ms ? now_ms - findings->running_since_ms : 0;
    status.failing_for_ms = status.failed_passes ? now_ms - findings->failing_since_ms : 0;
    pthread_mutex_unlock(&findings->lock);
    status.interval_ms = findings->interval_ms;
    status.after_ms = findings->after_ms;
    return status;
}
