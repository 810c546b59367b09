#include "collector/finding_series.h"

#include <stdlib.h>

#include "collector/findings/findings.h"
#include "collector/store/batch.h"
#include "common/prom/series.h"
#include "model/labels.h"

struct gathering {
    struct tm_slice collector;
    struct tm_map labels;
    double *values; /* numbered as the labels are */
    size_t capacity;
    struct tm_buffer packed;
    bool has_findings, failed;
};

/* Edge collectors forward these series to one parent, where each must stay its own. */
static void gather(void *context, const struct metric *metric, const struct label *labels, size_t count, double value)
{
    struct gathering *gathering = context;
    struct series_draft draft;
    draft.count = 0;
    bool fits =
        series_add(&draft, (struct label){TM_SLICE(LABEL_METRIC_NAME), tm_slice_of(metric->name)}, NULL) == TM_OK &&
        series_add(&draft, (struct label){TM_SLICE(LABEL_COLLECTOR), gathering->collector}, NULL) == TM_OK;
    for (size_t i = 0; fits && i < count; i++)
        fits = tm_slice_is(labels[i].name, LABEL_COLLECTOR) || series_add(&draft, labels[i], NULL) == TM_OK;
    tm_buffer_clear(&gathering->packed);
    if (!fits || series_pack(&draft, &gathering->packed, NULL) != TM_OK)
        return;
    size_t at = tm_map_add(&gathering->labels, tm_buffer_slice(&gathering->packed));
    if (at != TM_MAP_NONE && TM_RESERVE(gathering->values, gathering->capacity, at + 1))
        gathering->values[at] = value;
    else
        gathering->failed = true;
    gathering->has_findings |= value != 0;
}

static enum tm_status store_gathered(struct finding_series *series, const struct api *api, struct gathering *now,
                                     struct tm_error *err)
{
    int64_t now_ms = findings_now_ms(api->findings);
    struct store_batch *batch = now->failed ? NULL : store_batch_new(api->store);
    if (!batch)
        return tm_fail_memory(err);
    for (size_t i = 0; i < now->labels.count; i++)
        store_batch_add_labelled(batch, now->labels.keys[i], now_ms, now->values[i]);
    for (size_t i = 0; i < series->live.count; i++)
        if (tm_map_find(&now->labels, series->live.keys[i]) == TM_MAP_NONE)
            store_batch_add_labelled(batch, series->live.keys[i], now_ms, tm_from_bits(TM_STALE_BITS));
    TM_TRY(store_batch_commit(batch, NULL, err));
    tm_map_free(&series->live);
    series->live = now->labels;
    now->labels = (struct tm_map){0};
    return TM_OK;
}

enum tm_status finding_series_store(struct finding_series *series, const struct api *api, struct tm_error *err)
{
    struct gathering now = {.collector = tm_slice_of(api->name)};
    findings_export(api->findings, &(struct metric_sink){gather, &now});
    bool is_due = now.labels.count && (now.has_findings || series->live.count);
    enum tm_status status = is_due ? store_gathered(series, api, &now, err) : TM_OK;
    tm_map_free(&now.labels);
    tm_buffer_free(&now.packed);
    free(now.values);
    return status;
}

void finding_series_free(struct finding_series *series)
{
    tm_map_free(&series->live);
}
