#include "collector/fleet/roster.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/points.h"
#include "collector/fleet/timeline.h"

#define MEMORY "tidemark_host_memory_total_bytes"
#define INTERVAL "tidemark_reporter_interval_seconds"
#define HEARTBEATS "__name__=~\"" MEMORY "|" INTERVAL "\""
/* A backfill may hold no heartbeat. */
#define ANY_SIGN "__name__=~\"tidemark_(host|program|process|cgroup|erlang|updates|reporter)_.+\""

enum { MISSED_REPORTS = 3, LEAST_PATIENCE_MS = 2000 };

struct roster_host *roster_find(struct roster roster, struct tm_slice name)
{
    return roster.count ? bsearch(&name, roster.hosts, roster.count, sizeof *roster.hosts, tm_slice_order) : NULL;
}

int64_t roster_patience_ms(const struct roster_host *host)
{
    return host->interval_ms ? TM_MAX(MISSED_REPORTS * host->interval_ms, LEAST_PATIENCE_MS) : TM_LOOKBACK_MS;
}

static struct roster_host *host_of(struct roster roster, const struct history_series *series)
{
    return roster_find(roster, labels_get(series->labels, TM_SLICE("host")));
}

static void find_live(struct reader *reader, struct roster roster)
{
    const struct table *live = read_now(reader, "max by (host) (timestamp(" MEMORY ") or timestamp(" INTERVAL "))");
    for (size_t i = 0; i < live->count; i++) {
        struct roster_host *host = host_of(roster, &live->series[i]);
        if (host) {
            host->last_seen_ms = llround(points_last(live->series[i].points) * 1000);
            host->has_heartbeat = true;
        }
    }
}

static void find_rest(struct reader *reader, struct roster roster, struct moment *moments, struct timeline timeline,
                      bool is_heartbeat)
{
    size_t count = 0;
    for (size_t i = 0; i < roster.count; i++)
        if (!roster.hosts[i].last_seen_ms)
            moments[count++].name = roster.hosts[i].name;
    timeline_find(reader, timeline, EDGE_LAST, moments, count);
    for (size_t i = 0; i < count; i++) {
        struct roster_host *host = roster_find(roster, moments[i].name);
        host->last_seen_ms = moments[i].time_ms;
        host->has_heartbeat = is_heartbeat && host->last_seen_ms;
    }
}

/* A matcher for the hosts whose interval is still unknown and that were seen since start_ms, or NULL without any. */
static const char *without_interval(struct reader *reader, struct roster roster, struct moment *moments,
                                    int64_t start_ms)
{
    size_t count = 0;
    for (const struct roster_host *host = roster.hosts; host < roster.hosts + roster.count; host++)
        if (host->has_heartbeat && !host->interval_ms && host->last_seen_ms >= start_ms)
            moments[count++].name = host->name;
    return count ? timeline_matcher(reader, "host", moments, count) : NULL;
}

static void take_intervals(struct roster roster, const struct table *table, bool from_spacing)
{
    for (size_t i = 0; i < table->count; i++) {
        struct roster_host *host = host_of(roster, &table->series[i]);
        struct tm_points points = table->series[i].points, recent = points_recent(points, 0, TM_MIN(points.count, 9));
        double interval_ms =
            from_spacing ? (double)points_span_ms(recent) / (double)(recent.count - 1) : points_last(points) * 1000;
        if (host && !host->interval_ms && interval_ms > 0 && interval_ms < 1e12)
            host->interval_ms = llround(interval_ms);
    }
}

static void find_intervals(struct reader *reader, struct roster roster, struct moment *moments, int64_t start_ms)
{
    take_intervals(roster, read_now(reader, "max by (host) (" INTERVAL ")"), false);
    const char *hosts = without_interval(reader, roster, moments, start_ms);
    if (hosts)
        take_intervals(roster,
                       read_now(reader, "max by (host) (last_over_time(" INTERVAL "{%s}[%s]))", hosts,
                                reader_duration(reader, reader->now_ms - start_ms)),
                       false);
    if ((hosts = without_interval(reader, roster, moments, reader->now_ms - 3 * (int64_t)TM_LOOKBACK_MS)))
        take_intervals(roster, read_now(reader, MEMORY "{%s}[30m]", hosts), true);
}

struct roster roster_read(struct reader *reader, struct tm_slice only, int64_t start_ms)
{
    size_t count;
    const struct table *keep = reader->newest;
    const char *selector =
        reader_text(reader, "{" ANY_SIGN ",host%s%s}", only.len ? "=" : "!=", reader_quote(reader, only));
    const struct tm_slice *names = read_label_values(reader, "host", selector, start_ms, &count);
    struct roster roster = {reader_alloc(reader, count, sizeof *roster.hosts), count};
    struct moment *moments = reader_alloc(reader, count, sizeof *moments);
    if (!roster.hosts || !moments || count == 0)
        return (struct roster){0};
    for (size_t i = 0; i < count; i++)
        roster.hosts[i].name = names[i];

    find_live(reader, roster);
    find_rest(reader, roster, moments, (struct timeline){HEARTBEATS, "host", start_ms}, true);
    find_rest(reader, roster, moments, (struct timeline){ANY_SIGN, "host", start_ms}, false);
    find_intervals(reader, roster, moments, start_ms);
    reader_release(reader, keep);

    /* An index may list a name whose samples lie outside the time asked for. */
    roster.count = 0;
    for (size_t i = 0; i < count; i++)
        if (roster.hosts[i].last_seen_ms)
            roster.hosts[roster.count++] = roster.hosts[i];
    return roster;
}
