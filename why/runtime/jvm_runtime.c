/* The JVM. By default its survivors are counted from outside after each collection, which finds the likely class.
 * When asked to be exact, it counts its own live objects at the start, in the middle and at the end. */
#include "why/runtime/runtime_kind.h"

#include <math.h>
#include <stdio.h>

#include "common/proc/jvm.h"
#include "why/runtime/hotspot.h"
#include "why/runtime/jvm_attach.h"
#include "why/runtime/owners.h"

enum { WANTED_COLLECTIONS = 4 };

struct jvm {
    struct runtime_context context;
    struct hotspot hotspot;
    struct tally survivors, histograms;
    uint32_t collections;
    bool attaching;
    double seconds;
};

static void announce_pauses(const struct runtime_context *context)
{
    double bytes = 0;
    char cost[256];
    live_memory_bytes(context->process, &bytes);
    snprintf(cost, sizeof cost,
             "the JVM will stop three times for a full collection, each of which can take seconds for a gigabyte of "
             "live objects (it uses %s), and it will keep one more thread",
             tm_human_bytes(bytes).text);
    if (context->options->announce)
        context->options->announce(context->options->context, cost);
}

/* Such a JVM would answer our signal by printing its threads. */
static bool refuses_requests(int32_t pid)
{
    struct proc_root root;
    struct jvm_counters counters;
    struct jvm_heap heap;
    if (proc_root_open("/proc", &root, NULL) != TM_OK)
        return false;
    bool refuses =
        jvm_find_counters(&root, pid, &counters) && jvm_read_heap(&root, pid, &counters, &heap) && !heap.takes_requests;
    proc_root_close(&root);
    return refuses;
}

static bool recognise(void *state, const struct runtime_context *context)
{
    struct jvm *jvm = state;
    if (!hotspot_find(context->process, context->modules, &jvm->hotspot))
        return false;
    jvm->context = *context;
    jvm->attaching = context->options->exact && !refuses_requests(context->process->pid);
    if (jvm->attaching)
        announce_pauses(context);
    else if (context->options->exact)
        why_answer_add_note(context->answer,
                            "--exact could not be used: the JVM runs with -XX:+DisableAttachMechanism.");
    return true;
}

static void take_histogram(struct jvm *jvm, double seconds)
{
    struct tm_error err;
    jvm->attaching = jvm_attach_histogram(jvm->context.process, &jvm->histograms, &err) == TM_OK;
    if (jvm->attaching)
        tally_finish_census(&jvm->histograms, seconds);
    else
        why_answer_add_note(jvm->context.answer, "--exact could not be used: %s.", err.message);
}

static void census(void *state, double seconds, bool is_last)
{
    struct jvm *jvm = state;
    size_t taken = jvm->histograms.census_count;
    jvm->seconds = seconds;
    if (jvm->attaching &&
        (!taken || is_last || (taken == 1 && seconds * 2000 >= (double)jvm->context.options->duration_ms)))
        take_histogram(jvm, seconds);
    if (jvm->attaching || !jvm->hotspot.readable)
        return;

    uint32_t collections = hotspot_collections(&jvm->hotspot);
    if (jvm->survivors.census_count && collections == jvm->collections)
        return;
    jvm->collections = collections;
    hotspot_count_survivors(&jvm->hotspot, &jvm->survivors);
    if (!live_has_ended(jvm->context.process))
        tally_finish_census(&jvm->survivors, seconds);
}

/* The first census shows the heap as some earlier collection left it. */
static void backdate_first_census(struct tally *tally)
{
    size_t last = tally->census_count - 1;
    double usual_gap = (tally->seconds[last] - tally->seconds[1]) / (double)(last - 1);
    tally->seconds[0] = fmin(tally->seconds[0], tally->seconds[1] - usual_gap);
}

static struct runtime_growth conclude(void *state, struct slope memory)
{
    (void)memory;
    struct jvm *jvm = state;
    struct why_answer *answer = jvm->context.answer;
    if (jvm->histograms.census_count >= 2) {
        why_answer_add_method(answer, "jvm_histograms");
        return (struct runtime_growth){owners_accuse(&jvm->histograms, true, answer), RUNTIME_SEES_ALL};
    }
    size_t censuses = jvm->survivors.census_count;
    if (!jvm->hotspot.readable || (!jvm->survivors.kind_count && jvm->collections)) {
        why_answer_add_note(answer,
                            "This JVM's heap cannot be read from outside. With --exact it counts its own objects.");
        return (struct runtime_growth){0, RUNTIME_SEES_NOTHING};
    }

    why_answer_add_method(answer, "jvm_survivors");
    if (censuses >= 3)
        backdate_first_census(&jvm->survivors);
    double growth = owners_accuse(&jvm->survivors, false, answer);
    if (censuses < 3)
        why_answer_add_note(
            answer, "Objects are counted after collections, and there were too few. Watch for %s, or use --exact.",
            why_suggested_time(jvm->seconds * WANTED_COLLECTIONS * (censuses < 2 ? 3 : 1)).text);
    else if (growth > 0)
        why_answer_add_note(answer,
                            "These objects survive collections, but some may have died since. --exact counts only "
                            "live ones, and pauses the JVM to do so.");
    return (struct runtime_growth){growth, censuses < 3 ? RUNTIME_SEES_NOTHING : RUNTIME_SEES_ALL};
}

static void release(void *state)
{
    struct jvm *jvm = state;
    tally_free(&jvm->survivors);
    tally_free(&jvm->histograms);
}

const struct runtime_kind jvm_runtime = {"jvm", sizeof(struct jvm), recognise, census, conclude, release};
