#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/terminal.h"

struct analyze_config {
    bool json, strict;
    uint64_t limit_bytes, min_growth_bytes;
    struct table_options table;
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
    TABLE_FLAGS(struct analyze_config),
    {0},
};

static enum tm_status print_json(const struct analysis *analysis, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_json json = {.out = &text};
    tm_json_open(&json, '{');
    analysis_write_json(analysis, &json);
    tm_json_close(&json, '}');
    return terminal_print_json(stdout, &text, err);
}

static int analyze(const struct flags *flags)
{
    const struct analyze_config *config = flags->config;
    struct trend_options options = {.min_growth_bytes = (double)config->min_growth_bytes};
    struct recording recording = {0};
    struct analysis analysis;
    struct tm_error err;

    enum tm_status status = input_read_recording(flags->arguments[0], &config->table, &recording, &err);
    if (status == TM_OK)
        status = analysis_make(&recording, options, (double)config->limit_bytes, &analysis, &err);
    if (status == TM_OK)
        status = config->json ? print_json(&analysis, &err) : analysis_print(&analysis, stdout, &err);
    recording_free(&recording);
    if (status != TM_OK)
        return cli_finish(status, &err);
    enum trend_verdict verdict = analysis.trend.verdict;
    return verdict == TREND_LEAK || (verdict == TREND_INCONCLUSIVE && config->strict) ? CLI_FOUND : CLI_OK;
}

const struct flag_command analyze_command = {
    .name = "analyze",
    .summary = "Say whether a recording of memory shows a leak",
    .description = "Reads a table of times and sizes, massif's output or ms_print's; - is standard input. Needs no "
                   "collector. Exits 0 for steady or inconclusive, 1 for a leak, and 2 for an error.",
    .flags = analyze_flags,
    .config_size = sizeof(struct analyze_config),
    .arguments = "FILE",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = analyze,
};
