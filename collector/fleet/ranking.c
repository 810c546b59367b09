#include "collector/fleet/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/peaks.h"
#include "collector/fleet/regroup.h"
#include "collector/fleet/timeline.h"

struct question ranking_question(const struct ranking *ranking, enum quantity quantity, enum combine combine)
{
    struct question question = ranking->scope;
    question.quantity = quantity;
    question.combine = combine;
    question.by = ranking->by;
    return question;
}

struct question ranking_growth_question(const struct ranking *ranking)
{
    bool is_cgroup = ranking->scope.subject == SUBJECT_CGROUP;
    struct question question =
        ranking_question(ranking, is_cgroup ? QUANTITY_UNRECLAIMABLE : QUANTITY_ANONYMOUS, COMBINE_NONE);
    question.or_stand_in = true;
    return question;
}

static struct ranking_row *look_up(struct ranking *ranking, struct tm_slice labels, bool adds)
{
    struct reader *reader = &ranking->fleet->reader;
    struct tm_buffer *key = &reader->scratch;
    labels_filter(labels, LABELS_ONLY, ranking->by, key);
    size_t at = tm_map_find(&ranking->keys, tm_buffer_slice(key));
    if (at == TM_MAP_NONE && adds) {
        if (!key->failed && TM_RESERVE(ranking->rows, ranking->capacity, ranking->count + 1))
            at = tm_map_add(&ranking->keys, tm_buffer_slice(key));
        reader_check_memory(reader, at != TM_MAP_NONE);
        if (at != TM_MAP_NONE)
            ranking->rows[ranking->count++] = (struct ranking_row){ranking->keys.keys[at], false, NAN, NAN, NAN, NAN};
    }
    tm_buffer_clear(key);
    return at == TM_MAP_NONE ? NULL : &ranking->rows[at];
}

struct ranking_row *ranking_find(struct ranking *ranking, struct tm_slice labels)
{
    return look_up(ranking, labels, false);
}

void ranking_free(struct ranking *ranking)
{
    tm_map_free(&ranking->keys);
    free(ranking->rows);
}

void ranking_read_sizes(struct ranking *ranking)
{
    struct question question = ranking_growth_question(ranking);
    question.combine = COMBINE_SUM;
    if (question.subject == SUBJECT_PROGRAM)
        question.quantity = QUANTITY_PROPORTIONAL;
    if (question.subject == SUBJECT_PROCESS)
        question.quantity = QUANTITY_PROPORTIONAL_ANONYMOUS;
    const struct readings *sizes = fleet_ask(ranking->fleet, question);
    const struct readings *counted =
        fleet_ask(ranking->fleet, ranking_question(ranking, QUANTITY_PROCESSES, COMBINE_SUM));
    struct ranking_row *row;
    for (size_t i = 0; i < counted->count && (row = look_up(ranking, counted->series[i].labels, true)); i++)
        row->is_running = true;
    for (size_t i = 0; i < sizes->count && (row = look_up(ranking, sizes->series[i].labels, true)); i++) {
        row->is_running = true;
        row->size_bytes = points_last(sizes->series[i].points);
    }
}

/* Adds the sizes at one end of the range, and notes the hosts that they are from. */
static void add_edge(struct ranking *ranking, const struct readings *sizes, enum edge edge, struct tm_map *hosts)
{
    for (const struct history_series *series = sizes->series; series < sizes->series + sizes->count; series++) {
        struct ranking_row *row = look_up(ranking, series->labels, true);
        if (row && isnan(row->start_bytes))
            row->start_bytes = row->end_bytes = 0;
        if (row && hosts)
            *(edge == EDGE_FIRST ? &row->start_bytes : &row->end_bytes) += points_last(series->points);
        if (hosts)
            reader_check_memory(&ranking->fleet->reader,
                                tm_map_add(hosts, labels_get(series->labels, TM_SLICE(LABEL_HOST))) != TM_MAP_NONE);
    }
}

/* The hosts that have something in scope within the range, and sent nothing at all at that time. */
static size_t find_absent(struct fleet *fleet, struct question anything, const struct readings *seen,
                          struct tm_map *present, struct appearance **out)
{
    struct reader *reader = &fleet->reader;
    size_t known = present->count, count = 0;
    for (size_t i = 0; i < seen->count; i++)
        reader_check_memory(reader, tm_map_add(present, labels_get(seen->series[i].labels, TM_SLICE(LABEL_HOST))) !=
                                        TM_MAP_NONE);
    if (present->count == known || !(*out = reader_alloc(reader, present->count - known, sizeof **out)))
        return 0;
    anything.any_of = (struct any_of){LABEL_HOST, present->keys + known, present->count - known};
    anything.combine = COMBINE_COUNT;
    anything.by = LABEL_HOST;
    struct readings *reporting = fleet_ask(fleet, anything);
    for (size_t i = known; i < present->count; i++)
        if (readings_find(reporting, reader_set_label(reader, TM_SLICE(""), LABEL_HOST, present->keys[i])) ==
            TM_MAP_NONE)
            (*out)[count++].name = reader_copy(reader, present->keys[i]);
    return count;
}

/* For a host that was not reporting at this end of the range, its first or last report stands in. */
static void read_edge(struct ranking *ranking, struct question sizes, const struct readings *seen, enum edge edge)
{
    struct fleet *fleet = ranking->fleet;
    const struct readings *keep = fleet->reader.newest;
    struct tm_map hosts = {0};
    sizes.time_ms = edge == EDGE_FIRST ? TM_MAX(ranking->start_ms, 1) : fleet->reader.now_ms;
    add_edge(ranking, fleet_ask(fleet, sizes), edge, &hosts);

    struct question anything = {sizes.subject == SUBJECT_PROCESS ? SUBJECT_PROGRAM : sizes.subject, sizes.quantity,
                                .or_stand_in = true, .time_ms = sizes.time_ms};
    struct appearance *absent = NULL;
    size_t count = find_absent(fleet, anything, seen, &hosts, &absent);
    /* A host still counts as there at the start if its last report came just before. */
    int64_t since_ms = edge == EDGE_LAST ? ranking->start_ms - TM_LOOKBACK_MS : ranking->start_ms;
    timeline_find(fleet, (struct timeline){anything, LABEL_HOST, since_ms}, edge, absent, count);
    for (size_t i = 0; i < count; i++) {
        reader_release(&fleet->reader, keep);
        sizes.any_of = (struct any_of){LABEL_HOST, &absent[i].name, 1};
        if ((sizes.time_ms = absent[i].time_ms))
            add_edge(ranking, fleet_ask(fleet, sizes), edge, &hosts);
    }
    reader_release(&fleet->reader, keep);
    tm_map_free(&hosts);
}

void ranking_read_changes(struct ranking *ranking)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct question sizes = ranking_growth_question(ranking);
    sizes.combine = COMBINE_SUM;
    if (!label_names_include(sizes.by, TM_SLICE(LABEL_HOST)))
        sizes.by = reader_text(reader, "%s," LABEL_HOST, sizes.by);
    struct question within = sizes, at_start = sizes;
    within.over = OVER_LAST;
    within.window_ms = reader->now_ms - ranking->start_ms;
    at_start.time_ms = TM_MAX(ranking->start_ms, 1);

    /* One that ended just before the first sample of the range was still there at its start. */
    struct grouping all = {.reader = reader};
    grouping_add_all(&all, fleet_ask(ranking->fleet, within), MERGE_FIRST);
    grouping_add_all(&all, fleet_ask(ranking->fleet, at_start), MERGE_FIRST);
    const struct readings *seen = grouping_finish(&all, keep);
    add_edge(ranking, seen, EDGE_FIRST, NULL);
    if (seen->count) {
        read_edge(ranking, sizes, seen, EDGE_FIRST);
        read_edge(ranking, sizes, seen, EDGE_LAST);
    }
    reader_release(reader, keep);
}

void ranking_find_peaks(struct ranking *ranking)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct readings *peaks = peaks_of_range(ranking->fleet, ranking_growth_question(ranking), ranking->start_ms);
    for (struct ranking_row *row = ranking->rows; row < ranking->rows + ranking->count; row++)
        row->peak_bytes = fmax(readings_value(peaks, row->labels), fmax(row->start_bytes, row->end_bytes));
    reader_release(reader, keep);
}

double ranking_figure(const struct ranking_row *row, enum ranking_order order)
{
    const double figures[] = {[RANK_BY_SIZE] = row->size_bytes,
                              [RANK_BY_GROWTH] = row->end_bytes - row->start_bytes,
                              [RANK_BY_PEAK] = row->peak_bytes,
                              [RANK_BY_SWING] = row->peak_bytes - fmin(row->start_bytes, row->end_bytes)};
    return fmax(figures[order], -INFINITY);
}

struct sort_key {
    double first, second;
    struct tm_slice labels;
    size_t position;
};

static int order_keys(const void *a, const void *b)
{
    const struct sort_key *x = a, *y = b;
    if (x->first != y->first)
        return x->first > y->first ? -1 : 1;
    return x->second != y->second ? (x->second > y->second ? -1 : 1) : labels_compare(x->labels, y->labels);
}

size_t *ranking_sort(struct ranking *ranking, enum ranking_order order)
{
    struct sort_key *keys = reader_alloc(&ranking->fleet->reader, ranking->count, sizeof *keys);
    size_t *positions = reader_alloc(&ranking->fleet->reader, ranking->count, sizeof *positions);
    if (!keys || !positions)
        return NULL;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct ranking_row *row = &ranking->rows[i];

        keys[i] = (struct sort_key){ranking_figure(row, order), fmax(row->peak_bytes, 0), row->labels, i};
    }
    qsort(keys, ranking->count, sizeof *keys, order_keys);
    for (size_t i = 0; i < ranking->count; i++)
        positions[i] = keys[i].position;
    return positions;
}
