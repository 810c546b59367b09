#include "collector/fleet/versions.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/points.h"
#include "collector/fleet/timeline.h"

enum { SIZE_STEPS = 24, TOGETHER_MS = 1000 };

static const char *const measure_names[MEASURES] = {"private", "anonymous", "resident"};

const char *measure_name(enum measure measure)
{
    return measure_names[measure];
}

/* Of versions that appear together, as when a fleet is first watched, the lower number is taken for the older. */
static int order_by_sighting(const void *a, const void *b)
{
    const struct version *x = a, *y = b;
    if (x->first_seen_ms / TOGETHER_MS != y->first_seen_ms / TOGETHER_MS)
        return x->first_seen_ms < y->first_seen_ms ? -1 : 1;
    return strverscmp(x->name.ptr, y->name.ptr);
}

static void count_running(struct reader *reader, struct versions versions, const char *program)
{
    struct table *processes = read_now(reader, "sum by (version) (tidemark_program_processes{program=%s})", program);
    struct table *hosts = read_now(
        reader, "count by (version) (count by (version, host) (tidemark_program_processes{program=%s} > 0))", program);
    for (struct version *version = versions.items; version < versions.items + versions.count; version++) {
        struct tm_slice key = reader_set_label(reader, TM_SLICE(""), "version", version->name);
        version->processes = fmax(table_value(reader, processes, key), 0);
        version->hosts = fmax(table_value(reader, hosts, key), 0);
    }
}

struct versions versions_read(struct reader *reader, struct tm_slice program, int64_t start_ms)
{
    static const char *const signs[] = {"processes", "anonymous_bytes", "private_bytes", "resident_bytes"};
    const char *quoted = reader_quote(reader, program);
    struct timeline timeline = {.label = "version", .start_ms = start_ms};
    const struct tm_slice *names = NULL;
    size_t count = 0;
    for (size_t i = 0; i < TM_COUNT(signs) && count == 0; i++) {
        timeline.matchers = reader_text(reader, "__name__=\"tidemark_program_%s\",program=%s", signs[i], quoted);
        names = read_label_values(reader, "version", reader_text(reader, "{%s}", timeline.matchers), start_ms, &count);
    }
    struct versions versions = {program, reader_alloc(reader, count, sizeof *versions.items), 0};
    struct moment *first = reader_alloc(reader, count, sizeof *first),
                  *last = reader_alloc(reader, count, sizeof *last);
    if (!versions.items || !first || !last)
        return versions;
    for (size_t i = 0; i < count; i++)
        first[i].name = last[i].name = names[i];
    timeline_find(reader, timeline, EDGE_FIRST, first, count);
    timeline_find(reader, timeline, EDGE_LAST, last, count);
    for (size_t i = 0; i < count; i++)
        if (first[i].time_ms && last[i].time_ms)
            versions.items[versions.count++] = (struct version){
                .name = first[i].name, .first_seen_ms = first[i].time_ms, .last_seen_ms = last[i].time_ms};
    qsort(versions.items, versions.count, sizeof *versions.items, order_by_sighting);
    count_running(reader, versions, quoted);
    return versions;
}

const struct version *versions_find(struct versions versions, struct tm_slice name)
{
    for (size_t i = 0; i < versions.count; i++)
        if (tm_slice_equal(versions.items[i].name, name))
            return &versions.items[i];
    return NULL;
}

static const char *selector_of(struct reader *reader, struct tm_slice program, const struct version *version)
{
    return reader_text(reader, "{program=%s,version=%s}", reader_quote(reader, program),
                       reader_quote(reader, version->name));
}

/* Only the processes whose memory could be read count. */
const char *versions_size_query(struct reader *reader, enum measure measure, const char *selector)
{
    const char *bytes = reader_text(reader, "tidemark_program_%s_bytes%s", measure_names[measure], selector);
    return reader_text(reader, "sum by (version) (%s) / sum by (version) (tidemark_program_processes%s and %s)", bytes,
                       selector, bytes);
}

static struct version_size size_by(struct reader *reader, struct tm_slice program, const struct version *version,
                                   int64_t span_ms, enum measure measure)
{
    span_ms = TM_MIN(span_ms, (version->last_seen_ms - version->first_seen_ms) / 2);
    struct steps steps = {version->last_seen_ms, span_ms / SIZE_STEPS + 1, SIZE_STEPS};
    const char *query = versions_size_query(reader, measure, selector_of(reader, program, version));
    struct tm_points points = table_first_points(read_steps(reader, steps, "%s", query));
    double sorted[SIZE_STEPS];
    size_t count = TM_MIN(points.count, TM_COUNT(sorted));
    for (size_t i = 0; i < count; i++)
        sorted[i] = points.values[i];
    return (struct version_size){quantile_of(sorted, count, 0.25), quantile_of(sorted, count, 0.5),
                                 quantile_of(sorted, count, 0.75), points_last(points) / points_first(points) - 1};
}

struct version_size versions_size(struct reader *reader, struct tm_slice program, const struct version *version,
                                  int64_t span_ms, enum measure *measure)
{
    for (*measure = 0;; ++*measure) {
        struct version_size size = size_by(reader, program, version, span_ms, *measure);
        if (!isnan(size.typical) || *measure == MEASURES - 1)
            return size;
    }
}

struct version_comparison versions_compare(struct reader *reader, struct tm_slice program, const struct version *a,
                                           int64_t a_span_ms, const struct version *b, int64_t b_span_ms)
{
    for (struct version_comparison result = {0};; result.measure++) {
        result.a = size_by(reader, program, a, a_span_ms, result.measure);
        result.b = size_by(reader, program, b, b_span_ms, result.measure);
        if (!isnan(result.a.typical + result.b.typical) || result.measure == MEASURES - 1)
            return result;
    }
}

/* A host that lacks a mapping counts as 0, so that the mappings add up to a process. Mappings are read in rotation
 * and may end before their program does; then the last ones sent will do. */
static struct table *read_mappings(struct reader *reader, struct tm_slice program, const struct version *version)
{
    const char *series = reader_text(reader, "tidemark_mapping_private_bytes%s", selector_of(reader, program, version));
    const char *attempts[] = {series, reader_text(reader, "last_over_time(%s[1d])", series)};
    struct table *table = &reader->empty;
    for (size_t i = 0; i < TM_COUNT(attempts) && table->count == 0; i++)
        table =
            read_at(reader, version->last_seen_ms,
                    "sum by (mapping) (%s) / scalar(count(count without (mapping) (%s)))", attempts[i], attempts[i]);
    return table;
}

static int order_by_difference(const void *a, const void *b)
{
    const struct mapping_change *x = a, *y = b;
    double left = fabs(x->b_bytes - x->a_bytes), right = fabs(y->b_bytes - y->a_bytes);
    return left != right ? (left < right) - (left > right) : tm_slice_compare(x->name, y->name);
}

struct mapping_change *versions_compare_mappings(struct reader *reader, struct tm_slice program,
                                                 const struct version *a, const struct version *b, size_t *count)
{
    struct table *tables[] = {read_mappings(reader, program, a), read_mappings(reader, program, b)};
    struct mapping_change *changes = reader_alloc(reader, tables[0]->count + tables[1]->count, sizeof *changes);
    *count = 0;
    if (!changes || !tables[0]->count || !tables[1]->count)
        return changes;
    for (size_t side = 0; side < TM_COUNT(tables); side++) {
        for (size_t i = 0; i < tables[side]->count; i++) {
            struct tm_slice labels = tables[side]->series[i].labels;
            double a_bytes = table_value(reader, tables[0], labels), b_bytes = table_value(reader, tables[1], labels);
            if (side == 0 || isnan(a_bytes))
                changes[(*count)++] = (struct mapping_change){tm_slice_of(reader_label(reader, labels, "mapping")),
                                                              round(fmax(a_bytes, 0)), round(fmax(b_bytes, 0))};
        }
    }
    qsort(changes, *count, sizeof *changes, order_by_difference);
    return changes;
}

void mappings_write_json(const struct mapping_change *mappings, size_t count, struct tm_json *json)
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
