#include "collector/detect/pass.h"

#include <stdlib.h>

static int order_id_and_finding(const void *id, const void *finding)
{
    return strcmp(id, ((const struct finding *)finding)->id.text);
}

const struct finding *pass_find_open(const struct pass *pass, struct tm_slice labels)
{
    if (pass->open.count == 0)
        return NULL;
    struct finding_id id = finding_id_of(pass->kind, labels);
    return bsearch(id.text, pass->open.items, pass->open.count, sizeof *pass->open.items, order_id_and_finding);
}

/* Those that share the rarest of the values. */
static struct bucket candidates_for(const struct pass *pass, enum finding_kind kind, struct tm_slice labels)
{
    struct bucket fewest = {0};
    bool is_first = true;
    for (struct label label; labels_next(&labels, &label); is_first = false) {
        struct bucket bucket = buckets_get(&pass->seen_by_value[kind], label.value);
        fewest = is_first || bucket.count < fewest.count ? bucket : fewest;
    }
    return fewest;
}

const struct finding *pass_find_seen(const struct pass *pass, enum finding_kind kind, struct tm_slice labels)
{
    struct bucket candidates = candidates_for(pass, kind, labels);
    for (size_t i = 0; i < candidates.count; i++)
        if (tm_slice_equal(pass->seen[candidates.positions[i]].labels, labels))
            return &pass->seen[candidates.positions[i]];
    return NULL;
}

bool pass_has_seen_within(const struct pass *pass, enum finding_kind kind, struct tm_slice labels)
{
    struct bucket candidates = candidates_for(pass, kind, labels);
    for (size_t i = 0; i < candidates.count; i++)
        if (labels_include(pass->seen[candidates.positions[i]].labels, labels))
            return true;
    return false;
}

static void file_seen(struct pass *pass, size_t position)
{
    struct tm_slice rest = pass->seen[position].labels;
    for (struct label label; labels_next(&rest, &label);)
        reader_check_memory(pass->reader, buckets_add(&pass->seen_by_value[pass->kind], label.value, position));
}

void pass_refile(struct pass *pass, size_t first)
{
    buckets_free(&pass->seen_by_value[pass->kind]);
    for (size_t i = first; i < pass->seen_count; i++)
        file_seen(pass, i);
}

struct tuning pass_tuning(struct pass *pass, struct tm_slice labels, struct tuning defaults)
{
    struct tm_error err;
    reader_check(pass->reader, detect_rules_apply(pass->rules, pass->kind, labels, &defaults, &err), &err);
    return defaults;
}

int64_t pass_horizon_ms(const struct pass *pass)
{
    return TM_MAX(PASS_HORIZON_MS, 8 * pass->after_ms);
}

void pass_keep(struct pass *pass, const struct finding *open)
{
    if (pass_tuning(pass, open->labels, (struct tuning){0}).off)
        return;
    if (!reader_check_memory(pass->reader, TM_RESERVE(pass->seen, pass->seen_capacity, pass->seen_count + 1)))
        return;
    pass->seen[pass->seen_count] = *open;
    file_seen(pass, pass->seen_count++);
}

static const char *chart_json(struct pass *pass, struct chart chart, int64_t since_ms)
{
    struct tm_json json = {.out = &pass->reader->scratch};
    tm_json_open(&json, '{');
    tm_json_put_text(&json, "query", tm_slice_of(chart.query));
    tm_json_put_text(&json, "name", tm_slice_of(chart.name));
    tm_json_text(tm_json_key(&json, "unit"), chart.unit ? chart.unit : "bytes");
    tm_json_put_time(&json, "start", since_ms - TM_MAX((pass->now_ms - since_ms) / 2, pass->after_ms));
    tm_json_put_number(&json, "limit", chart.limit > 0 ? chart.limit : NAN);
    if (chart.trend[1].time_ms) {
        tm_json_open(tm_json_key(&json, "trend"), '[');
        for (size_t i = 0; i < TM_COUNT(chart.trend); i++) {
            tm_json_open(&json, '[');
            tm_json_time(&json, chart.trend[i].time_ms);
            tm_json_number(&json, round(chart.trend[i].value));
            tm_json_close(&json, ']');
        }
        tm_json_close(&json, ']');
    }
    tm_json_close(&json, '}');
    return reader_take(pass->reader, json.out).ptr;
}

struct chart pass_chart(struct pass *pass, struct question question)
{
    const struct quantity_row *row = &quantity_rows[question.quantity];
    return (struct chart){.query = fleet_expression(pass->fleet, question),
                          .name = row->title,
                          .unit = row->unit == UNIT_EVENTS ? "per_second" : quantity_unit_name(row->unit)};
}

struct tm_slice pass_finding_labels(struct pass *pass, struct tm_slice labels)
{
    subject_lasting_labels(labels, &pass->reader->scratch);
    return reader_take(pass->reader, &pass->reader->scratch);
}

void pass_report(struct pass *pass, struct finding finding, struct chart chart)
{
    struct reader *reader = pass->reader;
    finding.kind = pass->kind;
    finding.labels = reader_copy(reader, finding.labels);
    finding.limit_labels = reader_copy(reader, finding.limit_labels);
    finding.id = finding_id_of(finding.kind, finding.labels);
    finding.evidence = reader_text(reader, "{%s}", reader_take(reader, pass->evidence.out).ptr);
    pass->evidence.after_value = false;
    finding.updated_ms = pass->now_ms;
    if (!isfinite(finding.seconds_to_limit))
        finding.seconds_to_limit = 0;
    finding.chart = chart_json(pass, chart, finding.since_ms);
    pass_keep(pass, &finding);
}

void evidence_whole(struct pass *pass, const char *key, double value)
{
    tm_json_put_number(&pass->evidence, key, round(value));
}

void evidence_number(struct pass *pass, const char *key, double value)
{
    tm_json_put_number(&pass->evidence, key, round(value * 1000) / 1000);
}

void evidence_text(struct pass *pass, const char *key, const char *text)
{
    tm_json_put_text(&pass->evidence, key, tm_slice_of(text));
}

struct tm_text pass_seconds(double seconds)
{
    double unit = seconds >= 600 ? 60 : 1;
    return tm_human_duration(TM_SECONDS(fmin(fmax(round(seconds / unit), 1) * unit, 1e12)));
}

struct tm_text pass_since(const struct pass *pass, int64_t time_ms)
{
    return pass_seconds((double)(pass->now_ms - time_ms) / 1000);
}

struct tm_text pass_deadline(double seconds)
{
    return pass_seconds(seconds >= 600 ? 60 * floor(seconds / 60) : floor(seconds));
}
