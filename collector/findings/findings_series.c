/* Findings, and the health of detection, as series. */
#include "collector/findings/findings_state.h"
#include "collector/findings/notify/notifier.h"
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

void findings_export(struct findings *findings, const struct metric_sink *sink)
{
    struct tm_arena arena = {0};
    struct finding_list open;
    struct tm_error err;
    if (findings_list(findings, FINDINGS_OPEN, &arena, &open, &err) == TM_OK)
        export_all(open, sink);
    tm_arena_free(&arena);
}

void findings_report(struct findings *findings, const struct metric_sink *sink)
{
    static const struct metric passes = {"tidemark_collector_detect_passes_total", METRIC_COUNTER,
                                         "Detection passes that have ended."};
    static const struct metric failures = {"tidemark_collector_detect_failures_total", METRIC_COUNTER,
                                           "Detection passes in which a query or a write failed."};
    static const struct metric cpu = {"tidemark_collector_detect_cpu_seconds_total", METRIC_COUNTER,
                                      "CPU time spent on detection."};
    static const struct metric duration = {"tidemark_collector_detect_duration_seconds", METRIC_GAUGE,
                                           "How long the last detection pass took."};
    metric_add(sink, &passes, (double)findings_status(findings).passes);
    metric_add(sink, &failures, (double)findings->failures);
    metric_add(sink, &cpu, (double)findings->cpu_us / 1e6);
    metric_add(sink, &duration, (double)findings->last_pass_us / 1e6);
    notifier_report(findings->notifier, sink);
}
