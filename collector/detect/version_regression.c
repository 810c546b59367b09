/* A running version that needs clearly more memory a process than the one before it did. */
#include "collector/detect/pass.h"
#include "collector/fleet/compare.h"
#include "collector/fleet/label_index.h"

#define LEAST_GROWTH_BYTES (MIB / 4)
#define LEAST_GROWTH_SHARE 0.15
/* A size that moves by more is still warming up. */
#define SETTLED_SHARE 0.05
/* One or two copies may simply have been given other work. */
#define WARNING_COPIES 3
#define WARNING_BYTES (64 * MIB)

enum { MAPPINGS_IN_EVIDENCE = 10, MAPPINGS_IN_A_SENTENCE = 3, LEAST_MAPPING_BYTES = 4096 };

struct regression {
    struct tm_slice program; /* its labels */
    struct comparison sizes;
};

static const char *explain_mappings(struct pass *pass, const struct regression *regression)
{
    struct reader *reader = pass->reader;
    size_t count, differing = 0;
    const struct mapping_change *changes = compare_mappings(pass->fleet, &regression->sizes, &count);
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
    compare_write_mappings(changes, differing, tm_json_key(&pass->evidence, "mappings"));
    return *words ? reader_text(reader, "%s.", words) : "";
}

/* Hosts differ more than versions do. Two versions do the same work if one host or one workload ran both, or if the old
 * one has gone. */
static bool does_the_same_work(const struct regression *regression)
{
    return regression->sizes.shared_places || !(regression->sizes.a.version->processes > 0) ||
           labels_get(regression->program, TM_SLICE(LABEL_WORKLOAD)).len;
}

static void report(struct pass *pass, const struct regression *regression)
{
    struct reader *reader = pass->reader;
    const struct version *older = regression->sizes.a.version, *newer = regression->sizes.b.version;
    double old_bytes = regression->sizes.a.size.typical, new_bytes = regression->sizes.b.size.typical;
    double cost = (new_bytes - old_bytes) * newer->processes;
    const char *measure = quantity_rows[regression->sizes.measure].name;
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
        reader_label(reader, regression->program, LABEL_PROGRAM), newer->name.ptr, tm_human_bytes(new_bytes).text,
        measure, older->name.ptr, tm_human_bytes(old_bytes).text, newer->processes,
        newer->processes == 1 ? "copy" : "copies", tm_human_bytes(cost).text, explain_mappings(pass, regression));
    bool is_alike = does_the_same_work(regression);
    if (!is_alike)
        summary = reader_text(reader, "%s No host has run both, so they may simply have different work.", summary);
    bool is_costly = newer->processes >= WARNING_COPIES || cost >= WARNING_BYTES;
    const char *advice =
        "Look at the mappings that differ: a library that is linked but not needed costs private pages in every "
        "copy. The Compare page lists them all. Until it is mended, go back to the old version or run fewer copies a "
        "host.";
    pass_report(pass,
                (struct finding){.labels = newer->labels,
                                 .severity = is_alike && is_costly ? SEVERITY_WARNING : SEVERITY_INFO,
                                 .since_ms = newer->first_seen_ms,
                                 .processes = (int64_t)newer->processes,
                                 .summary = summary,
                                 .advice = advice},
                (struct chart){.query = compare_expression(pass->fleet, regression->sizes.measure, regression->program),
                               .name = "Memory a process"});
}

/* Two that were both there from the first only run side by side, until one takes the other's place somewhere. */
static bool is_a_successor(struct pass *pass, const struct comparison *sizes)
{
    if (sizes->b.version->first_seen_ms - sizes->a.version->first_seen_ms >= pass->after_ms / 4)
        return true;
    struct readings *older = fleet_ask(
        pass->fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = sizes->a.version->labels,
                                       .combine = COMBINE_SUM, .without = LABEL_VERSION});
    for (size_t i = 0; i < sizes->shared_places; i++)
        if (!(readings_value(older, sizes->weights[1]->series[i].labels) > 0))
            return true;
    return false;
}

static void judge(struct pass *pass, struct tm_slice program, const struct version *older, const struct version *newer)
{
    struct tm_slice labels = newer->labels;
    struct tuning tuning =
        pass_tuning(pass, labels, (struct tuning){.min_growth_bytes = LEAST_GROWTH_BYTES, .warmup_ms = pass->after_ms});
    if (tuning.off || newer->last_seen_ms - newer->first_seen_ms < tuning.warmup_ms)
        return;
    /* The old one's high against the new one's low, so that the time of day is not taken for a regression. */
    struct regression regression = {program,
                                    {.a = {.version = older, .span_ms = TM_MAX(48 * pass->after_ms, TM_HOURS(1))},
                                     .b = {.version = newer, .span_ms = TM_MAX(pass->after_ms, PASS_SPARSE_MS)}}};
    compare_versions(pass->fleet, &regression.sizes);
    double growth = regression.sizes.b.size.low - regression.sizes.a.size.high;
    bool is_open = pass_find_open(pass, labels) != NULL;
    double least =
        fmax(tuning.min_growth_bytes, LEAST_GROWTH_SHARE * regression.sizes.a.size.typical) * (is_open ? 0.5 : 1);
    /* A version that leaks has no size to compare, and its own finding. */
    bool is_settled =
        fabs(regression.sizes.b.size.drift) <= SETTLED_SHARE && !pass_has_seen_within(pass, FINDING_LEAK, labels);
    if (growth >= least && (is_open || is_settled) && is_a_successor(pass, &regression.sizes))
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

static bool has_had_two_versions(struct pass *pass, struct tm_slice program, int64_t start_ms)
{
    struct label_index versions = {0};
    label_index_read(pass->fleet, (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .labels = program},
                     LABEL_VERSION, start_ms, DIALECTS_ALL, &versions);
    bool has_two = versions.values.count > 1;
    label_index_free(&versions);
    return has_two;
}

static void detect(struct pass *pass)
{
    int64_t start_ms = pass->now_ms - pass_horizon_ms(pass);
    const struct matcher has_version = {.name = TM_SLICE(LABEL_VERSION), .op = MATCH_NOT_EQUAL};
    const struct readings *running = fleet_ask(
        pass->fleet,
        (struct question){SUBJECT_PROGRAM, QUANTITY_PROCESSES, .match = {&has_version, 1}, .combine = COMBINE_COUNT,
                          .without = LABEL_HOST "," LABEL_USER "," LABEL_VERSION "," LABEL_UNIT});
    for (const struct history_series *program = running->series; program < running->series + running->count;
         program++) {
        if (!has_had_two_versions(pass, program->labels, start_ms))
            continue;
        const struct readings *keep = pass->reader->newest;
        struct versions versions = versions_read(pass->fleet, program->labels, start_ms);
        for (size_t i = 1; i < versions.count; i++) {
            const struct version *older = predecessor(pass, versions, i);
            if (older && versions.items[i].processes > 0)
                judge(pass, program->labels, older, &versions.items[i]);
        }
        reader_release(pass->reader, keep);
    }
}

static const struct evidence_field evidence[] = {
    {"old_version", "The version before."},
    {"new_version", "This one."},
    {"measure", "`private`, `anonymous` or `resident`: the best that both have."},
    {"old_bytes", "One process of the old version."},
    {"new_bytes", "One of the new."},
    {"processes", "The new one's running copies."},
    {"hosts", "On how many hosts."},
    {"total_change_bytes", "What the difference costs over all of them."},
    {"mappings", "The mappings that differ most."},
    {0},
};

const struct detector version_regression_detector = {
    .name = "version_regression",
    .title = "Heavier new version",
    .opens_when = "a version needs more memory a process than the last did",
    .family = FINDING_VERSION_REGRESSION,
    .cause_labels = LABEL_PROGRAM "," LABEL_VERSION "," LABELS_OF_A_PLACE,
    .evidence = evidence,
    .detect = detect,
};
