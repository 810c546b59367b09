/* Updates that arrive several times faster than usual: at an application, or from one of the collector's sources. */
#include <stdlib.h>

#include "collector/detect/pass.h"
#include "collector/fleet/regroup.h"

#define OPENING_FACTOR 3.0
#define STAYING_FACTOR 2.0

enum { COARSE_STEPS = 96, MOST_BINS = 256, TYPES_LISTED = 10, BINS_IN_A_RATE = 3 };

static const struct update_stream {
    enum subject subject;
    const char *unit;
    double least_excess;  /* a second */
    bool pauses_are_gaps; /* its counter stands still while the sender is away, which says nothing of the usual rate */
} streams[] = {
    {SUBJECT_DAEMON, "updates", 10, false},
    {SUBJECT_SOURCE, "samples", 100, true},
};

struct bin {
    int64_t start_ms, end_ms;
    double rate;
};

struct storm {
    const struct update_stream *stream;
    struct tm_slice labels;
    struct readings *fine;      /* a counter for each type */
    struct bin bins[MOST_BINS]; /* newest first */
    size_t bin_count;
    double rate, usual;
    int64_t since_ms, bin_ms;
};

/* The increase within a bin, as if each sample's had come evenly since the one before. */
static double increase_in(struct tm_points points, struct bin bin)
{
    size_t i = points_until(points, bin.start_ms).count;
    double increase = 0;
    for (i = TM_MAX(i, 1); i < points.count && points.times_ms[i - 1] < bin.end_ms; i++) {
        int64_t overlap_ms = TM_MIN(points.times_ms[i], bin.end_ms) - TM_MAX(points.times_ms[i - 1], bin.start_ms);
        increase += points_rise(points, i) * (double)overlap_ms / (double)(points.times_ms[i] - points.times_ms[i - 1]);
    }
    return increase;
}

/* Adds bins of width_ms, going back from end_ms as far as the counters do. Returns where they end. */
static int64_t add_bins(struct storm *storm, const struct readings *counters, const struct readings *excused,
                        int64_t end_ms, int64_t width_ms, size_t most)
{
    int64_t first_ms = INT64_MAX;
    for (size_t i = 0; i < counters->count; i++)
        first_ms = TM_MIN(first_ms, counters->series[i].points.times_ms[0]);
    for (; end_ms - width_ms >= first_ms && storm->bin_count < most; end_ms -= width_ms) {
        struct bin bin = {end_ms - width_ms, end_ms, 0};
        for (size_t i = 0; i < counters->count; i++)
            bin.rate += increase_in(counters->series[i].points, bin);
        for (size_t i = 0; i < excused->count; i++)
            bin.rate -= increase_in(excused->series[i].points, bin);
        bin.rate = fmax(bin.rate, 0) * 1000 / (double)width_ms;
        storm->bins[storm->bin_count++] = bin;
    }
    return end_ms;
}

/* The part of the updates that is no storm, such as a replayed spool. */
static const struct readings *read_excused(struct pass *pass, struct question counters)
{
    counters.quantity = QUANTITY_BACKLOG;
    return fleet_ask(pass->fleet, counters);
}

static void read_bins(struct pass *pass, struct storm *storm)
{
    struct question counters = {storm->stream->subject, QUANTITY_UPDATES, .labels = storm->labels, .over = OVER_SAMPLES,
                                .window_ms = TM_MAX(4 * pass->after_ms, 4 * PASS_SPARSE_MS)};
    storm->fine = fleet_ask(pass->fleet, counters);
    struct tm_points newest = {0};
    for (size_t i = 0; i < storm->fine->count; i++) {
        struct tm_points points = points_recent(storm->fine->series[i].points, 0, 5);
        if (points.count && (!newest.count || points.times_ms[4] > newest.times_ms[4]))
            newest = points;
    }
    if (newest.count == 0)
        return;
    int64_t width_ms = storm->bin_ms = TM_MAX(pass->after_ms / 6, points_span_ms(newest) / 4);
    int64_t end_ms = add_bins(storm, storm->fine, read_excused(pass, counters), newest.times_ms[4], width_ms,
                              MOST_BINS - COARSE_STEPS);

    counters.over = OVER_LATEST;
    counters.step_ms = TM_MAX(pass->after_ms, 6 * width_ms);
    counters.steps = COARSE_STEPS;
    counters.time_ms = end_ms + counters.step_ms;
    add_bins(storm, fleet_ask(pass->fleet, counters), read_excused(pass, counters), end_ms, counters.step_ms,
             MOST_BINS);
}

static int order_by_rate(const void *a, const void *b)
{
    double x = ((const struct bin *)a)->rate, y = ((const struct bin *)b)->rate;
    return (x > y) - (x < y);
}

/* A quantile of the rate over time, in bins that are sorted by it. */
static double rate_at_share(const struct bin *bins, size_t count, double time_ms)
{
    size_t i = 0;
    while (i + 1 < count && (time_ms -= (double)(bins[i].end_ms - bins[i].start_ms)) > 0)
        i++;
    return bins[i].rate;
}

/* The storm is the newest bins at half the present rate or more. What came before them is the usual. */
static bool is_storm(struct pass *pass, struct storm *storm)
{
    struct bin *bins = storm->bins;
    if (storm->bin_count < 5)
        return false;
    storm->rate = (bins[0].rate + bins[1].rate) / 2;
    size_t stormy = 0, calm = 0;
    while (stormy < storm->bin_count && bins[stormy].rate >= storm->rate / 2)
        stormy++;
    if (stormy < 2)
        return false;
    storm->since_ms = bins[stormy - 1].start_ms;
    double calm_ms = 0;
    for (size_t i = stormy + 1; i < storm->bin_count; i++) {
        if (bins[i].rate > 0 || !storm->stream->pauses_are_gaps) {
            calm_ms += (double)(bins[i].end_ms - bins[i].start_ms);
            bins[calm++] = bins[i];
        }
    }
    if (calm < 2 || calm_ms < (double)pass->after_ms / 2)
        return false;
    qsort(bins, calm, sizeof *bins, order_by_rate);
    storm->usual = rate_at_share(bins, calm, calm_ms / 2);
    bool is_open = pass_find_open(pass, storm->labels) != NULL;
    /* A rate that it reaches a tenth of the time, as in each day's rush, is part of the usual. */
    bool recurs = !is_open && rate_at_share(bins, calm, 0.9 * calm_ms) > storm->rate / 1.5;
    return !recurs && storm->rate >= (is_open ? STAYING_FACTOR : OPENING_FACTOR) * storm->usual &&
           storm->rate - storm->usual >= storm->stream->least_excess;
}

struct share {
    const char *name;
    double rate;
};

static int order_by_share(const void *a, const void *b)
{
    double x = ((const struct share *)a)->rate, y = ((const struct share *)b)->rate;
    return (x < y) - (x > y);
}

/* The largest first, in the reader's arena. */
struct shares {
    struct share *items;
    size_t count;
    double total;
    struct tm_slice whole; /* the labels of what they are parts of */
};

static struct shares rank_shares(struct reader *reader, const struct readings *parts, const char *label,
                                 int64_t since_ms)
{
    struct shares shares = {.items = reader_alloc(reader, parts->count, sizeof *shares.items)};
    for (; shares.items && shares.count < parts->count; shares.count++) {
        const struct history_series *part = &parts->series[shares.count];
        double rate = fmax(points_rate(points_from(part->points, since_ms)), 0);
        shares.items[shares.count] = (struct share){reader_label(reader, part->labels, label), rate};
        shares.total += rate;
    }
    if (shares.count)
        qsort(shares.items, shares.count, sizeof *shares.items, order_by_share);
    return shares;
}

/* All of a collector's sources may storm at once, so their ranking is kept from one to the next. */
static struct shares rank_sources(struct pass *pass, const struct storm *storm, struct shares *kept)
{
    struct tm_slice collector = reader_filter(pass->reader, storm->labels, LABELS_WITHOUT, LABEL_SOURCE);
    if (!kept->count || !tm_slice_equal(kept->whole, collector)) {
        struct question sources = {SUBJECT_SOURCE, QUANTITY_UPDATES, .labels = collector, .over = OVER_SAMPLES,
                                   .window_ms = BINS_IN_A_RATE * storm->bin_ms};
        *kept = rank_shares(pass->reader, fleet_ask(pass->fleet, sources), LABEL_SOURCE, storm->since_ms);
        kept->whole = collector;
    }
    return *kept;
}

/* Writes each part's share into the evidence, and returns the first few as words. */
static const char *explain_shares(struct pass *pass, struct shares ranking, const char *label)
{
    struct reader *reader = pass->reader;
    const struct share *shares = ranking.items;
    double total = ranking.total;
    if (total <= 0)
        return "";
    const char *words = "";
    tm_json_open(tm_json_key(&pass->evidence, reader_text(reader, "%ss", label)), '[');
    for (size_t i = 0; i < TM_MIN(ranking.count, TYPES_LISTED); i++) {
        tm_json_open(&pass->evidence, '{');
        evidence_text(pass, label, shares[i].name);
        evidence_number(pass, "per_second", shares[i].rate);
        evidence_number(pass, "share", shares[i].rate / total);
        tm_json_close(&pass->evidence, '}');
        if (i < 3 && *shares[i].name && shares[i].rate >= total / 200)
            words = reader_text(reader, "%s%s %s %.0f%%", words, *words ? "," : ":", shares[i].name,
                                100 * shares[i].rate / total);
    }
    tm_json_close(&pass->evidence, ']');
    return *words ? reader_text(reader, " By %s%s.", label, words) : "";
}

static void report(struct pass *pass, const struct storm *storm, struct shares *sources)
{
    struct reader *reader = pass->reader;
    const char *source = reader_label(reader, storm->labels, LABEL_SOURCE),
               *daemon = reader_label(reader, storm->labels, LABEL_DAEMON);
    bool is_source = storm->stream->subject == SUBJECT_SOURCE;
    evidence_number(pass, "updates_per_second", storm->rate);
    evidence_number(pass, "usual_per_second", storm->usual);
    const char *who = is_source ? reader_text(reader, "Source %s sends the collector", source)
                                : reader_text(reader, "%s%s takes", *daemon ? daemon : "An application",
                                              naming_on_host(pass->reader, storm->labels));
    struct shares shares =
        is_source ? rank_sources(pass, storm, sources) : rank_shares(reader, storm->fine, LABEL_TYPE, storm->since_ms);
    const char *summary = reader_text(reader, "%s %s %s a second, against a usual %s, and has for %s.%s", who,
                                      tm_human_count(storm->rate).text, storm->stream->unit,
                                      tm_human_count(storm->usual).text, pass_since(pass, storm->since_ms).text,
                                      explain_shares(pass, shares, is_source ? LABEL_SOURCE : LABEL_TYPE));
    const char *advice =
        is_source
            ? "Lengthen that source's interval, or have it send fewer series. If they are many children of a few "
              "parents, "
              "keep only the parents with --fold. --source-rate caps what it may send meanwhile."
            : "Find the senders of the largest type and lengthen their update interval, or have them report only their "
              "parent. If this daemon forks workers, each update costs memory in all of them, so cap their number.";
    struct question rate = {storm->stream->subject, QUANTITY_UPDATES, .labels = storm->labels, .over = OVER_RATE,
                            .window_ms = BINS_IN_A_RATE * storm->bin_ms};
    pass_report(pass,
                (struct finding){.labels = storm->labels,
                                 .severity = SEVERITY_WARNING,
                                 .since_ms = storm->since_ms,
                                 .summary = summary,
                                 .advice = advice},
                pass_chart(pass, rate));
}

/* The last two samples stand in where they lie too far apart for the window. */
static struct readings *read_rates(struct pass *pass, const struct update_stream *stream, int64_t age_ms)
{
    const struct readings *keep = pass->reader->newest;
    struct grouping rates = {.reader = pass->reader};
    struct question question = {stream->subject, QUANTITY_UPDATES, .over = OVER_RATE, .window_ms = pass->after_ms / 3,
                                .time_ms = pass->now_ms - age_ms};
    grouping_add_all(&rates, fleet_ask(pass->fleet, question), MERGE_FIRST);
    question.over = OVER_LATEST_RATE;
    question.window_ms = PASS_SPARSE_MS;
    grouping_add_all(&rates, fleet_ask(pass->fleet, question), MERGE_FIRST);
    return regroup(pass->reader, grouping_finish(&rates, keep),
                   (struct question){.combine = COMBINE_SUM, .without = LABEL_TYPE});
}

/* Only what is well above its rate at some earlier time is worth reading in full. */
static void watch(struct pass *pass, const struct update_stream *stream)
{
    struct reader *reader = pass->reader;
    const struct readings *now = read_rates(pass, stream, 0);
    bool *risen = reader_alloc(reader, now->count, sizeof *risen);
    if (!risen || now->count == 0)
        return;
    for (int64_t age_ms = pass->after_ms / 2; age_ms <= TM_MAX(64 * pass->after_ms, TM_HOURS(8));
         age_ms += age_ms / 2) {
        const struct readings *keep = reader->newest;
        struct readings *then = read_rates(pass, stream, age_ms);
        for (size_t i = 0; i < now->count; i++)
            risen[i] |= points_last(now->series[i].points) > 1.5 * readings_value(then, now->series[i].labels);
        reader_release(reader, keep);
    }
    struct shares sources = {0};
    for (size_t i = 0; i < now->count; i++) {
        const struct readings *keep = reader->newest;
        struct storm storm = {.stream = stream, .labels = now->series[i].labels};
        if (!risen[i] || points_last(now->series[i].points) < stream->least_excess / 2)
            continue;
        read_bins(pass, &storm);
        if (is_storm(pass, &storm))
            report(pass, &storm, &sources);
        reader_release(reader, keep);
    }
}

static void detect(struct pass *pass)
{
    for (size_t i = 0; i < TM_COUNT(streams); i++)
        watch(pass, &streams[i]);
}

static const struct evidence_field evidence[] = {
    {"updates_per_second", "The rate now."},
    {"usual_per_second", "Its median before."},
    {"types", "Each type's rate and share."},
    {"sources", "Each source's rate and share."},
    {0},
};

const struct detector update_storm_detector = {
    .name = "update_storm",
    .title = "Update storm",
    .opens_when = "updates arrive at three times their usual rate",
    .family = FINDING_UPDATE_STORM,
    .cause_labels = LABEL_DAEMON,
    .evidence = evidence,
    .detect = detect,
};
