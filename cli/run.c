/* The `run` command: samples a job's process tree until it ends, and judges what it held. */
#include "cli/assessment_chart.h"
#include "cli/assessment_report.h"
#include "cli/commands.h"
#include "cli/job_report.h"
#include "common/base/clock.h"
#include "why/runtime/jvm_attach.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_CHECK_GAP_MS = 250, LEAST_COLLECTION_GAP_MS = 500, SHORTEST_LOOK_MS = 4000, LONGEST_LOOK_MS = 30000 };
enum { AMPLE_SAMPLES = 100, AMPLE_COLLECTIONS = 20, SUSPECT_HEAP_RISES = 4 };

struct run_config {
    bool fail_on_leak, strict, exact, passive, json;
    int64_t interval_ms, warmup_ms, duration_ms;
    uint64_t pid, min_growth_bytes, max_peak_bytes;
    const char *output, *chart;
};

static const struct flag run_flags[] = {
    {.name = "fail-on-leak",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, fail_on_leak),
     .help = "Exit 1 if the job succeeds but leaks. A JVM in it is asked for a full collection now and then."},
    {.name = "strict",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, strict),
     .help = "Exit 1 if the job succeeds but leaks, or the verdict is inconclusive."},
    {.name = "max-peak",
     .type = FLAG_SIZE,
     .offset = offsetof(struct run_config, max_peak_bytes),
     .help = "Exit 1 if the job succeeds but its memory was ever larger."},
    {.name = "warmup",
     .type = FLAG_DURATION,
     .offset = offsetof(struct run_config, warmup_ms),
     .help = "Leave this much of the start out of the verdict."},
    {.name = "pid",
     .type = FLAG_COUNT,
     .offset = offsetof(struct run_config, pid),
     .value_name = "PID",
     .minimum = "1",
     .maximum = "4194304",
     .help = "Record this process and its children instead: while the command runs, or else until it ends."},
    {.name = "for",
     .type = FLAG_DURATION,
     .offset = offsetof(struct run_config, duration_ms),
     .help = "With --pid and no command, stop after this long."},
    {.name = "exact",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, exact),
     .help = "Allow what pauses the process: why's exact methods and, with --pid, a JVM's full collections."},
    {.name = "passive",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, passive),
     .help = "Only read /proc: look for no site, and ask no JVM to collect."},
    {.name = "interval",
     .type = FLAG_DURATION,
     .offset = offsetof(struct run_config, interval_ms),
     .fallback = "50ms",
     .minimum = "1ms",
     .help = "The least time between samples. It grows for long jobs and on crowded hosts."},
    {.name = "min-growth",
     .type = FLAG_SIZE,
     .offset = offsetof(struct run_config, min_growth_bytes),
     .fallback = "256KiB",
     .help = "Less growth than this is steady."},
    {.name = "output",
     .letter = 'o',
     .type = FLAG_PATH,
     .offset = offsetof(struct run_config, output),
     .help = "Also save the samples as CSV, for analyze or import."},
    CHART_FLAG(struct run_config),
    {.name = "json",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, json),
     .help = "Print JSON for programs instead of text for people."},
    {0},
};

struct job_watch {
    const struct run_config *config;
    struct job job;
    struct process_tree tree;
    struct job_record record;
    struct site_finder finder;
    struct tree_member suspect; /* whom the finder last looked into */
    bool is_alive;

    /* As ages of the job. */
    int64_t next_check_ms, next_attempt_ms, next_collection_ms;
};

static enum tm_status judge(const struct job_watch *watch, struct job_verdict *out, struct tm_error *err)
{
    struct assessment_options options = {.min_growth = (double)watch->config->min_growth_bytes,
                                         .warmup_ms = watch->config->warmup_ms};
    return job_record_judge(&watch->record, options, out, err);
}

static bool leaks_memory(const struct job_verdict *verdict)
{
    const struct assessment *worst = &verdict->measures[0].assessment;
    return verdict->count && worst->trend.verdict == TREND_LEAK && !worst->recording->source.counted;
}

/* Collections are few, so the verdict on a heap may come too late to look for the site. */
static bool heap_keeps_rising(const struct job_watch *watch)
{
    const struct recording *heap = &watch->record.recordings[TREE_HEAP];
    size_t rises = 0;
    while (rises + 1 < heap->count && rises < SUSPECT_HEAP_RISES &&
           heap->bytes[heap->count - rises - 1] > 1.02 * heap->bytes[heap->count - rises - 2])
        rises++;
    return watch->record.collections && rises == SUSPECT_HEAP_RISES;
}

/* A job that does not grow is left alone. One that does is looked into again each time its age has doubled, and at once
 * when another process is to blame or growth begins anew. */
static void steer_site_finder(struct job_watch *watch, int64_t age_ms, const struct tree_sample *sample)
{
    struct tree_member grower = sample->grower;
    struct job_verdict verdict;
    if (age_ms < watch->next_check_ms || judge(watch, &verdict, NULL) != TM_OK || verdict.count == 0)
        return;
    watch->next_check_ms = age_ms + TM_MAX(age_ms / 100, LEAST_CHECK_GAP_MS);
    bool is_other = grower.pid != watch->suspect.pid || grower.layout != watch->suspect.layout;
    if (is_other || verdict.measures[0].assessment.trend.verdict == TREND_STEADY) {
        site_finder_stop(&watch->finder);
        watch->next_attempt_ms = 0;
    }
    bool is_suspect = leaks_memory(&verdict) || heap_keeps_rising(watch);
    if (is_suspect && age_ms >= watch->next_attempt_ms && site_finder_is_idle(&watch->finder)) {
        /* A JVM that we pause anyway may as well count its objects, which needs little time. */
        bool counts = watch->record.collections && grower.pid == sample->fullest_jvm;
        int64_t duration_ms = TM_MIN(counts ? age_ms / 2 : TM_MAX(age_ms, SHORTEST_LOOK_MS), LONGEST_LOOK_MS);
        site_finder_start(&watch->finder, grower.pid, duration_ms, counts || watch->config->exact);
        watch->suspect = grower;
        watch->next_attempt_ms = 2 * age_ms;
    }
}

/* Between full collections, a healthy heap rises with old garbage just as a leaking one does, and a roomy one shows
 * nothing at all. So a JVM is asked for one now and then, for the same shares of the time as sampling. */
static void collect_heap(struct job_watch *watch, int64_t age_ms, int32_t jvm)
{
    if (!jvm)
        watch->next_collection_ms = TM_MAX(watch->next_collection_ms, age_ms + LEAST_COLLECTION_GAP_MS);
    if (age_ms < watch->next_collection_ms)
        return;
    int64_t start_ms = tm_monotonic_ms(NULL);
    bool collected = jvm_attach_collect(jvm, NULL) == TM_OK;
    int64_t pause_ms = tm_monotonic_ms(NULL) - start_ms;
    unsigned done = watch->record.collections;
    /* The first request also waits for the JVM to start its listener. */
    int64_t rest_ms = done == 0 ? 0 : pause_ms * (done < AMPLE_COLLECTIONS ? 4 : 20);
    watch->next_collection_ms = age_ms + TM_MAX(TM_MAX(rest_ms, age_ms / 20), LEAST_COLLECTION_GAP_MS);
    if (!collected)
        watch->next_collection_ms = 8 * (age_ms + pause_ms);
    watch->record.collections += collected;
    watch->record.just_collected = collected;
}

/* Sampling takes at most a twentieth of a core, or a quarter until there is enough to judge. A job of weeks takes about
 * 100,000 samples. */
static void record(struct job_watch *watch)
{
    const struct run_config *config = watch->config;
    int64_t start_ms = tm_monotonic_ms(NULL), wall_ms = tm_wall_ms(NULL);
    int64_t last_age_ms = config->duration_ms ? config->duration_ms : INT64_MAX;
    /* A pause is for a test that we started, or for one who asks for it. */
    bool may_collect =
        !config->passive && (config->exact || (!config->pid && (config->fail_on_leak || config->strict)));
    watch->next_collection_ms = LEAST_COLLECTION_GAP_MS;
    while (!watch->job.ended) {
        int64_t age_ms = tm_monotonic_ms(NULL) - start_ms, cpu_ns = tm_thread_cpu_ns();
        struct tree_sample sample;
        watch->is_alive = process_tree_sample(&watch->tree, &sample);
        if (watch->is_alive)
            job_record_add(&watch->record, wall_ms + age_ms, &sample);
        if (!watch->job.child && (!watch->is_alive || age_ms >= last_age_ms))
            break;
        if (watch->is_alive && !config->passive)
            steer_site_finder(watch, age_ms, &sample);
        if (may_collect)
            collect_heap(watch, age_ms, sample.fullest_jvm);
        int64_t cost_ms = (tm_thread_cpu_ns() - cpu_ns) / 1000000;
        int64_t rest_ms = cost_ms * (watch->record.recordings[TREE_ANONYMOUS].count < AMPLE_SAMPLES ? 4 : 20);
        int64_t pause_ms = TM_MAX(TM_MAX(config->interval_ms, rest_ms), age_ms / 10000);
        job_wait(&watch->job, start_ms + TM_MIN(age_ms + pause_ms, last_age_ms));
    }
    site_finder_stop(&watch->finder);
}

/* *fails says whether a check that was asked for has failed. */
static enum tm_status conclude(const struct job_watch *watch, FILE *output, bool *fails, struct tm_error *err)
{
    const struct run_config *config = watch->config;
    struct job_report report = {.job = &watch->job,
                                .record = &watch->record,
                                .max_peak_bytes = (double)config->max_peak_bytes,
                                .outlived_process = config->pid && watch->job.child && !watch->is_alive};
    TM_TRY(judge(watch, &report.verdict, err));
    if (leaks_memory(&report.verdict) && !config->passive)
        report.finder = &watch->finder;
    bool verdict_fails = report.verdict.count ? assessment_fails(&report.verdict.measures[0].assessment, config->strict)
                                              : config->strict;
    *fails = job_report_is_over_peak(&report) || (verdict_fails && (config->fail_on_leak || config->strict));

    TM_TRY(config->json ? job_report_print_json(&report, stderr, err) : job_report_print(&report, stderr, err));
    if (output)
        TM_TRY(job_report_save_samples(&report, output, config->output, err));
    return config->chart ? job_report_save_chart(&report, config->chart, err) : TM_OK;
}

/* A file that cannot be written should fail now, and not after hours. What it holds stays, in case the job cannot
 * start. */
static enum tm_status create(const char *path, FILE **out, struct tm_error *err)
{
    *out = path ? fopen(path, "ae") : NULL;
    return *out || !path ? TM_OK : tm_fail(err, TM_IO, "cannot write %s: %s", path, strerror(errno));
}

static enum tm_status watch_job(struct job_watch *watch, char **command, bool *fails, struct tm_error *err)
{
    const struct run_config *config = watch->config;
    struct tree_sample sample;
    FILE *output, *chart;
    if (config->pid && !process_tree_sample(&watch->tree, &sample))
        return tm_fail(err, TM_NOT_FOUND, "there is no process %" PRIu64 " with memory of its own", config->pid);
    TM_TRY(create(config->chart, &chart, err));
    if (chart)
        fclose(chart);
    TM_TRY(create(config->output, &output, err));

    enum tm_status status = job_start(command, &watch->job, err);
    if (status == TM_OK) {
        /* A pipe or a terminal has nothing to empty. */
        int cause = output && ftruncate(fileno(output), 0) != 0 && errno != EINVAL ? errno : 0;
        record(watch);
        status = conclude(watch, output, fails, err);
        if (status == TM_OK && cause)
            status = tm_fail(err, TM_IO, "cannot empty %s: %s", config->output, strerror(cause));
    }
    if (output)
        fclose(output);
    return status;
}

static int run(const struct flags *flags)
{
    const struct run_config *config = flags->config;
    struct job_watch watch = {.config = config};
    struct tm_error err;
    if (!config->pid && flags->argument_count == 0)
        return cli_finish(tm_fail(&err, TM_INVALID, "give a command to run, or --pid"), &err);
    if (config->duration_ms && flags->argument_count)
        return cli_finish(tm_fail(&err, TM_INVALID, "--for goes with --pid alone; a command runs to its end"), &err);
    enum tm_status status = process_tree_open(config->pid ? (int32_t)config->pid : getpid(), &watch.tree, &err);
    if (status != TM_OK)
        return cli_finish(status, &err);

    bool fails = false;
    int own_status = cli_finish(watch_job(&watch, flags->arguments, &fails, &err), &err);
    process_tree_close(&watch.tree);
    job_record_free(&watch.record);
    why_answer_free(&watch.finder.answer);
    if (watch.job.exit_status != 0)
        return watch.job.exit_status;
    return fails ? CLI_FOUND : own_status;
}

const struct flag_command run_command = {
    .name = "run",
    .summary = "Run a job, then print its peak memory and whether it leaked",
    .description =
        "Records the memory, JVM heaps, descriptors and threads of the job and all its children, and reports "
        "on standard error when it ends. Names the site of a leak, as why does. Needs no collector. Exits "
        "as the job did.",
    .flags = run_flags,
    .config_size = sizeof(struct run_config),
    .arguments = "[-- COMMAND...]",
    .max_arguments = SIZE_MAX,
    .runs_command = true,
    .run = run,
};
