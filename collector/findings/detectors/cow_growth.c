/* Forked copies whose memory stops being shared. Each write to a shared page copies it, so the copies' summed PSS
 * rises while their own sizes stay as they were. */
#include "collector/findings/detectors/detectors.h"

#define PSS "tidemark_program_proportional_bytes"

#define LEAST_GAIN_BYTES (8 * MIB)
/* Of one copy's size. */
#define LEAST_GAIN_SHARE 0.1
#define WARNING_SHARE 0.25
/* Copies share memory when their sizes add up to this much more than their PSS. */
#define SHARING_FACTOR 1.25

enum { LEAST_RISES = 3 };

struct family {
    struct tm_slice labels;
    struct tm_points pss, processes, summed, largest;

    double unshared_bytes;
    size_t rises;
    int64_t first_ms, last_ms;
};

/* What the copies would take if they shared nothing. */
static double summed_at(const struct family *family, int64_t time_ms)
{
    double summed = points_at(family->summed, time_ms);
    return isnan(summed) ? points_at(family->largest, time_ms) * points_at(family->processes, time_ms) : summed;
}

/* A fork or an exit moves PSS too, so only steps with the same number of copies count, and of those only the rise
 * that no new allocation explains. */
static void measure(struct family *family)
{
    struct tm_points pss = family->pss;
    for (size_t i = 1; i < pss.count; i++) {
        int64_t before_ms = pss.times_ms[i - 1], after_ms = pss.times_ms[i];
        double copies = points_at(family->processes, after_ms), summed = summed_at(family, before_ms);
        if (!(copies >= 2 && copies == points_at(family->processes, before_ms) && summed > 1.05 * pss.values[i - 1]))
            continue;
        double unshared = pss.values[i] - pss.values[i - 1] - (summed_at(family, after_ms) - summed);
        /* PSS is read less often than the sizes: their moves cancel out only over several steps. */
        family->unshared_bytes += unshared;
        if (unshared > 0 && pss.values[i] - pss.values[i - 1] > family->unshared_bytes / 1000) {
            family->first_ms = family->rises++ ? family->first_ms : before_ms;
            family->last_ms = after_ms;
        }
    }
    family->unshared_bytes = fmin(family->unshared_bytes, points_last(pss) - points_min(pss));
}

static void report(struct pass *pass, const struct family *family, double copy_bytes)
{
    struct reader *reader = pass->reader;
    double copies = points_last(family->processes), pss = points_last(family->pss);
    double rate = family->unshared_bytes * 1000 / (double)(family->last_ms - family->first_ms);
    double worst = fmax(summed_at(family, pass->now_ms), pss);
    evidence_number(pass, "bytes_per_second", rate);
    evidence_whole(pass, "unshared_bytes", family->unshared_bytes);
    evidence_whole(pass, "processes", copies);
    evidence_whole(pass, "process_bytes", copy_bytes);
    evidence_whole(pass, "proportional_bytes", pss);
    evidence_whole(pass, "fully_copied_bytes", worst);
    const char *summary = reader_text(
        reader, "%s: %.0f forked copies have stopped sharing %s, at %s. Together they take %s, and may come to %s.",
        pass_program_name(pass, family->labels), copies, tm_human_bytes(family->unshared_bytes).text,
        tm_human_byte_rate(rate).text, tm_human_bytes(pss).text, tm_human_bytes(worst).text);
    bool is_large = family->unshared_bytes >= fmax(WARNING_SHARE * copy_bytes, 4 * LEAST_GAIN_BYTES);
    pass_report(
        pass,
        (struct finding){
            .labels = family->labels,
            .severity = is_large ? SEVERITY_WARNING : SEVERITY_INFO,
            .since_ms = family->first_ms,
            .processes = (int64_t)copies,
            .summary = summary,
            .advice =
                "Each page that the parent or a child writes after the fork is copied. Run fewer or shorter-lived "
                "children, or slow the parent's writes while they live: look for an update storm on this host."},
        (struct chart){.query = reader_text(reader, PSS "%s", reader_selector(reader, family->labels)),
                       .trend = {{family->first_ms, points_at(family->pss, family->first_ms)},
                                 {family->last_ms, points_at(family->pss, family->last_ms)}}});
}

static void judge(struct pass *pass, struct tm_slice labels, int64_t span_ms)
{
    struct reader *reader = pass->reader;
    struct family family = {
        .labels = labels,
        .pss = read_samples(reader, PSS, labels, span_ms),
        .processes = read_samples(reader, "tidemark_program_processes", labels, span_ms),
        .summed = read_samples(reader, "tidemark_program_anonymous_bytes", labels, span_ms),
        .largest = read_samples(reader, "tidemark_program_largest_anonymous_bytes", labels, span_ms),
    };
    struct tm_points window = points_recent(family.pss, 2 * pass->after_ms, 4 * LEAST_RISES);
    family.pss = window.count ? window : family.pss;
    measure(&family);
    if (family.rises < LEAST_RISES)
        return;
    double copy_bytes =
        family.largest.count ? points_last(family.largest) : points_last(family.summed) / points_last(family.processes);
    struct tuning tuning = pass_tuning(
        pass, labels, (struct tuning){.min_growth_bytes = fmax(LEAST_GAIN_BYTES, LEAST_GAIN_SHARE * copy_bytes)});
    bool lately =
        family.last_ms >= points_recent(family.pss, TM_MIN(pass->after_ms, points_span_ms(family.pss)), 2).times_ms[0];
    /* If the largest copy grew as much, this is ordinary growth. */
    bool copies_grew =
        points_last(family.largest) - points_at(family.largest, family.first_ms) > family.unshared_bytes / 2;
    bool was_shared = summed_at(&family, family.first_ms) > SHARING_FACTOR * points_at(family.pss, family.first_ms);
    if (lately && was_shared && !copies_grew && family.unshared_bytes >= tuning.min_growth_bytes)
        report(pass, &family, copy_bytes);
}

void detect_cow_growth(struct pass *pass)
{
    struct reader *reader = pass->reader;
    int64_t span_ms = TM_MAX(2 * pass->after_ms, 4 * PASS_SPARSE_MS);
    const char *window = reader_duration(reader, span_ms);
    /* A [detect] section may ask for less growth than the default. */
    double least_bytes = pass->rules->count ? MIB : LEAST_GAIN_BYTES,
           least_share = pass->rules->count ? 0 : LEAST_GAIN_SHARE;
    const char *rise = reader_text(reader, "(" PSS " - min_over_time(" PSS "[%s]))", window);
    const struct table *risen = read_now(
        reader,
        "%s >= %.0f and tidemark_program_processes >= 2 unless %s < %f * tidemark_program_largest_anonymous_bytes "
        "unless %f * min_over_time(" PSS "[%s]) >= max_over_time(tidemark_program_anonymous_bytes[%s])",
        rise, least_bytes, rise, least_share, SHARING_FACTOR, window, window);
    /* PSS that is read late can pass for sharing, so believe a reporter that has seen no fork. */
    struct table *unforked = risen->count ? read_now(reader, "tidemark_program_forked_processes == 0") : &reader->empty;
    for (size_t i = 0; i < risen->count; i++) {
        const struct table *keep = reader->newest;
        if (table_find(reader, unforked, risen->series[i].labels) == TM_MAP_NONE)
            judge(pass, risen->series[i].labels, span_ms);
        reader_release(reader, keep);
    }
}
