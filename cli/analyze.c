#include "cli/assessment_chart.h"
#include "cli/assessment_report.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/terminal.h"

#include <stdlib.h>

struct analyze_config {
    bool json, strict;
    uint64_t limit_bytes, min_growth_bytes;
    int64_t warmup_ms;
    const char *chart;
    struct format_options reading;
};

static const struct flag analyze_flags[] = {
    {.name = "json",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct analyze_config, json),
     .help = "Print JSON for programs instead of text for people."},
    {.name = "strict",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct analyze_config, strict),
     .help = "Exit 1 also when the verdict is inconclusive."},
    {.name = "memory-limit",
     .type = FLAG_SIZE,
     .offset = offsetof(struct analyze_config, limit_bytes),
     .help = "Say when a leak would reach this size."},
    {.name = "min-growth",
     .type = FLAG_SIZE,
     .offset = offsetof(struct analyze_config, min_growth_bytes),
     .help = "Less growth than this is steady."},
    {.name = "warmup",
     .type = FLAG_DURATION,
     .offset = offsetof(struct analyze_config, warmup_ms),
     .help = "Leave this much of the start out of the verdict."},
    CHART_FLAG(struct analyze_config),
    FORMAT_FLAGS(struct analyze_config),
    {0},
};

static enum tm_status print_json(const struct assessment *ranked, size_t count, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_json json = {.out = &text};
    tm_json_open(&json, '{');
    assessment_write_json(&ranked[0], &json);
    if (count > 1) {
        tm_json_open(tm_json_key(&json, "processes"), '[');
        for (size_t i = 0; i < count; i++) {
            tm_json_open(&json, '{');
            assessment_write_json(&ranked[i], &json);
            tm_json_close(&json, '}');
        }
        tm_json_close(&json, ']');
    }
    tm_json_close(&json, '}');
    return terminal_print_json(stdout, &text, err);
}

static enum tm_status report(const struct analyze_config *config, const struct assessment *ranked, size_t count,
                             struct tm_error *err)
{
    if (config->chart)
        TM_TRY(assessment_save_chart(&ranked[0], TM_SLICE(""), config->chart, err));
    if (config->json)
        return print_json(ranked, count, err);
    TM_TRY(assessment_print(&ranked[0], stdout, err));
    return count > 1 ? assessment_print_ranking(ranked, count, stdout, err) : TM_OK;
}

static int analyze(const struct flags *flags)
{
    const struct analyze_config *config = flags->config;
    struct assessment_options options = {.min_growth = (double)config->min_growth_bytes,
                                         .limit_bytes = (double)config->limit_bytes,
                                         .warmup_ms = config->warmup_ms};
    struct recording_set set = {0};
    struct assessment *ranked = NULL;
    struct tm_error err;

    enum tm_status status = input_read_recordings(flags->arguments[0], &config->reading, &set, &err);
    if (status == TM_OK)
        status = assessment_rank(&set, options, &ranked, &err);
    if (status == TM_OK)
        status = report(config, ranked, set.count, &err);
    bool fails = status == TM_OK && assessment_fails(&ranked[0], config->strict);
    free(ranked);
    recording_set_free(&set);
    return fails ? CLI_FOUND : cli_finish(status, &err);
}

const struct flag_command analyze_command = {
    .name = "analyze",
    .summary = "Say whether a recording of memory shows a leak",
    .description = "Reads a table of times and sizes; the output of massif, heaptrack, mprof, psrecord, pidstat, sar, "
                   "top, ps or docker stats; a JVM's or Go's GC log; or a log with labelled sizes. - is standard "
                   "input. Several processes are ranked by growth. Needs no collector. Exits 0 for steady or "
                   "inconclusive, 1 for a leak, and 2 for an error.",
    .flags = analyze_flags,
    .config_size = sizeof(struct analyze_config),
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = analyze,
};
