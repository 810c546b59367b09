#include "collector/ingest/fold_rule.h"

#include "common/prom/series.h"

static enum tm_status scan_operation(struct scanner *scanner, struct fold_rule *rule)
{
    static const char *const names[] = {
        [FOLD_SUM] = "sum", [FOLD_MIN] = "min", [FOLD_MAX] = "max", [FOLD_AVG] = "avg", [FOLD_COUNT] = "count",
    };
    for (size_t i = 0; i < TM_COUNT(names); i++) {
        if (scanner_take_keyword(scanner, names[i])) {
            rule->operation = (enum fold_operation)i;
            return TM_OK;
        }
    }
    return scanner_unexpected(scanner, "sum, min, max, avg or count");
}

/* Leaves rule->names NULL when there is no grouping here. */
static enum tm_status scan_grouping(struct scanner *scanner, struct fold_rule *rule)
{
    rule->without = scanner_take_keyword(scanner, "without");
    if (!rule->without && !scanner_take_keyword(scanner, "by"))
        return TM_OK;
    rule->names = TM_NEW(scanner->arena, struct tm_slice, SERIES_MAX_LABELS);
    if (!rule->names)
        return tm_fail_memory(scanner->err);

    TM_TRY(scanner_require(scanner, "("));
    while (scanner_peek(scanner) != ')') {
        if (rule->name_count == SERIES_MAX_LABELS)
            return scanner_fail(scanner, scanner_position(scanner), "more than %d labels", SERIES_MAX_LABELS);
        TM_TRY(scanner_label_name(scanner, &rule->names[rule->name_count++]));
        if (!scanner_take(scanner, ","))
            break;
    }
    return scanner_require(scanner, ")");
}

enum tm_status fold_rule_parse(const char *text, struct tm_arena *arena, struct fold_rule *out, struct tm_error *err)
{
    struct scanner scanner = {.text = tm_slice_of(text), .rest = tm_slice_of(text), .arena = arena, .err = err};
    *out = (struct fold_rule){0};
    TM_TRY(scan_operation(&scanner, out));
    TM_TRY(scan_grouping(&scanner, out));
    TM_TRY(scanner_require(&scanner, "("));
    TM_TRY(selector_scan(&scanner, &out->selector));
    TM_TRY(scanner_require(&scanner, ")"));
    if (!out->names)
        TM_TRY(scan_grouping(&scanner, out));
    if (!scanner_at_end(&scanner))
        return scanner_unexpected(&scanner, "the end of the rule");
    return selector_check_narrow(out->selector, err);
}

static bool is_listed(const struct fold_rule *rule, struct tm_slice name)
{
    for (size_t i = 0; i < rule->name_count; i++)
        if (tm_slice_equal(rule->names[i], name))
            return true;
    return false;
}

void fold_rule_group(const struct fold_rule *rule, struct tm_slice member, struct tm_buffer *packed)
{
    for (struct label label; labels_next(&member, &label);)
        if (tm_slice_equal(label.name, TM_SLICE(LABEL_METRIC_NAME)) || is_listed(rule, label.name) != rule->without)
            labels_add(packed, label);
}
