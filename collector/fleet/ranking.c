#include "collector/fleet/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/peaks.h"
#include "collector/fleet/regroup.h"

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
                (struct ranking_row){ranking->keys.keys[at], .size_bytes = NAN, .processes = NAN,    .start_bytes = NAN,
                                     .end_bytes = NAN,       .peak_bytes = NAN, .fullest_share = NAN};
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
    const struct readings *sizes =
        question.subject == SUBJECT_CGROUP ? &ranking->fleet->reader.empty : fleet_ask(ranking->fleet, question);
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

static void add_size(void *context, const struct history_series *series, enum range_end end)
{
    struct ranking *ranking = context;
    struct ranking_row *row = row_with_ends(ranking, series->labels);
    if (!row)
        return;
    *(end == END_FIRST ? &row->start_bytes : &row->end_bytes) += series->points.values[0];
    if (end != END_PRESENT)
        return;
    row->hosts += labels_get(series->labels, TM_SLICE(LABEL_HOST)).len > 0;
    if (ranking->scope.subject == SUBJECT_CGROUP) {
        row->is_running = true;
        row->size_bytes = (isnan(row->size_bytes) ? 0 : row->size_bytes) + series->points.values[0];
    }
}

void ranking_read_changes(struct ranking *ranking)
{
    struct question sizes = ranking_growth_question(ranking);
    sizes.combine = COMBINE_SUM;
    if (!label_names_include(sizes.by, TM_SLICE(LABEL_HOST)))
        sizes.by = reader_text(&ranking->fleet->reader, "%s," LABEL_HOST, sizes.by);
    ranking->ends = range_ends_read(ranking->fleet, sizes, ranking->start_ms, add_size, ranking);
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

/* By program. For a change, only the forks count that were there when its two ends were read. */
static struct readings *read_forks(const struct ranking *ranking, bool in_between_too)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    struct question question = most_of(ranking, QUANTITY_FORKED_PROCESSES), early, late;
    question.by = LABEL_PROGRAM;
    if (in_between_too || ranking->ends.last_since_ms - ranking->ends.first_until_ms < 2 * (int64_t)TM_LOOKBACK_MS)
        return fleet_ask(ranking->fleet, question);
    early = late = question;
    early.time_ms = ranking->ends.first_until_ms;
    early.window_ms -= reader->now_ms - early.time_ms;
    late.window_ms = reader->now_ms - ranking->ends.last_since_ms + TM_LOOKBACK_MS;
    if (ranking->ends.last_since_ms == reader->now_ms)
        late.over = OVER_LATEST;
    struct grouping most = {.reader = reader};
    grouping_add_all(&most, fleet_ask(ranking->fleet, early), MERGE_MAX);
    grouping_add_all(&most, fleet_ask(ranking->fleet, late), MERGE_MAX);
    return grouping_finish(&most, keep);
}

static struct any_of programs_that_forked(struct reader *reader, const struct readings *forks)
{
    struct tm_slice *names = reader_alloc(reader, forks->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < forks->count; i++)
        if (points_max(forks->series[i].points) > 0)
            names[count++] = labels_get(forks->series[i].labels, TM_SLICE(LABEL_PROGRAM));
    return (struct any_of){LABEL_PROGRAM, names, count};
}

void ranking_find_peaks(struct ranking *ranking, size_t wanted)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    /* Those that forked may yet lose their places. */
    if (wanted && ranking->scope.subject == SUBJECT_PROGRAM)
        wanted += programs_that_forked(reader, read_forks(ranking, true)).count;
    struct readings *peaks =
        peaks_of_range(ranking->fleet, ranking_growth_question(ranking), ranking->start_ms, wanted);
    for (size_t i = 0; i < peaks->count; i++)
        row_with_ends(ranking, peaks->series[i].labels);
    for (struct ranking_row *row = ranking->rows; row < ranking->rows + ranking->count; row++)
        row->peak_bytes = fmax(readings_value(peaks, row->labels), fmax(row->start_bytes, row->end_bytes));
    reader_release(reader, keep);
}

static bool has_forked(struct reader *reader, struct readings *forks, const struct ranking_row *row)
{
    return points_max(readings_points(forks, reader_filter(reader, row->labels, LABELS_ONLY, LABEL_PROGRAM))) > 0;
}

/* Proportional memory is read less often, and may be missing at one end. So it only ever makes a change smaller. */
static void take_proportional_change(struct ranking_row *row, const struct ranking_row *once)
{
    if (fabs(once->end_bytes - once->start_bytes) < fabs(row->end_bytes - row->start_bytes)) {
        row->start_bytes = once->start_bytes;
        row->end_bytes = once->end_bytes;
    }
}

/* Ends that still count the shared pages may lie above a peak that does not. They move down, and keep their change. */
static void lower_ends_to_peak(struct ranking_row *row, const struct ranking_row *once)
{
    if (fmax(row->start_bytes, row->end_bytes) <= row->peak_bytes)
        return;
    double shared_bytes = fmin(row->start_bytes, row->end_bytes) - fmin(once->start_bytes, once->end_bytes);
    row->start_bytes -= shared_bytes;
    row->end_bytes -= shared_bytes;
}

void ranking_discount_forks(struct ranking *ranking, bool with_peaks)
{
    struct reader *reader = &ranking->fleet->reader;
    const struct readings *keep = reader->newest;
    if (ranking->scope.subject == SUBJECT_CGROUP)
        return;
    struct readings *forks = read_forks(ranking, with_peaks), *largest = &reader->empty;
    struct ranking once = {ranking->fleet, ranking->scope, ranking->by, ranking->start_ms,
                           .follows_proportional = true};
    struct any_of forking = programs_that_forked(reader, forks);
    if (!once.scope.any_of.label)
        once.scope.any_of = forking;
    struct readings *forks_at_ends = with_peaks && forking.count ? read_forks(ranking, false) : forks;
    if (forking.count)
        ranking_read_changes(&once);
    if (forking.count && with_peaks && once.scope.subject == SUBJECT_PROGRAM) {
        ranking_find_peaks(&once, 0);
        largest = fleet_ask(once.fleet, most_of(&once, QUANTITY_LARGEST_ANONYMOUS));
    }
    for (const struct ranking_row *mended = once.rows; mended < once.rows + once.count; mended++) {
        struct ranking_row *row = ranking_find(ranking, mended->labels);
        bool has_forks_at_ends = row && has_forked(reader, forks_at_ends, row);
        if (has_forks_at_ends)
            take_proportional_change(row, mended);
        if (!row || !has_forked(reader, forks, row) || !(mended->peak_bytes < row->peak_bytes))
            continue;
        /* No peak falls below that of the largest process, or below an end. */
        row->peak_bytes = fmax(mended->peak_bytes, readings_value(largest, row->labels));
        if (has_forks_at_ends)
            lower_ends_to_peak(row, mended);
        row->peak_bytes = fmax(row->peak_bytes, fmax(row->start_bytes, row->end_bytes));
    }
    ranking_free(&once);
    reader_release(reader, keep);
}

double ranking_figure(const struct ranking_row *row, enum ranking_order order)
{
    const double figures[] = {[RANK_BY_SIZE] = row->size_bytes,
                              [RANK_BY_GROWTH] = row->end_bytes - row->start_bytes,
                              [RANK_BY_PEAK] = row->peak_bytes,
                              [RANK_BY_FULLNESS] = row->fullest_share,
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
        double second = order == RANK_BY_FULLNESS ? row->size_bytes : row->peak_bytes;
        keys[i] = (struct sort_key){ranking_figure(row, order), fmax(second, 0), row->labels, i};
    }
    qsort(keys, ranking->count, sizeof *keys, order_keys);
    for (size_t i = 0; i < ranking->count; i++)
        positions[i] = keys[i].position;
    return positions;
}
