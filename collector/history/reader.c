#include "collector/history/reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/points.h"
#include "common/base/clock.h"

bool reader_check(struct reader *reader, enum tm_status status, const struct tm_error *err)
{
    if (reader->status == TM_OK && status != TM_OK)
        reader->status = tm_fail(&reader->error, status, "%s", err ? err->message : "out of memory");
    return reader->status == TM_OK;
}

void reader_release(struct reader *reader, const struct table *keep)
{
    while (reader->newest != keep) {
        struct table *table = reader->newest;
        reader->newest = table->older;
        history_result_free(&table->result);
        tm_map_free(&table->index);
        free(table->indexed);
        free(table);
    }
}

enum tm_status reader_close(struct reader *reader, struct tm_error *err)
{
    reader_release(reader, NULL);
    tm_arena_free(&reader->arena);
    tm_buffer_free(&reader->scratch);
    return reader->status == TM_OK ? TM_OK : tm_fail(err, reader->status, "%s", reader->error.message);
}

static bool keep_finite(struct tm_points *points, struct tm_arena *arena)
{
    size_t finite = 0;
    while (finite < points->count && isfinite(points->values[finite]))
        finite++;
    if (finite == points->count)
        return true;
    int64_t *times_ms = TM_NEW(arena, int64_t, points->count);
    double *values = TM_NEW(arena, double, points->count);
    if (!times_ms || !values)
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < points->count; i++) {
        times_ms[kept] = points->times_ms[i];
        values[kept] = points->values[i];
        kept += isfinite(points->values[i]) != 0;
    }
    *points = (struct tm_points){times_ms, values, kept};
    return true;
}

static enum tm_status tidy(struct table *table, struct tm_error *err)
{
    if (table->result.warning)
        return tm_fail(err, TM_UNAVAILABLE, "the answer may lack data: %s", table->result.warning);
    table->series = table->result.series;
    for (size_t i = 0; i < table->result.count; i++) {
        struct history_series series = table->result.series[i];
        if (!keep_finite(&series.points, &table->result.arena))
            return tm_fail_memory(err);
        series.labels = labels_without_name(series.labels);
        if (series.points.count)
            table->series[table->count++] = series;
    }
    return TM_OK;
}

static int64_t time_left_ms(const struct reader *reader)
{
    int64_t left_ms = reader->deadline_ms - tm_monotonic_ms(NULL);
    return TM_MAX(left_ms, 1);
}

__attribute__((format(printf, 3, 0))) static struct table *ask(struct reader *reader, struct history_request request,
                                                               const char *format, va_list arguments)
{
    if (reader->status != TM_OK)
        return &reader->empty;
    char *query = NULL;
    struct table *table = calloc(1, sizeof *table);
    if (!table || vasprintf(&query, format, arguments) < 0) {
        free(table);
        reader_check(reader, TM_NO_MEMORY, NULL);
        return &reader->empty;
    }
    table->older = reader->newest;
    reader->newest = table;
    request.timeout_ms = time_left_ms(reader);
    request.cancel = reader->cancel;

    struct tm_error err;
    enum tm_status status = history_query(reader->history, tm_slice_of(query), &request, &table->result, &err);
    free(query);
    reader->damaged += table->result.damaged;
    return reader_check(reader, status == TM_OK ? tidy(table, &err) : status, &err) ? table : &reader->empty;
}

struct table *read_at(struct reader *reader, int64_t time_ms, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct table *table =
        ask(reader, (struct history_request){.start_ms = time_ms, .end_ms = time_ms}, format, arguments);
    va_end(arguments);
    return table;
}

struct table *read_steps(struct reader *reader, struct steps steps, const char *format, ...)
{
    struct history_request request = {.end_ms = steps.end_ms - steps.end_ms % steps.step_ms, .step_ms = steps.step_ms};
    request.start_ms = request.end_ms - (steps.count - 1) * steps.step_ms;
    va_list arguments;
    va_start(arguments, format);
    struct table *table = ask(reader, request, format, arguments);
    va_end(arguments);
    return table;
}

struct tm_points read_samples(struct reader *reader, const char *metric, struct tm_slice labels, int64_t span_ms)
{
    const char *selector = reader_selector(reader, labels);
    return table_points(reader, read_now(reader, "%s%s[%s]", metric, selector, reader_duration(reader, span_ms)),
                        labels);
}

struct tm_slice *read_label_values(struct reader *reader, const char *name, const char *selector, int64_t start_ms,
                                   size_t *count)
{
    struct tm_slice text = tm_slice_of(selector), *values = NULL;
    struct history_search search = {.selectors = &text,
                                    .selector_count = 1,
                                    .start_ms = start_ms,
                                    .end_ms = reader->now_ms,
                                    .timeout_ms = time_left_ms(reader),
                                    .cancel = reader->cancel};
    struct history_list list = {0};
    struct tm_error err;
    if (reader->status == TM_OK &&
        reader_check(reader, history_labels(reader->history, tm_slice_of(name), &search, &list, &err), &err))
        values = reader_alloc(reader, list.count, sizeof *values);
    for (*count = 0; values && *count < list.count; ++*count)
        values[*count] = reader_copy(reader, list.items[*count]);
    reader->damaged += list.damaged;
    history_list_free(&list);
    return values;
}

static bool index_table(struct table *table)
{
    if (!(table->indexed = calloc(table->count, sizeof *table->indexed)))
        return false;
    for (size_t i = 0; i < table->count; i++) {
        size_t key = tm_map_add(&table->index, table->series[i].labels);
        if (key == TM_MAP_NONE)
            return false;
        table->indexed[key] = i;
    }
    return true;
}

size_t table_find(struct reader *reader, struct table *table, struct tm_slice labels)
{
    if (table->count == 0)
        return TM_MAP_NONE;
    if (tm_slice_equal(table->series[0].labels, labels))
        return 0;
    if (!table->indexed && !index_table(table)) {
        reader_check(reader, TM_NO_MEMORY, NULL);
        return TM_MAP_NONE;
    }
    size_t key = tm_map_find(&table->index, labels);
    return key == TM_MAP_NONE ? key : table->indexed[key];
}

struct tm_points table_points(struct reader *reader, struct table *table, struct tm_slice labels)
{
    size_t found = table_find(reader, table, labels);
    return found == TM_MAP_NONE ? (struct tm_points){0} : table->series[found].points;
}

double table_value(struct reader *reader, struct table *table, struct tm_slice labels)
{
    return points_last(table_points(reader, table, labels));
}

struct tm_points table_first_points(const struct table *table)
{
    return table->count ? table->series[0].points : (struct tm_points){0};
}

double table_first_value(const struct table *table)
{
    return points_last(table_first_points(table));
}
