#include "why/why.h"
#include "cli/commands.h"
#include "cli/terminal.h"

#include <errno.h>
#include <signal.h>

struct why_config {
    int64_t duration_ms;
    bool exact;
    bool json;
    bool debuginfod;
    const char *pprof_path;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* The signals are held from the first round to the last. Before and after, they end us as usual. */
static bool keep_going(void *context, double share)
{
    (void)context;
    sigset_t signals = stop_signals();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    bool going = sigtimedwait(&signals, NULL, &(struct timespec){0}) < 0 && share < 1;
    terminal_progress("watching (Ctrl-C shows what is known)", going ? share : 1);
    if (!going)
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
    return going;
}

static void announce(void *context, const char *cost)
{
    (void)context;
    terminal_line(stderr, "tidemark: with --exact, %s", cost);
}

static enum tm_status parse_pid(const char *text, int32_t *pid, struct tm_error *err)
{
    struct tm_slice rest = tm_slice_trim(tm_slice_of(text));
    uint64_t number = 0;
    if (!tm_slice_take_u64(&rest, &number) || rest.len || !number || number > INT32_MAX)
        return tm_fail(err, TM_INVALID, "\"%s\" is not a process id; pidof or pgrep finds one by name", text);
    *pid = (int32_t)number;
    return TM_OK;
}

static enum tm_status print_answer(const struct why_answer *answer, bool json, struct tm_error *err)
{
    struct tm_buffer text = {0};
    if (json) {
        why_answer_write_json(answer, &(struct tm_json){.out = &text});
        return terminal_print_json(stdout, &text, err);
    }
    why_answer_print(answer, &text);
    fputs(tm_buffer_text(&text), stdout);
    enum tm_status status = text.failed ? tm_fail_memory(err) : TM_OK;
    tm_buffer_free(&text);
    return status;
}

static enum tm_status write_profile(const struct why_answer *answer, const char *path, struct tm_error *err)
{
    struct tm_buffer profile = {0};
    enum tm_status status = why_answer_write_pprof(answer, &profile, err);
    FILE *file = status == TM_OK ? fopen(path, "we") : NULL;
    bool written = file && fwrite(profile.data, 1, profile.len, file) == profile.len;
    if (status == TM_OK && (!file || fclose(file) != 0 || !written))
        status = tm_fail(err, TM_IO, "--pprof: cannot write %s: %s", path, strerror(errno));
    tm_buffer_free(&profile);
    return status;
}

/* We are run when memory is short. If it runs out meanwhile, the kernel should take us and not the process. */
static void volunteer_for_oom_kill(void)
{
    FILE *file = fopen("/proc/self/oom_score_adj", "we");
    if (file) {
        fputs("1000", file);
        fclose(file);
    }
}

static int run_why(const struct flags *flags)
{
    const struct why_config *config = flags->config;
    struct why_options options = {
        .duration_ms = config->duration_ms,
        .exact = config->exact,
        .debuginfod = config->debuginfod,
        .keep_going = keep_going,
        .announce = announce,
    };
    struct why_answer answer = {0};
    struct tm_error err;
    volunteer_for_oom_kill();
    enum tm_status status = parse_pid(flags->arguments[0], &options.pid, &err);
    if (status == TM_OK)
        status = why_examine(&options, &answer, &err);
    if (status == TM_OK)
        status = print_answer(&answer, config->json, &err);
    if (status == TM_OK && config->pprof_path)
        status = write_profile(&answer, config->pprof_path, &err);
    bool grows = answer.bytes_per_second > 0;
    why_answer_free(&answer);
    return status == TM_OK && grows ? CLI_FOUND : cli_finish(status, &err);
}

static const struct flag why_flags[] = {
    {.name = "for",
     .type = FLAG_DURATION,
     .offset = offsetof(struct why_config, duration_ms),
     .fallback = "30s",
     .minimum = "1s",
     .maximum = "1h",
     .help = "How long to watch. A slow leak needs longer."},
    {.name = "exact",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct why_config, exact),
     .help = "Allow what pauses the process: a JVM then counts its live objects. It first says what that costs."},
    {.name = "json", .type = FLAG_SWITCH, .offset = offsetof(struct why_config, json), .help = "Print JSON."},
    {.name = "pprof",
     .type = FLAG_PATH,
     .offset = offsetof(struct why_config, pprof_path),
     .value_name = "FILE",
     .help = "Also write the suspects as a profile for go tool pprof."},
    {.name = "debuginfod",
     .type = FLAG_SWITCH,
     .offset = offsetof(struct why_config, debuginfod),
     .help = "Fetch missing debug information from the servers in DEBUGINFOD_URLS."},
    {0},
};

const struct flag_command why_command = {
    .name = "why",
    .summary = "Find where a live process's growth comes from",
    .description = "Watches the process without stopping it or writing to it, and names the line, function or class "
                   "whose memory stays. Run it on the process's host, as root or as the process's user. "
                   "Exits 1 when the process grows, 0 when no growth was seen, and 2 when it cannot look.",
    .flags = why_flags,
    .config_size = sizeof(struct why_config),
    .arguments = "PID",
    .min_arguments = 1,
    .max_arguments = 1,
    .run = run_why,
};
