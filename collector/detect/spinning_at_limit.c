/* A process that burns a core close to its address-space limit and touches no new page: most likely an allocation
 * failed, and the error path loops. */
#include <stdlib.h>

#include "collector/detect/runtime_advice.h"
#include "collector/detect/suspects.h"

/* A large request fails well short of the limit. */
#define NEAR_SHARE 0.7
#define FULL_CORE 0.75
#define SOME_CPU 0.002
#define MOST_FAULTS_A_SECOND 1.0

enum { MOST_IN_A_QUERY = 128, MOST_IN_A_COMMAND = 200 };

struct spinner {
    struct suspect suspect;
    double limit_bytes, virtual_bytes, cores, faults;
    double cpu_seconds;
    int64_t since_ms;
};

/* Spinners that share a core each get a part of it. They show by never sleeping or, where the reporter
 * does not say, by using a core between them. */
static bool wants_full_core(struct pass *pass, struct tm_slice labels, struct tm_points cpu)
{
    if (points_rate(cpu) >= FULL_CORE)
        return true;
    int64_t span_ms = pass->now_ms - cpu.times_ms[0];
    struct tm_points runnable = fleet_samples(pass->fleet, SUBJECT_PROCESS, QUANTITY_RUNNABLE, labels, span_ms);
    if (runnable.count)
        return points_mean(runnable) >= 0.9;
    struct question copies = {SUBJECT_PROCESS,   QUANTITY_CPU,         .labels = pass_finding_labels(pass, labels),
                              .over = OVER_RATE, .window_ms = span_ms, .combine = COMBINE_SUM};
    return readings_first_value(fleet_ask(pass->fleet, copies)) >= FULL_CORE;
}

/* The sample since which it has used the CPU and touched no new page. */
static int64_t onset_in(struct tm_points cpu, struct tm_points faults)
{
    size_t i = faults.count - 1;
    for (; i > 0; i--) {
        double seconds = (double)(faults.times_ms[i] - faults.times_ms[i - 1]) / 1000;
        if (points_rise(faults, i) > MOST_FAULTS_A_SECOND * seconds ||
            points_at(cpu, faults.times_ms[i]) - points_at(cpu, faults.times_ms[i - 1]) < SOME_CPU * seconds)
            break;
    }
    return faults.times_ms[i];
}

/* A window that it fills from end to end says nothing of the onset, so this reads ever further back. */
static int64_t trace_onset_ms(struct pass *pass, const struct spinner *spinner)
{
    struct tm_slice labels = spinner->suspect.labels;
    int64_t onset_ms = spinner->since_ms, earliest_ms = INT64_MAX;
    for (int64_t span_ms = 4 * (pass->after_ms + PASS_SPARSE_MS); span_ms < 4 * pass_horizon_ms(pass); span_ms *= 4) {
        const struct readings *keep = pass->reader->newest;
        int64_t bounded_ms = TM_MIN(span_ms, pass_horizon_ms(pass));
        struct tm_points cpu = fleet_samples(pass->fleet, SUBJECT_PROCESS, QUANTITY_CPU, labels, bounded_ms);
        struct tm_points faults = fleet_samples(pass->fleet, SUBJECT_PROCESS, QUANTITY_PAGE_FAULTS, labels, bounded_ms);
        bool reaches_further = faults.count && faults.times_ms[0] < earliest_ms;
        if (reaches_further) {
            earliest_ms = faults.times_ms[0];
            onset_ms = TM_MIN(onset_ms, onset_in(cpu, faults));
        }
        reader_release(pass->reader, keep);
        if (!reaches_further || onset_ms > earliest_ms)
            break;
    }
    return onset_ms;
}

static bool is_spinning(struct pass *pass, struct spinner *spinner, struct tm_points cpu, struct tm_points faults)
{
    struct tm_slice labels = spinner->suspect.labels;
    int64_t window_ms = pass->after_ms / 3;
    struct tm_points all_cpu = cpu;
    cpu = points_recent(cpu, window_ms, 3);
    spinner->cpu_seconds = points_last(cpu);
    if (!((spinner->cores = points_rate(cpu)) >= SOME_CPU))
        return false;
    if (!((spinner->faults = points_rate(points_recent(faults, window_ms, 3))) <= MOST_FAULTS_A_SECOND))
        return false;
    spinner->since_ms = TM_MIN(onset_in(all_cpu, faults), cpu.times_ms[0]);
    return wants_full_core(pass, labels, cpu);
}

/* The processes of one finding. */
struct crowd {
    const struct spinner *first; /* to begin, or of those that fill the window, the one that has burnt the most */
    const char *command;
};

static struct crowd crowd_of(struct pass *pass, const struct spinner *worst)
{
    struct tm_buffer *command = &pass->reader->scratch;
    struct crowd crowd = {.first = worst};
    size_t listed = 0;
    for (const struct spinner *one = worst; one < worst + worst->suspect.peers; one++) {
        struct tm_slice text = labels_get(one->suspect.labels, TM_SLICE(LABEL_PID));
        int64_t pid;
        if (listed < MOST_IN_A_COMMAND && tm_slice_take_i64(&text, &pid) && pid > 0)
            tm_buffer_printf(command, "%s %lld", listed++ ? "" : "kill", (long long)pid);
        bool is_level = llabs(one->since_ms - crowd.first->since_ms) < TM_LOOKBACK_MS;
        if (is_level ? one->cpu_seconds > crowd.first->cpu_seconds : one->since_ms < crowd.first->since_ms)
            crowd.first = one;
    }
    crowd.command = reader_take(pass->reader, command).ptr;
    return crowd;
}

static void report(struct pass *pass, const void *worst, size_t processes, const char *pids)
{
    const struct spinner *spinner = worst;
    struct reader *reader = pass->reader;
    struct tm_slice labels = spinner->suspect.key;
    const struct finding *open = pass_find_open(pass, labels);
    struct crowd crowd = crowd_of(pass, spinner);
    int64_t since_ms = open ? TM_MIN(open->since_ms, crowd.first->since_ms) : trace_onset_ms(pass, crowd.first);
    evidence_whole(pass, "processes", (double)processes);
    evidence_whole(pass, "limit_bytes", spinner->limit_bytes);
    evidence_whole(pass, "virtual_bytes", spinner->virtual_bytes);
    evidence_number(pass, "limit_share", spinner->suspect.score);
    evidence_number(pass, "cpu_cores", spinner->cores);
    evidence_number(pass, "page_faults_per_second", spinner->faults);
    const char *who = processes > 1 ? reader_text(reader, "%zu processes (pids %s%s) are", processes, pids,
                                                  processes > 5 ? " and more" : "")
                                    : reader_text(reader, "pid %s is", pids);
    const char *cpu = spinner->cores >= FULL_CORE
                          ? "a full core"
                          : reader_text(reader, "all the CPU to be had (%.2f cores)", spinner->cores);
    const char *summary =
        reader_text(reader,
                    "%s: %s likely stuck after a failed allocation, using %s with no page faults for %s, at %s of a %s "
                    "address-space limit.",
                    naming_subject(pass->reader, labels), who, cpu, pass_since(pass, since_ms).text,
                    tm_human_bytes(spinner->virtual_bytes).text, tm_human_bytes(spinner->limit_bytes).text);
    const char *which = processes > MOST_IN_A_COMMAND
                            ? reader_text(reader, "%d of the %zu", MOST_IN_A_COMMAND, processes)
                            : "what is stuck";
    const char *advice = reader_text(
        reader,
        "Raise the address-space limit (ulimit -v, LimitAS, or the job's request), or limit real memory with a cgroup "
        "in its place. Once a stack trace (%s) confirms the loop, this ends %s%s:\n%s",
        runtime_advice_for(pass, labels, 0).stack_trace, which, naming_on_host(reader, labels), crowd.command);
    struct chart chart = pass_chart(pass, (struct question){SUBJECT_PROCESS, QUANTITY_VIRTUAL, .labels = labels});
    chart.limit = spinner->limit_bytes;
    pass_report(pass,
                (struct finding){.labels = labels,
                                 .severity = SEVERITY_CRITICAL,
                                 .since_ms = since_ms,
                                 .processes = (int64_t)processes,
                                 .summary = summary,
                                 .advice = advice,
                                 .command = crowd.command},
                chart);
}

static struct tm_slice pid_of(const struct spinner *spinner)
{
    return labels_get(spinner->suspect.labels, TM_SLICE(LABEL_PID));
}

static int order_by_pid(const void *a, const void *b)
{
    return tm_slice_compare(pid_of(a), pid_of(b));
}

/* Copies are often stuck by the hundred, so they share their queries. A pid brings in every host that has it, so all
 * with one pid are judged at once. Returns how many it has judged, from the front. */
static size_t judge_together(struct pass *pass, struct spinner *near, size_t most, struct suspects *suspects)
{
    struct reader *reader = pass->reader;
    const struct readings *keep = reader->newest;
    struct tm_slice pids[MOST_IN_A_QUERY];
    size_t count = 0, distinct = 0;
    for (; count < most; count++) {
        if (distinct && tm_slice_equal(pids[distinct - 1], pid_of(&near[count])))
            continue;
        if (distinct == MOST_IN_A_QUERY)
            break;
        pids[distinct++] = pid_of(&near[count]);
    }
    struct question samples = {SUBJECT_PROCESS, QUANTITY_CPU, .any_of = {LABEL_PID, pids, distinct},
                               .over = OVER_SAMPLES, .window_ms = 2 * pass->after_ms + PASS_SPARSE_MS};
    struct readings *cpu = fleet_ask(pass->fleet, samples);
    samples.quantity = QUANTITY_PAGE_FAULTS;
    struct readings *faults = fleet_ask(pass->fleet, samples);
    for (struct spinner *spinner = near; spinner < near + count; spinner++) {
        struct tm_slice labels = spinner->suspect.labels;
        if (is_spinning(pass, spinner, readings_points(cpu, labels), readings_points(faults, labels)))
            suspects_add(pass, suspects, &spinner->suspect);
    }
    reader_release(reader, keep);
    return count;
}

static void detect(struct pass *pass)
{
    struct reader *reader = pass->reader;
    const struct readings *limits = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_ADDRESS_LIMIT, TM_SLICE(""));
    struct spinner *near = reader_alloc(reader, limits->count, sizeof *near);
    if (!near || limits->count == 0)
        return;
    struct readings *sizes = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_VIRTUAL, TM_SLICE(""));
    struct readings *peaks = fleet_now(pass->fleet, SUBJECT_PROCESS, QUANTITY_PEAK_VIRTUAL, TM_SLICE(""));
    size_t count = 0;
    for (const struct history_series *limit = limits->series; limit < limits->series + limits->count; limit++) {
        struct spinner spinner = {.suspect.labels = limit->labels, .limit_bytes = points_last(limit->points)};
        spinner.virtual_bytes = fmax(readings_value(sizes, limit->labels), readings_value(peaks, limit->labels));
        spinner.suspect.score = spinner.virtual_bytes / spinner.limit_bytes;
        if (spinner.limit_bytes > 0 && spinner.suspect.score >= NEAR_SHARE)
            near[count++] = spinner;
    }
    struct suspects suspects = {.item_size = sizeof(struct spinner)};
    qsort(near, count, sizeof *near, order_by_pid);
    for (size_t done = 0; done < count;)
        done += judge_together(pass, near + done, count - done, &suspects);
    suspects_report(pass, &suspects, report);
}

static const struct evidence_field evidence[] = {
    {"pids", "The processes, up to 200."},
    {"pods", "Their pods, up to 20."},
    {"processes", "How many are stuck."},
    {"limit_bytes", "The address-space limit."},
    {"virtual_bytes", "The worst one's virtual size, or its peak."},
    {"limit_share", "That size against the limit."},
    {"cpu_cores", "The CPU that it uses."},
    {"page_faults_per_second", "How often it touches a new page."},
    {0},
};

const struct detector spinning_at_limit_detector = {
    .name = "spinning_at_limit",
    .title = "Spinning at its limit",
    .opens_when = "a process burns a core near its address-space limit, with no page faults",
    .family = FINDING_NEAR_LIMIT,
    .cause_labels = LABEL_USER "," LABEL_PROGRAM "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
