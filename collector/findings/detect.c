#include "collector/findings/detect.h"

#include <stdlib.h>

#include "collector/findings/detectors/detectors.h"
#include "collector/findings/lifecycle.h"
#include "collector/findings/retired.h"

#define DETECTOR_TIMEOUT_MS TM_MINUTES(5)

static void (*const detectors[FINDING_KINDS])(struct pass *pass) = {
    [FINDING_HOST_SILENT] = detect_host_silent,
    [FINDING_OOM_KILL] = detect_oom_kill,
    [FINDING_SPINNING_AT_LIMIT] = detect_spinning_at_limit,
    [FINDING_PILE_UP] = detect_pile_up,
    [FINDING_NEAR_LIMIT] = detect_near_limit,
    [FINDING_LEAK] = detect_leak,
    [FINDING_COW_GROWTH] = detect_cow_growth,
    [FINDING_IDLE_HOG] = detect_idle_hog,
    [FINDING_UPDATE_STORM] = detect_update_storm,
    [FINDING_VERSION_REGRESSION] = detect_version_regression,
};

static int order_by_id(const void *a, const void *b)
{
    int order = strcmp(((const struct finding *)a)->id.text, ((const struct finding *)b)->id.text);
    return order ? order : finding_order_by_urgency(a, b);
}

/* Sorts by id, and keeps the most urgent of each. */
static void sort_unique(struct finding_list *list)
{
    size_t kept = 0;
    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof *list->items, order_by_id);
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || strcmp(list->items[i].id.text, list->items[kept - 1].id.text) != 0)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static enum tm_status load_open(const struct pass *pass, struct finding_list *out, struct tm_error *err)
{
    TM_TRY(records_load_kind(pass->db, pass->kind, &pass->reader->arena, out, err));
    sort_unique(out);
    return TM_OK;
}

static enum tm_status drop_retired(const struct pass *pass, struct finding_list *seen, struct tm_error *err)
{
    struct retired_hosts retired;
    TM_TRY(retired_load(pass->db, &pass->reader->arena, &retired, err));
    size_t kept = 0;
    for (size_t i = 0; i < seen->count; i++)
        if (!retired_since_ms(retired, labels_get(seen->items[i].labels, TM_SLICE("host"))))
            seen->items[kept++] = seen->items[i];
    seen->count = kept;
    return TM_OK;
}

static enum tm_status store_outcome(const struct detection *detection, struct finding_list *seen, struct tm_error *err)
{
    const struct pass *pass = &detection->pass;
    struct finding_list open;
    sort_unique(seen);
    TM_TRY(drop_retired(pass, seen, err));
    TM_TRY(load_open(pass, &open, err));
    struct finding_change *changes = reader_alloc(pass->reader, open.count + seen->count, sizeof *changes);
    if (!changes)
        return tm_fail_memory(err);
    return records_store(pass->db, changes, lifecycle_compare(open, *seen, pass->now_ms, detection->hold_ms, changes),
                         err);
}

/* What it reports stays in the reader's arena, for the detectors that follow. */
static void run_detector(struct detection *detection)
{
    struct pass *pass = &detection->pass;
    struct reader *reader = pass->reader;
    struct tm_error err;
    size_t before = pass->seen_count;
    if (reader_check(reader, load_open(pass, &pass->open, &err), &err))
        detectors[pass->kind](pass);
    reader_release(reader, NULL);

    struct finding_list seen = {0};
    if (pass->seen)
        seen = (struct finding_list){pass->seen + before, pass->seen_count - before};
    if (reader->status == TM_OK && (seen.count || pass->open.count)) {
        pthread_mutex_lock(detection->records_lock);
        reader_check(reader, store_outcome(detection, &seen, &err), &err);
        pthread_mutex_unlock(detection->records_lock);
    }
    pass->seen_count = before + (reader->status == TM_OK ? seen.count : 0);
}

enum tm_status detect_all(struct detection detection, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    struct pass *pass = &detection.pass;
    struct reader reader = {.history = detection.history, .now_ms = pass->now_ms, .cancel = detection.cancel};
    struct tm_buffer evidence = {0};
    pass->reader = &reader;
    for (pass->kind = 0; pass->kind < FINDING_KINDS && !atomic_load(detection.cancel); pass->kind++) {
        tm_buffer_clear(&evidence);
        pass->evidence = (struct tm_json){.out = &evidence};
        reader.status = TM_OK;
        reader.deadline_ms = tm_monotonic_ms(NULL) + DETECTOR_TIMEOUT_MS;
        run_detector(&detection);
        if (status == TM_OK && reader.status != TM_OK)
            status = tm_fail(err, reader.status, "%s: %s", finding_kind_name(pass->kind), reader.error.message);
    }
    reader_close(&reader, NULL);
    tm_buffer_free(&evidence);
    free(pass->seen);
    return status;
}
