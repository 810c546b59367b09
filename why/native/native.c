#include "why/native/native.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/clock.h"
#include "why/native/blame.h"
#include "why/native/tracer.h"

enum { IDLE_STEP_NS = 100 * 1000 * 1000 };

struct native {
    struct live_process *process;
    struct modules *modules;
    struct allocator allocator;
    struct tracer tracer;
    bool tracing;
    struct tally by_size, by_class;
    int64_t start_ns;
};

struct native *native_open(struct live_process *process, struct modules *modules)
{
    struct native *native = calloc(1, sizeof *native);
    if (!native)
        return NULL;
    native->process = process;
    native->modules = modules;
    allocator_find(modules, &native->allocator);
    native->tracing = tracer_init(&native->tracer, process, modules, &native->allocator);
    native->start_ns = tm_monotonic_ns();
    return native;
}

void native_close(struct native *native)
{
    if (!native)
        return;
    tracer_free(&native->tracer);
    tally_free(&native->by_size);
    tally_free(&native->by_class);
    free(native);
}

struct slope native_heap_rise(const struct native *native)
{
    return tally_total_rise(&native->by_size, 0);
}

/* Classes that rise steadily have their own rates. If the heap rises by more, the others share the rest. */
static struct class_growth growth_by_class(const struct native *native, struct slope memory)
{
    const struct tally *tally = &native->by_size;
    struct class_growth growth = {0};
    double steady = 0, unsteady = 0, heap = fmax(native_heap_rise(native).per_second, 0);
    for (size_t i = 0; i < tally->kind_count; i++) {
        struct slope rise = tally_byte_rise(tally, tally->kinds[i]);
        *(rise.steady ? &steady : &unsteady) += fmax(rise.per_second, 0);
    }
    double rest = heap - steady > heap / 5 ? heap - steady : 0;
    for (size_t i = 0; i < tally->kind_count; i++) {
        struct slope rise = tally_byte_rise(tally, tally->kinds[i]);
        if (rise.per_second > 0)
            growth.by_class[tally->kinds[i]->key] = rise.per_second * (rise.steady ? 1 : rest / unsteady);
    }
    growth.by_class[SIZE_CLASS_UNCOUNTED] = fmax(memory.per_second - steady - rest, 0);
    growth.total = fmax(memory.per_second, steady + rest);
    return growth;
}

void native_watch(struct native *native, struct slope memory, bool early)
{
    if (!native->tracing) {
        nanosleep(&(struct timespec){.tv_nsec = IDLE_STEP_NS}, NULL);
        return;
    }
    struct class_growth growth = growth_by_class(native, memory);
    tracer_step(&native->tracer, &growth, early);
}

static bool takes_census(const struct native *native)
{
    return native->allocator.is_glibc && !native->tracer.census_is_void;
}

void native_void_census(struct native *native)
{
    native->tracer.census_is_void = true;
    tally_free(&native->by_size);
    tally_free(&native->by_class);
    memset(&native->by_size, 0, sizeof native->by_size);
    memset(&native->by_class, 0, sizeof native->by_class);
}

void native_census(struct native *native, double seconds)
{
    if (native->tracer.saw_unknown_code)
        modules_update(native->modules);
    native->tracer.saw_unknown_code = false;
    tracer_check_blocks(&native->tracer, 0, 0);
    if (!takes_census(native))
        return;

    glibc_heap_census(native->process, &native->by_size, &native->by_class);
    if (live_has_ended(native->process))
        return;
    tally_finish_census(&native->by_size, seconds);
    tally_finish_census(&native->by_class, seconds);
}

bool native_accuse(struct native *native, struct slope memory, bool only_malloc, struct why_answer *answer)
{
    const struct blame_evidence evidence = {
        .tracer = &native->tracer,
        .by_size = &native->by_size,
        .by_class = &native->by_class,
        .growth = growth_by_class(native, memory),
        .start_ns = native->start_ns,
        .now_ns = tm_monotonic_ns(),
        .only_malloc = only_malloc,
    };
    return blame_assign(&evidence, answer);
}

void native_describe(const struct native *native, struct why_answer *answer)
{
    const struct tracer *tracer = &native->tracer;
    if (takes_census(native))
        why_answer_add_method(answer, "census");
    if (native->tracing)
        why_answer_add_method(answer, "faults");
    if (native->tracing && tracer->has_breakpoints && native->allocator.function_count)
        why_answer_add_method(answer, "breakpoints");
    if (answer->verdict != WHY_CANDIDATES)
        return;

    if (!native->tracing && (tracer->roster.refusal == EACCES || tracer->roster.refusal == EPERM))
        why_answer_add_note(answer,
                            "There are no stacks, since the kernel refused perf_event_open. Run as root, or set "
                            "kernel.perf_event_paranoid to 2. In a container or a service, also allow that "
                            "system call, as CAP_PERFMON does in Docker.");
    else if (!native->tracing && tracer->roster.refusal == ENOMEM)
        why_answer_add_note(answer,
                            "There are no stacks, since no memory could be locked for samples. Raise ulimit -l, "
                            "or run with CAP_IPC_LOCK.");
    else if (!native->tracing)
        why_answer_add_note(answer, "There are no stacks, since perf_event_open failed: %s.",
                            strerror(tracer->roster.refusal));
    else if (!tracer->has_breakpoints)
        why_answer_add_note(answer, "This machine offers no hardware breakpoints, so no stack can be confirmed. Those "
                                    "shown touched new pages first, which an innocent site may do too.");
    else if (tracer->was_crowded_out)
        why_answer_add_note(
            answer,
            "Some breakpoints could not be set. A debugger or another examination may hold the processor's four.");
    else if (!native->allocator.has_malloc)
        why_answer_add_note(answer, "The program has no symbol for malloc, so no stack can be confirmed. Install its "
                                    "debug symbols.");
    else if (!answer->note_count && !answer->suspect_count)
        why_answer_add_note(answer, "No source was seen. A longer --for finds rarer calls.");
    else if (answer->suspect_count && tm_slice_is(tm_slice_of(answer->runtime), "native"))
        why_answer_add_note(answer,
                            "What is only likely may be innocent. A longer --for follows more blocks, for longer.");
}
