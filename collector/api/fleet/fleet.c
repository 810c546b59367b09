#include "collector/api/fleet/fleet.h"

#include <math.h>

#include "analysis/points.h"
#include "collector/findings/mutes.h"
#include "collector/findings/records.h"
#include "collector/fleet/timeline.h"
#include "common/base/clock.h"

#define ANONYMOUS "tidemark_program_anonymous_bytes"

struct reader fleet_reader(const struct api_call *call)
{
    int64_t left_ms = call->deadline_ms - tm_monotonic_ms(call->api->clock);
    return (struct reader){.history = call->api->history,
                           .now_ms = call->now_ms,
                           .deadline_ms = tm_monotonic_ms(NULL) + left_ms,
                           .cancel = call->api->stopping};
}

enum tm_status fleet_close(struct api_call *call, struct reader *reader, struct tm_error *err)
{
    api_warn_of_damage(call, reader->damaged);
    return reader_close(reader, err);
}

struct tm_slice fleet_filter(const struct api_call *call, struct reader *reader)
{
    struct tm_slice labels = reader_set_label(reader, TM_SLICE(""), "host", api_text(call, "host"));
    return reader_set_label(reader, labels, "program", api_text(call, "program"));
}

enum tm_status fleet_open_findings(struct api_call *call, struct finding_list *out, struct tm_error *err)
{
    struct finding_list open;
    TM_TRY(records_load_open(call->api->db, call->arena, &open, err));
    TM_TRY(mutes_apply(call->api->db, call->now_ms, call->arena, open, err));
    *out = (struct finding_list){open.items, 0};
    for (size_t i = 0; i < open.count; i++)
        if (!open.items[i].muted_by)
            out->items[out->count++] = open.items[i];
    return TM_OK;
}

enum tm_status fleet_window(const struct api_call *call, int64_t *out_ms, struct tm_error *err)
{
    *out_ms = TM_HOURS(1);
    TM_TRY(api_duration(call, "window", out_ms, err));
    return *out_ms > 0 && *out_ms <= TM_DAYS(36500)
               ? TM_OK
               : tm_fail(err, TM_INVALID, "window: must be above 0, and at most 100y");
}

struct changes {
    struct reader *reader;
    struct tm_slice filter;
    struct table *seen; /* every series with a sample in the range */
    struct program_change *items;
};

static void take_sizes(struct changes *changes, const struct table *sizes, enum edge edge, struct tm_map *hosts)
{
    for (size_t i = 0; i < sizes->count; i++) {
        size_t at = table_find(changes->reader, changes->seen, sizes->series[i].labels);
        if (at != TM_MAP_NONE)
            *(edge == EDGE_FIRST ? &changes->items[at].start_bytes : &changes->items[at].end_bytes) =
                points_last(sizes->series[i].points);
        if (hosts && tm_map_add(hosts, labels_get(sizes->series[i].labels, TM_SLICE("host"))) == TM_MAP_NONE)
            reader_check(changes->reader, TM_NO_MEMORY, NULL);
    }
}

/* For hosts that were not reporting at one end of the range, takes their first or last report in its place. */
static void take_nearest(struct changes *changes, enum edge edge, int64_t start_ms, struct moment *hosts, size_t count)
{
    struct reader *reader = changes->reader;
    /* A host still counts as there at the start if its last report came just before. */
    int64_t since_ms = edge == EDGE_LAST ? start_ms - TM_LOOKBACK_MS : start_ms;
    timeline_find(reader, (struct timeline){"__name__=\"" ANONYMOUS "\"", "host", since_ms}, edge, hosts, count);
    for (size_t i = 0; i < count; i++) {
        const struct table *keep = reader->newest;
        struct tm_slice labels = reader_set_label(reader, changes->filter, "host", hosts[i].name);
        if (hosts[i].time_ms)
            take_sizes(changes, read_at(reader, hosts[i].time_ms, ANONYMOUS "%s", reader_selector(reader, labels)),
                       edge, NULL);
        reader_release(reader, keep);
    }
}

static void read_edge(struct changes *changes, enum edge edge, int64_t start_ms)
{
    struct reader *reader = changes->reader;
    struct tm_map hosts = {0};
    int64_t time_ms = edge == EDGE_FIRST ? start_ms : reader->now_ms;
    take_sizes(changes, read_at(reader, time_ms, ANONYMOUS "%s", reader_selector(reader, changes->filter)), edge,
               &hosts);
    size_t reporting = hosts.count;
    for (size_t i = 0; i < changes->seen->count; i++)
        if (tm_map_add(&hosts, labels_get(changes->seen->series[i].labels, TM_SLICE("host"))) == TM_MAP_NONE)
            reader_check(reader, TM_NO_MEMORY, NULL);
    struct moment *absent = reader_alloc(reader, hosts.count - reporting, sizeof *absent);
    for (size_t i = reporting; absent && i < hosts.count; i++)
        absent[i - reporting].name = hosts.keys[i];
    if (absent)
        take_nearest(changes, edge, start_ms, absent, hosts.count - reporting);
    tm_map_free(&hosts);
}

struct program_change *fleet_changes(struct reader *reader, struct tm_slice filter, int64_t start_ms, size_t *count)
{
    struct changes changes = {.reader = reader, .filter = filter};
    /* One that ended just before the first sample of the range was still there at its start. */
    changes.seen = read_now(reader, "last_over_time(" ANONYMOUS "%s[%s]) or " ANONYMOUS "%s offset %s",
                            reader_selector(reader, filter), reader_duration(reader, reader->now_ms - start_ms),
                            reader_selector(reader, filter), reader_duration(reader, reader->now_ms - start_ms));
    changes.items = reader_alloc(reader, changes.seen->count, sizeof *changes.items);
    *count = changes.items ? changes.seen->count : 0;
    for (size_t i = 0; i < *count; i++)
        changes.items[i].labels = changes.seen->series[i].labels;
    if (*count) {
        read_edge(&changes, EDGE_FIRST, start_ms);
        read_edge(&changes, EDGE_LAST, start_ms);
    }
    return changes.items;
}
