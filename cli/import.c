/* The whole file is converted before any of it is sent, so that a fault in its last line leaves nothing half loaded. */
#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/import_convert.h"
#include "cli/input.h"
#include "cli/when.h"
#include "common/prom/series.h"
#include "common/text/proc_names.h"
#include "model/series.h"
#include "reporter/samples.h"

#include "model/labels.h"
#include <inttypes.h>

#define SOURCE "tidemark-import"
#define DEFAULT_HOST "imported"
#define SAME_TIME "same_time"

enum { BATCH_BYTES = 2 << 20 };

enum import_format { IMPORT_AUTO, IMPORT_RECORDING, IMPORT_MAPS, IMPORT_CLASSADS, IMPORT_PROMTEXT };

struct import_config {
    struct client_config client;
    struct format_options reading;
    enum import_format format;
    const char *host, *program, *metric, *time;
    bool has_time;
    struct flag_list labels;
};

static enum tm_status check_label(const char *value, struct tm_error *err)
{
    size_t length = promtext_plain_name_length(tm_slice_of(value), false);
    return length && value[length] == '=' ? TM_OK : tm_fail(err, TM_INVALID, "\"%s\" is not NAME=VALUE", value);
}

static const struct flag import_flags[] = {
    {.name = "host",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, host),
     .value_name = "NAME",
     .help = "The host label, for series that have none of their own. Without it, all but Prometheus text get "
             "'" DEFAULT_HOST "'."},
    {.name = "program",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, program),
     .value_name = "NAME",
     .help = "The program label. Without it, a recording or a map gets the name that it states, or the file's."},
    {.name = "label",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, labels),
     .repeatable = true,
     .value_name = "NAME=VALUE",
     .check = check_label,
     .help = "Another label for every series, such as version=1.2."},
    {.name = "metric",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, metric),
     .value_name = "NAME",
     .help = "The series that a recording becomes, instead of that of a program's anonymous memory."},
    {.name = "time",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, time),
     .value_name = "TIME",
     .fallback = "now",
     .check = when_check,
     .given_offset = offsetof(struct import_config, has_time),
     .help = "When a file ends, if it has no dates or they are in doubt: " WHEN_HELP},
    {.name = "format",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct import_config, format),
     .fallback = "auto",
     .choices = "auto|recording|map|classads|prometheus",
     .help = "What the file holds. A recording is whatever analyze reads."},
    FORMAT_FLAGS(struct import_config),
    CLIENT_FLAGS(struct import_config),
    {0},
};

struct import {
    const struct import_config *config;
    const char *path;
    int64_t time_ms;
    struct tm_buffer file, labels, text;
    struct tm_map series; /* the labels of each recording so far */
    size_t same_time;     /* samples left out, since an earlier row has their time */
};

static enum import_format recognise(struct tm_slice text, const struct format_options *options)
{
    if (formats_is_specific(formats_recognise(text, options)))
        return IMPORT_RECORDING;
    if (convert_recognises_promtext(text))
        return IMPORT_PROMTEXT;
    if (input_is_map(text))
        return IMPORT_MAPS;
    return convert_recognises_classads(text) ? IMPORT_CLASSADS : IMPORT_RECORDING;
}

static struct tm_slice file_stem(const char *path)
{
    struct tm_slice name = proc_path_basename(tm_slice_of(path)), stem = tm_slice_take_until(&name, '.');
    return stem.len && !tm_slice_is(stem, "-") ? stem : TM_SLICE("unnamed");
}

/* host, program and pid are what holds when no flag names them. */
static enum tm_status pack_labels(struct import *import, const char *host, struct tm_slice program, const char *pid,
                                  struct tm_error *err)
{
    const struct import_config *config = import->config;
    struct series_draft draft = {.count = 0};
    struct label usual[] = {label_of(LABEL_HOST, tm_slice_of(config->host ? config->host : host)),
                            label_of(LABEL_PROGRAM, config->program ? tm_slice_of(config->program) : program),
                            label_of(LABEL_PID, tm_slice_of(pid))};
    for (size_t i = 0; i < config->labels.count; i++) {
        struct tm_slice value = tm_slice_of(config->labels.items[i]), name = tm_slice_take_until(&value, '=');
        for (size_t j = 0; j < TM_COUNT(usual); j++)
            usual[j].value.len = tm_slice_equal(usual[j].name, name) ? 0 : usual[j].value.len;
        TM_TRY(series_add(&draft, (struct label){name, value}, err));
    }
    for (size_t j = 0; j < TM_COUNT(usual); j++)
        if (usual[j].value.len)
            TM_TRY(series_add(&draft, usual[j], err));
    tm_buffer_clear(&import->labels);
    return labels_pack(draft.labels, draft.count, &import->labels, err);
}

/* Elapsed times are placed so that the file's last is --time. */
static int64_t shift_of(const struct import *import, const struct recording_set *set)
{
    int64_t last = INT64_MIN;
    for (size_t i = 0; i < set->count; i++)
        last = TM_MAX(last, set->items[i].times[set->items[i].count - 1]);
    return set->items[0].source.axis == AXIS_UNIX_MS ? 0 : import->time_ms - last;
}

static enum tm_status convert_recordings(struct import *import, const struct recording_set *set, struct tm_error *err)
{
    const struct recording_source *source = &set->items[0].source;
    if (source->unit == UNIT_DOUBTFUL)
        return tm_fail(err, TM_INVALID,
                       "the sizes have no unit, and ps and top count KiB: give --unit KiB or --unit B");
    if (source->date_doubt && !import->config->has_time)
        return tm_fail(err, TM_INVALID, "%s: give --time for its last sample, such as 2025-03-09T14:30:00+01:00",
                       source->date_doubt);
    if (set->count > 1 && !set->items[0].program[0] && !set->items[0].pid[0])
        return tm_fail(err, TM_INVALID, "it holds %zu runs, whose times overlap: import each from its own file",
                       set->count);
    const char *metric = import->config->metric ? import->config->metric : metric_rows[METRIC_PROGRAM_ANONYMOUS].name;
    int64_t shift_ms = shift_of(import, set);
    for (const struct recording *recording = set->items; recording < set->items + set->count; recording++) {
        struct tm_slice program = recording->program[0] ? tm_slice_of(recording->program) : file_stem(import->path);
        TM_TRY(pack_labels(import, DEFAULT_HOST, program, set->count > 1 ? recording->pid : NULL, err));
        size_t known = import->series.count, number = tm_map_add(&import->series, tm_buffer_slice(&import->labels));
        if (number == TM_MAP_NONE)
            return tm_fail_memory(err);
        if (number < known)
            return tm_fail(err, TM_INVALID, "%s would mix its %zu programs: choose one with --where",
                           import->config->program ? "--program" : "the labels", set->count);
        TM_TRY(convert_recording(recording, metric, tm_buffer_slice(&import->labels), shift_ms, &import->text,
                                 &import->same_time, err));
    }
    if (source->unit == UNIT_ASSUMED)
        terminal_line(stderr, "warning: the sizes have no unit, and were taken as bytes (see --unit)");
    if (source->skipped_rows)
        terminal_line(stderr, "warning: rows without a time or a size were skipped (%zu)", source->skipped_rows);
    return TM_OK;
}

static enum tm_status import_recording(struct import *import, struct tm_error *err)
{
    struct recording_set set = {0};
    enum tm_status status = formats_read(tm_buffer_slice(&import->file), &import->config->reading, &set, err);
    if (status == TM_OK)
        status = convert_recordings(import, &set, err);
    recording_set_free(&set);
    return status;
}

static enum tm_status import_maps(struct import *import, struct tm_error *err)
{
    struct maps maps = {0};
    enum tm_status status = maps_read(tm_buffer_slice(&import->file), &maps, err);
    if (status == TM_OK)
        status = pack_labels(import, DEFAULT_HOST, file_stem(import->path), NULL, err);
    if (status == TM_OK)
        convert_maps(&maps, tm_buffer_slice(&import->labels), import->time_ms, &import->text);
    if (status == TM_OK && !maps.has[MAPS_PRIVATE])
        terminal_line(stderr, "warning: the file has no Private_Dirty, so its %s sizes stand in for private memory",
                      maps_measure_name(maps_common_measure(&maps, &maps)));
    maps_free(&maps);
    return status;
}

static enum tm_status convert(struct import *import, struct tm_error *err)
{
    struct tm_slice file = tm_buffer_slice(&import->file);
    enum import_format format =
        import->config->format ? import->config->format : recognise(file, &import->config->reading);
    if (format == IMPORT_RECORDING)
        return import_recording(import, err);
    if (format == IMPORT_MAPS)
        return import_maps(import, err);
    TM_TRY(pack_labels(import, format == IMPORT_CLASSADS ? DEFAULT_HOST : NULL, TM_SLICE(""), NULL, err));
    if (format == IMPORT_CLASSADS)
        return convert_classads(file, tm_buffer_slice(&import->labels), import->time_ms, &import->text, err);
    return convert_promtext(file, tm_buffer_slice(&import->labels), import->time_ms, &import->text, err);
}

static size_t count_samples(struct tm_slice text)
{
    size_t count = 0;
    for (struct tm_slice line; tm_slice_take_line(&text, &line);)
        count += line.len && line.ptr[0] != '#';
    return count;
}

/* What became of the samples, by the collector's own account. */
struct import_tally {
    uint64_t sent, stored;
    bool is_uncounted; /* a reply lacked the count, as behind a proxy that drops headers */
    json_t *skipped;   /* a count for each reason */
};

static enum tm_status count_reply(struct client *client, struct import_tally *tally, struct tm_error *err)
{
    struct tm_slice stored = tm_slice_of(client_header(client, "X-Tidemark-Stored"));
    struct tm_slice skipped = tm_slice_of(client_header(client, "X-Tidemark-Skipped"));
    uint64_t count;
    if (tm_slice_take_u64(&stored, &count))
        tally->stored += count;
    else
        tally->is_uncounted = true;
    for (struct tm_slice pair; (pair = tm_slice_take_word(&skipped)).len;) {
        struct tm_slice reason = tm_slice_take_until(&pair, '=');
        json_int_t before = json_integer_value(json_object_getn(tally->skipped, reason.ptr, reason.len));
        if (tm_slice_take_u64(&pair, &count) &&
            json_object_setn_new(tally->skipped, reason.ptr, reason.len, json_integer(before + (json_int_t)count)) != 0)
            return tm_fail_memory(err);
    }
    return TM_OK;
}

static enum tm_status upload(struct client *client, struct tm_slice text, struct import_tally *tally,
                             struct tm_error *err)
{
    enum tm_status status = TM_OK;
    for (struct tm_slice rest = text; rest.len && status == TM_OK;) {
        struct tm_slice batch = tm_slice_take(&rest, BATCH_BYTES);
        batch.len += tm_slice_take_until(&rest, '\n').len;
        status = client_push(client, SOURCE, batch, err);
        if (status == TM_OK)
            status = count_reply(client, tally, err);
        tally->sent += status == TM_OK ? count_samples(batch) : 0;
        terminal_progress("importing", status == TM_OK ? 1 - (double)rest.len / (double)text.len : 1);
    }
    if (status == TM_OK || tally->sent == 0)
        return status;
    return tm_wrap(err, status, "stopped after storing %" PRIu64 " samples", tally->stored);
}

static const char *describe_reason(const char *reason)
{
    if (strcmp(reason, SAME_TIME) == 0)
        return "an earlier row has the same time";
    return strcmp(reason, "duplicate") == 0 ? "already stored" : reason;
}

static enum tm_status print_tally(const struct import *import, const struct import_tally *tally, struct tm_error *err)
{
    if (tally->is_uncounted) {
        terminal_line(stderr, "warning: the collector did not say how many samples it stored");
        printf(import->config->client.json ? "{\"sent\":%" PRIu64 "}\n" : "Sent %" PRIu64 " samples.\n", tally->sent);
        return TM_OK;
    }
    bool is_whole = json_object_size(tally->skipped) == 0;
    if (import->config->client.json) {
        json_t *summary =
            json_pack("{sI sO*}", "samples", (json_int_t)tally->stored, "skipped", is_whole ? NULL : tally->skipped);
        enum tm_status status = summary ? answer_print(summary, err) : tm_fail_memory(err);
        json_decref(summary);
        return status;
    }
    terminal_line(stdout, "Imported %" PRIu64 " sample%s from %s.", tally->stored, tally->stored == 1 ? "" : "s",
                  input_name(import->path));
    const char *reason;
    json_t *count;
    json_object_foreach(tally->skipped, reason, count) terminal_line(
        stdout, "Left out %" JSON_INTEGER_FORMAT ": %s.", json_integer_value(count), describe_reason(reason));
    return TM_OK;
}

/* A repeat is there already, and a sample that is coalesced or shares its time has a near neighbour that is. All else
 * is a loss. */
static enum tm_status check_losses(const struct import_tally *tally, struct tm_error *err)
{
    const char *reason;
    json_t *count;
    json_object_foreach(tally->skipped, reason, count)
    {
        if (strcmp(reason, "duplicate") != 0 && strcmp(reason, "coalesced") != 0 && strcmp(reason, SAME_TIME) != 0)
            return tm_fail(err, TM_LIMIT,
                           "the collector skipped %" JSON_INTEGER_FORMAT " of %" PRIu64
                           " samples (%s); see its --retention and --source-series, and the file's times",
                           json_integer_value(count), tally->sent, reason);
    }
    return TM_OK;
}

static enum tm_status load(struct client *client, struct import *import, struct tm_error *err)
{
    TM_TRY(when_parse(import->config->time, &import->time_ms, err));
    TM_TRY(input_read(import->path, &import->file, err));
    enum tm_status status = convert(import, err);
    if (status == TM_OK && import->text.failed)
        status = tm_fail_memory(err);
    if (status == TM_OK && count_samples(tm_buffer_slice(&import->text)) == 0)
        status = tm_fail(err, TM_INVALID, "there are no samples");
    if (status != TM_OK)
        return tm_wrap(err, status, "%s", input_name(import->path));

    struct import_tally tally = {
        .skipped = import->same_time ? json_pack("{sI}", SAME_TIME, (json_int_t)import->same_time) : json_object()};
    status = tally.skipped ? upload(client, tm_buffer_slice(&import->text), &tally, err) : tm_fail_memory(err);
    if (status == TM_OK)
        status = print_tally(import, &tally, err);
    if (status == TM_OK)
        status = check_losses(&tally, err);
    json_decref(tally.skipped);
    return status;
}

static enum tm_status import_file(struct client *client, const struct flags *flags, struct tm_error *err)
{
    struct import import = {.config = flags->config, .path = flags->arguments[0]};
    enum tm_status status = load(client, &import, err);
    tm_buffer_free(&import.file);
    tm_buffer_free(&import.labels);
    tm_buffer_free(&import.text);
    tm_map_free(&import.series);
    return status;
}

static int run_import(const struct flags *flags)
{
    const struct import_config *config = flags->config;
    return client_run(&config->client, flags, import_file);
}

const struct flag_command import_command = {
    .name = "import",
    .summary = "Load a file into a collector",
    .description =
        "Reads whatever analyze does, pmap or smaps, Prometheus text, OpenMetrics, or the "
        "ClassAds of an HTCondor collector; - is standard input. Nothing is sent unless all of it can be read.",
    .flags = import_flags,
    .config_size = sizeof(struct import_config),
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run_import,
};
