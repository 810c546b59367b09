/* /metrics and /federate: the latest value of every live series in the local store, and the collector's own.
 *
 * The text format wants each metric's series together, under one TYPE line. Both kinds are therefore merged in the
 * order of their packed labels, which start with the name. */
#include <stdlib.h>

#include "collector/api/prometheus/escaping.h"
#include "collector/api/prometheus/selection.h"
#include "collector/api/server/routes.h"
#include "collector/findings/findings.h"
#include "collector/ingest/ingest.h"
#include "common/prom/series.h"

enum { PART_BYTES = 128 * 1024 };

struct own_series {
    struct tm_slice labels;
    const struct metric *metric;
    double value;
};

struct exposition {
    struct api_call *call;
    struct selection *selection;
    struct store_hint latest;
    bool with_times;
    struct escaping escaping;
    struct tm_buffer family; /* the name that the last TYPE line was for */

    struct own_series *own;
    size_t own_count;
    size_t own_capacity;
    size_t own_written;
    struct tm_arena own_labels;
    enum tm_status own_status;
    struct tm_error own_error;
    struct tm_buffer scratch;
};

static enum tm_status keep_own(struct exposition *exposition, struct own_series own, const struct label *labels,
                               size_t count, struct tm_error *err)
{
    struct series_draft draft;
    draft.count = 0;
    TM_TRY(series_add(&draft, (struct label){TM_SLICE(LABEL_METRIC_NAME), tm_slice_of(own.metric->name)}, err));
    /* A finding's labels, added to those of its series, may pass the limits. That must not cost the whole scrape. */
    for (size_t i = 0; i < count; i++)
        if (series_add(&draft, labels[i], NULL) != TM_OK)
            return TM_OK;
    tm_buffer_clear(&exposition->scratch);
    if (series_pack(&draft, &exposition->scratch, NULL) != TM_OK)
        return exposition->scratch.failed ? tm_fail_memory(err) : TM_OK;

    bool is_selected = false;
    TM_TRY(selection_test(exposition->selection, tm_buffer_slice(&exposition->scratch), &is_selected, err));
    if (!is_selected)
        return TM_OK;
    own.labels = tm_arena_copy(&exposition->own_labels, tm_buffer_slice(&exposition->scratch));
    if (!own.labels.ptr || !TM_RESERVE(exposition->own, exposition->own_capacity, exposition->own_count + 1))
        return tm_fail_memory(err);
    exposition->own[exposition->own_count++] = own;
    return TM_OK;
}

static void add_own(void *context, const struct metric *metric, const struct label *labels, size_t count, double value)
{
    struct exposition *exposition = context;
    struct own_series own = {.metric = metric, .value = value};
    if (exposition->own_status == TM_OK)
        exposition->own_status = keep_own(exposition, own, labels, count, &exposition->own_error);
}

static int by_packed_labels(const void *a, const void *b)
{
    return tm_slice_compare(((const struct own_series *)a)->labels, ((const struct own_series *)b)->labels);
}

static enum tm_status gather_own(struct exposition *exposition, struct tm_error *err)
{
    const struct api *api = exposition->call->api;
    struct metric_sink sink = {add_own, exposition};
    api_report(api, &sink);
    findings_export(api->findings, &sink);
    if (exposition->own_status != TM_OK)
        return tm_fail(err, exposition->own_status, "%s", exposition->own_error.message);
    if (exposition->own_count)
        qsort(exposition->own, exposition->own_count, sizeof *exposition->own, by_packed_labels);
    return TM_OK;
}

/* The parts of a histogram or a summary are separate metrics to the store, and go out untyped, as in Prometheus's own
 * federation. Each gets a HELP line, which promtool asks for. */
static void write_pushed_metadata(struct exposition *exposition, struct tm_slice name, struct tm_slice shown_name,
                                  struct tm_buffer *out)
{
    static const char *const suffixes[] = {"", "_total", "_bucket", "_sum", "_count", "_info"};
    struct metadata *metadata = ingest_metadata(exposition->call->api->ingest);
    struct metadata_entry entry = {0};
    struct tm_arena arena = {0};
    enum promtext_type type = PROMTEXT_UNKNOWN;
    for (size_t i = 0; i < TM_COUNT(suffixes); i++) {
        if (!tm_slice_ends_with(name, suffixes[i]))
            continue;
        struct tm_slice family = {name.ptr, name.len - strlen(suffixes[i])};
        if (metadata_find(metadata, family, &arena, &entry, NULL) != TM_OK)
            continue;
        if ((entry.type == PROMTEXT_GAUGE && i == 0) || (entry.type == PROMTEXT_COUNTER && i <= 1))
            type = entry.type;
        break;
    }
    promtext_write_metadata(out, shown_name, type,
                            entry.help.len ? entry.help : TM_SLICE("Pushed without a description."));
    tm_arena_free(&arena);
}

/* `metric` describes it if it is one of the collector's own. */
static enum tm_status write_sample(struct exposition *exposition, struct tm_slice labels, const struct metric *metric,
                                   struct tm_sample sample, struct tm_buffer *out, struct tm_error *err)
{
    struct tm_slice name = labels_get(labels, TM_SLICE(LABEL_METRIC_NAME));
    TM_TRY(escaping_apply(&exposition->escaping, &labels, err));
    if (!tm_slice_equal(name, tm_buffer_slice(&exposition->family))) {
        tm_buffer_clear(&exposition->family);
        tm_buffer_add_slice(&exposition->family, name);
        if (metric)
            promtext_write_metadata(out, name, metric->type == METRIC_COUNTER ? PROMTEXT_COUNTER : PROMTEXT_GAUGE,
                                    tm_slice_of(metric->help));
        else
            write_pushed_metadata(exposition, name, labels_get(labels, TM_SLICE(LABEL_METRIC_NAME)), out);
    }
    promtext_write_sample(out, labels, sample.value, exposition->with_times ? sample.time_ms : PROMTEXT_NO_TIME);
    return TM_OK;
}

/* Those up to and including `labels`, or all that are left for NULL. *met: one had those very labels. */
static enum tm_status write_own_until(struct exposition *exposition, const struct tm_slice *labels,
                                      struct tm_buffer *out, bool *met, struct tm_error *err)
{
    int order = -1;
    for (; exposition->own_written < exposition->own_count; exposition->own_written++) {
        const struct own_series *own = &exposition->own[exposition->own_written];
        if (labels && tm_slice_compare(own->labels, *labels) > 0)
            break;
        order = labels ? tm_slice_compare(own->labels, *labels) : -1;
        if (!exposition->own_written || !tm_slice_equal(own[-1].labels, own->labels))
            TM_TRY(write_sample(exposition, own->labels, own->metric,
                                (struct tm_sample){exposition->call->now_ms, own->value}, out, err));
    }
    *met = order == 0;
    return TM_OK;
}

/* The store has older values of this collector's own series, among them some that are gone by now. */
static bool is_stored_own(const struct exposition *exposition, struct tm_slice labels)
{
    struct tm_slice name = labels_get(labels, TM_SLICE(LABEL_METRIC_NAME));
    return (tm_slice_starts_with(name, "tidemark_collector_") || tm_slice_starts_with(name, "tidemark_finding")) &&
           tm_slice_is(labels_get(labels, TM_SLICE("collector")), exposition->call->api->name);
}

/* TM_NOT_FOUND after the last. */
static enum tm_status write_next_stored(struct exposition *exposition, struct tm_buffer *out, struct tm_error *err)
{
    struct tm_slice labels;
    TM_TRY(selection_next(exposition->selection, &labels, err));
    bool is_own = false;
    TM_TRY(write_own_until(exposition, &labels, out, &is_own, err));
    if (is_own || is_stored_own(exposition, labels))
        return TM_OK;
    struct tm_points points;
    TM_TRY(selection_points(exposition->selection, &exposition->latest, &points, err));
    size_t last = points.count - 1;
    if (points.count && !tm_is_stale(points.values[last]))
        return write_sample(exposition, labels, NULL, (struct tm_sample){points.times_ms[last], points.values[last]},
                            out, err);
    return TM_OK;
}

static enum tm_status next_part(void *state, struct tm_buffer *out, bool *finished, struct tm_error *err)
{
    struct exposition *exposition = state;
    selection_start_part(exposition->selection);
    enum tm_status status = TM_OK;
    for (size_t until_bytes = out->len + PART_BYTES; status == TM_OK && out->len < until_bytes && !out->failed;)
        status = write_next_stored(exposition, out, err);
    *finished = status == TM_NOT_FOUND;
    if (*finished)
        status = write_own_until(exposition, NULL, out, &(bool){false}, err);
    return out->failed || exposition->family.failed ? tm_fail_memory(err) : status;
}

static void close_exposition(void *state)
{
    struct exposition *exposition = state;
    selection_close(exposition->selection);
    escaping_free(&exposition->escaping);
    free(exposition->own);
    tm_arena_free(&exposition->own_labels);
    tm_buffer_free(&exposition->family);
    tm_buffer_free(&exposition->scratch);
}

static enum tm_status expose(struct api_call *call, bool with_times, struct tm_error *err)
{
    struct exposition *exposition = TM_NEW(call->arena, struct exposition, 1);
    if (!exposition)
        return tm_fail_memory(err);
    struct store_range live = {call->now_ms - TM_LOOKBACK_MS + 1, call->now_ms};
    exposition->call = call;
    exposition->with_times = with_times;
    exposition->latest = (struct store_hint){STORE_HINT_LAST, live.to_ms, 0, TM_LOOKBACK_MS};
    TM_TRY(selection_open(call, live, &exposition->selection, err));
    enum escaping_scheme scheme = escaping_negotiate(http_header(call->request, "Accept"));
    exposition->escaping = (struct escaping){.scheme = scheme, .store = call->api->store, .live = live};
    api_stream(call, escaping_content_type(scheme), (struct api_stream){next_part, close_exposition, exposition});
    return gather_own(exposition, err);
}

static enum tm_status handle_metrics(struct api_call *call, struct tm_error *err)
{
    return expose(call, false, err);
}

static enum tm_status handle_federate(struct api_call *call, struct tm_error *err)
{
    return expose(call, true, err);
}

const struct route api_metrics_routes[] = {
    {HTTP_GET, "/metrics", ROUTE_READ, handle_metrics, false},
    {HTTP_GET, "/federate", ROUTE_READ, handle_federate, false},
    {0},
};
