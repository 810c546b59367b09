#include "collector/fleet/compare.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "collector/fleet/regroup.h"
#include "common/text/units.h"

enum { STEPS = 48 };

/* Private memory is what one more copy costs, but a reporter cannot always read it. */
#define BEST_MEASURE QUANTITY_PRIVATE

/* Where a newer version took over place by place, this one's end lies anywhere between that one's start and its own. */
static int64_t window_start_ms(const struct compared_version *side, const struct version *other)
{
    const struct version *version = side->version;
    bool was_replaced = other && other->first_seen_ms > version->first_seen_ms;
    int64_t end_ms = was_replaced ? TM_MIN(other->first_seen_ms, version->last_seen_ms) : version->last_seen_ms;
    return end_ms - TM_MIN(side->span_ms, (end_ms - version->first_seen_ms) / 2);
}

static struct readings *read_places(struct fleet *fleet, const struct compared_version *side,
                                    const struct version *other, enum quantity quantity)
{
    int64_t end_ms = side->version->last_seen_ms;
    return fleet_ask(fleet, (struct question){SUBJECT_PROGRAM, quantity, .labels = side->version->labels,
                                              .combine = COMBINE_SUM, .without = LABEL_VERSION, .time_ms = end_ms,
                                              .step_ms = (end_ms - window_start_ms(side, other)) / STEPS + 1,
                                              .steps = STEPS, .ends_at_time = true});
}

static struct version_size size_in_place(struct tm_points bytes, struct tm_points processes, int64_t span_ms)
{
    double each[STEPS];
    size_t count = 0;
    /* One that came here lately is still warming up in the first half of its points. */
    if (bytes.count < STEPS)
        span_ms = TM_MIN(span_ms, points_span_ms(bytes) / 2);
    bytes = points_from(bytes, bytes.times_ms[bytes.count - 1] - span_ms);
    for (size_t i = 0; i < bytes.count && count < STEPS; i++) {
        each[count] = bytes.values[i] / points_at(processes, bytes.times_ms[i]);
        count += isfinite(each[count]) != 0;
    }
    double drift = count ? each[count - 1] / each[0] - 1 : NAN;
    return (struct version_size){quantile_of(each, count, 0.25), quantile_of(each, count, 0.5),
                                 quantile_of(each, count, 0.75), drift};
}

struct side_readings {
    struct readings *bytes, *processes;
};

static struct side_readings read_side(struct fleet *fleet, const struct compared_version *side,
                                      const struct version *other, enum quantity measure)
{
    struct readings *bytes = read_places(fleet, side, other, measure);
    return (struct side_readings){bytes, bytes->count ? read_places(fleet, side, other, QUANTITY_PROCESSES) : bytes};
}

/* The processes of `side`, in each place where both it and `also` have a size. */
static struct readings *weigh(struct reader *reader, struct side_readings side, struct side_readings also)
{
    struct grouping weights = {.reader = reader};
    for (size_t i = 0; i < side.processes->count; i++) {
        struct history_series place = side.processes->series[i];
        if (points_last(place.points) > 0 && readings_points(side.bytes, place.labels).count &&
            readings_points(also.bytes, place.labels).count &&
            points_max(readings_points(also.processes, place.labels)) > 0)
            grouping_add(&weights, place, MERGE_FIRST);
    }
    return grouping_finish(&weights, reader->newest);
}

static struct version_size mean_size(struct side_readings side, const struct readings *weights, int64_t span_ms)
{
    struct version_size sum = {0};
    double total = 0;
    for (const struct history_series *place = weights->series; place < weights->series + weights->count; place++) {
        struct version_size size = size_in_place(readings_points(side.bytes, place->labels),
                                                 readings_points(side.processes, place->labels), span_ms);
        double weight = points_last(place->points);
        if (isnan(size.typical))
            continue;
        sum.low += weight * size.low;
        sum.typical += weight * size.typical;
        sum.high += weight * size.high;
        sum.drift += isfinite(size.drift) ? weight * size.typical * size.drift : 0;
        total += weight;
    }
    return (struct version_size){sum.low / total, sum.typical / total, sum.high / total, sum.drift / sum.typical};
}

struct version_size compare_size_of(struct fleet *fleet, struct compared_version side, enum quantity *measure)
{
    for (*measure = BEST_MEASURE;; *measure = quantity_rows[*measure].stand_in) {
        struct side_readings readings = read_side(fleet, &side, NULL, *measure);
        struct version_size size = mean_size(readings, weigh(&fleet->reader, readings, readings), side.span_ms);
        if (!isnan(size.typical) || !quantity_rows[*measure].stand_in)
            return size;
    }
}

void compare_versions(struct fleet *fleet, struct comparison *comparison)
{
    struct reader *reader = &fleet->reader;
    struct compared_version *a = &comparison->a, *b = &comparison->b;
    for (enum quantity measure = BEST_MEASURE; measure; measure = quantity_rows[measure].stand_in) {
        struct side_readings of_a = read_side(fleet, a, b->version, measure),
                             of_b = read_side(fleet, b, a->version, measure);
        struct readings *shared = weigh(reader, of_b, of_a);
        comparison->measure = measure;
        comparison->shared_places = shared->count;
        comparison->weights[0] = shared->count ? shared : weigh(reader, of_a, of_a);
        comparison->weights[1] = shared->count ? shared : weigh(reader, of_b, of_b);
        a->size = mean_size(of_a, comparison->weights[0], a->span_ms);
        b->size = mean_size(of_b, comparison->weights[1], b->span_ms);
        if (!isnan(a->size.typical + b->size.typical))
            return;
    }
}

/* Only the processes whose memory could be read count. */
const char *compare_expression(struct fleet *fleet, enum quantity measure, struct tm_slice labels)
{
    const char *bytes = fleet_expression(fleet, (struct question){SUBJECT_PROGRAM, measure, .labels = labels});
    const char *processes =
        fleet_expression(fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = labels});
    return reader_text(&fleet->reader, "sum by (" LABEL_VERSION ") (%s) / sum by (" LABEL_VERSION ") (%s and %s)",
                       bytes, processes, bytes);
}

/* libx.so.1.2 and libx.so.1.3 are one library, and so are libc-2.31.so and libc.so.6. */
static struct tm_slice without_version(struct reader *reader, struct tm_slice name)
{
    const char *suffix = name.len ? memmem(name.ptr, name.len, ".so", 3) : NULL;
    size_t stem = suffix ? (size_t)(suffix - name.ptr) : 0, end = stem;
    if (!suffix || (stem + 3 < name.len && suffix[3] != '.'))
        return name;
    while (end > 0 && (isdigit((unsigned char)name.ptr[end - 1]) || name.ptr[end - 1] == '.'))
        end--;
    if (end > 1 && end < stem && name.ptr[end - 1] == '-')
        stem = end - 1;
    return tm_slice_of(reader_text(reader, "%.*s.so", (int)stem, name.ptr));
}

/* Mappings are read in rotation and may end before their program does; then the last ones sent will do. */
static struct readings *read_mappings(struct fleet *fleet, const struct compared_version *side,
                                      const struct version *other)
{
    int64_t end_ms = side->version->last_seen_ms;
    struct question question = {SUBJECT_MAPPING,
                                QUANTITY_PRIVATE,
                                .labels = side->version->labels,
                                .over = OVER_LAST,
                                .window_ms = end_ms - window_start_ms(side, other) + TM_LOOKBACK_MS,
                                .combine = COMBINE_SUM,
                                .without = LABEL_VERSION,
                                .time_ms = end_ms};
    struct readings *mappings = fleet_ask(fleet, question);
    question.window_ms += TM_DAYS(1);
    return mappings->count ? mappings : fleet_ask(fleet, question);
}

struct mapping_sums {
    struct tm_map libraries;
    struct mapping_change *rows;
};

/* A place that lacks a mapping counts as 0, and one that has none at all is left out. False if all are. */
static bool add_mappings(struct reader *reader, struct mapping_sums *sums, struct readings *mappings,
                         struct readings *weights, bool is_b)
{
    const struct readings *places =
        regroup(reader, mappings, (struct question){.combine = COMBINE_COUNT, .without = LABEL_MAPPING});
    double total = 0;
    for (size_t i = 0; i < places->count; i++)
        total += fmax(readings_value(weights, places->series[i].labels), 0);
    for (const struct history_series *series = mappings->series; series < mappings->series + mappings->count;
         series++) {
        double weight = readings_value(weights, reader_filter(reader, series->labels, LABELS_WITHOUT, LABEL_MAPPING));
        struct tm_slice name = reader_copy(reader, labels_get(series->labels, TM_SLICE(LABEL_MAPPING)));
        struct tm_slice library = without_version(reader, name);
        size_t at = weight > 0 ? tm_map_add(&sums->libraries, library) : 0;
        if (!(weight > 0) || !reader_check_memory(reader, at != TM_MAP_NONE))
            continue;
        struct mapping_change *row = &sums->rows[at];
        row->name = !row->name.len || tm_slice_equal(row->name, name) ? name : library;
        *(is_b ? &row->b_bytes : &row->a_bytes) += points_last(series->points) * weight / total;
    }
    return total > 0;
}

static int order_by_difference(const void *a, const void *b)
{
    const struct mapping_change *x = a, *y = b;
    double left = fabs(x->b_bytes - x->a_bytes), right = fabs(y->b_bytes - y->a_bytes);
    return left != right ? (left < right) - (left > right) : tm_slice_compare(x->name, y->name);
}

struct mapping_change *compare_mappings(struct fleet *fleet, const struct comparison *comparison, size_t *count)
{
    struct reader *reader = &fleet->reader;
    struct readings *of_a = read_mappings(fleet, &comparison->a, comparison->b.version);
    struct readings *of_b = read_mappings(fleet, &comparison->b, comparison->a.version);
    struct mapping_sums sums = {.rows = reader_alloc(reader, of_a->count + of_b->count + 1, sizeof *sums.rows)};
    bool both = sums.rows && add_mappings(reader, &sums, of_a, comparison->weights[0], false) &&
                add_mappings(reader, &sums, of_b, comparison->weights[1], true);
    *count = both ? sums.libraries.count : 0;
    tm_map_free(&sums.libraries);
    if (*count == 0)
        return sums.rows;

    struct mapping_change rest = {TM_SLICE(MAPPING_REST), round(comparison->a.size.typical),
                                  round(comparison->b.size.typical)};
    for (struct mapping_change *row = sums.rows; row < sums.rows + *count; row++) {
        rest.a_bytes -= row->a_bytes = round(row->a_bytes);
        rest.b_bytes -= row->b_bytes = round(row->b_bytes);
    }
    if (rest.a_bytes != 0 || rest.b_bytes != 0)
        sums.rows[(*count)++] = rest;
    qsort(sums.rows, *count, sizeof *sums.rows, order_by_difference);
    return sums.rows;
}

void compare_write_mappings(const struct mapping_change *mappings, size_t count, struct tm_json *json)
{
    tm_json_open(json, '[');
    for (size_t i = 0; i < count; i++) {
        tm_json_open(json, '{');
        tm_json_string(tm_json_key(json, "mapping"), mappings[i].name);
        tm_json_number(tm_json_key(json, "a_bytes"), mappings[i].a_bytes);
        tm_json_number(tm_json_key(json, "b_bytes"), mappings[i].b_bytes);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
}
