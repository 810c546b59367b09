#include "cli/import_convert.h"

#include "common/prom/promtext.h"
#include "common/text/number.h"
#include "common/text/units.h"
#include "model/series.h"
#include "reporter/probes/classad.h"
#include "reporter/sources/htcondor.h"

#include "model/labels.h"
#include <ctype.h>
#include <math.h>

enum { MAX_AD_SERIES = 10000, DEFAULT_RECENT_SECONDS = 1200, RECENT_STEPS = 20, SIGNATURE_LINES = 20 };

static void set_label(struct tm_buffer *packed, struct label label)
{
    struct tm_buffer changed = {.failed = packed->failed};
    labels_set(tm_buffer_slice(packed), label, &changed);
    tm_buffer_free(packed);
    *packed = changed;
}

/* `extra` may be empty. */
static void write_series(struct tm_buffer *out, const char *metric, struct tm_slice labels, struct label extra)
{
    struct tm_buffer packed = {0};
    labels_set(labels, label_of(LABEL_METRIC_NAME, tm_slice_of(metric)), &packed);
    if (extra.name.len)
        set_label(&packed, extra);
    out->failed |= packed.failed;
    if (!packed.failed)
        promtext_write_series(out, tm_buffer_slice(&packed));
    tm_buffer_free(&packed);
}

enum tm_status convert_recording(const struct recording *recording, const char *metric, struct tm_slice labels,
                                 int64_t shift_ms, struct tm_buffer *out, size_t *same_time, struct tm_error *err)
{
    if (!recording_has_clock(recording))
        return tm_fail(err, TM_INVALID, "its times do not count time; %s",
                       recording->source.axis == AXIS_STEPS ? "give --step" : "run massif with --time-unit=ms");
    struct tm_buffer series = {0};
    write_series(&series, metric, labels, (struct label){0});
    for (size_t i = 0; i < recording->count; i++) {
        if (i > 0 && recording->times[i] == recording->times[i - 1]) {
            ++*same_time;
            continue;
        }
        tm_buffer_add_slice(out, tm_buffer_slice(&series));
        promtext_write_value(out, recording->bytes[i], recording->times[i] + shift_ms);
    }
    out->failed |= series.failed;
    tm_buffer_free(&series);
    return TM_OK;
}

void convert_maps(const struct maps *maps, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out)
{
    enum maps_measure measure = maps_common_measure(maps, maps);
    write_series(out, metric_rows[METRIC_PROGRAM_PROCESSES].name, labels, (struct label){0});
    promtext_write_value(out, 1, time_ms);
    write_series(out, metric_rows[METRIC_PROGRAM_PRIVATE].name, labels, (struct label){0});
    promtext_write_value(out, maps->total.bytes[measure], time_ms);
    for (size_t i = 0; i < maps->names.count; i++) {
        if (maps->sizes[i].bytes[measure] > 0) {
            write_series(out, metric_rows[METRIC_MAPPING_PRIVATE].name, labels,
                         label_of(LABEL_MAPPING, maps->names.keys[i]));
            promtext_write_value(out, maps->sizes[i].bytes[measure], time_ms);
        }
    }
}

bool convert_recognises_classads(struct tm_slice text)
{
    struct tm_slice line;
    while (tm_slice_take_line(&text, &line)) {
        struct tm_slice name = tm_slice_trim(tm_slice_take_until(&line, '='));
        if (line.len && !tm_slice_contains(name, "{") &&
            (tm_slice_is_ignoring_case(name, "MyType") || tm_slice_contains(name, "UpdatesTotal")))
            return true;
    }
    return false;
}

/* An excerpt may hold only the counts of the recent window. They become counters that rise evenly across it. */
static void write_recent_counts(struct tm_slice ad, struct samples *samples, struct tm_slice pool, int64_t end_ms,
                                struct tm_buffer *out)
{
    double seconds, count;
    if (!classad_get_number(ad, "RecentStatsLifetime", &seconds) || !(seconds >= 1 && seconds < 1e9))
        seconds = DEFAULT_RECENT_SECONDS;
    for (int step = 0; step <= RECENT_STEPS; step++) {
        struct tm_slice rest = ad;
        samples_clear(samples);
        for (struct classad_attribute attribute; classad_take_attribute(&rest, &attribute);) {
            if (!tm_slice_take_prefix(&attribute.name, "RecentUpdatesTotal_") ||
                !tm_parse_double(attribute.value, &count))
                continue;
            SAMPLES_LABEL(samples, label_of(LABEL_DAEMON, TM_SLICE("condor_collector")), label_of("pool", pool),
                          label_of(LABEL_TYPE, attribute.name));
            samples_add(samples, METRIC_UPDATES, round(count * step / RECENT_STEPS));
        }
        samples_write(samples, end_ms - (int64_t)(seconds * 1000) * (RECENT_STEPS - step) / RECENT_STEPS, out);
    }
}

static bool has_true_counters(struct tm_slice ad)
{
    for (struct classad_attribute attribute; classad_take_attribute(&ad, &attribute);)
        if (tm_slice_starts_with(attribute.name, "UpdatesTotal_"))
            return true;
    return false;
}

enum tm_status convert_classads(struct tm_slice text, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out,
                                struct tm_error *err)
{
    struct samples *samples = samples_new(labels, MAX_AD_SERIES);
    if (!samples)
        return tm_fail_memory(err);
    for (struct tm_slice ad; classad_take(&text, &ad);) {
        struct tm_slice type = classad_get(ad, "MyType"), pool = classad_get(ad, "Machine");
        if (type.len && !tm_slice_is_ignoring_case(type, "Collector"))
            continue;
        int64_t ad_ms;
        if (tm_parse_time(classad_get(ad, "StatsLastUpdateTime"), &ad_ms, NULL) != TM_OK)
            ad_ms = time_ms;
        samples_clear(samples);
        htcondor_add_collector_ad(samples, pool, ad);
        samples_write(samples, ad_ms, out);
        if (!has_true_counters(ad))
            write_recent_counts(ad, samples, pool, ad_ms, out);
        out->failed |= samples_failed(samples);
    }
    samples_free(samples);
    if (out->len == 0 && !out->failed)
        return tm_fail(err, TM_INVALID, "no ad has a collector's update counts; use `condor_status -collector -long`");
    return TM_OK;
}

/* Loosely, so that a fault in it is named as one of Prometheus text. */
static bool looks_like_sample(struct tm_slice line)
{
    double value;
    bool named = tm_slice_take(&line, promtext_plain_name_length(line, true)).len > 0;
    if (tm_slice_starts_with(line, "{")) /* the name may be inside the braces, but JSON has no value after them */
        return named || (tm_slice_contains(line, "}") && isalnum((unsigned char)line.ptr[line.len - 1]));
    bool valued = line.len && isblank((unsigned char)line.ptr[0]) && tm_parse_double(tm_slice_take_word(&line), &value);
    return named && valued && (line.len == 0 || tm_parse_double(tm_slice_trim(line), &value));
}

/* One line is not enough, since a title such as "Run 12" is a sample too. */
bool convert_recognises_promtext(struct tm_slice text)
{
    size_t lines = 0, samples = 0;
    for (struct tm_slice line; lines < SIGNATURE_LINES && tm_slice_take_line(&text, &line);) {
        line = tm_slice_trim(line);
        if (tm_slice_starts_with(line, "# TYPE ") || tm_slice_starts_with(line, "# HELP "))
            return true;
        if (line.len == 0 || line.ptr[0] == '#')
            continue;
        lines++;
        samples += looks_like_sample(line);
        if (samples == 0)
            return false;
    }
    return samples > 0 && 2 * samples >= lines;
}

static enum tm_status rewrite_line(const struct promtext_line *line, struct tm_slice labels, int64_t time_ms,
                                   struct tm_buffer *scratch, struct tm_buffer *out, struct tm_error *err)
{
    tm_buffer_clear(scratch);
    if (line->kind != PROMTEXT_SAMPLE && line->kind != PROMTEXT_STALE) {
        if (line->kind != PROMTEXT_UNIT && promtext_plain_name_length(line->name, true) == line->name.len) {
            bool is_type = line->kind == PROMTEXT_TYPE;
            struct tm_slice text = is_type ? tm_slice_of(promtext_type_name(line->type)) : line->text;
            tm_buffer_printf(out, "# %s %.*s %.*s\n", is_type ? "TYPE" : "HELP", TM_SLICE_ARG(line->name),
                             TM_SLICE_ARG(text));
        }
        return TM_OK;
    }
    TM_TRY(promtext_labels(line->series, scratch, err));
    for (struct label label; labels_next(&labels, &label);)
        if (labels_get(tm_buffer_slice(scratch), label.name).len == 0)
            set_label(scratch, label);
    if (scratch->failed)
        return tm_fail_memory(err);
    if (line->kind == PROMTEXT_STALE)
        promtext_write_stale(out, tm_buffer_slice(scratch), line->has_time ? line->time_ms : time_ms);
    else
        promtext_write_sample(out, tm_buffer_slice(scratch), line->value, line->has_time ? line->time_ms : time_ms);
    return TM_OK;
}

enum tm_status convert_promtext(struct tm_slice text, struct tm_slice labels, int64_t time_ms, struct tm_buffer *out,
                                struct tm_error *err)
{
    struct promtext_reader reader = promtext_reader_of(text, promtext_format_of(TM_SLICE(""), text));
    struct promtext_line line;
    struct tm_buffer scratch = {0};
    enum tm_status status;
    while ((status = promtext_next(&reader, &line, err)) == TM_OK) {
        status = rewrite_line(&line, labels, time_ms, &scratch, out, err);
        if (status != TM_OK) {
            tm_error_prepend(err, "line %zu", reader.line_number);
            break;
        }
    }
    tm_buffer_free(&scratch);
    return status == TM_NOT_FOUND ? TM_OK : status;
}
