#include "collector/fleet/query_text.h"

#include <inttypes.h>

/* VictoriaMetrics takes 16 KiB, and an expression may hold its selector three times. */
enum { MOST_BYTES_OF_VALUES = 4096 };

size_t query_text_values_that_fit(struct any_of any_of)
{
    size_t count = 0;
    for (size_t bytes = 0; count < any_of.count; count++) {
        struct tm_slice value = any_of.values[count];
        bytes += value.len + 1;
        /* A backslash for the regex, and another for the string. */
        for (size_t i = 0; i < value.len; i++)
            bytes += selector_is_regex_special(value.ptr[i]) || value.ptr[i] == '"' ? 2 : 0;
        if (count && bytes > MOST_BYTES_OF_VALUES)
            break;
    }
    return count;
}

static struct tm_slice regex_of(struct reader *reader, const struct tm_slice *values, size_t count)
{
    selector_write_alternatives(&reader->scratch, values, count);
    return reader_take(reader, &reader->scratch);
}

struct matcher_list {
    struct matcher items[SELECTOR_MAX_MATCHERS];
    size_t count;
};

static void add(struct matcher_list *list, struct matcher matcher)
{
    if (list->count < TM_COUNT(list->items))
        list->items[list->count++] = matcher;
}

static void list_matchers(struct reader *reader, const struct question *question, struct matcher_list *list)
{
    struct tm_slice rest = question->labels;
    list->count = 0;
    for (struct label label; labels_next(&rest, &label);)
        add(list, (struct matcher){.name = label.name, .value = label.value});
    for (size_t i = 0; i < question->match.count; i++)
        add(list, question->match.matchers[i]);
    if (question->any_of.label)
        add(list, (struct matcher){.name = tm_slice_of(question->any_of.label),
                                   .value = regex_of(reader, question->any_of.values, question->any_of.count),
                                   .op = MATCH_REGEX});
}

static const char *selector_text(struct reader *reader, const struct dialect *dialect,
                                 const struct dialect_series *series, const struct matcher_list *list)
{
    struct tm_buffer *out = &reader->scratch;
    selector_write(out, (struct selector){list->items, list->count});
    const char *fixed[] = {dialect->matchers, series->matchers};
    for (size_t i = 0; i < TM_COUNT(fixed) && !out->failed; i++) {
        if (fixed[i]) {
            out->len--;
            tm_buffer_printf(out, "%s%s}", out->len > 1 ? "," : "", fixed[i]);
        }
    }
    const char *braces = reader_take(reader, out).ptr;
    return reader_text(reader, "%s%s", dialect_metric(series), strcmp(braces, "{}") == 0 ? "" : braces);
}

/* For a label of theirs that begins with what the matcher asks of ours. */
static struct matcher with_suffix(struct reader *reader, struct matcher matcher, const char *name, const char *suffix)
{
    struct tm_slice regex = matcher.op == MATCH_EQUAL ? regex_of(reader, &matcher.value, 1) : matcher.value;
    tm_buffer_add_char(&reader->scratch, '(');
    tm_buffer_add_slice(&reader->scratch, regex);
    tm_buffer_printf(&reader->scratch, ")(%s)?", suffix);
    return (struct matcher){
        .name = tm_slice_of(name), .value = reader_take(reader, &reader->scratch), .op = MATCH_REGEX};
}

struct selectors query_text_selectors(struct reader *reader, const struct question *question,
                                      const struct dialect *dialect, const struct dialect_series *series)
{
    struct matcher_list ours, theirs = {.count = 0};
    list_matchers(reader, question, &ours);
    if (!dialect->labels)
        return (struct selectors){{selector_text(reader, dialect, series, &ours)}, 1};

    const struct matcher *host = NULL;
    const char *pod = dialect_their_label(dialect, TM_SLICE(LABEL_POD));
    for (const struct matcher *matcher = ours.items; matcher < ours.items + ours.count; matcher++) {
        const char *name = dialect_their_label(dialect, matcher->name);
        bool selects = (matcher->op == MATCH_EQUAL || matcher->op == MATCH_REGEX) && matcher->value.len;
        if (name)
            add(&theirs, (struct matcher){.name = tm_slice_of(name), .value = matcher->value, .op = matcher->op});
        else if (tm_slice_is(matcher->name, LABEL_HOST))
            host = selects && !dialect->runs_elsewhere ? matcher : host;
        else if (selects && pod && tm_slice_is(matcher->name, LABEL_WORKLOAD))
            add(&theirs, with_suffix(reader, *matcher, pod, "-.*"));
        else if (selects && matcher->op == MATCH_EQUAL && !tm_slice_is(matcher->name, LABEL_RUNTIME))
            return (struct selectors){0};
    }
    if (!host)
        return (struct selectors){{selector_text(reader, dialect, series, &theirs)}, 1};

    add(&theirs, (struct matcher){.name = TM_SLICE(DIALECT_NODE), .value = host->value, .op = host->op});
    const char *by_node = selector_text(reader, dialect, series, &theirs);
    theirs.items[theirs.count - 1] = (struct matcher){.name = TM_SLICE(DIALECT_NODE)};
    add(&theirs, with_suffix(reader, *host, DIALECT_INSTANCE, ":[0-9]+"));
    const char *by_address = selector_text(reader, dialect, series, &theirs);
    theirs.items[theirs.count - 1] = (struct matcher){.name = TM_SLICE(DIALECT_INSTANCE)};
    add(&theirs, *host);
    return (struct selectors){{by_node, by_address, selector_text(reader, dialect, series, &theirs)}, 3};
}

const char *query_text_over(struct reader *reader, const struct question *question, const char *selector)
{
    static const char *const functions[] = {
        [OVER_LAST] = "last_over_time", [OVER_MIN] = "min_over_time", [OVER_MAX] = "max_over_time",
        [OVER_RATE] = "rate",           [OVER_INCREASE] = "increase", [OVER_CHANGES] = "changes",
        [OVER_RESETS] = "resets"};
    if (question->over == OVER_LATEST)
        return selector;
    if (question->over == OVER_SAMPLE_TIME)
        return reader_text(reader, "timestamp(%s)", selector);
    const char *window = reader_text(reader, "%s[%" PRId64 "ms]", selector, TM_MAX(question->window_ms, 1));
    if (question->over == OVER_LATEST_RATE)
        return reader_text(reader, "(irate(%s) and %s)", window, selector);
    return question->over == OVER_SAMPLES ? window : reader_text(reader, "%s(%s)", functions[question->over], window);
}

struct selectors query_text_queries(struct reader *reader, const struct question *question, struct selectors selectors)
{
    struct selectors queries = {0};
    for (size_t i = 0; i < selectors.count; i++) {
        const char *query = query_text_over(reader, question, selectors.items[i]);
        const char **last = queries.count ? &queries.items[queries.count - 1] : NULL;
        if (last && question->over != OVER_SAMPLES && strlen(*last) + strlen(query) < (size_t)3 * MOST_BYTES_OF_VALUES)
            *last = reader_text(reader, "%s or %s", *last, query);
        else
            queries.items[queries.count++] = query;
    }
    return queries;
}

const char *query_text_combine(struct reader *reader, const struct question *question, const char *expression)
{
    static const char *const operators[] = {"", "sum", "max", "min", "count"};
    if (question->rivals)
        expression = reader_text(reader, "max without (%s) (%s)", question->rivals, expression);
    if (!question->combine)
        return expression;
    const char *names = question->without ? question->without : question->by;
    if (!names)
        return reader_text(reader, "%s(%s)", operators[question->combine], expression);
    return reader_text(reader, "%s %s (%s) (%s)", operators[question->combine], question->without ? "without" : "by",
                       names, expression);
}
