#include "cli/assessment_report.h"
#include "cli/commands.h"
#include "cli/family.h"
#include "cli/terminal.h"
#include "common/base/clock.h"
#include "common/text/number.h"
#include "common/text/units.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

struct run_config {
    bool fail_on_leak, json;
    int64_t interval_ms;
    uint64_t min_growth_bytes;
    const char *output;
};

static const struct flag run_flags[] = {
    {.name = "fail-on-leak",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, fail_on_leak),
     .help = "Exit 1 if the job succeeds but leaks."},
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
    {.name = "json",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct run_config, json),
     .help = "Print JSON for programs instead of text for people."},
    {0},
};

struct job {
    pid_t pid;
    sigset_t signals; /* that we wait for */
    bool ended;
    int exit_status;
    double largest_resident_bytes; /* the kernel's high-water mark, which sees between samples; 0 if unknown */
    struct recording recording;
};

/* Returns 0 or an errno. */
static int start_job(char **command, struct job *job)
{
    static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t original;
    sigemptyset(&job->signals);
    for (size_t i = 0; i < TM_COUNT(awaited); i++)
        sigaddset(&job->signals, awaited[i]);
    signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, no exit status would be kept */
    sigprocmask(SIG_BLOCK, &job->signals, &original);
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* orphans stay our descendants */

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawnp(&job->pid, command[0], NULL, &attributes, command, environ);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static void reap(struct job *job)
{
    int status;
    struct rusage own, usage;
    getrusage(RUSAGE_SELF, &own);
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (usage.ru_maxrss > own.ru_maxrss) /* a child starts with our mark, so a lower peak cannot be seen */
            job->largest_resident_bytes = TM_MAX(job->largest_resident_bytes, (double)usage.ru_maxrss * 1024);
        if (pid == job->pid) {
            job->ended = true;
            job->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        }
    }
}

static void wait_until(struct job *job, int64_t deadline_ms)
{
    for (int64_t left_ms; !job->ended && (left_ms = deadline_ms - tm_monotonic_ms(NULL)) > 0;) {
        siginfo_t info;
        struct timespec left = {.tv_sec = left_ms / 1000, .tv_nsec = left_ms % 1000 * 1000000};
        int number = sigtimedwait(&job->signals, &info, &left);
        if (number == SIGCHLD)
            reap(job);
        else if (number > 0 && info.si_code != SI_KERNEL) /* the terminal sends its own to the job as well */
            kill(job->pid, number);
    }
}

/* Sampling takes at most a twentieth of a core, and a job of weeks about 100,000 samples. */
static void record_job(struct job *job, int64_t interval_ms)
{
    struct family family = {0};
    int64_t start_ms = tm_monotonic_ms(NULL), wall_ms = tm_wall_ms(NULL);
    job->recording = (struct recording){.source = {.format = "job",
                                                   .measure = "anonymous memory of the job and its children",
                                                   .axis = AXIS_UNIX_MS,
                                                   .ran_to_exit = true}};
    while (!job->ended) {
        int64_t now_ms = tm_monotonic_ms(NULL);
        clock_t cpu_before = clock();
        double bytes;
        if (family_measure(&family, &bytes)) /* without memory, the job goes on and the sample is lost */
            (void)recording_add(&job->recording, wall_ms + now_ms - start_ms, bytes, NULL);
        int64_t cost_ms = (int64_t)(clock() - cpu_before) * 1000 / CLOCKS_PER_SEC;
        wait_until(job, now_ms + TM_MAX(TM_MAX(interval_ms, 20 * cost_ms), (now_ms - start_ms) / 10000));
        reap(job);
    }
    family_free(&family);
}

static enum tm_status save_samples(const struct recording *recording, FILE *file, const char *path,
                                   struct tm_error *err)
{
    char seconds[TM_NUMBER_SIZE];
    fputs("time,bytes\n", file);
    for (size_t i = 0; i < recording->count; i++) {
        tm_format_seconds(recording->times[i], seconds);
        fprintf(file, "%s,%.0f\n", seconds, recording->bytes[i]);
    }
    bool written = fflush(file) == 0 && !ferror(file);
    return written ? TM_OK : tm_fail(err, TM_IO, "cannot write %s: %s", path, strerror(errno));
}

static enum tm_status print_json(const struct job *job, const struct assessment *analysis, struct tm_error *err)
{
    struct tm_buffer text = {0};
    struct tm_json json = {.out = &text};
    tm_json_open(&json, '{');
    assessment_write_json(analysis, &json);
    if (job->largest_resident_bytes > 0)
        tm_json_number(tm_json_key(&json, "largest_resident_bytes"), job->largest_resident_bytes);
    tm_json_int(tm_json_key(&json, "exit_status"), job->exit_status);
    tm_json_close(&json, '}');
    return terminal_print_json(stderr, &text, err);
}

static enum tm_status report_unseen(const struct job *job, bool as_json, struct tm_error *err)
{
    const char *verdict = trend_verdict_name(TREND_INCONCLUSIVE);
    if (!as_json) {
        terminal_line(stderr, "%s: the job ended before its peak memory could be read.", verdict);
        return TM_OK;
    }
    struct tm_buffer text = {0};
    tm_buffer_printf(&text, "{\"verdict\":\"%s\",\"bytes_per_second\":0,\"samples\":0,\"exit_status\":%d}", verdict,
                     job->exit_status);
    return terminal_print_json(stderr, &text, err);
}

static enum tm_status report(struct job *job, const struct run_config *config, bool *leaks, struct tm_error *err)
{
    struct assessment analysis;
    struct assessment_options options = {.min_growth = (double)config->min_growth_bytes};
    if (job->recording.count == 0)
        return report_unseen(job, config->json, err);
    TM_TRY(assessment_make(&job->recording, options, &analysis, err));
    *leaks = analysis.trend.verdict == TREND_LEAK;
    if (config->json)
        return print_json(job, &analysis, err);
    TM_TRY(assessment_print(&analysis, stderr, err));
    if (job->largest_resident_bytes > 0)
        terminal_line(stderr, "  resident  peak %s in its largest process",
                      tm_human_bytes(job->largest_resident_bytes).text);
    return TM_OK;
}

static int run(const struct flags *flags)
{
    const struct run_config *config = flags->config;
    struct tm_error err;
    FILE *output = config->output ? fopen(config->output, "we") : NULL;
    if (config->output && !output)
        return cli_finish(tm_fail(&err, TM_IO, "cannot write %s: %s", config->output, strerror(errno)), &err);

    struct job job = {0};
    bool leaks = false;
    enum tm_status status;
    int cause = start_job(flags->arguments, &job);
    if (cause) {
        status = tm_fail(&err, TM_IO, "cannot run %s: %s", flags->arguments[0], strerror(cause));
        job.exit_status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    } else {
        record_job(&job, config->interval_ms);
        status = report(&job, config, &leaks, &err);
        if (status == TM_OK && output)
            status = save_samples(&job.recording, output, config->output, &err);
    }
    if (output)
        fclose(output);
    recording_free(&job.recording);

    int own_status = cli_finish(status, &err);
    if (job.exit_status != 0)
        return job.exit_status;
    return leaks && config->fail_on_leak ? CLI_FOUND : own_status;
}

const struct flag_command run_command = {
    .name = "run",
    .summary = "Run a job, then print its peak memory and whether it leaked",
    .description = "Records the job and all its children, and reports on standard error when it ends. Needs no "
                   "collector. Exits as the job did.",
    .flags = run_flags,
    .config_size = sizeof(struct run_config),
    .arguments = "-- COMMAND...",
    .min_arguments = 1,
    .max_arguments = SIZE_MAX,
    .runs_command = true,
    .run = run,
};
