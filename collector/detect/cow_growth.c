/* Forked copies whose memory stops being shared. Each write to a shared page copies it, so the copies' summed PSS
 * rises while their own sizes stay as they were. Only its anonymous part counts: PSS as a whole also rises as a
 * database warms its shared buffers. */
#include "collector/detect/runtime_advice.h"

#define LEAST_GAIN_BYTES (8 * MIB)
/* Of one copy's size. */
#define LEAST_GAIN_SHARE 0.1
#define WARNING_SHARE 0.25
/* Copies share memory when their sizes add up to this much more than their PSS. */
#define SHARING_FACTOR 1.25

enum { LEAST_RISES = 3 };

struct forks {
    struct tm_slice labels;
    enum quantity measure; /* the whole PSS stands in where the kernel or the reporter gives no anonymous part */
    struct tm_points pss, processes, summed, largest;

    double unshared_bytes;
    size_t rises;
    int64_t first_ms, last_ms;
};

/* What the copies would take if they shared nothing. */
static double summed_at(const struct forks *forks, int64_t time_ms)
{
    double summed = points_at(forks->summed, time_ms);
    return isnan(summed) ? points_at(forks->largest, time_ms) * points_at(forks->processes, time_ms) : summed;
}

/* A fork or an exit moves PSS too, so only steps with the same number of copies count, and of those only the rise
 * that no new allocation explains. */
static void measure(struct forks *forks)
{
    struct tm_points pss = forks->pss;
    for (size_t i = 1; i < pss.count; i++) {
        int64_t before_ms = pss.times_ms[i - 1], after_ms = pss.times_ms[i];
        double copies = points_at(forks->processes, after_ms), summed = summed_at(forks, before_ms);
        if (!(copies >= 2 && copies == points_at(forks->processes, before_ms) && summed > 1.05 * pss.values[i - 1]))
            continue;
        double unshared = pss.values[i] - pss.values[i - 1] - (summed_at(forks, after_ms) - summed);
        /* PSS is read less often than the sizes: their moves cancel out only over several steps. */
        forks->unshared_bytes += unshared;
        if (unshared > 0 && pss.values[i] - pss.values[i - 1] > forks->unshared_bytes / 1000) {
            forks->first_ms = forks->rises++ ? forks->first_ms : before_ms;
            forks->last_ms = after_ms;
        }
    }
    forks->unshared_bytes = fmin(forks->unshared_bytes, points_last(pss) - points_min(pss));
}

static void report(struct pass *pass, const struct forks *forks, double copy_bytes)
{
    struct reader *reader = pass->reader;
    double copies = points_last(forks->processes), pss = points_last(forks->pss);
    double rate = forks->unshared_bytes * 1000 / (double)(forks->last_ms - forks->first_ms);
    double worst = fmax(summed_at(forks, pass->now_ms), pss);
    evidence_number(pass, "bytes_per_second", rate);
    evidence_whole(pass, "unshared_bytes", forks->unshared_bytes);
    evidence_whole(pass, "processes", copies);
    evidence_whole(pass, "process_bytes", copy_bytes);
    evidence_whole(pass, "proportional_bytes", pss);
    evidence_whole(pass, "fully_copied_bytes", worst);
    const char *summary = reader_text(
        reader, "%s: %.0f forked copies have stopped sharing %s, at %s. Together they take %s, and may come to %s.",
        naming_subject(pass->reader, forks->labels), copies, tm_human_bytes(forks->unshared_bytes).text,
        tm_human_byte_rate(rate).text, tm_human_bytes(pss).text, tm_human_bytes(worst).text);
    bool is_large = forks->unshared_bytes >= fmax(WARNING_SHARE * copy_bytes, 4 * LEAST_GAIN_BYTES);
    struct chart chart = pass_chart(pass, (struct question){SUBJECT_PROGRAM, forks->measure, .labels = forks->labels});
    chart.trend[0] = (struct tm_sample){forks->first_ms, points_at(forks->pss, forks->first_ms)};
    chart.trend[1] = (struct tm_sample){forks->last_ms, points_at(forks->pss, forks->last_ms)};
    pass_report(
        pass,
        (struct finding){
            .labels = forks->labels,
            .severity = is_large ? SEVERITY_WARNING : SEVERITY_INFO,
            .since_ms = forks->first_ms,
            .processes = (int64_t)copies,
            .summary = summary,
            .advice = reader_text(
                reader,
                "Each page that the parent or a child writes after the fork is copied. Run fewer or shorter-lived "
                "children, or slow the parent's writes while they live: look for an update storm on this host.%s",
                runtime_advice_for(pass, forks->labels, 0).on_forks)},
        chart);
}

/* How much more the copies map of files and shared memory than when the rise began. NaN if that is not known. */
static double mapped_growth(struct pass *pass, const struct forks *forks, int64_t span_ms)
{
    struct tm_points resident = fleet_samples(pass->fleet, SUBJECT_PROGRAM, QUANTITY_RESIDENT, forks->labels, span_ms);
    return points_last(resident) - summed_at(forks, pass->now_ms) -
           (points_at(resident, forks->first_ms) - summed_at(forks, forks->first_ms));
}

static void judge(struct pass *pass, struct tm_slice labels, enum quantity quantity, int64_t span_ms)
{
    struct forks forks = {
        .labels = labels,
        .measure = quantity,
        .pss = fleet_samples(pass->fleet, SUBJECT_PROGRAM, quantity, labels, span_ms),
        .processes = fleet_samples(pass->fleet, SUBJECT_PROGRAM, QUANTITY_PROCESSES, labels, span_ms),
        .summed = fleet_samples(pass->fleet, SUBJECT_PROGRAM, QUANTITY_ANONYMOUS, labels, span_ms),
        .largest = fleet_samples(pass->fleet, SUBJECT_PROGRAM, QUANTITY_LARGEST_ANONYMOUS, labels, span_ms),
    };
    struct tm_points window = points_recent(forks.pss, 2 * pass->after_ms, 4 * LEAST_RISES);
    forks.pss = window.count ? window : forks.pss;
    measure(&forks);
    if (forks.rises < LEAST_RISES)
        return;
    double copy_bytes =
        forks.largest.count ? points_last(forks.largest) : points_last(forks.summed) / points_last(forks.processes);
    struct tuning tuning = pass_tuning(
        pass, labels, (struct tuning){.min_growth_bytes = fmax(LEAST_GAIN_BYTES, LEAST_GAIN_SHARE * copy_bytes)});
    bool lately =
        forks.last_ms >= points_recent(forks.pss, TM_MIN(pass->after_ms, points_span_ms(forks.pss)), 2).times_ms[0];
    /* If the largest copy grew as much, this is ordinary growth. */
    bool copies_grew = points_last(forks.largest) - points_at(forks.largest, forks.first_ms) > forks.unshared_bytes / 2;
    bool was_shared = summed_at(&forks, forks.first_ms) > SHARING_FACTOR * points_at(forks.pss, forks.first_ms);
    if (quantity == QUANTITY_PROPORTIONAL && mapped_growth(pass, &forks, span_ms) > forks.unshared_bytes / 2)
        return;
    if (lately && was_shared && !copies_grew && forks.unshared_bytes >= tuning.min_growth_bytes)
        report(pass, &forks, copy_bytes);
}

static struct readings *read_programs(struct pass *pass, enum quantity quantity, enum over over, int64_t span_ms)
{
    return fleet_ask(pass->fleet, (struct question){SUBJECT_PROGRAM, quantity, .over = over, .window_ms = span_ms});
}

/* Passes over the programs that are in `judged`, and returns all that have this quantity. */
static struct readings *screen(struct pass *pass, enum quantity quantity, struct readings *judged)
{
    int64_t span_ms = TM_MAX(2 * pass->after_ms, 4 * PASS_SPARSE_MS);
    struct readings *now = read_programs(pass, quantity, OVER_LATEST, 0);
    size_t unjudged = 0;
    for (size_t i = 0; i < now->count; i++)
        unjudged += readings_find(judged, now->series[i].labels) == TM_MAP_NONE;
    if (unjudged == 0)
        return now;
    struct readings *least = read_programs(pass, quantity, OVER_MIN, span_ms);
    struct readings *summed = read_programs(pass, QUANTITY_ANONYMOUS, OVER_MAX, span_ms);
    struct readings *processes = read_programs(pass, QUANTITY_PROCESSES, OVER_LATEST, 0);
    /* PSS that is read late can pass for sharing, so believe a reporter that has seen no fork. */
    struct readings *forked = read_programs(pass, QUANTITY_FORKED_PROCESSES, OVER_LATEST, 0);
    /* A [detect] section may ask for less growth than the default. */
    double least_rise = pass->rules->count ? MIB : LEAST_GAIN_BYTES;
    for (const struct history_series *program = now->series; program < now->series + now->count; program++) {
        const struct readings *keep = pass->reader->newest;
        double floor = readings_value(least, program->labels);
        if (points_last(program->points) - floor >= least_rise && readings_value(processes, program->labels) >= 2 &&
            !(SHARING_FACTOR * floor >= readings_value(summed, program->labels)) &&
            readings_value(forked, program->labels) != 0 && readings_find(judged, program->labels) == TM_MAP_NONE)
            judge(pass, program->labels, quantity, span_ms);
        reader_release(pass->reader, keep);
    }
    return now;
}

static void detect(struct pass *pass)
{
    screen(pass, QUANTITY_PROPORTIONAL, screen(pass, QUANTITY_PROPORTIONAL_ANONYMOUS, &pass->reader->empty));
}

static const struct evidence_field evidence[] = {
    {"bytes_per_second", "How fast shared pages are copied."},
    {"unshared_bytes", "How much has been copied."},
    {"processes", "The copies."},
    {"process_bytes", "The size of one."},
    {"proportional_bytes", "What they take together."},
    {"fully_copied_bytes", "What they would take if they shared nothing."},
    {0},
};

const struct detector cow_growth_detector = {
    .name = "cow_growth",
    .title = "Copy-on-write growth",
    .opens_when = "forked copies stop sharing their memory",
    .family = FINDING_COW_GROWTH,
    .cause_labels = LABEL_USER "," LABEL_PROGRAM "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
