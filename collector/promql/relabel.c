/* label_replace and label_join. */
#include "collector/promql/operations.h"
#include "collector/promql/stage.h"
#include "common/prom/series.h"
#include "common/text/regex.h"

/* Nested calls could otherwise double a label at each level. */
enum { MAX_LABELS_BYTES = 2 * SERIES_MAX_BYTES };

enum { ARG_TARGET = 1, ARG_TEMPLATE = 2, ARG_SEPARATOR = 2, ARG_SOURCE = 3, ARG_PATTERN = 4 };

enum tm_status check_label_name(struct stage *stage, size_t arg)
{
    struct tm_slice name = stage->node->args[arg]->string;
    if (name.len && tm_utf8_valid(name))
        return TM_OK;
    return stage_fail(stage, "invalid label name in %s: it must be UTF-8 and not empty", stage->node->function->name);
}

/* Emits the series with stage->text as the value of the target label. */
static enum tm_status emit_relabelled(struct stage *stage, struct series series)
{
    struct label label = {stage->node->args[ARG_TARGET]->string, tm_buffer_slice(&stage->text)};
    tm_buffer_clear(&stage->key);
    labels_set(series.labels, label, &stage->key);
    if (stage->text.failed || stage->key.failed)
        return tm_fail_memory(stage->query->err);
    if (stage->key.len > MAX_LABELS_BYTES)
        return tm_fail(stage->query->err, TM_LIMIT, "%s makes a series' labels longer than the limit of %d bytes",
                       stage->node->function->name, MAX_LABELS_BYTES);
    series.labels = tm_buffer_slice(&stage->key);
    TM_TRY(query_work(stage->query, series.labels.len));
    return stage_emit(stage, series);
}

struct replacing {
    struct stage *stage;
    const struct tm_regex *regex;
};

static enum tm_status take_replaced(void *context, const struct series *series)
{
    const struct replacing *replacing = context;
    struct stage *stage = replacing->stage;
    struct node *const *args = stage->node->args;
    bool matches = false;
    tm_buffer_clear(&stage->text);
    TM_TRY(tm_deadline_check(&stage->query->request->deadline, stage->query->err));
    TM_TRY(tm_regex_expand(replacing->regex, labels_get(series->labels, args[ARG_SOURCE]->string),
                           args[ARG_TEMPLATE]->string, MAX_LABELS_BYTES, &matches, &stage->text, stage->query->err));
    return matches ? emit_relabelled(stage, *series) : stage_emit(stage, *series);
}

enum tm_status eval_label_replace(struct stage *stage)
{
    struct query *query = stage->query;
    struct replacing replacing = {.stage = stage};
    TM_TRY(check_label_name(stage, ARG_TARGET));
    enum tm_status status =
        tm_regex_compile(stage->node->args[ARG_PATTERN]->string, query->arena, &replacing.regex, query->err);
    if (status != TM_OK)
        return tm_wrap(query->err, status == TM_INVALID ? TM_UNSUPPORTED : status, "label_replace");
    return stage_read(stage, 0, (struct sink){take_replaced, &replacing, true});
}

static enum tm_status take_joined(void *context, const struct series *series)
{
    struct stage *stage = context;
    const struct node *node = stage->node;
    tm_buffer_clear(&stage->text);
    for (size_t arg = ARG_SOURCE; arg < node->arg_count && stage->text.len <= MAX_LABELS_BYTES; arg++) {
        if (arg > ARG_SOURCE)
            tm_buffer_add_slice(&stage->text, node->args[ARG_SEPARATOR]->string);
        tm_buffer_add_slice(&stage->text, labels_get(series->labels, node->args[arg]->string));
    }
    return emit_relabelled(stage, *series);
}

enum tm_status eval_label_join(struct stage *stage)
{
    TM_TRY(check_label_name(stage, ARG_TARGET));
    for (size_t arg = ARG_SOURCE; arg < stage->node->arg_count; arg++)
        TM_TRY(check_label_name(stage, arg));
    return stage_read(stage, 0, (struct sink){take_joined, stage, true});
}
