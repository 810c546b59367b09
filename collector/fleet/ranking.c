#include "collector/fleet/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/label_index.h"
#include "collector/fleet/peaks.h"
#include "collector/fleet/timeline.h"

enum { MOST_HOSTS_NAMED = 200, FIRST_REPORTS_SPAN_MS = 30 * 1000 };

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
    enum quantity quantity = ranking->scope.subject == SUBJECT_CGROUP ? QUANTITY_UNRECLAIMABLE
                             : ranking->follows_proportional          ? QUANTITY_PROPORTIONAL_ANONYMOUS
                                                                      : QUANTITY_ANONYMOUS;
    struct question question = ranking_question(ranking, quantity, COMBINE_NONE);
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
            ranking->rows[ranking->count++] =
                (struct ranking_row){ranking->keys.keys[at], .size_bytes = NAN, .processes = NAN,
                                     .start_bytes = NAN,     .end_bytes = NAN,  .peak_bytes = NAN};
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
    for (size_t i = 0; i < counted->count && (row = look_up(ranking, counted->series[i].labels, true)); i++) {
        row->is_running = true;
        row->processes = points_last(counted->series[i].points);
    }
    for (size_t i = 0; i < sizes->count && (row = look_up(ranking, sizes->series[i].labels, true)); i++) {
        row->is_running = true;
        row->size_bytes = points_last(sizes->series[i].points);
    }
}

/* The series' row, whose ends are then known; NULL without memory. */
static struct ranking_row *row_with_ends(struct ranking *ranking, struct tm_slice labels)
{
    struct ranking_row *row = look_up(ranking, labels, true);
    if (row && isnan(row->start_bytes))
        row->start_bytes = row->end_bytes = 0;
    return row;
}

static struct ranking_row *add_size(struct ranking *ranking, const struct history_series *series, enum edge edge)
{
    struct ranking_row *row = row_with_ends(ranking, series->labels);
    if (row)
        *(edge == EDGE_FIRST ? &row->start_bytes : &row->end_bytes) += series->points.values[0];
    return row;
}

static void add_hosts(struct reader *reader, struct tm_map *hosts, const struct readings *sizes)
{
    for (size_t i = 0; i < sizes->count; i++)
        reader_check_memory(reader, tm_map_add(hosts, labels_get(sizes->series[i].labels, TM_SLICE(LABEL_HOST))) !=
                                        TM_MAP_NONE);
}

/* Of the hosts in `seen` that have no size at this end, those that sent nothing at all then. */
static size_t find_absent(struct fleet *fleet, struct question anything, const struct tm_map *seen,
                          const struct readings *sizes, struct appearance *out)
{
    struct reader *reader = &fleet->reader;
    struct tm_map present = {0};
    struct tm_slice *missing = reader_alloc(reader, seen->count, sizeof *missing);
    size_t missing_count = 0, count = 0;
    add_hosts(reader, &present, sizes);
    for (size_t i = 0; missing && i < seen->count; i++)
        if (tm_map_find(&present, seen->keys[i]) == TM_MAP_NONE)
            missing[missing_count++] = seen->keys[i];
    if (missing_count <= MOST_HOSTS_NAMED)
        anything.any_of = (struct any_of){LABEL_HOST, missing, missing_count};
    anything.combine = COMBINE_COUNT;
    anything.by = LABEL_HOST;
    add_hosts(reader, &present, fleet_ask(fleet, anything));
    for (size_t i = 0; i < missing_count; i++)
        if (tm_map_find(&present, missing[i]) == TM_MAP_NONE)
            out[count++].name = missing[i];
    tm_map_free(&present);
    return count;
}

/* Adds the reports of hosts, in order of time, that came close together. A last report needs a query of its own time,
 * since a series that it lacks may still be live. */
static void add_reports(struct ranking *ranking, struct question question, struct appearance *hosts, size_t count,
                        enum edge edge)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    question.time_ms = hosts[count - 1].time_ms;
    if (edge == EDGE_FIRST) {
        question.over = OVER_SAMPLES;
        question.window_ms = question.time_ms - hosts[0].time_ms + 1;
        question.combine = COMBINE_NONE;
    }
    struct tm_slice names[MOST_HOSTS_NAMED];
    for (size_t i = 0; i < TM_MIN(count, TM_COUNT(names)); i++)
        names[i] = hosts[i].name;
    if (count <= MOST_HOSTS_NAMED)
        question.any_of = (struct any_of){LABEL_HOST, names, count};
    qsort(hosts, count, sizeof *hosts, tm_slice_order);
    const struct readings *sizes = fleet_ask(ranking->fleet, question);
    for (const struct history_series *series = sizes->series; series < sizes->series + sizes->count; series++) {
        struct tm_slice name = labels_get(series->labels, TM_SLICE(LABEL_HOST));
        const struct appearance *host = bsearch(&name, hosts, count, sizeof *hosts, tm_slice_order);
        if (host && series->points.times_ms[0] <= host->time_ms)
            add_size(ranking, series, edge);
    }
    reader_release(reader, keep);
}

/* For a host that was not reporting at this end of the range, its first or last report stands in. */
static void add_edge(struct ranking *ranking, struct question question, const struct readings *sizes,
                     const struct tm_map *seen, enum edge edge)
{
    struct fleet *fleet = ranking->fleet;
    struct question anything = {question.subject == SUBJECT_PROCESS ? SUBJECT_PROGRAM : question.subject,
                                question.quantity, .or_stand_in = true, .time_ms = question.time_ms};
    struct appearance *absent = reader_alloc(&fleet->reader, seen->count, sizeof *absent);
    size_t count = absent ? find_absent(fleet, anything, seen, sizes, absent) : 0;
    for (size_t i = 0; i < sizes->count; i++) {
        struct ranking_row *row = add_size(ranking, &sizes->series[i], edge);
        if (row)
            row->hosts += edge == EDGE_LAST && labels_get(sizes->series[i].labels, TM_SLICE(LABEL_HOST)).len;
    }
    /* A host still counts as there at the start if its last report came just before. */
    int64_t since_ms = edge == EDGE_LAST ? ranking->start_ms - TM_LOOKBACK_MS : ranking->start_ms;
    timeline_find(fleet, (struct timeline){anything, LABEL_HOST, since_ms}, edge, absent, count);
    if (count)
        qsort(absent, count, sizeof *absent, appearance_order_by_time);
    for (size_t first = 0, next = 0; first < count; first = next) {
        int64_t until_ms = absent[first].time_ms + (edge == EDGE_FIRST ? FIRST_REPORTS_SPAN_MS : 0);
        while (next < count && absent[next].time_ms <= until_ms)
            next++;
        if (absent[first].time_ms)
            add_reports(ranking, question, absent + first, next - first, edge);
    }
}

/* Those that came and went within the range. The index knows them, so the samples in between need not be read. */
static void add_passing_hosts(struct ranking *ranking, struct question question, struct tm_map *hosts)
{
    struct reader *reader = &ranking->fleet->reader;
    struct label_index index = {0};
    struct any_of names = question.any_of;
    if (!names.label || strcmp(names.label, LABEL_HOST) != 0) {
        label_index_read(ranking->fleet, question, LABEL_HOST, ranking->start_ms, DIALECTS_ALL, &index);
        names = (struct any_of){LABEL_HOST, index.values.keys, index.values.count};
    }
    for (size_t i = 0; i < names.count; i++)
        reader_check_memory(reader, tm_map_add(hosts, names.values[i]) != TM_MAP_NONE);
    label_index_free(&index);
}

void ranking_read_changes(struct ranking *ranking)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct question at_end = ranking_growth_question(ranking);
    at_end.combine = COMBINE_SUM;
    if (!label_names_include(at_end.by, TM_SLICE(LABEL_HOST)))
        at_end.by = reader_text(reader, "%s," LABEL_HOST, at_end.by);
    struct question at_start = at_end;
    at_start.time_ms = TM_MAX(ranking->start_ms, 1);

    struct tm_map seen = {0};
    const struct readings *first = fleet_ask(ranking->fleet, at_start), *last = fleet_ask(ranking->fleet, at_end);
    add_hosts(reader, &seen, first);
    add_hosts(reader, &seen, last);
    add_passing_hosts(ranking, at_end, &seen);
    add_edge(ranking, at_start, first, &seen, EDGE_FIRST);
    add_edge(ranking, at_end, last, &seen, EDGE_LAST);
    tm_map_free(&seen);
    reader_release(reader, keep);
}

void ranking_find_peaks(struct ranking *ranking)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct readings *peaks = peaks_of_range(ranking->fleet, ranking_growth_question(ranking), ranking->start_ms);
    for (size_t i = 0; i < peaks->count; i++)
        row_with_ends(ranking, peaks->series[i].labels);
    for (struct ranking_row *row = ranking->rows; row < ranking->rows + ranking->count; row++)
        row->peak_bytes = fmax(readings_value(peaks, row->labels), fmax(row->start_bytes, row->end_bytes));
    reader_release(reader, keep);
}

/* The most of a program's quantity within the range. */
static struct question most_of(const struct ranking *ranking, enum quantity quantity)
{
    struct question question = ranking_question(ranking, quantity, COMBINE_MAX);
    question.subject = SUBJECT_PROGRAM;
    question.over = OVER_MAX;
    question.window_ms = ranking->fleet->reader.now_ms - ranking->start_ms + TM_LOOKBACK_MS;
    return question;
}

static struct any_of programs_that_forked(struct reader *reader, const struct readings *forks)
{
    struct tm_slice *names = reader_alloc(reader, forks->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < forks->count; i++)
        if (points_last(forks->series[i].points) > 0)
            names[count++] = labels_get(forks->series[i].labels, TM_SLICE(LABEL_PROGRAM));
    return (struct any_of){LABEL_PROGRAM, names, count};
}

/* Proportional memory is read less often, and may be missing at one end. So it only ever makes a change smaller, and no
 * peak falls below that of the largest process. */
static void take_proportional(struct ranking_row *row, const struct ranking_row *once, double largest_bytes)
{
    if (fabs(once->end_bytes - once->start_bytes) < fabs(row->end_bytes - row->start_bytes)) {
        row->start_bytes = once->start_bytes;
        row->end_bytes = once->end_bytes;
    }
    if (once->peak_bytes < row->peak_bytes)
        row->peak_bytes = fmax(once->peak_bytes, largest_bytes);
}

void ranking_discount_forks(struct ranking *ranking, bool with_peaks)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    if (ranking->scope.subject == SUBJECT_CGROUP)
        return;
    struct question question = most_of(ranking, QUANTITY_FORKED_PROCESSES);
    question.by = LABEL_PROGRAM;
    struct readings *forks = fleet_ask(ranking->fleet, question), *largest = &reader->empty;
    struct ranking once = {ranking->fleet, ranking->scope, ranking->by, ranking->start_ms,
                           .follows_proportional = true};
    struct any_of forking = programs_that_forked(reader, forks);
    if (!once.scope.any_of.label)
        once.scope.any_of = forking;
    if (forking.count)
        ranking_read_changes(&once);
    if (forking.count && with_peaks && once.scope.subject == SUBJECT_PROGRAM) {
        ranking_find_peaks(&once);
        largest = fleet_ask(once.fleet, most_of(&once, QUANTITY_LARGEST_ANONYMOUS));
    }
    for (const struct ranking_row *mended = once.rows; mended < once.rows + once.count; mended++) {
        struct ranking_row *row = ranking_find(ranking, mended->labels);
        if (row && readings_value(forks, reader_filter(reader, row->labels, LABELS_ONLY, LABEL_PROGRAM)) > 0)
            take_proportional(row, mended, readings_value(largest, row->labels));
    }
    ranking_free(&once);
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
