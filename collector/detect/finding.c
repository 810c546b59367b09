#include "collector/detect/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/buffer.h"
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

/* A matcher must take one of the values, and one that is to leave out a single value must spell one. */
static enum tm_status check_choice(struct matcher matcher, const char *what, const char *const *values, size_t count,
                                   struct tm_error *err)
{
    struct tm_buffer known = {0};
    bool is_known = matcher.op == MATCH_NOT_REGEX || (matcher.op == MATCH_NOT_EQUAL && matcher.value.len == 0);
    matcher.op = matcher.op == MATCH_NOT_EQUAL ? MATCH_EQUAL : matcher.op;
    for (size_t i = 0; i < count; i++) {
        bool matches = false;
        is_known |= matcher_test(&matcher, tm_slice_of(values[i]), &matches, NULL) == TM_OK && matches;
        tm_buffer_printf(&known, "%s%s", i ? ", " : "", values[i]);
    }
    enum tm_status status = is_known ? TM_OK
                                     : tm_fail(err, TM_INVALID, "unknown %s \"%.*s\": expected %s", what,
                                               TM_SLICE_ARG(matcher.value), tm_buffer_text(&known));
    tm_buffer_free(&known);
    return status;
}

enum tm_status finding_parse_selector(struct tm_slice text, struct tm_arena *arena, struct selector *out,
                                      struct tm_error *err)
{
    const char *kinds[FINDING_KINDS];
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++)
        kinds[kind] = finding_kind_name(kind);
    TM_TRY(selector_parse(text, arena, out, err));
    for (const struct matcher *matcher = out->matchers; matcher < out->matchers + out->count; matcher++) {
        bool names_kind = tm_slice_is(matcher->name, "kind") || (tm_slice_is(matcher->name, LABEL_METRIC_NAME) &&
                                                                 !tm_slice_starts_with(matcher->value, "tidemark_"));
        if (names_kind)
            TM_TRY(check_choice(*matcher, "kind", kinds, FINDING_KINDS, err));
        else if (tm_slice_is(matcher->name, "severity"))
            TM_TRY(check_choice(*matcher, "severity", severities, SEVERITIES, err));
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
