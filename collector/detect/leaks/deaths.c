#include "collector/detect/leaks/deaths.h"

#include "collector/fleet/kills.h"

enum whose { WHOSE_OWN, WHOSE_SHARED, WHOSE_ANOTHERS };

struct counters {
    const struct history_series *series;
    enum whose *whose;
    size_t count;
};

/* Empty where it is not known. */
static struct tm_slice path_of(struct pass *pass, const struct leak *leak)
{
    struct tm_slice labels = leak->subject->labels;
    if (leak->owner <= OWNER_PROGRAM) {
        const struct readings *info = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_INFO, labels);
        labels = info->count ? info->series[0].labels : labels;
    }
    return labels_get(labels, TM_SLICE(LABEL_CGROUP));
}

static enum whose whose_is(struct reader *reader, const struct leak *leak, struct tm_slice path,
                           struct tm_slice counter)
{
    struct tm_slice name = reader_filter(reader, leak->subject->key, LABELS_ONLY, LABELS_OF_A_PLACE "," LABEL_CGROUP);
    if (name.len && labels_include(counter, name))
        return WHOSE_OWN;
    /* Each pod has a path of its own, so the names are asked first. */
    struct tm_slice place = reader_filter(reader, name, LABELS_ONLY, LABELS_OF_A_PLACE);
    struct tm_slice its_place = reader_filter(reader, counter, LABELS_ONLY, LABELS_OF_A_PLACE);
    bool are_named = place.len && its_place.len;
    if (are_named && (labels_include(place, its_place) || labels_include(its_place, place)))
        return WHOSE_SHARED;
    struct tm_slice its_path = labels_get(counter, TM_SLICE(LABEL_CGROUP));
    if (path.len && its_path.len)
        return cgroup_encloses(its_path, path) || cgroup_encloses(path, its_path) ? WHOSE_SHARED : WHOSE_ANOTHERS;
    return are_named ? WHOSE_ANOTHERS : WHOSE_SHARED;
}

static struct counters read_counters(struct pass *pass, const struct leak *leak, int64_t span_ms)
{
    const struct readings *all = kills_read(pass->fleet, leak_host(pass, leak), span_ms);
    struct counters counters = {all->series, reader_alloc(pass->reader, all->count, sizeof *counters.whose), 0};
    struct tm_slice path = all->count ? path_of(pass, leak) : TM_SLICE("");
    for (; counters.whose && counters.count < all->count; counters.count++)
        counters.whose[counters.count] = whose_is(pass->reader, leak, path, all->series[counters.count].labels);
    return counters;
}

static double kills_between(struct tm_points counts, int64_t start_ms, int64_t end_ms)
{
    double kills = 0;
    for (size_t i = TM_MAX(points_until(counts, start_ms).count, 1); i < counts.count && counts.times_ms[i] <= end_ms;
         i++)
        kills += points_rise(counts, i);
    return kills;
}

static bool was_killed_between(struct counters counters, int64_t start_ms, int64_t end_ms)
{
    for (size_t i = 0; i < counters.count; i++) {
        double kills =
            counters.whose[i] == WHOSE_ANOTHERS ? 0 : kills_between(counters.series[i].points, start_ms, end_ms);
        for (size_t k = 0; k < counters.count && kills > 0; k++)
            if (counters.whose[k] == WHOSE_ANOTHERS &&
                kills_lie_within(counters.series[k].labels, counters.series[i].labels))
                kills -= kills_between(counters.series[k].points, start_ms, end_ms);
        if (kills > 0)
            return true;
    }
    return false;
}

void leak_find_kills(struct pass *pass, struct leak *leak)
{
    const struct growth *growth = &leak->growth;
    struct counters counters = read_counters(pass, leak, pass->now_ms - growth->since_ms);
    unsigned own = 0, runs_killed = 0;
    for (size_t i = 0; i < counters.count; i++)
        own += counters.whose[i] == WHOSE_OWN ? (unsigned)points_increase(counters.series[i].points) : 0;
    for (size_t i = 0; i < TM_MIN(growth->runs - 1, (size_t)GROWTH_RUNS_LISTED); i++) {
        const struct growth_run *run = &growth->earlier[i];
        int64_t slack_ms = (run->end_ms - run->start_ms) / 16;
        leak->run_was_killed[i] = was_killed_between(counters, run->end_ms - slack_ms, run->ended_by_ms + slack_ms);
        runs_killed += leak->run_was_killed[i];
    }
    leak->kills = TM_MAX(own, runs_killed);
}

bool leak_may_have_been_killed(struct pass *pass, const struct leak *leak, int64_t span_ms)
{
    return was_killed_between(read_counters(pass, leak, span_ms), pass->now_ms - span_ms, pass->now_ms);
}
