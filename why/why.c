/* An examination: rounds of sampling, a census now and then, and the verdict. */
#include "why/why.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/proc/fields.h"
#include "why/native/native.h"
#include "why/runtime/runtime_kind.h"

/* Less than this is within what a healthy process does. Memory moves in pages, the heap in single blocks. */
enum { LEAST_MEMORY_RISE = 128 << 10, LEAST_HEAP_RISE = 32 << 10, FAINTEST_RISE = 2 << 10 };

static const double CENSUS_GAP_SECONDS = 1.5, EARLY_SHARE = 0.15;

/* A JVM or Go program may embed Python, but hardly the other way round. */
static const struct runtime_kind *const runtime_kinds[] = {&jvm_runtime, &go_runtime, &node_runtime, &python_runtime};

struct inquiry {
    const struct why_options *options;
    struct why_answer *answer;
    struct live_process process;
    struct modules *modules;
    struct native *native;
    const struct runtime_kind *runtime; /* NULL for a native program */
    void *runtime_state;

    int64_t start_ns;
    uint64_t first_swap_bytes;
    bool swap_has_moved;
    size_t census_count;
    double next_census_seconds;
    double *seconds, *memory_bytes;
    size_t reading_count, seconds_capacity, memory_capacity;
};

static double elapsed_seconds(const struct inquiry *inquiry)
{
    return (double)(tm_monotonic_ns() - inquiry->start_ns) / 1e9;
}

static enum tm_status find_runtime(struct inquiry *inquiry, struct tm_error *err)
{
    const struct runtime_context context = {&inquiry->process, inquiry->modules, inquiry->options, inquiry->answer};
    for (size_t i = 0; i < TM_COUNT(runtime_kinds) && !inquiry->runtime; i++) {
        free(inquiry->runtime_state);
        inquiry->runtime_state = calloc(1, runtime_kinds[i]->state_size);
        if (!inquiry->runtime_state)
            return tm_fail_memory(err);
        if (runtime_kinds[i]->recognise(inquiry->runtime_state, &context))
            inquiry->runtime = runtime_kinds[i];
    }
    return TM_OK;
}

static enum tm_status begin(struct inquiry *inquiry, struct tm_error *err)
{
    struct why_answer *answer = inquiry->answer;
    TM_TRY(live_open(inquiry->options->pid, &inquiry->process, err));
    /* libdw has no other switch for it, and distributions set the variable for everyone. */
    if (!inquiry->options->debuginfod)
        unsetenv("DEBUGINFOD_URLS");
    TM_TRY(modules_open(&inquiry->process, &inquiry->modules, err));
    TM_TRY(find_runtime(inquiry, err));

    answer->pid = inquiry->process.pid;
    answer->program = why_answer_keep(answer, inquiry->process.name);
    answer->runtime = inquiry->runtime ? inquiry->runtime->name : "native";
    inquiry->native = native_open(&inquiry->process, inquiry->modules);
    inquiry->first_swap_bytes = live_swap_bytes(&inquiry->process);
    inquiry->start_ns = tm_monotonic_ns();
    return inquiry->native ? TM_OK : tm_fail_memory(err);
}

/* False once the process has ended. */
static bool read_memory(struct inquiry *inquiry)
{
    double bytes = 0;
    size_t count = inquiry->reading_count;
    if (!live_memory_bytes(&inquiry->process, &bytes))
        return false;
    if (TM_RESERVE(inquiry->seconds, inquiry->seconds_capacity, count + 1) &&
        TM_RESERVE(inquiry->memory_bytes, inquiry->memory_capacity, count + 1)) {
        inquiry->seconds[count] = elapsed_seconds(inquiry);
        inquiry->memory_bytes[inquiry->reading_count++] = bytes;
    }
    return true;
}

static struct slope memory_rise(const struct inquiry *inquiry)
{
    return slope_of_floors(inquiry->seconds, inquiry->memory_bytes, inquiry->reading_count);
}

/* A census counts what is resident, so pages that go to swap would hide growth, and those that return would feign it.
 */
static void check_swap(struct inquiry *inquiry)
{
    uint64_t now = live_swap_bytes(&inquiry->process), first = inquiry->first_swap_bytes;
    size_t count = inquiry->reading_count;
    double growth = count ? inquiry->memory_bytes[count - 1] - inquiry->memory_bytes[0] : 0;
    if (inquiry->swap_has_moved || now == PROC_ABSENT ||
        fabs((double)now - (double)first) < fmax(LEAST_HEAP_RISE, growth / 8))
        return;
    inquiry->swap_has_moved = true;
    native_void_census(inquiry->native);
}

/* Censuses thin out as time passes, so that there are enough whenever the watch ends, and never too many. Those of a
 * large heap take at most a quarter of our time. */
static void take_census(struct inquiry *inquiry, bool is_last)
{
    double seconds = elapsed_seconds(inquiry), duration = (double)inquiry->options->duration_ms / 1000;
    if (inquiry->census_count + (is_last ? 1 : 2) >= SLOPE_MAX_READINGS || !live_reread_mappings(&inquiry->process))
        return;
    inquiry->census_count++;
    native_census(inquiry->native, seconds);
    check_swap(inquiry);
    if (inquiry->runtime && inquiry->runtime->census)
        inquiry->runtime->census(inquiry->runtime_state, seconds, is_last);

    double cost = elapsed_seconds(inquiry) - seconds;
    double gap = fmax(fmin(CENSUS_GAP_SECONDS, duration / 8), seconds / 8);
    inquiry->next_census_seconds = seconds + fmax(gap, fmin(4 * cost, duration / 3));
}

static void watch(struct inquiry *inquiry)
{
    const struct why_options *options = inquiry->options;
    for (double share = 0; share < 1 && read_memory(inquiry);) {
        if (elapsed_seconds(inquiry) >= inquiry->next_census_seconds)
            take_census(inquiry, false);
        native_watch(inquiry->native, memory_rise(inquiry), share < EARLY_SHARE);
        share = elapsed_seconds(inquiry) * 1000 / (double)options->duration_ms;
        if (options->keep_going && !options->keep_going(options->context, fmin(share, 1)))
            break;
    }
    inquiry->answer->watched_seconds = elapsed_seconds(inquiry);
    if (read_memory(inquiry))
        take_census(inquiry, true);
    else
        why_answer_add_note(inquiry->answer, "The process ended, or became another program, while it was watched.");
}

static void explain_no_growth(const struct inquiry *inquiry, struct slope memory, struct slope heap,
                              enum runtime_sight sight)
{
    struct why_answer *answer = inquiry->answer;
    struct slope slow = heap.steady && heap.total >= FAINTEST_RISE ? heap : memory;
    double seconds = answer->watched_seconds;
    if (slow.steady && slow.total < LEAST_MEMORY_RISE)
        why_answer_add_note(answer, "It rose by %s, which is too little to judge. To tell, watch for %s.",
                            tm_human_bytes(slow.total).text,
                            why_suggested_time(4 * LEAST_MEMORY_RISE / slow.per_second).text);
    else if (sight == RUNTIME_SEES_ALL && memory.total >= LEAST_MEMORY_RISE)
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

static enum tm_status conclude(struct inquiry *inquiry, struct tm_error *err)
{
    struct why_answer *answer = inquiry->answer;
    const struct slope measured = memory_rise(inquiry), heap = native_heap_rise(inquiry->native);
    struct slope memory = measured.steady && measured.total >= LEAST_MEMORY_RISE ? measured : (struct slope){0};

    struct runtime_growth objects = {0, RUNTIME_SEES_PART};
    if (inquiry->runtime)
        objects = inquiry->runtime->conclude(inquiry->runtime_state, memory);
    if (objects.sight != RUNTIME_SEES_PART)
        memory = (struct slope){0};

    /* A runtime's compiler and collector take a little from malloc all the time. */
    double least_heap_rise = inquiry->runtime ? 8 * LEAST_MEMORY_RISE : FAINTEST_RISE;
    double native_rate = fmax(memory.per_second, heap.steady && heap.total >= least_heap_rise ? heap.per_second : 0);
    /* Beside a heap that we cannot see, what it takes to manage that heap would pass for the cause. */
    if (objects.sight == RUNTIME_SEES_NOTHING && measured.per_second > 2 * native_rate)
        native_rate = 0;
    if (native_rate > 2 * objects.bytes_per_second &&
        !native_accuse(inquiry->native, memory, inquiry->runtime != NULL, answer))
        return tm_fail_memory(err);
    why_answer_settle(answer, fmax(native_rate, objects.bytes_per_second));

    bool grows = objects.bytes_per_second > 0 || memory.steady || answer->verdict == WHY_FOUND ||
                 (native_rate > 0 && heap.total >= LEAST_HEAP_RISE);
    if (inquiry->census_count < 3 && !grows) {
        why_answer_add_note(answer, "That is too short a time to tell.");
    } else if (!grows && objects.sight != RUNTIME_SEES_NOTHING) {
        answer->verdict = WHY_NO_GROWTH;
        answer->suspect_count = 0;
        answer->bytes_per_second = 0;
        explain_no_growth(inquiry, measured, heap, objects.sight);
    }
    native_describe(inquiry->native, answer);
    if (inquiry->swap_has_moved)
        why_answer_add_note(answer, "Some of its memory moved to or from swap. What is there is not read, so counts "
                                    "of its objects are unsure.");
    return TM_OK;
}

enum tm_status why_examine(const struct why_options *options, struct why_answer *answer, struct tm_error *err)
{
    struct inquiry inquiry = {.options = options, .answer = answer};
    enum tm_status status = begin(&inquiry, err);
    if (status == TM_OK) {
        watch(&inquiry);
        status = conclude(&inquiry, err);
    }
    if (inquiry.runtime && inquiry.runtime->release)
        inquiry.runtime->release(inquiry.runtime_state);
    free(inquiry.runtime_state);
    native_close(inquiry.native);
    modules_close(inquiry.modules);
    live_close(&inquiry.process);
    free(inquiry.seconds);
    free(inquiry.memory_bytes);
    return status;
}
