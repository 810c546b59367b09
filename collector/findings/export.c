#include "collector/findings/export.h"

#include "collector/findings/mutes.h"
#include "collector/findings/records.h"
#include "common/prom/label_filter.h"

static const struct metric counts_metric = {"tidemark_findings", METRIC_GAUGE, "Open findings that are not muted."};
static const struct metric open_metric = {"tidemark_finding_open", METRIC_GAUGE, "1 for each open finding."};
static const struct metric limit_metric = {"tidemark_finding_time_to_limit_seconds", METRIC_GAUGE,
                                           "How long until a finding's growth meets the nearest limit."};

static void export_one(const struct finding *finding, const struct metric_sink *sink)
{
    enum { STATE_LABELS = 2 };
    struct label labels[SELECTOR_MAX_MATCHERS] = {
        {TM_SLICE("severity"), tm_slice_of(severity_name(finding->severity))},
        {TM_SLICE("muted"), tm_slice_of(finding->muted_by ? "true" : "false")},
        {TM_SLICE("id"), tm_slice_of(finding->id.text)},
        {TM_SLICE("kind"), tm_slice_of(finding_kind_name(finding->kind))},
    };
    size_t count = 4;
    for (struct tm_slice rest = finding->labels; count < TM_COUNT(labels) && labels_next(&rest, &labels[count]);)
        count += !label_names_include("severity,muted,id,kind", labels[count].name);
    sink->add(sink->context, &open_metric, labels, count, 1);
    if (finding->seconds_to_limit > 0)
        sink->add(sink->context, &limit_metric, labels + STATE_LABELS, count - STATE_LABELS, finding->seconds_to_limit);
}

static void export_all(struct finding_list open, const struct metric_sink *sink)
{
    double counts[FINDING_KINDS][SEVERITIES] = {{0}};
    for (size_t i = 0; i < open.count; i++) {
        export_one(&open.items[i], sink);
        counts[open.items[i].kind][open.items[i].severity] += !open.items[i].muted_by;
    }
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        for (enum severity severity = 0; severity < SEVERITIES; severity++) {
            struct label labels[] = {{TM_SLICE("kind"), tm_slice_of(finding_kind_name(kind))},
                                     {TM_SLICE("severity"), tm_slice_of(severity_name(severity))}};
            sink->add(sink->context, &counts_metric, labels, TM_COUNT(labels), counts[kind][severity]);
        }
    }
}

void export_findings(struct db *db, int64_t now_ms, const struct metric_sink *sink)
{
    struct tm_arena arena = {0};
    struct finding_list open;
    struct tm_error err;
    if (records_load_open(db, &arena, &open, &err) == TM_OK && mutes_apply(db, now_ms, &arena, open, &err) == TM_OK)
        export_all(open, sink);
    tm_arena_free(&arena);
}
