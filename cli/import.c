/* The whole file is converted before any of it is sent, so that a fault in its last line leaves nothing half loaded. */
#include "analysis/formats/massif.h"
#include "cli/answer.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/import_convert.h"
#include "cli/input.h"
#include "cli/when.h"
#include "common/prom/series.h"
#include "common/text/proc_names.h"
#include "reporter/samples.h"

#include <math.h>

#define SOURCE "tidemark-import"
#define DEFAULT_HOST "imported"

enum { BATCH_BYTES = 2 << 20 };

enum import_format { FORMAT_AUTO, FORMAT_RECORDING, FORMAT_MAPS, FORMAT_CLASSADS, FORMAT_PROMTEXT };

struct import_config {
    struct client_config client;
    struct table_options table;
    enum import_format format;
    const char *host, *program, *metric, *time;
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
     .help = "The host label. Without it, Prometheus text keeps its own, and other files get '" DEFAULT_HOST "'."},
    {.name = "program",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, program),
     .value_name = "NAME",
     .help = "The program label. Without it, a recording or a map gets massif's command or the file's name."},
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
     .fallback = "tidemark_program_anonymous_bytes",
     .help = "The series that a recording becomes."},
    {.name = "time",
     .type = FLAG_TEXT,
     .offset = offsetof(struct import_config, time),
     .value_name = "TIME",
     .fallback = "now",
     .check = when_check,
     .help = "When a file without dates ends: " WHEN_HELP},
    {.name = "format",
     .type = FLAG_CHOICE,
     .offset = offsetof(struct import_config, format),
     .fallback = "auto",
     .choices = "auto|recording|map|classads|prometheus",
     .help = "What the file holds. A recording is a table or massif's output."},
    TABLE_FLAGS(struct import_config),
    CLIENT_FLAGS(struct import_config),
    {0},
};

struct import {
    const struct import_config *config;
    const char *path;
    int64_t time_ms;
    struct tm_buffer file, labels, text;
};

static enum import_format recognise(struct tm_slice text)
{
    if (massif_recognises(text))
        return FORMAT_RECORDING;
    if (convert_recognises_promtext(text))
        return FORMAT_PROMTEXT;
    if (maps_recognises(text))
        return FORMAT_MAPS;
    return convert_recognises_classads(text) ? FORMAT_CLASSADS : FORMAT_RECORDING;
}

static struct tm_slice file_stem(const char *path)
{
    struct tm_slice name = proc_path_basename(tm_slice_of(path)), stem = tm_slice_take_until(&name, '.');
    return stem.len && !tm_slice_is(stem, "-") ? stem : TM_SLICE("unnamed");
}

/* host and program are what holds when no flag names them. */
static enum tm_status pack_labels(struct import *import, const char *host, struct tm_slice program,
                                  struct tm_error *err)
{
    const struct import_config *config = import->config;
    struct series_draft draft = {.count = 0};
    struct label usual[] = {label_of("host", tm_slice_of(config->host ? config->host : host)),
                            label_of("program", config->program ? tm_slice_of(config->program) : program)};
    for (size_t i = 0; i < config->labels.count; i++) {
        struct tm_slice value = tm_slice_of(config->labels.items[i]), name = tm_slice_take_until(&value, '=');
        for (size_t j = 0; j < TM_COUNT(usual); j++)
            usual[j].value.len = tm_slice_equal(usual[j].name, name) ? 0 : usual[j].value.len;
        TM_TRY(series_add(&draft, (struct label){name, value}, err));
    }
    for (size_t j = 0; j < TM_COUNT(usual); j++)
        if (usual[j].value.len)
            TM_TRY(series_add(&draft, usual[j], err));
    return labels_pack(draft.labels, draft.count, &import->labels, err);
}

static enum tm_status import_recording(struct import *import, struct tm_error *err)
{
    struct recording recording = {0};
    enum tm_status status =
        input_parse_recording(tm_buffer_slice(&import->file), &import->config->table, &recording, err);
    if (status == TM_OK)
        status = pack_labels(import, DEFAULT_HOST,
                             recording.program[0] ? tm_slice_of(recording.program) : file_stem(import->path), err);
    if (status == TM_OK)
        status = convert_recording(&recording, import->config->metric, tm_buffer_slice(&import->labels),
                                   import->time_ms, &import->text, err);
    if (status == TM_OK && recording.skipped_rows)
        terminal_line(stderr, "warning: rows without a time or a size were skipped (%zu)", recording.skipped_rows);
    recording_free(&recording);
    return status;
}

static enum tm_status import_maps(struct import *import, struct tm_error *err)
{
    struct maps maps = {0};
    enum tm_status status = maps_read(tm_buffer_slice(&import->file), &maps, err);
    if (status == TM_OK)
        status = pack_labels(import, DEFAULT_HOST, file_stem(import->path), err);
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
    enum import_format format = import->config->format ? import->config->format : recognise(file);
    if (format == FORMAT_RECORDING)
        return import_recording(import, err);
    if (format == FORMAT_MAPS)
        return import_maps(import, err);
    TM_TRY(pack_labels(import, format == FORMAT_CLASSADS ? DEFAULT_HOST : NULL, TM_SLICE(""), err));
    if (format == FORMAT_CLASSADS)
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

static enum tm_status upload(struct client *client, struct tm_slice text, size_t *sent, struct tm_error *err)
{
    enum tm_status status = TM_OK;
    for (struct tm_slice rest = text; rest.len && status == TM_OK;) {
        struct tm_slice batch = tm_slice_take(&rest, BATCH_BYTES);
        batch.len += tm_slice_take_until(&rest, '\n').len;
        status = client_push(client, SOURCE, batch, err);
        *sent += status == TM_OK ? count_samples(batch) : 0;
        terminal_progress("importing", status == TM_OK ? 1 - (double)rest.len / (double)text.len : 1);
    }
    return status == TM_OK || *sent == 0 ? status : tm_wrap(err, status, "stopped after %zu samples", *sent);
}

/* A push succeeds even if its samples are too old to keep; only the source's accounts tell. NULL if there are none, as
 * with a token that may only write. */
static const json_t *read_refusals(struct client *client)
{
    json_t *sources = NULL;
    if (client_get(client, "sources", &sources, NULL) != TM_OK)
        return NULL;
    for (size_t i = 0; i < json_array_size(sources); i++)
        if (tm_slice_is(answer_slice(json_object_get(json_array_get(sources, i), "source")), SOURCE))
            return json_object_get(json_array_get(sources, i), "refused_by_reason");
    return NULL;
}

static enum tm_status check_refusals(const json_t *before, const json_t *after, size_t sent, struct tm_error *err)
{
    const char *reason;
    json_t *count;
    json_object_foreach((json_t *)after, reason, count)
    {
        double refused = json_number_value(count) - fmax(answer_number(before, reason), 0);
        if (refused > 0 && strcmp(reason, "duplicate") != 0)
            return tm_fail(
                err, TM_LIMIT,
                "the collector skipped %.0f of %zu samples (%s) and stored the rest; see its --retention and "
                "--source-series, and the file's times",
                refused, sent, reason);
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

    size_t sent = 0;
    const json_t *before = read_refusals(client);
    TM_TRY(upload(client, tm_buffer_slice(&import->text), &sent, err));
    TM_TRY(check_refusals(before, read_refusals(client), sent, err));
    if (import->config->client.json)
        printf("{\"samples\":%zu}\n", sent);
    else
        terminal_line(stdout, "Imported %zu sample%s from %s.", sent, sent == 1 ? "" : "s", input_name(import->path));
    return TM_OK;
}

static enum tm_status import_file(struct client *client, const struct flags *flags, struct tm_error *err)
{
    struct import import = {.config = flags->config, .path = flags->arguments[0]};
    enum tm_status status = load(client, &import, err);
    tm_buffer_free(&import.file);
    tm_buffer_free(&import.labels);
    tm_buffer_free(&import.text);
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
        "Reads a table, massif's or ms_print's output, pmap or smaps, Prometheus text, OpenMetrics, or the "
        "ClassAds of an HTCondor collector; - is standard input. Nothing is sent unless all of it can be read.",
    .flags = import_flags,
    .config_size = sizeof(struct import_config),
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run_import,
};
