/* A process close to its address-space limit, a cgroup close to its memory limit, or a host with little left. */
#include "collector/findings/detectors/detectors.h"
#include "collector/findings/detectors/suspects.h"

/* What is growing counts as near this much sooner, and what is open stays so this much longer. */
#define MARGIN_SHARE 0.05

static const struct limit {
    const char *name;
    const char *words;
    const char *limit_metric;
    const char *metric;
    bool metric_is_room; /* it says what is left, not what is used */
    double near_share;
    const char *advice;
} limits[] = {
    {"address_space", "address-space limit", "tidemark_process_address_limit_bytes", "tidemark_process_virtual_bytes",
     false, 0.88,
     "Its next allocations may fail, which many programs answer by crashing or looping. Raise the limit (ulimit -v, "
     "LimitAS, "
     "or the job's request), or find out why it needs more."},
    {"cgroup", "memory limit", "tidemark_cgroup_memory_limit_bytes", "tidemark_cgroup_memory_working_set_bytes", false,
     0.9,
     "At the limit the kernel kills a process in this cgroup. Raise the limit (MemoryMax, or the container's), or see "
     "on the "
     "host's page which of its programs has grown."},
    {"host", "memory", "tidemark_host_memory_total_bytes", "tidemark_host_memory_available_bytes", true, 0.95,
     "The host will soon swap or kill a process. Its page ranks the programs that grew: restart or move the first."},
};

struct pressed {
    struct suspect suspect;
    const struct limit *limit;
    double limit_bytes, used_bytes;
    double bytes_per_second; /* 0 unless it is growing */
    int64_t since_ms;
};

static double used_of(const struct pressed *pressed, double value)
{
    return pressed->limit->metric_is_room ? pressed->limit_bytes - value : value;
}

static double least_used(const struct pressed *pressed, struct tm_points points)
{
    return used_of(pressed, pressed->limit->metric_is_room ? points_max(points) : points_min(points));
}

/* The floor must rise from each third of the window to the next, which neither a step nor a sawtooth does. */
static double growth_rate(const struct pressed *pressed, struct tm_points window)
{
    double floors[3];
    size_t third = window.count / 3;
    if (third == 0)
        return 0;
    for (size_t i = 0; i < 3; i++) {
        size_t first = window.count - (3 - i) * third;
        floors[i] = least_used(pressed, (struct tm_points){window.times_ms + first, window.values + first, third});
    }
    double rise = fmin(floors[1] - floors[0], floors[2] - floors[1]);
    int64_t third_ms = window.times_ms[window.count - 1] - window.times_ms[window.count - 1 - third];
    return rise >= 0.001 * pressed->limit_bytes ? (floors[2] - floors[0]) * 500 / (double)third_ms : 0;
}

/* A process that keeps allocating and freeing at one size has shown that it fits. */
static bool works_within_limit(struct pass *pass, struct tm_slice labels, struct tm_points window)
{
    if (labels_get(labels, TM_SLICE("pid")).len == 0)
        return false;
    struct tm_points faults =
        read_samples(pass->reader, "tidemark_process_page_faults_total", labels, pass->now_ms - window.times_ms[0] + 1);
    return points_rate(faults) > 1;
}

static bool is_pressed(struct pass *pass, struct pressed *pressed)
{
    struct tm_slice labels = pressed->suspect.labels, key = reader_filter(pass->reader, labels, LABELS_WITHOUT, "pid");
    if (pass_has_seen(pass, FINDING_SPINNING_AT_LIMIT, key))
        return false;
    struct tm_points all = read_samples(pass->reader, pressed->limit->metric, labels, pass->after_ms + PASS_SPARSE_MS);
    struct tm_points window = points_recent(all, pass->after_ms / 3, 3);
    if (window.count == 0)
        return false;
    double near_bytes = (pressed->limit->near_share - MARGIN_SHARE) * pressed->limit_bytes;
    size_t first = all.count - 1;
    while (first > 0 && used_of(pressed, all.values[first - 1]) >= near_bytes)
        first--;
    pressed->since_ms = all.times_ms[first];
    pressed->bytes_per_second = growth_rate(pressed, window);
    if (pressed->bytes_per_second > 0)
        return true;
    if (!pass_find_open(pass, key))
        near_bytes = pressed->limit->near_share * pressed->limit_bytes;
    return least_used(pressed, window) >= near_bytes && !works_within_limit(pass, labels, window);
}

static const char *name_of(struct pass *pass, struct tm_slice labels)
{
    const char *cgroup = reader_label(pass->reader, labels, "cgroup");
    if (labels_get(labels, TM_SLICE("program")).len)
        return pass_program_name(pass, labels);
    return *cgroup ? reader_text(pass->reader, "%s%s", cgroup, pass_on_host(pass, labels))
                   : reader_label(pass->reader, labels, "host");
}

static void report(struct pass *pass, const void *worst, size_t processes, const char *pids)
{
    const struct pressed *pressed = worst;
    const struct limit *limit = pressed->limit;
    struct reader *reader = pass->reader;
    struct tm_slice labels = pressed->suspect.key;
    bool grows = pressed->bytes_per_second > 0;
    double seconds = grows ? fmax((pressed->limit_bytes - pressed->used_bytes) / pressed->bytes_per_second, 1) : NAN;
    evidence_text(pass, "limit", limit->name);
    evidence_whole(pass, "limit_bytes", pressed->limit_bytes);
    evidence_whole(pass, "used_bytes", pressed->used_bytes);
    evidence_number(pass, "limit_share", pressed->suspect.score);
    evidence_number(pass, "bytes_per_second", grows ? pressed->bytes_per_second : NAN);
    evidence_whole(pass, "seconds_to_limit", seconds);
    const char *outlook =
        !grows ? ""
               : reader_text(reader, " At %s it gets there in about %s.",
                             tm_human_byte_rate(pressed->bytes_per_second).text, pass_seconds(seconds).text);
    const char *summary = reader_text(reader, "%s uses %s, %.0f%% of its %s of %s%s.%s", name_of(pass, labels),
                                      tm_human_bytes(pressed->used_bytes).text, 100 * pressed->suspect.score,
                                      limit->words, tm_human_bytes(pressed->limit_bytes).text,
                                      processes ? reader_text(reader, " (pid %s)", pids) : "", outlook);
    const char *selector = reader_selector(reader, labels);
    const char *query = limit->metric_is_room
                            ? reader_text(reader, "%s%s - %s%s", limit->limit_metric, selector, limit->metric, selector)
                            : reader_text(reader, "%s%s", limit->metric, selector);
    pass_report(pass,
                (struct finding){.labels = labels,
                                 .severity = SEVERITY_WARNING,
                                 .since_ms = pressed->since_ms,
                                 .processes = (int64_t)processes,
                                 .seconds_to_limit = seconds,
                                 .summary = summary,
                                 .advice = limit->advice},
                (struct chart){.query = query, .limit = pressed->limit_bytes});
}

void detect_near_limit(struct pass *pass)
{
    struct reader *reader = pass->reader;
    struct suspects suspects = {.item_size = sizeof(struct pressed)};
    for (const struct limit *limit = limits; limit < limits + TM_COUNT(limits); limit++) {
        const struct table *bounds = read_now(reader, "%s > 0", limit->limit_metric);
        struct table *values = bounds->count ? read_now(reader, "%s", limit->metric) : &reader->empty;
        for (const struct history_series *bound = bounds->series; bound < bounds->series + bounds->count; bound++) {
            const struct table *keep = reader->newest;
            struct pressed pressed = {
                .suspect.labels = bound->labels, .limit = limit, .limit_bytes = points_last(bound->points)};
            pressed.used_bytes = used_of(&pressed, table_value(reader, values, bound->labels));
            pressed.suspect.score = pressed.used_bytes / pressed.limit_bytes;
            if (pressed.suspect.score >= limit->near_share - MARGIN_SHARE && is_pressed(pass, &pressed))
                suspects_add(pass, &suspects, &pressed.suspect);
            reader_release(reader, keep);
        }
    }
    suspects_report(pass, &suspects, report);
}
