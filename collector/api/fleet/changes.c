/* What grew, and what shrank, between two times. */
#include <stdlib.h>

#include "analysis/points.h"
#include "collector/api/fleet/fleet.h"
#include "collector/api/server/routes.h"
#include "common/base/clock.h"
#include "common/text/json_fields.h"

enum { PEAK_STEPS = 120 };

struct row {
    struct tm_slice labels;
    double start_bytes, end_bytes, peak_bytes;
};

static int order_by_rise(const void *a, const void *b)
{
    const struct row *x = a, *y = b;
    double left = x->end_bytes - x->start_bytes, right = y->end_bytes - y->start_bytes;
    if (left == right && x->peak_bytes != y->peak_bytes)
        return x->peak_bytes > y->peak_bytes ? -1 : 1;
    return left != right ? (left < right) - (left > right) : labels_compare(x->labels, y->labels);
}

/* The peaks of a program's users and versions need not coincide, so their sum is only a bound. Where there are
 * several, the peak is the most of the largest one alone and of their sum at even steps. */
static void find_peaks(struct reader *reader, struct tm_slice filter, const char *by, int64_t start_ms,
                       const struct tm_map *keys, struct row *rows)
{
    const char *selector = reader_selector(reader, filter);
    int64_t span_ms = reader->now_ms - start_ms;
    struct steps steps = {reader->now_ms, span_ms / PEAK_STEPS + 1, PEAK_STEPS - 1};
    const struct table *peaks[] = {
        read_now(reader, "max by (%s) (max_over_time(tidemark_program_anonymous_bytes%s[%s]))", by, selector,
                 reader_duration(reader, span_ms)),
        read_steps(reader, steps, "sum by (%s) (tidemark_program_anonymous_bytes%s)", by, selector),
    };
    for (size_t k = 0; k < TM_COUNT(peaks); k++) {
        for (size_t i = 0; i < peaks[k]->count; i++) {
            size_t at = tm_map_find(keys, peaks[k]->series[i].labels);
            if (at != TM_MAP_NONE)
                rows[at].peak_bytes = fmax(rows[at].peak_bytes, points_max(peaks[k]->series[i].points));
        }
    }
}

static void write_row(const struct row *row, struct tm_json *json)
{
    tm_json_open(json, '{');
    tm_json_labels(tm_json_key(json, "labels"), row->labels);
    tm_json_put_number(json, "change_bytes", row->end_bytes - row->start_bytes);
    tm_json_put_number(json, "peak_bytes", fmax(row->peak_bytes, fmax(row->start_bytes, row->end_bytes)));
    tm_json_put_number(json, "start_bytes", row->start_bytes);
    tm_json_put_number(json, "end_bytes", row->end_bytes);
    tm_json_close(json, '}');
}

static void write_changes(struct api_call *call, struct reader *reader, int64_t start_ms, uint64_t limit)
{
    const char *by = api_text(call, "host").len ? "host,program" : "program";
    struct tm_slice filter = fleet_filter(call, reader);
    size_t count;
    const struct program_change *changes = fleet_changes(reader, filter, start_ms, &count);
    struct row *rows = reader_alloc(reader, count, sizeof *rows);
    struct tm_map keys = {0};
    for (size_t i = 0; i < count && reader->status == TM_OK; i++) {
        size_t at = tm_map_add(&keys, reader_filter(reader, changes[i].labels, LABELS_ONLY, by));
        if (!reader_check(reader, at == TM_MAP_NONE ? TM_NO_MEMORY : TM_OK, NULL))
            break;
        rows[at].labels = keys.keys[at];
        rows[at].start_bytes += changes[i].start_bytes;
        rows[at].end_bytes += changes[i].end_bytes;
    }
    if (keys.count) {
        find_peaks(reader, filter, by, start_ms, &keys, rows);
        qsort(rows, keys.count, sizeof *rows, order_by_rise);
    }
    struct tm_json json = {.out = &call->out};
    tm_json_open(&json, '[');
    for (size_t i = 0; i < keys.count && (!limit || i < limit); i++)
        write_row(&rows[i], &json);
    tm_json_close(&json, ']');
    tm_map_free(&keys);
}

static enum tm_status list_changes(struct api_call *call, struct tm_error *err)
{
    struct reader reader = fleet_reader(call);
    uint64_t limit = 0;
    TM_TRY(api_time(call, "end", &reader.now_ms, err));
    int64_t start_ms = reader.now_ms - TM_HOURS(1);
    TM_TRY(api_time(call, "start", &start_ms, err));
    TM_TRY(api_count(call, "limit", &limit, err));
    if (start_ms > reader.now_ms)
        return tm_fail(err, TM_INVALID, "end is before start");
    if (start_ms < reader.now_ms - TM_DAYS(36500))
        return tm_fail(err, TM_INVALID, "start and end are over 100 years apart: give them in seconds");
    write_changes(call, &reader, start_ms, limit);
    return fleet_close(call, &reader, err);
}

const struct route api_changes_routes[] = {
    {.methods = HTTP_GET, .path = "/api/v1/changes", .access = ROUTE_READ, .handle = list_changes},
    {0},
};
