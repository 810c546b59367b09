/* An examination: rounds of sampling, a census now and then, and the verdict. */
#include "why/why.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "why/native/native.h"
#include "why/runtime/runtime.h"

/* Less than this is within what a healthy process does. Memory moves in pages, the heap in single blocks. */
enum { LEAST_MEMORY_RISE = 128 << 10, LEAST_HEAP_RISE = 32 << 10, FAINTEST_RISE = 2 << 10 };

static const double CENSUS_GAP_SECONDS = 1.5, EARLY_SHARE = 0.15;

/* A JVM or Go program may embed Python, but hardly the other way round. */
static const struct runtime_kind *const runtime_kinds[] = {&jvm_runtime, &go_runtime, &node_runtime, &python_runtime};

struct examination {
    const struct why_options *options;
    struct why_answer *answer;
    struct live_process process;
    struct modules *modules;
    struct native *native;
    const struct runtime_kind *runtime; /* NULL for a native program */
    void *runtime_state;

    int64_t start_ns;
    size_t census_count;
    double next_census_seconds;
    double *seconds, *memory_bytes;
    size_t reading_count, seconds_capacity, memory_capacity;
};

static double elapsed_seconds(const struct examination *examination)
{
    return (double)(tm_monotonic_ns() - examination->start_ns) / 1e9;
}

static enum tm_status find_runtime(struct examination *examination, struct tm_error *err)
{
    const struct runtime_context context = {&examination->process, examination->modules, examination->options,
                                            examination->answer};
    for (size_t i = 0; i < TM_COUNT(runtime_kinds) && !examination->runtime; i++) {
        free(examination->runtime_state);
        examination->runtime_state = calloc(1, runtime_kinds[i]->state_size);
        if (!examination->runtime_state)
            return tm_fail_memory(err);
        if (runtime_kinds[i]->recognise(examination->runtime_state, &context))
            examination->runtime = runtime_kinds[i];
    }
    return TM_OK;
}

static enum tm_status begin(struct examination *examination, struct tm_error *err)
{
    struct why_answer *answer = examination->answer;
    TM_TRY(live_open(examination->options->pid, &examination->process, err));
    /* libdw has no other switch for it, and distributions set the variable for everyone. */
    if (!examination->options->debuginfod)
        unsetenv("DEBUGINFOD_URLS");
    TM_TRY(modules_open(&examination->process, &examination->modules, err));
    TM_TRY(find_runtime(examination, err));

    answer->pid = examination->process.pid;
    answer->program = why_answer_keep(answer, examination->process.name);
    answer->runtime = examination->runtime ? examination->runtime->name : "native";
    examination->native = native_open(&examination->process, examination->modules);
    examination->start_ns = tm_monotonic_ns();
    return examination->native ? TM_OK : tm_fail_memory(err);
}

/* False once the process has ended. */
static bool read_memory(struct examination *examination)
{
    double bytes = 0;
    size_t count = examination->reading_count;
    if (!live_memory_bytes(&examination->process, &bytes))
        return false;
    if (TM_RESERVE(examination->seconds, examination->seconds_capacity, count + 1) &&
        TM_RESERVE(examination->memory_bytes, examination->memory_capacity, count + 1)) {
        examination->seconds[count] = elapsed_seconds(examination);
        examination->memory_bytes[examination->reading_count++] = bytes;
    }
    return true;
}

static struct rise memory_rise(const struct examination *examination)
{
    return rise_of_floors(examination->seconds, examination->memory_bytes, examination->reading_count);
}

/* Censuses thin out as time passes, so that there are enough whenever the watch ends, and never too many. Those of a
 * large heap take at most a quarter of our time. */
static void take_census(struct examination *examination, bool is_last)
{
    double seconds = elapsed_seconds(examination), duration = (double)examination->options->duration_ms / 1000;
    if (examination->census_count + (is_last ? 1 : 2) >= RISE_MAX_READINGS ||
        !live_reread_mappings(&examination->process))
        return;
    examination->census_count++;
    native_census(examination->native, seconds);
    if (examination->runtime && examination->runtime->census)
        examination->runtime->census(examination->runtime_state, seconds, is_last);

    double cost = elapsed_seconds(examination) - seconds;
    double gap = fmax(fmin(CENSUS_GAP_SECONDS, duration / 8), seconds / 8);
    examination->next_census_seconds = seconds + fmax(gap, fmin(4 * cost, duration / 3));
}

static void watch(struct examination *examination)
{
    const struct why_options *options = examination->options;
    for (double share = 0; share < 1 && read_memory(examination);) {
        if (elapsed_seconds(examination) >= examination->next_census_seconds)
            take_census(examination, false);
        native_watch(examination->native, memory_rise(examination), share < EARLY_SHARE);
        share = elapsed_seconds(examination) * 1000 / (double)options->duration_ms;
        if (options->keep_going && !options->keep_going(options->context, fmin(share, 1)))
            break;
    }
    examination->answer->watched_seconds = elapsed_seconds(examination);
    if (read_memory(examination))
        take_census(examination, true);
    else
        why_answer_add_note(examination->answer, "The process ended while it was watched.");
}

static void explain_no_growth(const struct examination *examination, struct rise memory, struct rise heap)
{
    struct why_answer *answer = examination->answer;
    struct rise slow = heap.steady && heap.total >= FAINTEST_RISE ? heap : memory;
    double seconds = answer->watched_seconds;
    if (slow.steady && slow.total < LEAST_MEMORY_RISE)
        why_answer_add_note(answer, "It rose by %s, which is too little to judge. To tell, watch for %s.",
                            tm_human_bytes(slow.total).text,
                            why_suggested_time(4 * LEAST_MEMORY_RISE / slow.per_second).text);
    else if (memory.steady)
        why_answer_add_note(answer,
                            "Its memory rose by %s, but its live objects did not: the runtime is filling its heap.",
                            tm_human_bytes(memory.total).text);
    else if (memory.total >= LEAST_MEMORY_RISE)
        why_answer_add_note(answer, "It rose by about %s, but not steadily. To tell, watch for %s.",
                            tm_human_bytes(memory.total).text, why_suggested_time(6 * seconds).text);
    else
        why_answer_add_note(answer, "A leak below %s can hide in so short a time. Ten times less shows in %s.",
                            tm_human_byte_rate(LEAST_MEMORY_RISE / seconds).text,
                            why_suggested_time(10 * seconds).text);
}

static enum tm_status conclude(struct examination *examination, struct tm_error *err)
{
    struct why_answer *answer = examination->answer;
    const struct rise measured = memory_rise(examination), heap = native_heap_rise(examination->native);
    struct rise memory = measured.steady && measured.total >= LEAST_MEMORY_RISE ? measured : (struct rise){0};

    struct runtime_growth objects = {0, RUNTIME_SEES_PART};
    if (examination->runtime)
        objects = examination->runtime->conclude(examination->runtime_state, memory);
    if (objects.sight != RUNTIME_SEES_PART)
        memory = (struct rise){0};

    /* A runtime's compiler and collector take a little from malloc all the time. */
    double least_heap_rise = examination->runtime ? 8 * LEAST_MEMORY_RISE : FAINTEST_RISE;
    double native_rate = fmax(memory.per_second, heap.steady && heap.total >= least_heap_rise ? heap.per_second : 0);
    if (native_rate > 2 * objects.bytes_per_second &&
        !native_accuse(examination->native, memory, examination->runtime != NULL, answer))
        return tm_fail_memory(err);
    why_answer_settle(answer, fmax(native_rate, objects.bytes_per_second));

    bool grows = objects.bytes_per_second > 0 || memory.steady || answer->verdict == WHY_FOUND ||
                 (native_rate > 0 && heap.total >= LEAST_HEAP_RISE);
    if (examination->census_count < 3 && !grows) {
        why_answer_add_note(answer, "That is too short a time to tell.");
    } else if (!grows && objects.sight != RUNTIME_SEES_NOTHING) {
        answer->verdict = WHY_NO_GROWTH;
        answer->suspect_count = 0;
        answer->bytes_per_second = 0;
        explain_no_growth(examination, measured, heap);
    }
    native_describe(examination->native, answer);
    return TM_OK;
}

enum tm_status why_examine(const struct why_options *options, struct why_answer *answer, struct tm_error *err)
{
    struct examination examination = {.options = options, .answer = answer};
    enum tm_status status = begin(&examination, err);
    if (status == TM_OK) {
        watch(&examination);
        status = conclude(&examination, err);
    }
    if (examination.runtime && examination.runtime->release)
        examination.runtime->release(examination.runtime_state);
    free(examination.runtime_state);
    native_close(examination.native);
    modules_close(examination.modules);
    live_close(&examination.process);
    free(examination.seconds);
    free(examination.memory_bytes);
    return status;
}
