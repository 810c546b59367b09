/* The kernel has lately killed a process for want of memory, on a host or in a cgroup. */
#include <stdlib.h>

#include "collector/detect/pass.h"
#include "collector/fleet/kills.h"

struct kills {
    struct tm_slice labels;
    double count;
    int64_t first_ms, last_ms;
    int64_t before_last_ms; /* the sample before the last kill */
    int64_t after_last_ms;  /* the one after the sample that shows it, if there is one yet */
};

static struct kills count_kills(const struct history_series *series, int64_t start_ms)
{
    struct tm_points points = series->points;
    struct kills kills = {.labels = series->labels};
    for (size_t i = 1; i < points.count; i++) {
        if (points.times_ms[i] <= start_ms || points_rise(points, i) <= 0)
            continue;
        kills.count += points_rise(points, i);
        kills.first_ms = kills.first_ms ? kills.first_ms : points.times_ms[i];
        kills.last_ms = points.times_ms[i];
        kills.before_last_ms = points.times_ms[i - 1];
        kills.after_last_ms = points.times_ms[TM_MIN(i + 1, points.count - 1)];
    }
    return kills;
}

/* The kernel does not say whom it killed, so name the program that lost the most memory just then. A reporter may
 * have read the victim a moment before the kill and the count after it, and then the loss shows a sample later. */
static const char *likely_victim(struct pass *pass, struct kills kills)
{
    struct reader *reader = pass->reader;
    struct question sizes = {SUBJECT_PROGRAM,
                             QUANTITY_ANONYMOUS,
                             .or_stand_in = true,
                             .labels = reader_filter(reader, kills.labels, LABELS_ONLY, LABEL_HOST),
                             .combine = COMBINE_SUM,
                             .by = LABEL_PROGRAM,
                             .time_ms = kills.before_last_ms};
    const struct readings *before = fleet_ask(pass->fleet, sizes);
    const int64_t looks_ms[] = {kills.last_ms, kills.after_last_ms};
    size_t looks = kills.after_last_ms > kills.last_ms ? 2 : 1;
    const char *victim = "";
    double most = 16 * MIB;
    for (size_t look = 0; look < looks && !*victim; look++) {
        sizes.time_ms = looks_ms[look];
        struct readings *after = fleet_ask(pass->fleet, sizes);
        for (size_t i = 0; i < before->count; i++) {
            double lost =
                points_last(before->series[i].points) - fmax(readings_value(after, before->series[i].labels), 0);
            if (lost > most) {
                most = lost;
                victim = reader_label(reader, before->series[i].labels, LABEL_PROGRAM);
            }
        }
    }
    evidence_text(pass, "likely_victim", victim);
    evidence_whole(pass, "freed_bytes", *victim ? most : NAN);
    return *victim ? reader_text(reader, " The likely victim is %s, which lost %s just then.", victim,
                                 tm_human_bytes(most).text)
                   : "";
}

static void report(struct pass *pass, struct kills kills)
{
    struct reader *reader = pass->reader;
    const char *cgroup = naming_place(reader, kills.labels);
    struct question limit_then = {SUBJECT_CGROUP, QUANTITY_INHERITED_LIMIT, .or_stand_in = true, .labels = kills.labels,
                                  .time_ms = kills.before_last_ms};
    double limit = *cgroup ? readings_first_value(fleet_ask(pass->fleet, limit_then)) : NAN;

    evidence_whole(pass, "kills", kills.count);
    tm_json_put_time(&pass->evidence, "last_kill_time", kills.last_ms);
    evidence_whole(pass, "limit_bytes", limit);
    const char *summary =
        reader_text(reader, "The kernel killed %.0f %s for want of memory%s%s%s%s, %s%s ago.%s", kills.count,
                    kills.count == 1 ? "process" : "processes", *cgroup ? " in " : "", cgroup,
                    isnan(limit) ? "" : reader_text(reader, " (limit %s)", tm_human_bytes(limit).text),
                    naming_on_host(pass->reader, kills.labels), kills.count == 1 ? "" : "the last ",
                    pass_since(pass, kills.last_ms).text, likely_victim(pass, kills));
    const char *command = "journalctl -k -g 'Killed process'";
    const char *advice = reader_text(
        reader,
        "The host's page shows what grew before the kill. Mend that, or %s. The kernel's log names the victim:\n%s",
        isnan(limit) ? "give the largest services memory limits" : "raise the cgroup's limit", command);
    struct tm_slice labels = pass_finding_labels(pass, kills.labels);
    struct chart chart = pass_chart(pass, (struct question){*cgroup ? SUBJECT_CGROUP : SUBJECT_HOST,
                                                            *cgroup ? QUANTITY_UNRECLAIMABLE : QUANTITY_AVAILABLE,
                                                            .or_stand_in = true, .labels = labels});
    chart.limit = limit;
    pass_report(pass,
                (struct finding){.labels = labels,
                                 .severity = SEVERITY_CRITICAL,
                                 .since_ms = kills.first_ms,
                                 .summary = summary,
                                 .advice = advice,
                                 .command = command},
                chart);
}

/* A kill is counted in its cgroup, in those above it, and on the host. */
static bool lies_within(struct tm_slice inner, struct tm_slice outer)
{
    struct tm_slice path = labels_get(inner, TM_SLICE(LABEL_CGROUP)),
                    parent = labels_get(outer, TM_SLICE(LABEL_CGROUP));
    return tm_slice_equal(labels_get(inner, TM_SLICE(LABEL_HOST)), labels_get(outer, TM_SLICE(LABEL_HOST))) &&
           (kills_are_of_cgroup(outer) ? path.len > parent.len && cgroup_encloses(parent, path)
                                       : kills_are_of_cgroup(inner));
}

static size_t depth_of(const struct kills *kills)
{
    return labels_get(kills->labels, TM_SLICE(LABEL_CGROUP)).len + kills_are_of_cgroup(kills->labels);
}

static int order_deepest_first(const void *a, const void *b)
{
    const struct kills *x = a, *y = b;
    size_t left = depth_of(x), right = depth_of(y);
    int order =
        tm_slice_compare(labels_get(x->labels, TM_SLICE(LABEL_HOST)), labels_get(y->labels, TM_SLICE(LABEL_HOST)));
    return order ? order : (left < right) - (left > right);
}

static void detect(struct pass *pass)
{
    struct reader *reader = pass->reader;
    /* No kill may fall between two passes, however far apart they are. */
    int64_t start_ms = pass->now_ms - pass->after_ms;
    if (pass->previous_ms)
        start_ms =
            TM_MAX(TM_MIN(start_ms, pass->previous_ms - pass->after_ms), pass->now_ms - TM_DAYS(1) - pass->after_ms);
    int64_t span_ms = pass->now_ms - start_ms + PASS_SPARSE_MS;
    const struct readings *changed = kills_read(pass->fleet, TM_SLICE(""), span_ms);
    struct kills *all = reader_alloc(reader, changed->count, sizeof *all);
    if (!all)
        return;
    for (size_t i = 0; i < changed->count; i++) {
        struct history_series series = changed->series[i];
        /* With a --detect-after shorter than the spacing of the samples, the newest one still counts. */
        struct tm_points last = points_recent(series.points, 0, 2);
        bool is_current = last.count && pass->now_ms - last.times_ms[1] < TM_MIN(points_span_ms(last), TM_LOOKBACK_MS);
        all[i] = count_kills(&series, is_current ? TM_MIN(start_ms, last.times_ms[0]) : start_ms);
    }
    qsort(all, changed->count, sizeof *all, order_deepest_first);
    for (size_t i = 0, host_start = 0; i < changed->count; i++) {
        if (!tm_slice_equal(labels_get(all[i].labels, TM_SLICE(LABEL_HOST)),
                            labels_get(all[host_start].labels, TM_SLICE(LABEL_HOST))))
            host_start = i;
        for (size_t k = host_start; k < i; k++)
            if (all[k].count > 0 && lies_within(all[k].labels, all[i].labels))
                all[i].count -= all[k].count;
        if (all[i].count > 0)
            report(pass, all[i]);
    }
}

static const struct evidence_field evidence[] = {
    {"kills", "How many processes were killed."}, {"last_kill_time", "The last kill."},
    {"limit_bytes", "The cgroup's limit."},       {"likely_victim", "The program that lost the most memory just then."},
    {"freed_bytes", "How much it lost."},         {0},
};

const struct detector oom_kill_detector = {
    .name = "oom_kill",
    .title = "OOM kill",
    .opens_when = "the kernel has killed a process for want of memory",
    .family = FINDING_OOM_KILL,
    .cause_labels = LABEL_CGROUP "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
