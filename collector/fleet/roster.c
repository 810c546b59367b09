#include "collector/fleet/roster.h"

#include <math.h>
#include <stdlib.h>

#include "collector/fleet/label_index.h"
#include "collector/fleet/timeline.h"
#include "common/text/units.h"

enum { MISSED_REPORTS = 3, LEAST_PATIENCE_MS = 2000, HEARTBEATS = 2, GAPS_OF_A_SPACING = 9 };

enum { FEW_GONE = 100, MOST_GONE_FOR_EACH_LIVE = 10 };

/* What shows that a host is there. The heartbeats come first; a backfill or an application's own series has none. */
static const struct {
    enum subject subject;
    enum quantity quantity;
} signs[] = {
    {SUBJECT_HOST, QUANTITY_TOTAL},
    {SUBJECT_REPORTER, QUANTITY_INTERVAL},
    {SUBJECT_HOST, QUANTITY_AVAILABLE},
    {SUBJECT_HOST, QUANTITY_OOM_KILLS},
    {SUBJECT_PROGRAM, QUANTITY_ANONYMOUS},
    {SUBJECT_PROGRAM, QUANTITY_RESIDENT},
    {SUBJECT_PROGRAM, QUANTITY_PROCESSES},
    {SUBJECT_PROCESS, QUANTITY_ANONYMOUS},
    {SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE},
    {SUBJECT_CGROUP, QUANTITY_WORKING_SET},
    {SUBJECT_ERLANG_PROCESS, QUANTITY_MEMORY},
    {SUBJECT_DAEMON, QUANTITY_UPDATES},
};

struct roster_search {
    struct fleet *fleet;
    struct roster_request request;
    struct tm_slice labels; /* of the one host, or none */
    struct roster roster;
    bool leaves_out_gone;
    struct appearance *appearances; /* room for one of each host */
};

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
    return roster_find(roster, labels_get(series->labels, TM_SLICE(LABEL_HOST)));
}

static struct question sign_of(const struct roster_search *search, size_t index)
{
    return (struct question){signs[index].subject, signs[index].quantity, .labels = search->labels};
}

/* A selector for a host's programs may take in more series than an engine allows. So hosts without a heartbeat are
 * sought only if the bare list of the label's values has a name that is left over. */
static bool has_unexplained_name(const struct roster_search *search, const struct label_index *names, int64_t start_ms)
{
    size_t count;
    const struct tm_slice *all = reader_label_values(&search->fleet->reader, LABEL_HOST, NULL, start_ms, 0, &count);
    for (size_t i = 0; i < count; i++)
        if (tm_map_find(&names->values, all[i]) == TM_MAP_NONE)
            return true;
    return false;
}

static struct label_index read_names(const struct roster_search *search, int64_t start_ms, size_t enough)
{
    struct label_index names = {.enough = enough};
    unsigned asked = DIALECTS_ALL;
    for (size_t i = 0;
         i < (search->request.needs_heartbeat ? HEARTBEATS : TM_COUNT(signs)) && !label_index_has_enough(&names); i++) {
        if (i == HEARTBEATS && !search->request.only.len && !has_unexplained_name(search, &names, start_ms))
            asked &= ~DIALECTS_OWN;
        label_index_read(search->fleet, sign_of(search, i), LABEL_HOST, start_ms, asked, &names);
    }
    return names;
}

/* No more of those that have gone are read than it takes to see that they are too many. */
static struct label_index read_names_unless_crowded(struct roster_search *search)
{
    int64_t start_ms = search->request.start_ms, lately_ms = search->fleet->reader.now_ms - TM_LOOKBACK_MS;
    struct label_index all = read_names(search, start_ms, FEW_GONE + 1);
    if (!label_index_has_enough(&all))
        return all;
    label_index_free(&all);
    struct label_index live = read_names(search, lately_ms, 0);
    size_t count = live.values.count, most_gone = ROSTER_MOST_GONE;
    if (count)
        most_gone = TM_MIN(TM_MAX(MOST_GONE_FOR_EACH_LIVE * count, (size_t)FEW_GONE), most_gone);
    all = read_names(search, start_ms, count + most_gone + 1);
    search->leaves_out_gone = label_index_has_enough(&all);
    if (search->leaves_out_gone)
        search->request.start_ms = lately_ms;
    label_index_free(search->leaves_out_gone ? &all : &live);
    return search->leaves_out_gone ? live : all;
}

static void list_names(struct roster_search *search)
{
    struct roster_request request = search->request;
    struct reader *reader = &search->fleet->reader;
    struct label_index names =
        request.may_leave_out_gone ? read_names_unless_crowded(search) : read_names(search, request.start_ms, 0);
    struct roster *roster = &search->roster;
    roster->hosts = reader_alloc(reader, names.values.count, sizeof *roster->hosts);
    for (size_t i = 0; roster->hosts && i < names.values.count; i++)
        if (tm_slice_compare(names.values.keys[i], request.after) > 0)
            roster->hosts[roster->count++] =
                (struct roster_host){.name = reader_copy(reader, names.values.keys[i]), .dialects = names.dialects[i]};
    if (roster->count)
        qsort(roster->hosts, roster->count, sizeof *roster->hosts, tm_slice_order);
    label_index_free(&names);
}

static size_t list_unseen(const struct roster_search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->roster.count; i++)
        if (!search->roster.hosts[i].last_seen_ms)
            search->appearances[count++].name = search->roster.hosts[i].name;
    return count;
}

static void find_live(const struct roster_search *search, size_t sign)
{
    struct question question = sign_of(search, sign);
    question.over = OVER_SAMPLE_TIME;
    question.combine = COMBINE_MAX;
    question.by = LABEL_HOST;
    const struct readings *live = fleet_ask(search->fleet, question);
    for (size_t i = 0; i < live->count; i++) {
        struct roster_host *host = host_of(search->roster, &live->series[i]);
        if (host && !host->last_seen_ms) {
            host->last_seen_ms = llround(points_last(live->series[i].points) * 1000);
            host->has_heartbeat = sign < HEARTBEATS;
        }
    }
}

static void find_ended(const struct roster_search *search, size_t sign)
{
    size_t count = list_unseen(search);
    struct timeline timeline = {sign_of(search, sign), LABEL_HOST, search->request.start_ms};
    timeline_find(search->fleet, timeline, EDGE_LAST, search->appearances, count);
    for (size_t i = 0; i < count; i++) {
        struct roster_host *host = roster_find(search->roster, search->appearances[i].name);
        host->last_seen_ms = search->appearances[i].time_ms;
        host->has_heartbeat = sign < HEARTBEATS && host->last_seen_ms;
    }
}

/* Among the signs from `first` up to `end`, a live one costs far less to find than one that has ended. */
static void find_last_seen(struct roster_search *search, size_t first, size_t end)
{
    for (size_t sign = first; sign < end && list_unseen(search); sign++)
        find_live(search, sign);
    for (size_t sign = first; sign < end; sign++)
        find_ended(search, sign);
}

static double usual_spacing_ms(struct tm_points points)
{
    double gaps[GAPS_OF_A_SPACING];
    size_t count = TM_MIN(points.count - 1, TM_COUNT(gaps));
    for (size_t i = 0; i < count; i++)
        gaps[i] = (double)(points.times_ms[points.count - 1 - i] - points.times_ms[points.count - 2 - i]);
    return quantile_of(gaps, count, 0.5);
}

/* Asks about the hosts that were seen since start_ms and whose interval is still unknown. */
static void find_intervals(const struct roster_search *search, struct question question, int64_t start_ms)
{
    struct roster roster = search->roster;
    struct tm_slice *names = reader_alloc(&search->fleet->reader, roster.count, sizeof *names);
    size_t count = 0;
    for (const struct roster_host *host = roster.hosts; names && host < roster.hosts + roster.count; host++)
        if (host->has_heartbeat && !host->interval_ms && host->last_seen_ms >= start_ms)
            names[count++] = host->name;
    question.labels = search->labels;
    if (count < roster.count / 2 || count == 0)
        question.any_of = (struct any_of){LABEL_HOST, names, count};
    const struct readings *found = fleet_ask(search->fleet, question);
    for (size_t i = 0; i < found->count; i++) {
        struct roster_host *host = host_of(roster, &found->series[i]);
        struct tm_points points = found->series[i].points;
        double interval_ms = question.over == OVER_SAMPLES ? usual_spacing_ms(points) : points_last(points) * 1000;
        if (host && !host->interval_ms && interval_ms > 0 && interval_ms < 1e12)
            host->interval_ms = llround(interval_ms);
    }
}

static void find_all_intervals(const struct roster_search *search)
{
    int64_t now_ms = search->fleet->reader.now_ms, start_ms = TM_MAX(search->request.start_ms, 0);
    struct question stated = {SUBJECT_REPORTER, QUANTITY_INTERVAL, .window_ms = now_ms - start_ms};
    struct question spacing = {SUBJECT_HOST, QUANTITY_TOTAL, .over = OVER_SAMPLES, .window_ms = TM_MINUTES(4)};
    find_intervals(search, stated, start_ms);
    stated.over = OVER_LAST;
    find_intervals(search, stated, start_ms);
    find_intervals(search, spacing, now_ms - spacing.window_ms);
    spacing.window_ms = TM_MINUTES(30);
    find_intervals(search, spacing, now_ms - spacing.window_ms / 2);
}

/* An index may list a name whose samples lie outside the time asked for, so a page is filled in rounds. */
static struct roster read_pages(struct roster_search *search)
{
    struct roster all = search->roster, kept = {.hosts = all.hosts, .leaves_out_gone = search->leaves_out_gone};
    size_t limit = search->request.limit ? search->request.limit : all.count;
    for (size_t done = 0; done < all.count && kept.count < limit; done += search->roster.count) {
        search->roster = (struct roster){.hosts = all.hosts + done, .count = TM_MIN(all.count - done, limit)};
        find_last_seen(search, 0, HEARTBEATS);
        find_last_seen(search, HEARTBEATS, search->request.needs_heartbeat ? HEARTBEATS : TM_COUNT(signs));
        for (size_t i = 0; i < search->roster.count && kept.count < limit; i++)
            if (search->roster.hosts[i].last_seen_ms)
                kept.hosts[kept.count++] = search->roster.hosts[i];
    }
    return kept;
}

struct roster roster_read(struct fleet *fleet, struct roster_request request)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct roster_search search = {fleet, request,
                                   .labels = reader_set_label(reader, TM_SLICE(""), LABEL_HOST, request.only)};
    list_names(&search);
    search.appearances = reader_alloc(reader, search.roster.count, sizeof *search.appearances);
    if (!search.appearances || search.roster.count == 0)
        return (struct roster){.leaves_out_gone = search.leaves_out_gone};
    search.roster = read_pages(&search);
    find_all_intervals(&search);
    reader_release(reader, keep);
    return search.roster;
}
