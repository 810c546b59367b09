/* A running version that needs clearly more memory a process than the one before it did. */
#include "collector/findings/detectors/detectors.h"
#include "collector/fleet/versions.h"

#define LEAST_GROWTH_BYTES (MIB / 4)
#define LEAST_GROWTH_SHARE 0.15
/* A size that moves by more is still warming up. */
#define SETTLED_SHARE 0.05
/* One or two copies may simply have been given other work. */
#define WARNING_COPIES 3
#define WARNING_BYTES (64 * MIB)

enum { MAPPINGS_IN_EVIDENCE = 10, MAPPINGS_IN_A_SENTENCE = 3, LEAST_MAPPING_BYTES = 4096 };

struct regression {
    struct tm_slice program, labels;
    const struct version *older, *newer;
    struct version_comparison sizes;
};

static const char *explain_mappings(struct pass *pass, const struct regression *regression)
{
    struct reader *reader = pass->reader;
    size_t count, differing = 0;
    const struct mapping_change *changes =
        versions_compare_mappings(reader, regression->program, regression->older, regression->newer, &count);
    const char *words = "";
    for (; differing < TM_MIN(count, MAPPINGS_IN_EVIDENCE); differing++) {
        double difference = changes[differing].b_bytes - changes[differing].a_bytes;
        if (fabs(difference) < LEAST_MAPPING_BYTES)
            break;
        if (differing < MAPPINGS_IN_A_SENTENCE)
            words =
                reader_text(reader, "%s%s %s %s%s", words, differing ? "," : " Mappings:", changes[differing].name.ptr,
                            difference > 0 ? "+" : "", tm_human_bytes(difference).text);
    }
    mappings_write_json(changes, differing, tm_json_key(&pass->evidence, "mappings"));
    return *words ? reader_text(reader, "%s.", words) : "";
}

static void report(struct pass *pass, const struct regression *regression)
{
    struct reader *reader = pass->reader;
    const struct version *older = regression->older, *newer = regression->newer;
    double old_bytes = regression->sizes.a.typical, new_bytes = regression->sizes.b.typical;
    double cost = (new_bytes - old_bytes) * newer->processes;
    const char *measure = measure_name(regression->sizes.measure);
    evidence_text(pass, "old_version", older->name.ptr);
    evidence_text(pass, "new_version", newer->name.ptr);
    evidence_text(pass, "measure", measure);
    evidence_whole(pass, "old_bytes", old_bytes);
    evidence_whole(pass, "new_bytes", new_bytes);
    evidence_whole(pass, "processes", newer->processes);
    evidence_whole(pass, "hosts", newer->hosts);
    evidence_whole(pass, "total_change_bytes", cost);
    const char *summary = reader_text(
        reader, "%s %s takes %s of %s memory a process, where %s took %s. Over %.0f running %s that costs %s.%s",
        regression->program.ptr, newer->name.ptr, tm_human_bytes(new_bytes).text, measure, older->name.ptr,
        tm_human_bytes(old_bytes).text, newer->processes, newer->processes == 1 ? "copy" : "copies",
        tm_human_bytes(cost).text, explain_mappings(pass, regression));
    const char *advice =
        "Look at the mappings that differ: a library that is linked but not needed costs private pages in every "
        "copy. The Compare page lists them all. Until it is mended, go back to the old version or run fewer copies a "
        "host.";
    const char *program = reader_text(reader, "{program=%s}", reader_quote(reader, regression->program));
    pass_report(pass,
                (struct finding){.labels = regression->labels,
                                 .severity = newer->processes >= WARNING_COPIES || cost >= WARNING_BYTES
                                                 ? SEVERITY_WARNING
                                                 : SEVERITY_INFO,
                                 .since_ms = newer->first_seen_ms,
                                 .processes = (int64_t)newer->processes,
                                 .summary = summary,
                                 .advice = advice},
                (struct chart){.query = versions_size_query(reader, regression->sizes.measure, program)});
}

static void judge(struct pass *pass, struct tm_slice program, const struct version *older, const struct version *newer)
{
    struct reader *reader = pass->reader;
    struct tm_slice labels =
        reader_set_label(reader, reader_set_label(reader, TM_SLICE(""), "program", program), "version", newer->name);
    struct tuning tuning =
        pass_tuning(pass, labels, (struct tuning){.min_growth_bytes = LEAST_GROWTH_BYTES, .warmup_ms = pass->after_ms});
    if (tuning.off || newer->last_seen_ms - newer->first_seen_ms < tuning.warmup_ms)
        return;
    /* The old one's high against the new one's low, so that the time of day is not taken for a regression. */
    struct regression regression = {program, labels, older, newer,
                                    versions_compare(reader, program, older, TM_MAX(48 * pass->after_ms, TM_HOURS(1)),
                                                     newer, TM_MAX(pass->after_ms, PASS_SPARSE_MS))};
    double growth = regression.sizes.b.low - regression.sizes.a.high;
    bool is_open = pass_find_open(pass, labels) != NULL;
    double least = fmax(tuning.min_growth_bytes, LEAST_GROWTH_SHARE * regression.sizes.a.typical) * (is_open ? 0.5 : 1);
    /* A version that leaks has no size to compare, and its own finding. */
    bool is_settled =
        fabs(regression.sizes.b.drift) <= SETTLED_SHARE && !pass_has_seen_within(pass, FINDING_LEAK, labels);
    if (growth >= least && (is_open || is_settled))
        report(pass, &regression);
}

/* The last one before it that ran for long enough to be judged by. */
static const struct version *predecessor(const struct pass *pass, struct versions versions, size_t index)
{
    while (index-- > 0)
        if (versions.items[index].last_seen_ms - versions.items[index].first_seen_ms >= pass->after_ms / 4)
            return &versions.items[index];
    return NULL;
}

void detect_version_regression(struct pass *pass)
{
    struct reader *reader = pass->reader;
    int64_t horizon_ms = pass_horizon_ms(pass);
    const struct table *changed = read_now(reader,
                                           "count by (program) (count by (program, version) "
                                           "(last_over_time(tidemark_program_processes{version!=\"\"}[%s]))) > 1 "
                                           "and count by (program) (tidemark_program_processes)",
                                           reader_duration(reader, horizon_ms));
    for (size_t p = 0; p < changed->count; p++) {
        const struct table *keep = reader->newest;
        struct tm_slice program = tm_slice_of(reader_label(reader, changed->series[p].labels, "program"));
        struct versions versions = versions_read(reader, program, pass->now_ms - horizon_ms);
        for (size_t i = 1; i < versions.count; i++) {
            const struct version *older = predecessor(pass, versions, i);
            if (older && versions.items[i].processes > 0)
                judge(pass, program, older, &versions.items[i]);
        }
        reader_release(reader, keep);
    }
}
