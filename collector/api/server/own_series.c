/* Gathers the collector's own series from its modules. */
#include "collector/api/server/own_series.h"

#include "collector/api/server/dispatch.h"
#include "collector/findings/findings.h"
#include "collector/forward/forward.h"
#include "collector/ingest/ingest.h"
#include "collector/store/batch.h"
#include "common/text/text_input.h"

#include <time.h>
#include <unistd.h>

/* Room for any module's labels, and the two that are added here. */
enum { MAX_LABELS = 10 };

static bool read_resident_bytes(double *out)
{
    struct tm_buffer text = {0};
    uint64_t pages = 0;
    bool found = text_file_read("/proc/self/statm", 4096, &text, NULL) == TM_OK;
    struct tm_slice rest = tm_buffer_slice(&text);
    tm_slice_take_until(&rest, ' ');
    found = found && tm_slice_take_u64(&rest, &pages);
    *out = (double)pages * (double)sysconf(_SC_PAGESIZE);
    tm_buffer_free(&text);
    return found;
}

static void report_process(const struct api *api, const struct metric_sink *sink)
{
    static const struct metric info = {"tidemark_collector_info", METRIC_GAUGE, "Always 1; the label has the version."};
    static const struct metric start = {"tidemark_collector_start_time_seconds", METRIC_GAUGE,
                                        "When the collector started."};
    static const struct metric resident = {"tidemark_collector_resident_bytes", METRIC_GAUGE,
                                           "The collector's resident memory."};
    static const struct metric cpu = {"tidemark_collector_cpu_seconds_total", METRIC_COUNTER,
                                      "CPU time that the collector has used."};
    metric_add_by(sink, &info, "version", TM_SLICE(TIDEMARK_VERSION), 1);
    metric_add(sink, &start, (double)api->start_ms / 1000);
    double bytes = 0;
    if (read_resident_bytes(&bytes))
        metric_add(sink, &resident, bytes);
    struct timespec used;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0) {
        int64_t used_ms = (used.tv_sec * INT64_C(1000)) + (used.tv_nsec / 1000000);
        metric_add(sink, &cpu, (double)used_ms / 1000);
    }
}

struct labeller {
    const struct metric_sink *sink;
    struct label label;
};

/* Edge collectors forward these series to one parent, where each must stay its own. */
static void add_labelled(void *context, const struct metric *metric, const struct label *labels, size_t label_count,
                         double value)
{
    const struct labeller *labeller = context;
    struct label all[MAX_LABELS] = {labeller->label};
    size_t count = 1;
    for (size_t i = 0; i < label_count && count < MAX_LABELS - 1; i++)
        all[count++] = labels[i];
    labeller->sink->add(labeller->sink->context, metric, all, count, value);
}

void api_report(const struct api *api, const struct metric_sink *sink)
{
    struct labeller labeller = {sink, {TM_SLICE("collector"), tm_slice_of(api->name)}};
    struct metric_sink labelled = {add_labelled, &labeller};
    report_process(api, &labelled);
    dispatch_report(api->dispatch, &labelled);
    store_report(api->store, &labelled);
    ingest_report(api->ingest, &labelled);
    findings_report(api->findings, &labelled);
    if (api->forward)
        forward_report(api->forward, &labelled);
}

/* A sink may take no module's lock, so the samples wait here: each is its value, then its sized, packed labels. */
struct gathered {
    struct tm_buffer samples;
    struct tm_buffer packed;
};

static void gather(void *context, const struct metric *metric, const struct label *labels, size_t label_count,
                   double value)
{
    struct gathered *gathered = context;
    struct label all[MAX_LABELS] = {{TM_SLICE(LABEL_METRIC_NAME), tm_slice_of(metric->name)}};
    memcpy(all + 1, labels, label_count * sizeof *labels);
    tm_buffer_clear(&gathered->packed);
    if (labels_pack(all, label_count + 1, &gathered->packed, NULL) != TM_OK)
        return;
    tm_buffer_add(&gathered->samples, &value, sizeof value);
    tm_buffer_add_sized(&gathered->samples, tm_buffer_slice(&gathered->packed));
}

static enum tm_status store_samples(const struct api *api, struct tm_slice samples, struct tm_error *err)
{
    int64_t now_ms = tm_wall_ms(api->clock);
    struct store_batch *batch = store_batch_new(api->store);
    if (!batch)
        return tm_fail_memory(err);
    while (samples.len) {
        double value = 0;
        struct tm_slice labels = {NULL, 0};
        memcpy(&value, tm_slice_take(&samples, sizeof value).ptr, sizeof value);
        tm_slice_take_sized(&samples, &labels);
        store_batch_add_labelled(batch, labels, now_ms, value);
    }
    return store_batch_commit(batch, NULL, err);
}

enum tm_status api_store_report(const struct api *api, struct tm_error *err)
{
    struct gathered gathered = {0};
    api_report(api, &(struct metric_sink){gather, &gathered});
    enum tm_status status =
        gathered.samples.failed ? tm_fail_memory(err) : store_samples(api, tm_buffer_slice(&gathered.samples), err);
    tm_buffer_free(&gathered.samples);
    tm_buffer_free(&gathered.packed);
    return status;
}
