#include "collector/fleet/foreign.h"

#include <stdlib.h>

#include "collector/fleet/pods.h"
#include "collector/fleet/query_text.h"
#include "collector/fleet/regroup.h"

/* Exporters spell "no limit" as the largest number of some width. */
#define UNLIMITED 0x1p62

/* Keeps the parts of a row apart, until each has been made to count once. */
#define LABEL_PART "part"

enum { MOST_LABELS = 12 };

static void translate(struct fleet *fleet, const struct dialect *dialect, const struct dialect_series *row,
                      struct tm_slice theirs, struct tm_buffer *packed)
{
    struct label ours[MOST_LABELS];
    size_t count = 0;
    for (const struct dialect_label *label = dialect->labels; label->name; label++)
        ours[count++] = (struct label){tm_slice_of(label->name), labels_get(theirs, tm_slice_of(label->theirs))};
    struct tm_slice host = dialect->runs_elsewhere ? pods_host(fleet, theirs) : dialect_host(theirs);
    ours[count++] = (struct label){TM_SLICE(LABEL_HOST), host};
    ours[count++] = (struct label){TM_SLICE(LABEL_RUNTIME), tm_slice_of(row->runtime)};
    if (row->parts)
        ours[count++] = (struct label){TM_SLICE(LABEL_PART), labels_get(theirs, tm_slice_of(row->parts))};
    if (dialect_their_label(dialect, TM_SLICE(LABEL_POD)))
        ours[count++] = (struct label){TM_SLICE(LABEL_WORKLOAD), pods_workload(fleet, theirs)};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (ours[i].value.len)
            ours[kept++] = ours[i];
    struct tm_error err;
    reader_check(&fleet->reader, labels_pack(ours, kept, packed, &err), &err);
}

static bool is_wanted(struct reader *reader, const struct question *question, struct tm_slice labels)
{
    struct any_of any_of = question->any_of;
    bool matches = !any_of.label;
    for (size_t i = 0; i < any_of.count && !matches; i++)
        matches = tm_slice_equal(labels_get(labels, tm_slice_of(any_of.label)), any_of.values[i]);
    struct tm_error err;
    return matches && labels_include(labels, question->labels) &&
           reader_check(reader, selector_test(question->match, labels, &matches, &err), &err) && matches;
}

/* The points are the reader's own copy, so they are mended where they lie. */
static struct tm_points convert(struct tm_points points, const struct dialect_series *row, enum over over)
{
    bool is_level =
        over == OVER_LATEST || over == OVER_LAST || over == OVER_MIN || over == OVER_MAX || over == OVER_SAMPLES;
    int64_t *times_ms = (int64_t *)points.times_ms;
    double *values = (double *)points.values;
    size_t kept = 0;
    for (size_t i = 0; is_level && i < points.count; i++) {
        bool is_none = row->zero_is_none && (values[i] <= 0 || values[i] >= UNLIMITED);
        times_ms[kept] = times_ms[i];
        values[kept] = row->is_counted ? 1 : values[i];
        kept += !is_none;
    }
    return is_level ? (struct tm_points){times_ms, values, kept} : points;
}

static enum merge merge_within(const struct question *question, const struct dialect *dialect,
                               const struct dialect_series *row)
{
    bool wants_newest = question->over == OVER_LATEST || question->over == OVER_MIN;
    if (question->over == OVER_SAMPLES)
        return MERGE_FIRST;
    return dialect->restarts_overlap && wants_newest && quantity_rows[row->quantity].unit != UNIT_TIME ? MERGE_MIN
                                                                                                       : MERGE_MAX;
}

/* An exporter that runs elsewhere cannot be asked for one host's series. Rather than for the whole fleet's, it is asked
 * for those that name the node, and for those of the host's pods. */
static struct selectors selectors_for(struct fleet *fleet, struct question question, const struct dialect *dialect,
                                      const struct dialect_series *row)
{
    struct reader *reader = &fleet->reader;
    struct tm_slice host = labels_get(question.labels, TM_SLICE(LABEL_HOST));
    struct selectors wide = query_text_selectors(reader, &question, dialect, row);
    if (!dialect->runs_elsewhere || !wide.count || !host.len || question.any_of.label ||
        labels_get(question.labels, TM_SLICE(LABEL_POD)).len)
        return wide;
    struct dialect on_the_node = *dialect;
    on_the_node.runs_elsewhere = false;
    struct selectors narrow = {{query_text_selectors(reader, &question, &on_the_node, row).items[0]}, 1};
    question.any_of = pods_on_host(fleet, host);
    if (question.any_of.count)
        narrow.items[narrow.count++] = query_text_selectors(reader, &question, dialect, row).items[0];
    return query_text_values_that_fit(question.any_of) == question.any_of.count ? narrow : wide;
}

static struct readings *read_row(struct fleet *fleet, struct question question, const struct dialect *dialect,
                                 const struct dialect_series *row)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping subjects = {.reader = reader, .is_raw = question.over == OVER_SAMPLES};
    struct tm_buffer labels = {0};
    if (row->is_subtracted && (question.over == OVER_MIN || question.over == OVER_MAX))
        question.over = question.over == OVER_MIN ? OVER_MAX : OVER_MIN;
    struct selectors queries = query_text_queries(reader, &question, selectors_for(fleet, question, dialect, row));
    for (size_t k = 0; k < queries.count; k++) {
        const struct readings *theirs = reader_query(reader, queries.items[k], dialect_rows_request(fleet, &question));
        for (size_t i = 0; i < theirs->count; i++) {
            tm_buffer_clear(&labels);
            translate(fleet, dialect, row, theirs->series[i].labels, &labels);
            struct history_series series = {tm_buffer_slice(&labels),
                                            convert(theirs->series[i].points, row, question.over)};
            if (is_wanted(reader, &question, series.labels))
                grouping_add(&subjects, series, merge_within(&question, dialect, row));
        }
    }
    tm_buffer_free(&labels);
    struct question whole = {.over = question.over, .without = LABEL_PART};
    if (row->parts)
        whole.combine = question.over == OVER_SAMPLE_TIME ? COMBINE_MAX : COMBINE_SUM;
    return regroup(reader, grouping_finish(&subjects, keep), whole);
}

struct readings *foreign_read(struct fleet *fleet, const struct question *question, const struct dialect_rows *given)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct grouping all = {.reader = reader}, sum = {.reader = reader, .is_raw = question->over == OVER_SAMPLES};
    bool is_time = question->over == OVER_SAMPLE_TIME;
    for (size_t i = 0; i < given->count; i++) {
        const struct dialect_series *row = given->rows[i];
        grouping_add_all(&sum, read_row(fleet, *question, given->dialect, row),
                         is_time              ? MERGE_MAX
                         : row->is_subtracted ? MERGE_SUBTRACT
                                              : MERGE_SUM);
        if (i + 1 < given->count && given->rows[i + 1]->quantity == row->quantity)
            continue;
        struct question upwards = {.over = question->over, .without = LABELS_OF_ONE_RUN};
        if (row->subject != question->subject)
            upwards.combine = is_time || quantity_rows[row->quantity].is_of_one_member ? COMBINE_MAX : COMBINE_SUM;
        grouping_add_all(&all, regroup(reader, grouping_finish(&sum, keep), upwards), MERGE_FIRST);
    }
    return grouping_finish(&all, keep);
}
