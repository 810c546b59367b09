#include "collector/fleet/name_clash.h"

#include "common/base/clock.h"

/* Once may be a clock that was set back, or a reporter that was started before the last one had stopped. */
enum { LEAST_TURNS = 2 };

/* Each restart leaves a series of its run, so these are not read far back. */
#define RUNS_SPAN_MS TM_MINUTES(15)

struct clash_search {
    struct fleet *fleet;
    struct tm_map hosts; /* numbered as the items are */
    struct name_clashes found;
};

static void add_clash(struct clash_search *search, struct name_clash clash)
{
    struct reader *reader = &search->fleet->reader;
    size_t at = tm_map_add(&search->hosts, clash.labels);
    if (!reader_check_memory(reader, at != TM_MAP_NONE))
        return;
    struct name_clash *known = &search->found.items[at];
    if (at == search->found.count) {
        search->found.count++;
        *known = clash;
        known->labels = reader_copy(reader, clash.labels);
    }
    known->first_ms = TM_MIN(known->first_ms, clash.first_ms);
    known->last_ms = TM_MAX(known->last_ms, clash.last_ms);
    known->gap_ms = TM_MAX(known->gap_ms, clash.gap_ms);
    known->is_one_machine |= clash.is_one_machine;
}

/* A restart raises the start time. Only two reporters that take turns make it fall again and again. */
static void look_at_start_times(struct clash_search *search, struct tm_slice labels, int64_t span_ms)
{
    struct tm_points starts = fleet_samples(search->fleet, SUBJECT_REPORTER, QUANTITY_START_TIME, labels, span_ms);
    struct name_clash clash = {.labels = labels};
    size_t turns = 0;
    for (size_t i = 1; i < starts.count; i++) {
        if (starts.values[i] >= starts.values[i - 1])
            continue;
        clash.first_ms = turns++ ? clash.first_ms : starts.times_ms[i - 1];
        clash.gap_ms = TM_MIN(starts.times_ms[i] - clash.last_ms, TM_LOOKBACK_MS);
        clash.last_ms = starts.times_ms[i];
    }
    if (turns >= LEAST_TURNS)
        add_clash(search, clash);
}

/* Two that report at the same moments may lose their turns to coalescing, but each has a series of its run. */
static void look_at_runs(struct clash_search *search, struct tm_slice labels)
{
    struct reader *reader = &search->fleet->reader;
    const struct readings *runs =
        fleet_ask(search->fleet, (struct question){SUBJECT_REPORTER, QUANTITY_RUN_INFO, .labels = labels,
                                                   .over = OVER_SAMPLES, .window_ms = RUNS_SPAN_MS});
    for (const struct history_series *a = runs->series; a < runs->series + runs->count; a++) {
        for (const struct history_series *b = runs->series; b < a; b++) {
            struct name_clash clash = {
                .labels = labels,
                .first_ms = TM_MAX(a->points.times_ms[0], b->points.times_ms[0]),
                .last_ms = TM_MIN(a->points.times_ms[a->points.count - 1], b->points.times_ms[b->points.count - 1])};
            if (points_from(points_until(a->points, clash.last_ms), clash.first_ms).count <= LEAST_TURNS ||
                points_from(points_until(b->points, clash.last_ms), clash.first_ms).count <= LEAST_TURNS ||
                !tm_slice_equal(reader_filter(reader, a->labels, LABELS_WITHOUT, LABELS_OF_A_REPORTERS_RUN),
                                reader_filter(reader, b->labels, LABELS_WITHOUT, LABELS_OF_A_REPORTERS_RUN)))
                continue;
            struct tm_slice boot = labels_get(a->labels, TM_SLICE(LABEL_BOOT));
            clash.is_one_machine = boot.len && tm_slice_equal(boot, labels_get(b->labels, TM_SLICE(LABEL_BOOT)));
            clash.gap_ms = points_span_ms(a->points) / (int64_t)(a->points.count - 1);
            add_clash(search, clash);
        }
    }
}

struct name_clashes name_clashes_read(struct fleet *fleet, struct tm_slice labels, int64_t span_ms)
{
    struct reader *reader = &fleet->reader;
    const struct readings *before = reader->newest;
    const struct readings *falls =
        fleet_ask(fleet, (struct question){SUBJECT_REPORTER, QUANTITY_START_TIME, .labels = labels, .over = OVER_RESETS,
                                           .window_ms = span_ms});
    const struct readings *runs =
        fleet_ask(fleet, (struct question){SUBJECT_REPORTER, QUANTITY_RUN_INFO, .labels = labels, .over = OVER_LAST,
                                           .window_ms = RUNS_SPAN_MS, .combine = COMBINE_COUNT,
                                           .without = LABELS_OF_A_REPORTERS_RUN});
    const struct readings *keep = reader->newest;
    struct clash_search search = {.fleet = fleet};
    search.found.items = reader_alloc(reader, falls->count + runs->count, sizeof *search.found.items);
    for (size_t i = 0; search.found.items && i < falls->count; i++) {
        if (points_last(falls->series[i].points) >= LEAST_TURNS)
            look_at_start_times(&search, falls->series[i].labels, span_ms);
        reader_release(reader, keep);
    }
    for (size_t i = 0; search.found.items && i < runs->count; i++) {
        if (points_last(runs->series[i].points) > 1)
            look_at_runs(&search, runs->series[i].labels);
        reader_release(reader, keep);
    }
    reader_release(reader, before);
    tm_map_free(&search.hosts);
    return search.found;
}
