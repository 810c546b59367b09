/* Copies of one user's program keep starting and none ends, counted over the fleet. */
#include "collector/findings/detectors/detectors.h"

#define PROCESSES "tidemark_program_processes"
#define COPIES "sum by (user, program) (" PROCESSES ")"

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
    const char *selector;
    struct tm_points total; /* from the last step before the rise */
    double gained, started;
    size_t rises, host_rises, hosts_risen;
    int64_t last_rise_ms, longest_pause_ms;
};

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

static void measure_hosts(struct pile *pile, const struct table *counts, const struct table *starts)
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
    /* A pile of stuck copies is trouble for as long as they are there. */
    bool lately = (stuck && pass_find_open(pass, pile->labels)) ||
                  pass->now_ms - pile->last_rise_ms <= TM_MAX(3 * pile->longest_pause_ms, pass->after_ms / 2);
    /* A rollout also starts copies one after another, but once on each host. */
    bool again_and_again = stuck || 2 * pile->host_rises >= 3 * pile->hosts_risen;
    return steadily && lately && again_and_again && duration_ms >= pass->after_ms / (stuck ? 3 : 1) &&
           pile->gained >= 0.75 * pile->started;
}

static void report(struct pass *pass, const struct pile *pile, bool stuck, const char *query)
{
    struct reader *reader = pass->reader;
    int64_t since_ms = pile->total.times_ms[0];
    const char *selector = pile->selector;
    double copies = fmax(table_first_value(read_now(reader, "%s", query)), 0);
    double hosts = table_first_value(read_now(reader, "count(count by (host) (" PROCESSES "%s > 0))", selector));
    evidence_whole(pass, "processes", copies);
    evidence_whole(pass, "hosts", hosts);
    evidence_whole(pass, "started", pile->started);
    evidence_whole(pass, "ended", pile->started - pile->gained);
    evidence_number(pass, "starts_per_hour", pile->started * 3.6e6 / (double)points_span_ms(pile->total));
    evidence_whole(pass, "anonymous_bytes",
                   table_first_value(read_now(reader, "sum(tidemark_program_anonymous_bytes%s)", selector)));
    const char *ended =
        pile->started > pile->gained ? reader_text(reader, "only %.0f", pile->started - pile->gained) : "none";
    const char *summary =
        reader_text(reader, "%s is piling up: %.0f copies on %.0f %s. In %s, %.0f started and %s ended.",
                    pass_program_name(pass, pile->labels), copies, hosts, hosts == 1 ? "host" : "hosts",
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
                (struct chart){.query = query, .unit = "count"});
}

static void judge(struct pass *pass, struct tm_slice labels, int64_t span_ms)
{
    struct reader *reader = pass->reader;
    const char *selector =
        reader_text(reader, "{user=%s,program=%s}", reader_quote(reader, labels_get(labels, TM_SLICE("user"))),
                    reader_quote(reader, labels_get(labels, TM_SLICE("program"))));
    const char *query = reader_text(reader, "sum(" PROCESSES "%s)", selector);
    /* The last step lies just ahead, so that it has the copies that run now. */
    int64_t step_ms = span_ms / STEPS + 1;
    struct steps steps = {pass->now_ms + TM_MIN(step_ms, TM_MINUTES(1)) - 1, step_ms, STEPS + 2};
    struct pile pile = {.labels = labels, .selector = selector};
    bool stuck = pass_has_seen_within(pass, FINDING_SPINNING_AT_LIMIT, labels);
    measure_total(&pile, table_first_points(read_steps(reader, steps, "%s", query)));
    if (!(pile.gained >= (stuck ? LEAST_GAIN_IF_STUCK : LEAST_GAIN)))
        return;
    const struct table *counts = read_steps(reader, steps, PROCESSES "%s", selector);
    measure_hosts(&pile, counts, read_steps(reader, steps, "tidemark_program_starts_total%s", selector));
    if (keeps_piling(pass, &pile, stuck))
        report(pass, &pile, stuck, query);
}

/* Returns whether any count may have risen from further back still. */
static bool climb_down(struct pass *pass, const struct table *now, struct climb *climbs, int64_t age_ms)
{
    const struct table *keep = pass->reader->newest;
    struct table *then = read_at(pass->reader, pass->now_ms - age_ms, COPIES);
    bool more = false;
    for (size_t i = 0; i < now->count; i++) {
        struct climb *climb = &climbs[i];
        double copies = climb->ended ? 0 : fmax(table_value(pass->reader, then, now->series[i].labels), 0);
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

void detect_pile_up(struct pass *pass)
{
    struct reader *reader = pass->reader;
    const struct table *now = read_now(reader, COPIES " > %d", LEAST_GAIN_IF_STUCK);
    struct climb *climbs = reader_alloc(reader, now->count, sizeof *climbs);
    if (!climbs || now->count == 0)
        return;
    for (size_t i = 0; i < now->count; i++)
        climbs[i].copies = points_last(now->series[i].points);
    for (int64_t age_ms = pass->after_ms / 4; age_ms <= pass_horizon_ms(pass) && climb_down(pass, now, climbs, age_ms);)
        age_ms *= 2;
    for (size_t i = 0; i < now->count; i++) {
        const struct table *keep = reader->newest;
        /* The reporter's overflow group is many programs. */
        if (climbs[i].rises >= 2 && !tm_slice_is(labels_get(now->series[i].labels, TM_SLICE("program")), "[other]"))
            judge(pass, now->series[i].labels, climbs[i].span_ms);
        reader_release(reader, keep);
    }
}
