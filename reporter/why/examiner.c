#include "reporter/why/examiner.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/text/json.h"
#include "reporter/probes/command.h"

enum { MAX_FINDING_BYTES = 64, MAX_PROGRAM_BYTES = 512, MAX_ANSWER_BYTES = 63 << 10 };

static const int64_t REST_MS = TM_HOURS(1), REST_AFTER_REFUSAL_MS = TM_MINUTES(1);
/* For reading symbols and the last census of a large process. */
static const int64_t GRACE_MS = TM_MINUTES(5);

enum examiner_state { EXAMINER_IDLE, EXAMINER_ASKED, EXAMINER_RUNNING, EXAMINER_ANSWERED };

struct examiner {
    int64_t duration_ms;
    const struct tm_clock *clock;
    atomic_bool cancel;
    pthread_t thread;
    bool has_thread;

    /* Each state belongs to one thread, which alone uses what follows, and hands it on by setting the next state. */
    _Atomic enum examiner_state state;
    int64_t ready_at_ms;
    char finding[MAX_FINDING_BYTES + 1];
    char program[MAX_PROGRAM_BYTES + 1];
    int32_t pid;
    struct tm_buffer answer;
};

struct examiner *examiner_new(int64_t duration_ms, const struct tm_clock *clock)
{
    struct examiner *examiner = calloc(1, sizeof *examiner);
    if (examiner) {
        examiner->duration_ms = duration_ms;
        examiner->clock = clock;
    }
    return examiner;
}

static void join_thread(struct examiner *examiner)
{
    if (examiner->has_thread)
        pthread_join(examiner->thread, NULL);
    examiner->has_thread = false;
}

void examiner_free(struct examiner *examiner)
{
    if (!examiner)
        return;
    atomic_store(&examiner->cancel, true);
    join_thread(examiner);
    tm_buffer_free(&examiner->answer);
    free(examiner);
}

/* With `why` empty, the answer is the error. */
static void finish(struct examiner *examiner, struct tm_slice why, const char *error, int64_t rest_ms)
{
    struct tm_json json = {.out = &examiner->answer};
    tm_json_open(&json, '{');
    tm_json_text(tm_json_key(&json, "finding"), examiner->finding);
    tm_json_int(tm_json_key(&json, "pid"), examiner->pid);
    if (why.len)
        tm_json_raw(tm_json_key(&json, "why"), why);
    else
        tm_json_text(tm_json_key(&json, "error"), error);
    tm_json_close(&json, '}');

    if (!why.len)
        tm_log("process %" PRId32 " was not examined: %s", examiner->pid, error);
    if (examiner->answer.failed)
        tm_buffer_free(&examiner->answer);
    examiner->ready_at_ms = tm_monotonic_ms(examiner->clock) + rest_ms;
    atomic_store(&examiner->state, examiner->answer.len ? EXAMINER_ANSWERED : EXAMINER_IDLE);
}

static const char *find_command(char *path, size_t size)
{
    static const char name[] = "tidemark";
    ssize_t length = readlink("/proc/self/exe", path, size - sizeof name);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    if (slash)
        memcpy(slash + 1, name, sizeof name);
    return slash && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0 ? path : name;
}

static void *examine(void *argument)
{
    struct examiner *examiner = argument;
    char path[PATH_MAX], pid[16], duration[32];
    snprintf(pid, sizeof pid, "%" PRId32, examiner->pid);
    snprintf(duration, sizeof duration, "%" PRId64 "ms", examiner->duration_ms);
    const char *program = find_command(path, sizeof path);
    const struct command command = {
        .arguments = (const char *const[]){program, "why", pid, "--for", duration, "--json", NULL},
        .timeout_ms = examiner->duration_ms + GRACE_MS,
        .max_output_bytes = MAX_ANSWER_BYTES,
        .cancel = &examiner->cancel,
        .keeps_privileges = true,
        .highest_success = 1,
    };
    struct tm_buffer output = {0};
    struct tm_error err = {"it printed nothing"};
    enum tm_status status = command_run(&command, &output, &err);
    tm_error_prepend(&err, "tidemark why");
    if (status != TM_CANCELLED)
        finish(examiner, status == TM_OK ? tm_slice_trim(tm_buffer_slice(&output)) : TM_SLICE(""), err.message,
               REST_MS);
    tm_buffer_free(&output);
    return NULL;
}

void examiner_tend(struct examiner *examiner, examiner_process_finder *find, void *context)
{
    enum examiner_state state = examiner ? atomic_load(&examiner->state) : EXAMINER_RUNNING;
    if (state != EXAMINER_RUNNING)
        join_thread(examiner);
    if (state != EXAMINER_ASKED)
        return;

    int32_t pid = find(context, tm_slice_of(examiner->program), examiner->pid);
    if (!pid) {
        finish(examiner, TM_SLICE(""), "this host reports no such process of that program", REST_AFTER_REFUSAL_MS);
        return;
    }
    tm_log("examining process %" PRId32 ", as the collector asks", pid);
    examiner->pid = pid;
    atomic_store(&examiner->state, EXAMINER_RUNNING);
    examiner->has_thread = pthread_create(&examiner->thread, NULL, examine, examiner) == 0;
    if (!examiner->has_thread)
        finish(examiner, TM_SLICE(""), "cannot start a thread", REST_AFTER_REFUSAL_MS);
}

bool examiner_is_ready(struct examiner *examiner)
{
    return examiner && atomic_load(&examiner->state) == EXAMINER_IDLE &&
           tm_monotonic_ms(examiner->clock) >= examiner->ready_at_ms;
}

static bool is_finding_id(struct tm_slice text)
{
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.ptr[i]))
            return false;
    return text.len && text.len <= MAX_FINDING_BYTES;
}

void examiner_ask(struct examiner *examiner, struct tm_slice request)
{
    struct tm_slice line;
    uint64_t pid = 0;
    if (!examiner_is_ready(examiner) || !tm_slice_take_line(&request, &line) || !tm_slice_take_prefix(&line, "why "))
        return;
    struct tm_slice finding = tm_slice_take_until(&line, ' ');
    if (!is_finding_id(finding) || !tm_slice_take_u64(&line, &pid) || pid > INT32_MAX ||
        !tm_slice_take_prefix(&line, " ") || !line.len || line.len > MAX_PROGRAM_BYTES)
        return;
    snprintf(examiner->finding, sizeof examiner->finding, "%.*s", TM_SLICE_ARG(finding));
    snprintf(examiner->program, sizeof examiner->program, "%.*s", TM_SLICE_ARG(line));
    examiner->pid = (int32_t)pid;
    atomic_store(&examiner->state, EXAMINER_ASKED);
}

struct tm_slice examiner_answer(struct examiner *examiner)
{
    bool answered = examiner && atomic_load(&examiner->state) == EXAMINER_ANSWERED;
    return answered ? tm_buffer_slice(&examiner->answer) : TM_SLICE("");
}

void examiner_delivered(struct examiner *examiner)
{
    if (!examiner_answer(examiner).len)
        return;
    tm_buffer_free(&examiner->answer);
    atomic_store(&examiner->state, EXAMINER_IDLE);
}
