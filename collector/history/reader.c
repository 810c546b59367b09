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

bool reader_check_memory(struct reader *reader, bool succeeded)
{
    return reader_check(reader, succeeded ? TM_OK : TM_NO_MEMORY, NULL);
}

void reader_release(struct reader *reader, const struct readings *keep)
{
    while (reader->newest != keep) {
        struct readings *readings = reader->newest;
        reader->newest = readings->older;
        history_result_free(&readings->result);
        tm_map_free(&readings->index);
        free(readings->indexed);
        free(readings);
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

static enum tm_status keep_usable(struct readings *readings, struct tm_error *err)
{
    if (readings->result.warning)
        return tm_fail(err, TM_UNAVAILABLE, "the answer may lack data: %s", readings->result.warning);
    readings->series = readings->result.series;
    for (size_t i = 0; i < readings->result.count; i++) {
        struct history_series series = readings->result.series[i];
        if (!keep_finite(&series.points, &readings->result.arena))
            return tm_fail_memory(err);
        series.labels = labels_without_name(series.labels);
        if (series.points.count)
            readings->series[readings->count++] = series;
    }
    return TM_OK;
}

static int64_t time_left_ms(const struct reader *reader)
{
    int64_t left_ms = reader->deadline_ms - tm_monotonic_ms(NULL);
    return TM_MAX(left_ms, 1);
}

struct readings *reader_add_readings(struct reader *reader)
{
    struct readings *readings = reader->status == TM_OK ? calloc(1, sizeof *readings) : NULL;
    if (!reader_check_memory(reader, readings != NULL) || !readings)
        return &reader->empty;
    readings->reader = reader;
    readings->older = reader->newest;
    return reader->newest = readings;
}

struct readings *reader_query(struct reader *reader, const char *expression, struct history_request request)
{
    struct readings *readings = reader_add_readings(reader);
    if (reader->status != TM_OK)
        return &reader->empty;
    request.timeout_ms = time_left_ms(reader);
    request.cancel = reader->cancel;
    request.helpers = reader->helpers;
    struct tm_error err;
    enum tm_status status = history_query(reader->history, tm_slice_of(expression), &request, &readings->result, &err);
    reader->damaged += readings->result.damaged;
    if (status == TM_OK)
        status = keep_usable(readings, &err);
    return reader_check(reader, status, &err) ? readings : &reader->empty;
}

struct tm_slice *reader_label_values(struct reader *reader, const char *name, const char *selector, int64_t start_ms,
                                     size_t enough, size_t *count)
{
    struct tm_slice text = tm_slice_of(selector), *values = NULL;
    struct history_search search = {.selectors = &text,
                                    .selector_count = selector != NULL,
                                    .start_ms = start_ms,
                                    .end_ms = reader->now_ms,
                                    .enough = enough,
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

static bool build_index(struct readings *readings)
{
    if (!(readings->indexed = calloc(readings->count, sizeof *readings->indexed)))
        return false;
    for (size_t i = 0; i < readings->count; i++) {
        size_t key = tm_map_add(&readings->index, readings->series[i].labels);
        if (key == TM_MAP_NONE)
            return false;
        readings->indexed[key] = i;
    }
    return true;
}

size_t readings_find(struct readings *readings, struct tm_slice labels)
{
    if (readings->count == 0)
        return TM_MAP_NONE;
    if (tm_slice_equal(readings->series[0].labels, labels))
        return 0;
    if (!readings->indexed && !build_index(readings)) {
        reader_check_memory(readings->reader, false);
        return TM_MAP_NONE;
    }
    size_t key = tm_map_find(&readings->index, labels);
    return key == TM_MAP_NONE ? key : readings->indexed[key];
}

struct tm_points readings_points(struct readings *readings, struct tm_slice labels)
{
    size_t found = readings_find(readings, labels);
    return found == TM_MAP_NONE ? (struct tm_points){0} : readings->series[found].points;
}

double readings_value(struct readings *readings, struct tm_slice labels)
{
    return points_last(readings_points(readings, labels));
}

struct tm_points readings_first_points(const struct readings *readings)
{
    return readings->count ? readings->series[0].points : (struct tm_points){0};
}

double readings_first_value(const struct readings *readings)
{
    return points_last(readings_first_points(readings));
}
