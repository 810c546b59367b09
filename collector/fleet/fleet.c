#include "collector/fleet/fleet.h"

#include <stdlib.h>

#include "collector/fleet/foreign.h"
#include "collector/fleet/pods.h"
#include "collector/fleet/query_text.h"
#include "collector/fleet/regroup.h"

enum tm_status fleet_close(struct fleet *fleet, struct tm_error *err)
{
    tm_map_free(&fleet->metrics);
    pods_free(fleet);
    return reader_close(&fleet->reader, err);
}

/* Our own labels need no translation, so the engine does all the work. */
static const char *own_expression(struct reader *reader, const struct question *question,
                                  const struct dialect_rows *own)
{
    const char *expression = "";
    for (size_t i = 0; i < own->count; i++) {
        const char *selector = query_text_selectors(reader, question, own->dialect, own->rows[i]).items[0];
        expression =
            reader_text(reader, "%s%s%s", expression, i ? " or " : "", query_text_over(reader, question, selector));
    }
    return query_text_combine(reader, question, expression);
}

/* But raw samples can be neither joined nor combined in PromQL. */
static struct readings *read_own(struct fleet *fleet, const struct question *question, const struct dialect_rows *own)
{
    struct reader *reader = &fleet->reader;
    struct history_request request = dialect_rows_request(fleet, question);
    if (own->count == 0)
        return &reader->empty;
    if (question->over != OVER_SAMPLES)
        return reader_query(reader, own_expression(reader, question, own), request);
    const struct readings *keep = reader->newest;
    struct grouping all = {.reader = reader};
    for (size_t i = 0; i < own->count; i++) {
        const char *selector = query_text_selectors(reader, question, own->dialect, own->rows[i]).items[0];
        struct readings *samples = reader_query(reader, query_text_over(reader, question, selector), request);
        if (own->count == 1)
            return regroup(reader, samples, *question);
        grouping_add_all(&all, samples, MERGE_FIRST);
    }
    return regroup(reader, grouping_finish(&all, keep), *question);
}

/* Each host that has a reporter, at the times asked. Other exporters' cgroups are containers, so a reporter takes their
 * place only if it knows containers by name: the first release does not, nor one that cannot read the names. */
static struct readings *read_reporting(struct fleet *fleet, struct question question)
{
    static const struct matcher named = {.name = {LABEL_CONTAINER, sizeof LABEL_CONTAINER - 1}, .op = MATCH_NOT_EQUAL};
    bool of_containers = question.subject == SUBJECT_CGROUP;
    bool asks_hosts = question.any_of.label && strcmp(question.any_of.label, LABEL_HOST) == 0;
    question = (struct question){of_containers ? SUBJECT_CGROUP : SUBJECT_HOST,
                                 of_containers ? QUANTITY_UNRECLAIMABLE : QUANTITY_TOTAL,
                                 .or_stand_in = of_containers,
                                 .match = {&named, of_containers ? 1 : 0},
                                 .labels = reader_filter(&fleet->reader, question.labels, LABELS_ONLY, LABEL_HOST),
                                 .any_of = asks_hosts ? question.any_of : (struct any_of){0},
                                 .over = question.window_ms > TM_LOOKBACK_MS ? OVER_LAST : OVER_LATEST,
                                 .window_ms = question.window_ms,
                                 .combine = COMBINE_COUNT,
                                 .by = LABEL_HOST,
                                 .time_ms = question.time_ms,
                                 .step_ms = question.step_ms,
                                 .steps = question.steps,
                                 .ends_at_time = question.ends_at_time};
    struct dialect_rows own = dialect_rows_find(fleet, &question, &dialect_tidemark);
    return read_own(fleet, &question, &own);
}

/* Adds the stretches of a series in which its host had no reporter. */
static void add_unreported(struct grouping *grouping, struct history_series series, struct readings *reporting,
                           bool has_steps)
{
    struct reader *reader = grouping->reader;
    struct tm_points reported = {0};
    if (reporting->count)
        reported = readings_points(reporting, reader_filter(reader, series.labels, LABELS_ONLY, LABEL_HOST));
    if (reported.count == 0) {
        grouping_add(grouping, series, MERGE_FIRST);
    } else if (has_steps) {
        struct tm_points before = points_until(series.points, reported.times_ms[0] - 1);
        struct tm_points after = points_from(series.points, reported.times_ms[reported.count - 1] + 1);
        grouping_add(grouping, (struct history_series){series.labels, before}, MERGE_FIRST);
        grouping_add(grouping, (struct history_series){series.labels, after}, MERGE_FIRST);
    }
}

static struct readings *read_others(struct fleet *fleet, const struct question *question)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping all = {.reader = reader};
    struct readings *reporting = NULL;
    for (const struct dialect *const *dialect = dialects + 1; *dialect; dialect++) {
        struct dialect_rows given = dialect_rows_find(fleet, question, *dialect);
        const struct readings *theirs = given.count ? foreign_read(fleet, question, &given) : &reader->empty;
        if (theirs->count && !reporting)
            reporting = dialect_knows(&dialect_tidemark, question->subject, question->quantity)
                            ? read_reporting(fleet, *question)
                            : &reader->empty;
        for (size_t i = 0; i < theirs->count; i++)
            add_unreported(&all, theirs->series[i], reporting, question->steps > 0);
    }
    return reporting ? regroup(reader, grouping_finish(&all, keep), *question) : &reader->empty;
}

struct readings *fleet_ask(struct fleet *fleet, struct question question)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct dialect_rows own = dialect_rows_find(fleet, &question, &dialect_tidemark);
    struct grouping all = {.reader = reader, .is_raw = question.over == OVER_SAMPLES};
    struct any_of rest = question.any_of;
    if (rest.label && rest.count == 0)
        return &reader->empty;
    do {
        question.any_of = rest;
        question.any_of.count = query_text_values_that_fit(rest);
        rest.count -= question.any_of.count;
        rest.values = rest.count ? rest.values + question.any_of.count : NULL;
        struct readings *ours = read_own(fleet, &question, &own), *others = read_others(fleet, &question);
        if (rest.count == 0 && all.capacity == 0 && (ours->count == 0 || others->count == 0))
            return ours->count ? ours : others;
        grouping_add_all(&all, ours, merge_of(question.combine));
        grouping_add_all(&all, others, merge_of(question.combine));
        reader_release(reader, keep);
    } while (rest.count);
    return grouping_finish(&all, keep);
}

struct readings *fleet_now(struct fleet *fleet, enum subject subject, enum quantity quantity, struct tm_slice labels)
{
    return fleet_ask(fleet, (struct question){subject, quantity, .labels = labels});
}

double fleet_value(struct fleet *fleet, enum subject subject, enum quantity quantity, struct tm_slice labels)
{
    const struct readings *keep = fleet->reader.newest;
    double value = readings_first_value(fleet_now(fleet, subject, quantity, labels));
    reader_release(&fleet->reader, keep);
    return value;
}

struct tm_points fleet_samples(struct fleet *fleet, enum subject subject, enum quantity quantity,
                               struct tm_slice labels, int64_t span_ms)
{
    struct question question = {subject, quantity, .labels = labels, .over = OVER_SAMPLES, .window_ms = span_ms};
    return readings_points(fleet_ask(fleet, question), labels);
}

/* One series for each subject, however often it is scraped, and with its parts added up. */
static const char *once_each(struct reader *reader, const struct dialect *dialect, const struct dialect_series *row,
                             const char *term)
{
    const char *names = DIALECT_NODE "," LABEL_HOST;
    if (!dialect_their_label(dialect, TM_SLICE(LABEL_TARGET)))
        names = reader_text(reader, "%s," DIALECT_INSTANCE, names);
    for (const struct dialect_label *label = dialect->labels; label->name; label++)
        names = reader_text(reader, "%s,%s", names, label->theirs);
    return row->parts ? reader_text(reader, "sum by (%s) (max by (%s,%s) (%s))", names, names, row->parts, term)
                      : reader_text(reader, "max by (%s) (%s)", names, term);
}

/* It keeps the exporter's own labels, so it is combined only if into one series. */
static const char *foreign_expression(struct reader *reader, const struct question *question,
                                      const struct dialect_rows *given)
{
    const char *sum = "";
    bool is_combined = !question->by && !question->without;
    for (size_t i = 0; i < given->count && given->rows[i]->quantity == given->rows[0]->quantity; i++) {
        const struct dialect_series *row = given->rows[i];
        struct selectors selectors = query_text_selectors(reader, question, given->dialect, row);
        const char *term = query_text_over(reader, question, selectors.items[0]);
        for (size_t k = 1; k < selectors.count; k++)
            term = reader_text(reader, "(%s or %s)", term, query_text_over(reader, question, selectors.items[k]));
        if (row->parts || (is_combined && merge_of(question->combine) == MERGE_SUM))
            term = once_each(reader, given->dialect, row, term);
        if (row->is_counted)
            term = reader_text(reader, "%s ^ 0", term);
        /* A client library's rows are those of different runtimes, of which a process has one. */
        const char *joint = row->is_subtracted ? " - " : given->dialect->adds_up_to_programs ? " or " : " + ";
        sum = reader_text(reader, "%s%s%s", sum, i ? joint : "", term);
    }
    return is_combined ? query_text_combine(reader, question, sum) : sum;
}

const char *fleet_expression(struct fleet *fleet, struct question question)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct dialect_rows own = dialect_rows_find(fleet, &question, &dialect_tidemark);
    const char *expression = NULL;
    for (const struct dialect *const *dialect = dialects + 1; *dialect && !expression; dialect++) {
        struct dialect_rows given = dialect_rows_find(fleet, &question, *dialect);
        if (given.count && foreign_read(fleet, &question, &given)->count && !read_own(fleet, &question, &own)->count)
            expression = foreign_expression(reader, &question, &given);
        reader_release(reader, keep);
    }
    return expression ? expression : own.count ? own_expression(reader, &question, &own) : "";
}
