#include "collector/findings/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/base/map.h"
#include "common/prom/label_filter.h"

static const struct {
    const char *name;
    enum finding_kind family;
    const char *cause_labels;
} kinds[FINDING_KINDS] = {
    [FINDING_HOST_SILENT] = {"host_silent", FINDING_HOST_SILENT, ""},
    [FINDING_OOM_KILL] = {"oom_kill", FINDING_OOM_KILL, "cgroup"},
    [FINDING_SPINNING_AT_LIMIT] = {"spinning_at_limit", FINDING_NEAR_LIMIT, "user,program"},
    [FINDING_PILE_UP] = {"pile_up", FINDING_NEAR_LIMIT, "user,program"},
    [FINDING_NEAR_LIMIT] = {"near_limit", FINDING_NEAR_LIMIT, "user,program,cgroup"},
    [FINDING_LEAK] = {"leak", FINDING_LEAK, "user,program"},
    [FINDING_COW_GROWTH] = {"cow_growth", FINDING_COW_GROWTH, "user,program"},
    [FINDING_IDLE_HOG] = {"idle_hog", FINDING_IDLE_HOG, "process"},
    [FINDING_UPDATE_STORM] = {"update_storm", FINDING_UPDATE_STORM, "daemon"},
    [FINDING_VERSION_REGRESSION] = {"version_regression", FINDING_VERSION_REGRESSION, "program,version"},
};

static const char *const severities[SEVERITIES] = {"info", "warning", "critical"};

const char *finding_kind_name(enum finding_kind kind)
{
    return kinds[kind].name;
}

bool finding_kind_parse(struct tm_slice name, enum finding_kind *out)
{
    for (*out = 0; *out < FINDING_KINDS; ++*out)
        if (tm_slice_is_ignoring_case(name, kinds[*out].name))
            return true;
    return false;
}

const char *severity_name(enum severity severity)
{
    return severities[severity];
}

bool severity_parse(struct tm_slice name, enum severity *out)
{
    for (*out = 0; *out < SEVERITIES; ++*out)
        if (tm_slice_is(name, severities[*out]))
            return true;
    return false;
}

const char *finding_state_name(const struct finding *finding)
{
    return finding->resolved_ms ? "resolved" : finding->muted_by ? "muted" : "open";
}

struct finding_id finding_id_of(enum finding_kind kind, struct tm_slice labels)
{
    struct finding_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, tm_hash(labels, tm_hash(tm_slice_of(kinds[kind].name), 0)));
    return id;
}

enum finding_kind finding_family(enum finding_kind kind)
{
    return kinds[kind].family;
}

void finding_cause_labels(const struct finding *finding, struct tm_buffer *packed)
{
    labels_filter(finding->labels, LABELS_ONLY, kinds[finding->kind].cause_labels, packed);
}

struct tm_slice finding_label(const struct finding *finding, struct tm_slice name)
{
    if (tm_slice_is(name, "kind") || tm_slice_is(name, LABEL_METRIC_NAME))
        return tm_slice_of(kinds[finding->kind].name);
    if (tm_slice_is(name, "severity"))
        return tm_slice_of(severities[finding->severity]);
    if (tm_slice_is(name, "id"))
        return tm_slice_of(finding->id.text);
    return labels_get(finding->labels, name);
}

enum tm_status finding_test(const struct finding *finding, struct selector selector, bool *matches,
                            struct tm_error *err)
{
    *matches = true;
    for (size_t i = 0; i < selector.count && *matches; i++) {
        const struct matcher *matcher = &selector.matchers[i];
        if (!tm_slice_is(matcher->name, LABEL_METRIC_NAME) || !tm_slice_starts_with(matcher->value, "tidemark_"))
            TM_TRY(matcher_test(matcher, finding_label(finding, matcher->name), matches, err));
    }
    return TM_OK;
}

/* A critical finding without a countdown has met its limit already. */
static double seconds_left(const struct finding *finding)
{
    if (finding->seconds_to_limit > 0)
        return finding->seconds_to_limit;
    return finding->severity == SEVERITY_CRITICAL ? 0 : INFINITY;
}

int finding_order_by_urgency(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    if (x->resolved_ms != y->resolved_ms)
        return !x->resolved_ms || (y->resolved_ms && x->resolved_ms > y->resolved_ms) ? -1 : 1;
    if (x->severity != y->severity)
        return x->severity > y->severity ? -1 : 1;
    if (seconds_left(x) != seconds_left(y))
        return seconds_left(x) < seconds_left(y) ? -1 : 1;
    if (x->kind != y->kind)
        return x->kind < y->kind ? -1 : 1;
    if (x->processes != y->processes)
        return x->processes > y->processes ? -1 : 1;
    return labels_compare(x->labels, y->labels);
}
