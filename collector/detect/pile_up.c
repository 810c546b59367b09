/* Copies of one user's program keep starting and none ends, counted over the fleet. */
#include "collector/detect/pass.h"

#define WHERE_IT_RUNS LABEL_HOST "," LABEL_VERSION

enum { STEPS = 96, LEAST_GAIN = 5, LEAST_GAIN_IF_STUCK = 3 };

/* How the count has risen, on a ladder of past times that each lie twice as far back as the last. */
struct climb {
    double copies; /* at the last rung */
    int rises;
    int64_t span_ms; /* back to the rung before the earliest rise */
    bool ended;
};

struct pile {
    struct tm_slice labels;
    struct tm_points total; /* from the last step before the rise */
    double gained, started;
    size_t rises, host_rises, hosts_risen;
    int64_t last_rise_ms, longest_pause_ms;
};

static struct question copies_of(struct tm_slice labels)
{
    return (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = labels, .combine = COMBINE_SUM,
                             .without = WHERE_IT_RUNS};
}

static void measure_total(struct pile *pile, struct tm_points total)
{
    double least = points_min(total);
    size_t first = total.count;
    while (first > 0 && total.values[--first] > least)
        continue;
    pile->total = total = total.count ? points_from(total, total.times_ms[first]) : total;
    pile->gained = points_last(total) - least;
    double highest = least;
    for (size_t i = 1; i < total.count; i++) {
        if (total.values[i] <= highest)
            continue;
        if (pile->rises++)
            pile->longest_pause_ms = TM_MAX(pile->longest_pause_ms, total.times_ms[i] - pile->last_rise_ms);
        pile->last_rise_ms = total.times_ms[i];
        highest = total.values[i];
    }
}

static void measure_hosts(struct pile *pile, const struct readings *counts, const struct readings *starts)
{
    int64_t start_ms = pile->total.times_ms[0];
    double seen_starting = 0;
    for (size_t s = 0; s < counts->count; s++) {
        struct tm_points points = points_from(counts->series[s].points, start_ms);
        size_t rises = points.count && points.times_ms[0] > start_ms;
        for (size_t i = 1; i < points.count; i++) {
            rises += points.values[i] > points.values[i - 1];
            seen_starting += fmax(points.values[i] - points.values[i - 1], 0);
        }
        pile->host_rises += rises;
        pile->hosts_risen += rises > 0;
    }
    for (size_t s = 0; s < starts->count; s++)
        pile->started += fmax(points_increase(points_from(starts->series[s].points, start_ms)), 0);
    pile->started = fmax(fmax(pile->started, seen_starting), pile->gained);
}

static bool keeps_piling(const struct pass *pass, const struct pile *pile, bool stuck)
{
    int64_t duration_ms = pile->last_rise_ms - pile->total.times_ms[0];
    bool steadily = pile->rises >= (stuck ? 2 : 4) && (stuck || pile->longest_pause_ms <= duration_ms / 2);
    bool lately = pass->now_ms - pile->last_rise_ms <= TM_MAX(3 * pile->longest_pause_ms, pass->after_ms / 2);
    /* A rollout also starts copies one after another, but once on each host. */
    bool again_and_again = stuck || 2 * pile->host_rises >= 3 * pile->hosts_risen;
    return steadily && lately && again_and_again && duration_ms >= pass->after_ms / (stuck ? 3 : 1) &&
           pile->gained >= 0.75 * pile->started;
}

static void report(struct pass *pass, const struct pile *pile, bool stuck)
{
    struct reader *reader = pass->reader;
    int64_t since_ms = pile->total.times_ms[0];
    struct question total = copies_of(pile->labels), by_host = total, memory = total;
    by_host.without = NULL;
    by_host.by = LABEL_HOST;
    memory.quantity = QUANTITY_ANONYMOUS;
    double copies = fmax(readings_value(fleet_ask(pass->fleet, total), pile->labels), 0), hosts = 0;
    const struct readings *running = fleet_ask(pass->fleet, by_host);
    for (size_t i = 0; i < running->count; i++)
        hosts += points_last(running->series[i].points) > 0;

    evidence_whole(pass, "processes", copies);
    evidence_whole(pass, "hosts", hosts);
    evidence_whole(pass, "started", pile->started);
    evidence_whole(pass, "ended", pile->started - pile->gained);
    evidence_number(pass, "starts_per_hour", pile->started * 3.6e6 / (double)points_span_ms(pile->total));
    evidence_whole(pass, "anonymous_bytes", readings_value(fleet_ask(pass->fleet, memory), pile->labels));
    const char *ended =
        pile->started > pile->gained ? reader_text(reader, "only %.0f", pile->started - pile->gained) : "none";
    const char *summary =
        reader_text(reader, "%s is piling up: %.0f copies on %.0f %s. In %s, %.0f started and %s ended.",
                    naming_subject(pass->reader, pile->labels), copies, hosts, hosts == 1 ? "host" : "hosts",
                    pass_since(pass, since_ms).text, pile->started, ended);
    const char *advice = reader_text(
        reader,
        "%s Have whatever starts them (cron, a timer, a queue) skip a run while the last is going, as with flock -n, "
        "and bound each run with timeout. Then end the old copies.",
        stuck ? "The copies spin at their address-space limit, so raise that first."
              : "Find out what the oldest copy waits for.");
    pass_report(pass,
                (struct finding){.labels = pile->labels,
                                 .severity = SEVERITY_WARNING,
                                 .since_ms = since_ms,
                                 .processes = (int64_t)copies,
                                 .summary = summary,
                                 .advice = advice},
                pass_chart(pass, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = pile->labels,
                                                   .combine = COMBINE_SUM}));
}

static bool is_stuck(const struct pass *pass, struct tm_slice labels)
{
    return pass_has_seen_within(pass, FINDING_SPINNING_AT_LIMIT, labels);
}

/* A pile of stuck copies is trouble for as long as they are there, though from afar its rise looks like one step. */
static bool stands(const struct pass *pass, struct tm_slice labels)
{
    return pass_find_open(pass, labels) && is_stuck(pass, labels);
}

static void judge(struct pass *pass, struct tm_slice labels, int64_t span_ms)
{
    struct question steps = copies_of(labels);
    steps.step_ms = span_ms / STEPS + 1;
    steps.steps = STEPS + 2;
    /* So that the last step has the copies that run now. */
    steps.ends_at_time = true;
    struct pile pile = {.labels = labels};
    bool stuck = is_stuck(pass, labels);
    measure_total(&pile, readings_points(fleet_ask(pass->fleet, steps), labels));
    if (!(pile.gained >= (stuck ? LEAST_GAIN_IF_STUCK : LEAST_GAIN)))
        return;
    steps.combine = COMBINE_NONE;
    const struct readings *counts = fleet_ask(pass->fleet, steps);
    steps.quantity = QUANTITY_STARTS;
    measure_hosts(&pile, counts, fleet_ask(pass->fleet, steps));
    if (stands(pass, labels) || keeps_piling(pass, &pile, stuck))
        report(pass, &pile, stuck);
}

/* Returns whether any count may have risen from further back still. */
static bool climb_down(struct pass *pass, const struct readings *now, struct climb *climbs, int64_t age_ms)
{
    const struct readings *keep = pass->reader->newest;
    struct question earlier = copies_of(TM_SLICE(""));
    earlier.time_ms = pass->now_ms - age_ms;
    struct readings *then = fleet_ask(pass->fleet, earlier);
    bool more = false;
    for (size_t i = 0; i < now->count; i++) {
        struct climb *climb = &climbs[i];
        double copies = climb->ended ? 0 : fmax(readings_value(then, now->series[i].labels), 0);
        /* The count stood still between two rungs that have a rise after them: the pile began there. */
        climb->ended |= copies > climb->copies + 1 || (copies >= climb->copies && climb->rises >= 3);
        if (!climb->ended && copies < climb->copies) {
            climb->rises++;
            climb->span_ms = age_ms;
            climb->copies = copies;
        }
        climb->ended |= copies == 0;
        more |= !climb->ended;
    }
    reader_release(pass->reader, keep);
    return more;
}

static void detect(struct pass *pass)
{
    struct reader *reader = pass->reader;
    const struct readings *now = fleet_ask(pass->fleet, copies_of(TM_SLICE("")));
    struct climb *climbs = reader_alloc(reader, now->count, sizeof *climbs);
    if (!climbs || now->count == 0)
        return;
    bool any = false;
    for (size_t i = 0; i < now->count; i++) {
        climbs[i].copies = points_last(now->series[i].points);
        climbs[i].ended = climbs[i].copies <= LEAST_GAIN_IF_STUCK;
        any |= !climbs[i].ended;
    }
    for (int64_t age_ms = pass->after_ms / 4;
         any && age_ms <= pass_horizon_ms(pass) && climb_down(pass, now, climbs, age_ms);)
        age_ms *= 2;
    for (size_t i = 0; i < now->count; i++) {
        const struct readings *keep = reader->newest;
        struct tm_slice labels = now->series[i].labels;
        bool has_climbed = climbs[i].rises >= 2 || (climbs[i].rises && stands(pass, labels));
        /* The reporter's overflow group is many programs. */
        if (has_climbed && !tm_slice_is(labels_get(labels, TM_SLICE(LABEL_PROGRAM)), PROGRAM_OTHER))
            judge(pass, labels, climbs[i].span_ms);
        reader_release(reader, keep);
    }
}

static const struct evidence_field evidence[] = {
    {"processes", "The copies that run now."},
    {"hosts", "On how many hosts."},
    {"started", "How many started since the pile began."},
    {"ended", "How many ended."},
    {"starts_per_hour", "How fast they start."},
    {"anonymous_bytes", "Their memory together."},
    {0},
};

const struct detector pile_up_detector = {
    .name = "pile_up",
    .title = "Copies piling up",
    .opens_when = "copies of a user's program keep starting and none ends",
    .family = FINDING_NEAR_LIMIT,
    .cause_labels = LABEL_USER "," LABEL_PROGRAM "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
