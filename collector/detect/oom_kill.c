/* The kernel has lately killed a process for want of memory, on a host or in a cgroup. */
#include <stdlib.h>

#include "collector/detect/oom_scene.h"
#include "collector/detect/runtime_advice.h"
#include "collector/detect/suspects.h"
#include "collector/fleet/kills.h"

struct kills {
    struct tm_slice labels;
    double count;
    int64_t first_ms;
    struct oom_moment last;
};

/* The pods of a workload on one host are one finding, for which the latest kill speaks. */
struct site {
    struct suspect suspect;
    struct kills kills;
    struct oom_scene scene;
};

static struct kills count_kills(const struct history_series *series, int64_t start_ms)
{
    struct tm_points points = series->points;
    struct kills kills = {.labels = series->labels};
    size_t falls = 0;
    for (size_t i = 1; i < points.count; i++) {
        falls += points.values[i] < points.values[i - 1] && points.values[i] > 0;
        if (points.times_ms[i] <= start_ms || points_rise(points, i) <= 0)
            continue;
        kills.count += points_rise(points, i);
        kills.first_ms = kills.first_ms ? kills.first_ms : points.times_ms[i];
        kills.last = (struct oom_moment){points.times_ms[i - 1], points.times_ms[i],
                                         points.times_ms[TM_MIN(i + 1, points.count - 1)]};
    }
    /* A counter that starts again does so from 0. One that keeps falling to more is two machines' under one name. */
    kills.count = falls > 1 ? 0 : kills.count;
    return kills;
}

static const char *summary_of(struct pass *pass, const struct kills *kills, const struct oom_scene *scene)
{
    struct reader *reader = pass->reader;
    const char *place = naming_place(reader, scene->labels);
    const char *limit = scene->limit_bytes > 0 && scene->shortage != OOM_SHORTAGE_HOST
                            ? reader_text(reader, " (limit %s)", tm_human_bytes(scene->limit_bytes).text)
                            : "";
    const char *victim = scene->victim.len ? reader_text(reader, " The likely victim is %s, which lost %s just then.",
                                                         reader_label(reader, scene->victim, LABEL_PROGRAM),
                                                         tm_human_bytes(scene->freed_bytes).text)
                                           : "";
    return reader_text(reader, "The kernel killed %.0f %s for want of memory%s%s%s%s, %s%s ago.%s%s", kills->count,
                       kills->count == 1 ? "process" : "processes",
                       scene->is_inferred ? ", likely in "
                       : *place           ? " in "
                                          : "",
                       place, limit, naming_on_host(reader, scene->labels), kills->count == 1 ? "" : "the last ",
                       pass_since(pass, kills->last.seen_ms).text,
                       scene->shortage == OOM_SHORTAGE_HOST ? " The whole host had run out." : "", victim);
}

static const char *remedy_of(struct pass *pass, const struct kills *kills, const struct oom_scene *scene)
{
    if (scene->shortage == OOM_SHORTAGE_HOST)
        return "The victim may only have been the largest. Mend or cap what grew, or give the host more memory.";
    if (scene->shortage == OOM_SHORTAGE_UNKNOWN && !(scene->limit_bytes > 0))
        return "Mend that. The kernel's log also says whether the host or a cgroup ran out.";
    return reader_text(pass->reader, "Mend that, or raise the cgroup's limit%s.%s",
                       scene->shortage == OOM_SHORTAGE_CGROUP ? "" : " if it was not the host that ran out",
                       scene->victim.len ? runtime_advice_for(pass, scene->victim, kills->last.before_ms).on_limits
                                         : "");
}

static struct kills add_up(const struct site *sites)
{
    struct kills all = sites->kills;
    for (size_t i = 1; i < sites->suspect.peers; i++) {
        all.count += sites[i].kills.count;
        all.first_ms = TM_MIN(all.first_ms, sites[i].kills.first_ms);
    }
    return all;
}

static void report(struct pass *pass, const void *latest, size_t processes, const char *pids)
{
    (void)processes;
    (void)pids;
    static const char *const shortages[] = {"", [OOM_SHORTAGE_CGROUP] = "cgroup", [OOM_SHORTAGE_HOST] = "host"};
    static const char command[] = "journalctl -k -g 'Killed process'";
    struct reader *reader = pass->reader;
    const struct site *site = latest;
    struct oom_scene scene = site->scene;
    struct kills kills = add_up(site);
    evidence_whole(pass, "kills", kills.count);
    tm_json_put_time(&pass->evidence, "last_kill_time", kills.last.seen_ms);
    evidence_text(pass, "ran_out", shortages[scene.shortage]);
    evidence_whole(pass, "limit_bytes", scene.limit_bytes);
    evidence_text(pass, "likely_victim", reader_label(reader, scene.victim, LABEL_PROGRAM));
    evidence_whole(pass, "freed_bytes", scene.freed_bytes);

    struct tm_slice labels = site->suspect.key;
    bool shows_cgroup = kills_are_of_cgroup(labels) && scene.shortage != OOM_SHORTAGE_HOST;
    struct chart chart = pass_chart(
        pass, shows_cgroup
                  ? (struct question){SUBJECT_CGROUP, QUANTITY_UNRECLAIMABLE, .or_stand_in = true, .labels = labels}
                  : (struct question){SUBJECT_HOST, QUANTITY_AVAILABLE, .or_stand_in = true,
                                      .labels = reader_filter(reader, labels, LABELS_ONLY, LABEL_HOST)});
    chart.limit = shows_cgroup ? scene.limit_bytes : 0;
    const char *advice = reader_text(
        reader, "The host's page shows what grew before the kill. %s This names the victim for certain:\n%s",
        remedy_of(pass, &kills, &scene), command);
    pass_report(pass,
                (struct finding){.labels = labels,
                                 .severity = SEVERITY_CRITICAL,
                                 .since_ms = kills.first_ms,
                                 .summary = summary_of(pass, &kills, &scene),
                                 .advice = advice,
                                 .command = command},
                chart);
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
    struct suspects sites = {.item_size = sizeof(struct site)};
    for (size_t i = 0, host_start = 0; i < changed->count; i++) {
        if (!tm_slice_equal(labels_get(all[i].labels, TM_SLICE(LABEL_HOST)),
                            labels_get(all[host_start].labels, TM_SLICE(LABEL_HOST))))
            host_start = i;
        for (size_t k = host_start; k < i; k++)
            if (all[k].count > 0 && kills_lie_within(all[k].labels, all[i].labels))
                all[i].count -= all[k].count;
        if (all[i].count > 0) {
            struct site site = {.kills = all[i], .scene = oom_scene_read(pass, all[i].labels, all[i].last)};
            site.suspect = (struct suspect){.labels = site.scene.labels, .score = (double)all[i].last.seen_ms};
            suspects_add(pass, &sites, &site.suspect);
        }
    }
    suspects_report(pass, &sites, report);
}

static const struct evidence_field evidence[] = {
    {"kills", "How many processes were killed."},
    {"pods", "Their pods, up to 20."},
    {"last_kill_time", "The last kill."},
    {"ran_out", "Whose memory ran out then, where that can be told: host or cgroup."},
    {"limit_bytes", "The cgroup's limit."},
    {"likely_victim", "The program there that lost the most memory just then."},
    {"freed_bytes", "How much it lost."},
    {0},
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
