#include "collector/detect/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "common/prom/label_filter.h"

static const char *const severities[SEVERITIES] = {"info", "warning", "critical"};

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
    snprintf(id.text, sizeof id.text, "%016" PRIx64, tm_hash(labels, tm_hash(tm_slice_of(detectors[kind]->name), 0)));
    return id;
}

enum finding_kind finding_family(enum finding_kind kind)
{
    return detectors[kind]->family;
}

struct tm_slice finding_label(const struct finding *finding, struct tm_slice name)
{
    if (tm_slice_is(name, "kind") || tm_slice_is(name, LABEL_METRIC_NAME))
        return tm_slice_of(detectors[finding->kind]->name);
    if (tm_slice_is(name, "severity"))
        return tm_slice_of(severities[finding->severity]);
    if (tm_slice_is(name, "id"))
        return tm_slice_of(finding->id.text);
    struct tm_slice bare = name;
    bool is_shadowed = tm_slice_take_prefix(&bare, "exported_") && label_names_include(FINDING_OWN_FIELDS, bare);
    return labels_get(finding->labels, is_shadowed ? bare : name);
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

static int order_by_id(const void *a, const void *b)
{
    int order = strcmp(((const struct finding *)a)->id.text, ((const struct finding *)b)->id.text);
    return order ? order : finding_order_by_urgency(a, b);
}

void finding_list_sort_unique(struct finding_list *list)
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
