/* Anonymous memory whose floor keeps rising: a single process's where the reporter follows it, else a program's for
 * each of its processes. floors.h picks the few series worth reading, and trend.h judges them. */
#include "collector/detect/floors.h"
#include "collector/detect/leak_report.h"
#include "collector/detect/pass.h"

#define LEAST_GROWTH_BYTES (MIB / 2)
/* Longer than the cycle of a week. */
#define CYCLES_MS TM_DAYS(15)

enum { STEPS = 480, WARMUP_FACTOR = 8, PROOF_FACTOR = 4, HOSTS_IN_A_QUERY = 256, PROGRAMS_IN_A_QUERY = 1 };

struct hunt {
    struct pass *pass;
    enum subject subject;
    bool by_program;
    struct readings *live;
    struct readings *processes, *followed; /* for each program: how many run, and how many have series of their own */
    struct suspects suspects;
    struct tm_map found; /* the labels of the series that leak, and of their findings */
};

/* A program's floor, as if it had always had the processes that it has now. */
struct scaled {
    int64_t times_ms[STEPS];
    double bytes[STEPS];
};

static struct tm_points scale_to_now(struct tm_points total, struct tm_points counts, struct scaled *out)
{
    size_t kept = 0;
    for (size_t i = 0; i < total.count && kept < STEPS; i++) {
        double count = points_at(counts, total.times_ms[i]);
        out->times_ms[kept] = total.times_ms[i];
        out->bytes[kept] = total.values[i] / count * points_last(counts);
        kept += count > 0;
    }
    return (struct tm_points){out->times_ms, out->bytes, kept};
}

/* The mean also rises when a small parent gains large workers, or when small ones leave. */
static bool workers_explain(const struct trend *trend, struct tm_points total, struct tm_points counts)
{
    double gained = points_last(counts) - points_first(points_from(counts, trend->onset_ms));
    double growth = points_last(total) - points_first(points_from(total, trend->onset_ms));
    return gained != 0 && growth <= 1.5 * fmax(gained, 0) * points_last(total) / points_last(counts);
}

/* How often the floor has stood this high before and come down again. A short window cannot tell a leak from the
 * morning of a daily cycle. */
static int earlier_peaks(struct hunt *hunt, const struct leak *leak)
{
    const struct trend *trend = &leak->trend;
    /* Steps much shorter than the rise would follow a sawtooth, and take its teeth for peaks. */
    int64_t step_ms = (trend->end_ms - trend->onset_ms) / 6 + 1;
    struct tm_slice labels = leak->suspect.labels;
    struct tm_points past = readings_points(
        fleet_ask(hunt->pass->fleet,
                  (struct question){hunt->subject, QUANTITY_ANONYMOUS, .or_stand_in = true, .labels = labels,
                                    .over = OVER_MIN, .window_ms = step_ms, .time_ms = trend->onset_ms,
                                    .step_ms = step_ms, .steps = TM_MIN(CYCLES_MS / step_ms + 1, 2 * STEPS)}),
        labels);
    double growth = trend->floor_bytes - trend->onset_bytes;
    bool is_high = false;
    int peaks = 0;
    for (size_t i = 0; i < past.count; i++) {
        peaks += !is_high && past.values[i] >= trend->floor_bytes - growth / 4;
        is_high = past.values[i] >= trend->floor_bytes - growth * (is_high ? 0.75 : 0.25);
    }
    return peaks;
}

/* How often processes of a program started in that time. NaN for data that did not come from a reporter. */
static double starts_within(struct fleet *fleet, struct tm_slice labels, int64_t span_ms)
{
    return readings_value(fleet_ask(fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_STARTS, .labels = labels,
                                                             .over = OVER_CHANGES, .window_ms = span_ms}),
                          labels);
}

static bool note_found(struct hunt *hunt, struct tm_slice labels)
{
    return reader_check(hunt->pass->reader, tm_map_add(&hunt->found, labels) == TM_MAP_NONE ? TM_NO_MEMORY : TM_OK,
                        NULL);
}

static void judge(struct hunt *hunt, struct tm_slice labels, struct tm_points total, struct tm_points counts)
{
    struct pass *pass = hunt->pass;
    struct scaled scaled;
    struct tm_points points = counts.count ? scale_to_now(total, counts, &scaled) : total;
    struct tuning tuning =
        pass_tuning(pass, labels, (struct tuning){LEAST_GROWTH_BYTES, WARMUP_FACTOR * pass->after_ms, false});
    struct trend_options options = {.min_duration_ms = pass->after_ms * 9 / 10,
                                    .min_growth_bytes = tuning.min_growth_bytes,
                                    .warmup_ms = tuning.warmup_ms,
                                    .single_run = !hunt->by_program};
    struct leak leak = {
        .suspect.labels = labels, .subject = hunt->subject, .processes = counts.count ? points_last(counts) : 1};
    struct trend_series series = {points.times_ms, points.values, points.count};
    leak.trend = trend_analyze(series, options);
    const struct trend *trend = &leak.trend;
    /* In a short window, a few large collections look like restarts. */
    int64_t span_ms = points.count ? trend->end_ms - points.times_ms[0] : 0;
    double starts = trend->shape == TREND_GROWING_EACH_RUN ? starts_within(pass->fleet, labels, span_ms) : NAN;
    options.single_run = starts == 0;
    if (options.single_run)
        leak.trend = trend_analyze(series, options);
    if (tuning.off || trend->verdict != TREND_LEAK || (counts.count && workers_explain(trend, total, counts)))
        return;
    bool repeats = trend->shape == TREND_GROWING_EACH_RUN;
    int64_t lasted_ms = trend->end_ms - trend->onset_ms;
    int peaks = repeats ? 0 : earlier_peaks(hunt, &leak);
    if (peaks >= 2 || (!repeats && lasted_ms < pass->after_ms / 2))
        return;
    /* Growth that sets in later may be a warm-up too, as when work first arrives. */
    bool has_lasted = repeats ? starts > 0 || span_ms / (trend->restarts + 1) >= tuning.warmup_ms / 2
                              : lasted_ms >= tuning.warmup_ms / 2;
    bool is_large = repeats || trend->floor_bytes - trend->onset_bytes >= PROOF_FACTOR * tuning.min_growth_bytes;
    leak.is_proven = !trend->may_be_warmup && peaks == 0 && has_lasted && is_large;
    leak.suspect.score = trend->bytes_per_second * (leak.is_proven ? 1e6 : 1);
    suspects_add(pass, &hunt->suspects, &leak.suspect);
    if (note_found(hunt, leak.suspect.labels))
        note_found(hunt, leak.suspect.key);
}

/* A program is left alone when its processes have been judged one by one. A single one is judged as a program too,
 * since that series began earlier and outlives restarts. */
static bool needs_judging(struct hunt *hunt, struct tm_slice labels)
{
    if (tm_slice_is(labels_get(labels, TM_SLICE(LABEL_PROGRAM)), PROGRAM_OTHER))
        return false;
    if (!hunt->by_program)
        return tm_map_find(&hunt->found, labels) == TM_MAP_NONE;
    double processes = readings_value(hunt->processes, labels);
    return !(processes > 1 &&
             (readings_value(hunt->followed, labels) >= processes || tm_map_find(&hunt->found, labels) != TM_MAP_NONE));
}

/* A query costs far more than a series in it, so rises of one span share theirs. It also fetches each of the programs
 * on each of the hosts, which is why the programs are few. Returns how many of the rises it has judged. */
static size_t judge_together(struct hunt *hunt, const struct rise *rises, size_t available)
{
    struct reader *reader = hunt->pass->reader;
    const struct readings *keep = reader->newest;
    struct tm_slice hosts[HOSTS_IN_A_QUERY], programs[PROGRAMS_IN_A_QUERY];
    size_t count = 0, program_count = 0;
    for (; count < TM_MIN(available, TM_COUNT(hosts)) && rises[count].span_ms == rises[0].span_ms; count++) {
        struct tm_slice program = labels_get(rises[count].labels, TM_SLICE(LABEL_PROGRAM));
        if (program_count == 0 || !tm_slice_equal(program, programs[program_count - 1])) {
            if (program_count == TM_COUNT(programs))
                break;
            programs[program_count++] = program;
        }
        hosts[count] = labels_get(rises[count].labels, TM_SLICE(LABEL_HOST));
    }
    int64_t step_ms = rises[0].span_ms / STEPS + 1;
    struct question steps = {
        hunt->subject,       QUANTITY_ANONYMOUS,
        .or_stand_in = true, .labels = reader_set_label(reader, TM_SLICE(""), LABEL_PROGRAM, programs[0]),
        .over = OVER_MIN,    .window_ms = step_ms,
        .step_ms = step_ms,  .steps = STEPS};
    if (hosts[0].len)
        steps.any_of = (struct any_of){LABEL_HOST, hosts, count};
    struct readings *floors = fleet_ask(hunt->pass->fleet, steps);
    steps.quantity = QUANTITY_PROCESSES;
    struct readings *counts = hunt->by_program ? fleet_ask(hunt->pass->fleet, steps) : &reader->empty;
    for (size_t i = 0; i < count; i++)
        if (needs_judging(hunt, rises[i].labels))
            judge(hunt, rises[i].labels, readings_points(floors, rises[i].labels),
                  readings_points(counts, rises[i].labels));
    reader_release(reader, keep);
    return count;
}

static void search(struct hunt *hunt, enum subject subject, bool by_program)
{
    hunt->subject = subject;
    hunt->by_program = by_program;
    hunt->live = fleet_ask(hunt->pass->fleet, (struct question){subject, QUANTITY_ANONYMOUS, .or_stand_in = true});
    size_t found, count = 0;
    struct rise *rises = floors_find_rises(hunt->pass, subject, hunt->live, &found);
    for (size_t i = 0; i < found; i++)
        if (needs_judging(hunt, rises[i].labels))
            rises[count++] = rises[i];
    for (size_t done = 0; done < count;)
        done += judge_together(hunt, rises + done, count - done);
}

/* A leak that comes in bursts is not recognised in every pass. It stays open while its floor still rises. */
static void keep_if_rising(struct hunt *hunt, const struct finding *open)
{
    struct reader *reader = hunt->pass->reader;
    const struct readings *keep = reader->newest;
    int64_t lasted_ms = open->updated_ms - open->since_ms;
    bool rising = false;
    for (enum subject subject = SUBJECT_PROGRAM;
         subject <= SUBJECT_PROCESS && reader->now_ms - open->updated_ms < lasted_ms / 2; subject++) {
        struct question floor = {subject, QUANTITY_ANONYMOUS, .or_stand_in = true, .labels = open->labels};
        const struct readings *live = fleet_ask(hunt->pass->fleet, floor);
        floor.over = OVER_MIN;
        floor.window_ms = lasted_ms / 8;
        struct readings *now = fleet_ask(hunt->pass->fleet, floor);
        floor.time_ms = reader->now_ms - lasted_ms / 4;
        struct readings *then = fleet_ask(hunt->pass->fleet, floor);
        for (size_t i = 0; i < live->count; i++)
            rising |= readings_value(now, live->series[i].labels) > 1.01 * readings_value(then, live->series[i].labels);
    }
    if (rising)
        pass_keep(hunt->pass, open);
    reader_release(reader, keep);
}

static void detect(struct pass *pass)
{
    struct hunt hunt = {.pass = pass, .suspects.item_size = sizeof(struct leak)};
    search(&hunt, SUBJECT_PROCESS, false);
    hunt.processes = fleet_now(pass->fleet, SUBJECT_PROGRAM, QUANTITY_PROCESSES, TM_SLICE(""));
    hunt.followed = fleet_ask(pass->fleet, (struct question){SUBJECT_PROCESS, QUANTITY_ANONYMOUS, .or_stand_in = true,
                                                             .combine = COMBINE_COUNT, .without = LABELS_OF_ONE_RUN});
    search(&hunt, SUBJECT_PROGRAM, true);
    suspects_report(pass, &hunt.suspects, leak_report);
    for (size_t i = 0; i < pass->open.count; i++)
        if (tm_map_find(&hunt.found, pass->open.items[i].labels) == TM_MAP_NONE)
            keep_if_rising(&hunt, &pass->open.items[i]);
    tm_map_free(&hunt.found);
}

static const struct evidence_field evidence[] = {
    {"pids", "The processes, up to 200."},
    {"pods", "Their pods, up to 20."},
    {"bytes_per_second", "How fast it grows."},
    {"low_bytes_per_second", "The low end of that estimate."},
    {"high_bytes_per_second", "Its high end."},
    {"onset_time", "When it began."},
    {"onset_bytes", "The size then."},
    {"current_bytes", "The size now."},
    {"limit", "The nearest limit."},
    {"headroom_bytes", "What that leaves."},
    {"seconds_to_limit", "The time left."},
    {"mapping", "The mapping that grows."},
    {"reason", "The shape of the growth."},
    {0},
};

const struct detector leak_detector = {
    .name = "leak",
    .title = "Memory leak",
    .opens_when = "the floor of anonymous memory keeps rising",
    .family = FINDING_LEAK,
    .cause_labels = LABEL_USER "," LABEL_PROGRAM "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
