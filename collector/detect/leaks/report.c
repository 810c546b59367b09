#include "collector/detect/leaks/report.h"

#include "collector/detect/leaks/advice.h"
#include "collector/detect/suspects.h"

/* A process or a pod that the finding names. */
struct named {
    struct suspect suspect;
    const struct leak *leak;
};

static struct tm_text amount(const struct leak *leak, double value)
{
    return measure_is_bytes(leak->measure) ? tm_human_bytes(value) : tm_human_count(round(value));
}

static const char *rate_in_words(struct reader *reader, const struct leak *leak)
{
    double per_hour = leak->growth.per_second * 3600;
    if (measure_is_bytes(leak->measure))
        return reader_text(reader, "%s", tm_human_byte_rate(leak->growth.per_second).text);
    if (per_hour >= 600)
        return reader_text(reader, "%s a minute", amount(leak, per_hour / 60).text);
    return reader_text(reader, "%s %s", amount(leak, per_hour < 10 ? per_hour * 24 : per_hour).text,
                       per_hour < 10 ? "a day" : "an hour");
}

/* "" unless vmalloc accounts for most of it. */
static const char *vmalloc_in_words(struct pass *pass, const struct leak *leak)
{
    struct question vmalloc = {SUBJECT_HOST, QUANTITY_VMALLOC, .labels = leak->subject->labels};
    bool is_kernels = leak->measure->quantity == QUANTITY_KERNEL && leak->owner == OWNER_HOST;
    return is_kernels && leak_largest_gain(pass, leak, vmalloc, NULL) > leak_gain(leak) / 2 ? ", in vmalloc" : "";
}

static const char *summary_of(struct pass *pass, const struct leak *leak, const char *pids)
{
    struct reader *reader = pass->reader;
    const struct growth *growth = &leak->growth;
    const char *who = naming_subject(reader, leak->subject->key), *rate = rate_in_words(reader, leak);
    const char *where = *leak->part && leak->owner != OWNER_MOUNT
                            ? reader_text(reader, ", %s %s", leak->measure->part.words, leak->part)
                            : vmalloc_in_words(pass, leak);
    if (growth->shape == GROWTH_EVERY_RUN) {
        const char *killed = leak->kills == 1 ? ", killed once" : reader_text(reader, ", killed %u times", leak->kills);
        return reader_text(reader,
                           "%s leaks in every run%s. In each of %u runs its %s grew by %s%s, and the last reached %s.",
                           who, leak->kills ? killed : "", growth->runs, leak->measure->noun, rate, where,
                           amount(leak, growth->earlier[0].peak).text);
    }
    const char *what =
        leak->measure->quantity == QUANTITY_ANONYMOUS ? "" : reader_text(reader, "The %s of ", leak->measure->noun);
    return reader_text(reader, "%s%s%s has grown by %s for %s, from %s to %s%s.", what, who,
                       *pids ? reader_text(reader, ", pid %s,", pids) : "", rate,
                       pass_since(pass, growth->onset_ms).text, amount(leak, growth->onset_value).text,
                       amount(leak, growth->value).text, where);
}

static void write_runs(struct pass *pass, const struct leak *leak)
{
    struct tm_json *json = &pass->evidence;
    tm_json_open(tm_json_key(json, "runs"), '[');
    for (size_t i = TM_MIN(leak->growth.runs - 1, (size_t)GROWTH_RUNS_LISTED); i-- > 0;) {
        tm_json_open(json, '{');
        tm_json_put_time(json, "start_time", leak->growth.earlier[i].start_ms);
        tm_json_put_time(json, "end_time", leak->growth.earlier[i].end_ms);
        evidence_whole(pass, measure_is_bytes(leak->measure) ? "peak_bytes" : "peak", leak->growth.earlier[i].peak);
        tm_json_bool(tm_json_key(json, "killed"), leak->run_was_killed[i]);
        tm_json_close(json, '}');
    }
    tm_json_close(json, ']');
    if (leak->kills)
        evidence_whole(pass, "kills", leak->kills);
}

/* A slow leak of descriptors is well under a thousandth a second. */
static void write_rate(struct pass *pass, const char *key, double rate)
{
    double scale = fabs(rate) < 1 ? 1e7 : 1e3;
    tm_json_put_number(&pass->evidence, key, round(rate * scale) / scale);
}

static void write_evidence(struct pass *pass, const struct leak *leak, double seconds)
{
    const struct growth *growth = &leak->growth;
    bool bytes = measure_is_bytes(leak->measure);
    evidence_text(pass, "measure", leak->measure->name);
    write_rate(pass, bytes ? "bytes_per_second" : "per_second", growth->per_second);
    write_rate(pass, bytes ? "low_bytes_per_second" : "low_per_second", growth->per_second_low);
    write_rate(pass, bytes ? "high_bytes_per_second" : "high_per_second", growth->per_second_high);
    tm_json_put_time(&pass->evidence, "onset_time", growth->onset_ms);
    evidence_whole(pass, bytes ? "onset_bytes" : "onset_count", growth->onset_value);
    evidence_whole(pass, bytes ? "current_bytes" : "count", growth->value);
    evidence_text(pass, "limit", leak->room.limit ? leak->room.limit->name : "");
    evidence_whole(pass, bytes ? "limit_bytes" : "limit_count", leak->room.size);
    evidence_whole(pass, bytes ? "headroom_bytes" : "headroom", leak->room.left);
    evidence_whole(pass, "seconds_to_limit", seconds);
    if (leak->measure->part.label)
        evidence_text(pass, leak->measure->part.label, leak->part);
    evidence_text(pass, "runtime", leak->runtime);
    evidence_text(pass, "reason", growth_shape_reason(growth->shape));
    if (growth->shape == GROWTH_EVERY_RUN)
        write_runs(pass, leak);
}

static struct chart chart_of(struct pass *pass, const struct leak *leak)
{
    const struct growth *growth = &leak->growth;
    struct question question = measure_question(leak->measure, leak->owner);
    question.labels = leak->subject->labels;
    question.without = NULL;
    struct chart chart = pass_chart(pass, question);
    chart.limit = leak->subject->value + leak->room.left;
    chart.trend[0] = (struct tm_sample){growth->onset_ms, growth->onset_value};
    chart.trend[1] = (struct tm_sample){growth->end_ms, growth->value};
    return chart;
}

static void report(struct pass *pass, const void *worst, size_t processes, const char *pids)
{
    struct reader *reader = pass->reader;
    const struct named *named = worst;
    const struct leak *leak = named->leak;
    const struct growth *growth = &leak->growth;

    const char *pid = named->suspect.score > 0 ? reader_label(reader, named->suspect.labels, LABEL_PID) : "";
    struct leak_advice advice = leak_advise(pass, leak, pid);
    double seconds = fmax(growth->seconds_to_limit, 1);
    if (leak->owner == OWNER_PROGRAM && (processes == 0 || growth->shape == GROWTH_EVERY_RUN))
        processes =
            (size_t)fmax(fleet_value(pass->fleet, SUBJECT_PROGRAM, QUANTITY_PROCESSES, leak->subject->labels), 1);

    const char *summary = summary_of(pass, leak, pids);
    const char *outlook = leak->room.limit ? reader_text(reader, "At that rate %s runs out in about %s.",
                                                         leak->room.limit->what, pass_deadline(seconds).text)
                                           : "";
    struct chart chart = chart_of(pass, leak);
    write_evidence(pass, leak, seconds);
    pass_report(pass,
                (struct finding){.labels = leak->subject->key,
                                 .severity = (enum severity)(growth->severity - GROWTH_INFO),
                                 .since_ms = growth->since_ms,
                                 .seconds_to_limit = seconds,
                                 .limit = leak->room.limit,
                                 .limit_labels = leak->room.labels,
                                 .processes = (int64_t)processes,
                                 .summary = summary,
                                 .outlook = outlook,
                                 .advice = advice.text,
                                 .command = advice.command},
                chart);
}

struct naming {
    struct pass *pass;
    const struct leak *leak;
    struct suspects suspects;
    struct tm_map seen;
};

static void add_name(struct naming *naming, struct tm_slice labels, double score)
{
    size_t known = naming->seen.count;
    struct named named = {{.labels = labels, .score = score}, naming->leak};
    if (reader_check_memory(naming->pass->reader, tm_map_add(&naming->seen, labels) != TM_MAP_NONE) &&
        naming->seen.count > known &&
        tm_slice_equal(pass_finding_labels(naming->pass, labels), naming->leak->subject->key))
        suspects_add(naming->pass, &naming->suspects, &named.suspect);
}

/* The owner's processes or pods: the live ones by size, then those of earlier runs, which have a score below 0. */
static void add_members(struct naming *naming)
{
    struct pass *pass = naming->pass;
    const struct leak *leak = naming->leak;
    struct question members = {leak->owner <= OWNER_PROGRAM ? SUBJECT_PROCESS : owner_subject(leak->owner),
                               leak->measure->quantity, .or_stand_in = true, .labels = leak->subject->key};
    const struct readings *live = fleet_ask(pass->fleet, members);
    for (size_t i = 0; i < live->count; i++)
        add_name(naming, live->series[i].labels, 1 - 1 / (2 + points_last(live->series[i].points)));
    if (leak->growth.shape != GROWTH_EVERY_RUN)
        return;
    members.over = OVER_LAST;
    members.window_ms = pass->now_ms - leak->growth.since_ms;
    const struct readings *all = fleet_ask(pass->fleet, members);
    for (size_t i = 0; i < all->count; i++)
        add_name(naming, all->series[i].labels, -1);
}

/* A sibling that only creeps has no part in it. */
static bool is_worth_naming(const struct leak *leak, const struct leak *leaks, size_t count)
{
    if (leak->measure != leaks->measure || (leak->owner != OWNER_PROCESS && leak->owner != OWNER_CGROUP))
        return false;
    return leak == leaks || leak->growth.per_second >= leaks->growth.per_second / (double)count / 2;
}

void leak_report(struct pass *pass, const struct leak *leaks, size_t count)
{
    const struct readings *keep = pass->reader->newest;
    struct naming naming = {pass, leaks, .suspects.item_size = sizeof(struct named)};
    for (const struct leak *leak = leaks; leak < leaks + count; leak++)
        if (is_worth_naming(leak, leaks, count))
            add_name(&naming, leak->subject->labels, 1 + leak->growth.per_second);
    if (naming.seen.count == 0 || leaks->growth.shape == GROWTH_EVERY_RUN)
        add_members(&naming);
    if (naming.suspects.items.len == 0)
        add_name(&naming, leaks->subject->key, 0);
    suspects_report(pass, &naming.suspects, report);
    tm_map_free(&naming.seen);
    reader_release(pass->reader, keep);
}
