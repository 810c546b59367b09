#include "collector/fleet/range_ends.h"

#include <stdlib.h>

#include "collector/fleet/label_index.h"
#include "collector/fleet/timeline.h"

enum { FIRST_REPORTS_SPAN_MS = 30 * 1000, CROWD_PROBES = 5 };

struct end_search {
    struct fleet *fleet;
    struct question question; /* at the end in hand */
    int64_t start_ms;
    range_end_visitor *visit;
    void *context;
    struct range_ends reached;
};

/* Hosts that were not reporting at the end in hand. */
struct absent_hosts {
    struct appearance *items;
    size_t count;
};

static struct tm_slice host_of(const struct history_series *series)
{
    return labels_get(series->labels, TM_SLICE(LABEL_HOST));
}

/* The hosts are sorted by name. */
static struct appearance *find_host(struct absent_hosts hosts, const struct history_series *series)
{
    struct tm_slice name = host_of(series);
    return bsearch(&name, hosts.items, hosts.count, sizeof *hosts.items, tm_slice_order);
}

static void add_hosts(struct reader *reader, struct tm_map *hosts, const struct readings *readings)
{
    struct tm_slice previous = {0};
    for (size_t i = 0; i < readings->count; i++) {
        struct tm_slice host = host_of(&readings->series[i]);
        if (i == 0 || !tm_slice_equal(host, previous))
            reader_check_memory(reader, tm_map_add(hosts, previous = host) != TM_MAP_NONE);
    }
}

/* What shows that a host was reporting, also where it had nothing in the question's scope. */
static struct question anything(const struct end_search *search)
{
    struct question question = search->question;
    return (struct question){question.subject == SUBJECT_PROCESS ? SUBJECT_PROGRAM : question.subject,
                             question.quantity,
                             .or_stand_in = true,
                             .combine = COMBINE_COUNT,
                             .by = LABEL_HOST,
                             .time_ms = question.time_ms};
}

/* Of the hosts in `seen` that have no value at this end, those that sent nothing at all then. */
static struct absent_hosts find_absent(const struct end_search *search, const struct tm_map *seen,
                                       const struct readings *values)
{
    struct reader *reader = &search->fleet->reader;
    struct tm_map present = {0};
    struct absent_hosts absent = {reader_alloc(reader, seen->count, sizeof *absent.items), 0};
    struct tm_slice *missing = reader_alloc(reader, seen->count, sizeof *missing);
    size_t missing_count = 0;
    add_hosts(reader, &present, values);
    for (size_t i = 0; absent.items && missing && i < seen->count; i++)
        if (tm_map_find(&present, seen->keys[i]) == TM_MAP_NONE)
            missing[missing_count++] = seen->keys[i];
    struct question question = anything(search);
    if (missing_count <= ANY_OF_FEW)
        question.any_of = (struct any_of){LABEL_HOST, missing, missing_count};
    add_hosts(reader, &present, fleet_ask(search->fleet, question));
    for (size_t i = 0; i < missing_count; i++)
        if (tm_map_find(&present, missing[i]) == TM_MAP_NONE)
            absent.items[absent.count++].name = missing[i];
    tm_map_free(&present);
    return absent;
}

/* Visits the series that were in the report at their host's time. */
static void visit_reports(struct end_search *search, struct absent_hosts hosts, const struct readings *values,
                          enum edge edge)
{
    for (const struct history_series *series = values->series; series < values->series + values->count; series++) {
        const struct appearance *host = find_host(hosts, series);
        if (!host || series->points.times_ms[0] > host->time_ms)
            continue;
        search->visit(search->context, series, edge == EDGE_FIRST ? END_FIRST : END_LAST_REPORT);
        if (edge == EDGE_FIRST)
            search->reached.first_until_ms = TM_MAX(search->reached.first_until_ms, host->time_ms);
        else
            search->reached.last_since_ms = TM_MIN(search->reached.last_since_ms, host->time_ms);
    }
}

static struct question samples_within(struct question question, int64_t after_ms, int64_t until_ms)
{
    question.over = OVER_SAMPLES;
    question.time_ms = until_ms;
    question.window_ms = until_ms - after_ms;
    question.combine = COMBINE_NONE;
    return question;
}

/* Takes hosts, in order of time, whose reports came close together. A last report needs a query of its own time, since
 * a series that it lacks may still be live. */
static void read_reports(struct end_search *search, struct absent_hosts hosts, enum edge edge)
{
    const struct readings *keep = search->fleet->reader.newest;
    struct question question = search->question;
    question.time_ms = hosts.items[hosts.count - 1].time_ms;
    if (edge == EDGE_FIRST)
        question = samples_within(question, hosts.items[0].time_ms - 1, question.time_ms);
    struct tm_slice names[ANY_OF_FEW];
    for (size_t i = 0; i < TM_MIN(hosts.count, TM_COUNT(names)); i++)
        names[i] = hosts.items[i].name;
    if (hosts.count <= ANY_OF_FEW)
        question.any_of = (struct any_of){LABEL_HOST, names, hosts.count};
    qsort(hosts.items, hosts.count, sizeof *hosts.items, tm_slice_order);
    visit_reports(search, hosts, fleet_ask(search->fleet, question), edge);
    reader_release(&search->fleet->reader, keep);
}

static int64_t usual_first_report_ms(const struct end_search *search, struct absent_hosts crowd)
{
    struct appearance probes[CROWD_PROBES];
    for (size_t i = 0; i < CROWD_PROBES; i++)
        probes[i] = crowd.items[(2 * i + 1) * crowd.count / (2 * (size_t)CROWD_PROBES)];
    timeline_find(search->fleet, (struct timeline){anything(search), LABEL_HOST, search->start_ms}, EDGE_FIRST, probes,
                  CROWD_PROBES);
    qsort(probes, CROWD_PROBES, sizeof *probes, appearance_order_by_time);
    return probes[CROWD_PROBES / 2].time_ms;
}

/* Takes the time away from each host that has an earlier point there. */
static void forget_preceded(struct absent_hosts hosts, const struct readings *readings)
{
    for (const struct history_series *series = readings->series; series < readings->series + readings->count;
         series++) {
        struct appearance *host = find_host(hosts, series);
        if (host && series->points.times_ms[0] < host->time_ms)
            host->time_ms = 0;
    }
}

/* Hosts that come in a crowd mostly do so as the collector starts. A few tell when that was, and one look at that
 * moment serves all that sent nothing before it. Leaves the others. */
static void read_first_of_crowd(struct end_search *search, struct absent_hosts *crowd)
{
    struct fleet *fleet = search->fleet;
    const struct readings *keep = fleet->reader.newest;
    qsort(crowd->items, crowd->count, sizeof *crowd->items, tm_slice_order);
    int64_t usual_ms = usual_first_report_ms(search, *crowd);
    if (!usual_ms)
        return;
    struct question before = anything(search);
    before.over = OVER_LAST;
    before.time_ms = TM_MAX(usual_ms - FIRST_REPORTS_SPAN_MS / 2, search->start_ms + 1);
    before.window_ms = before.time_ms - search->start_ms;
    int64_t until_ms = TM_MIN(before.time_ms + FIRST_REPORTS_SPAN_MS, fleet->reader.now_ms);

    const struct readings *first = fleet_ask(fleet, samples_within(search->question, before.time_ms, until_ms));
    struct question heartbeats = {.subject = SUBJECT_HOST, .quantity = QUANTITY_TOTAL};
    /* What came with a host's first heartbeat is its first report. Only for the rest are all their series read. */
    appearances_take_edges(crowd->items, crowd->count, first, LABEL_HOST, EDGE_FIRST);
    forget_preceded(*crowd, fleet_ask(fleet, samples_within(heartbeats, before.time_ms, until_ms)));
    if (appearances_count_unseen(crowd->items, crowd->count) > ANY_OF_FEW) {
        const struct readings *all = fleet_ask(fleet, samples_within(anything(search), before.time_ms, until_ms));
        appearances_take_edges(crowd->items, crowd->count, all, LABEL_HOST, EDGE_FIRST);
    }
    forget_preceded(*crowd, fleet_ask(fleet, before));
    visit_reports(search, *crowd, first, EDGE_FIRST);
    reader_release(&fleet->reader, keep);

    size_t left = 0;
    for (size_t i = 0; i < crowd->count; i++)
        if (!crowd->items[i].time_ms)
            crowd->items[left++] = crowd->items[i];
    crowd->count = left;
}

static void read_end(struct end_search *search, const struct readings *values, const struct tm_map *seen,
                     enum edge edge)
{
    for (size_t i = 0; i < values->count; i++)
        search->visit(search->context, &values->series[i], edge == EDGE_FIRST ? END_FIRST : END_PRESENT);
    struct absent_hosts absent = find_absent(search, seen, values);
    if (edge == EDGE_FIRST && absent.count > ANY_OF_FEW)
        read_first_of_crowd(search, &absent);
    if (absent.count == 0)
        return;
    /* A host still counts as there at the start if its last report came just before. */
    int64_t since_ms = edge == EDGE_LAST ? search->start_ms - TM_LOOKBACK_MS : search->start_ms;
    timeline_find(search->fleet, (struct timeline){anything(search), LABEL_HOST, since_ms}, edge, absent.items,
                  absent.count);
    qsort(absent.items, absent.count, sizeof *absent.items, appearance_order_by_time);
    for (size_t first = 0, next = 0; first < absent.count; first = next) {
        int64_t until_ms = absent.items[first].time_ms + (edge == EDGE_FIRST ? FIRST_REPORTS_SPAN_MS : 0);
        while (next < absent.count && absent.items[next].time_ms <= until_ms)
            next++;
        if (absent.items[first].time_ms)
            read_reports(search, (struct absent_hosts){absent.items + first, next - first}, edge);
    }
}

/* Those that came and went within the range. The index knows them, so the samples in between need not be read. */
static void add_passing_hosts(const struct end_search *search, struct tm_map *hosts)
{
    struct label_index index = {0};
    struct any_of names = search->question.any_of;
    if (!names.label || strcmp(names.label, LABEL_HOST) != 0) {
        label_index_read(search->fleet, search->question, LABEL_HOST, search->start_ms, DIALECTS_ALL, &index);
        names = (struct any_of){LABEL_HOST, index.values.keys, index.values.count};
    }
    for (size_t i = 0; i < names.count; i++)
        reader_check_memory(&search->fleet->reader, tm_map_add(hosts, names.values[i]) != TM_MAP_NONE);
    label_index_free(&index);
}

struct range_ends range_ends_read(struct fleet *fleet, struct question question, int64_t start_ms,
                                  range_end_visitor *visit, void *context)
{
    struct reader *reader = &fleet->reader;
    const struct readings *keep = reader->newest;
    struct question at_start = question;
    at_start.time_ms = TM_MAX(start_ms, 1);
    struct end_search search = {fleet, question, start_ms, visit, context, {at_start.time_ms, reader->now_ms}};
    struct tm_map seen = {0};
    const struct readings *first = fleet_ask(fleet, at_start), *last = fleet_ask(fleet, question);
    add_hosts(reader, &seen, first);
    add_hosts(reader, &seen, last);
    add_passing_hosts(&search, &seen);
    search.question = at_start;
    read_end(&search, first, &seen, EDGE_FIRST);
    search.question = question;
    read_end(&search, last, &seen, EDGE_LAST);
    tm_map_free(&seen);
    reader_release(reader, keep);
    return search.reached;
}
