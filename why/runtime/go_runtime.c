/* Go. Its runtime samples one allocation in every 512 KiB, with the stack, and notes when that very object is freed.
 * We read those records where they lie: a list of buckets, one for each stack and size, renewed by each collection. */
#include "why/runtime/runtime_kind.h"

#include <math.h>

#include "common/text/units.h"
#include "why/process/frame_names.h"
#include "why/process/tally.h"

enum { MOST_BUCKETS = 1 << 20, MOST_FRAMES = 1024, FEW_SAMPLES = 2, LEAST_SAMPLES = 4, WANTED_SAMPLES = 16 };

/* The stack follows it, and then the counts. */
struct go_bucket {
    uint64_t next_with_hash, next, type, hash, object_bytes, frame_count;
};

struct go_counts {
    uint64_t allocations, frees;
};

struct go {
    struct runtime_context context;
    uint64_t first_bucket; /* the address of the pointer */
    uint64_t sampling_bytes;
    struct tally live; /* by stack: the counts are samples, the bytes estimates */
    struct tally freed;
    double allocations[SLOPE_MAX_READINGS];
};

static bool recognise(void *state, const struct runtime_context *context)
{
    struct go *go = state;
    if (!modules_executable_has_section(context->modules, ".go.buildinfo"))
        return false;
    uint64_t addresses[2];
    modules_look_up(context->modules, (const char *[]){"runtime.mbuckets", "runtime.MemProfileRate"}, 2, addresses);
    go->context = *context;
    go->first_bucket = addresses[0];
    go->sampling_bytes = live_read_word(context->process, addresses[1]);
    return true;
}

static bool read_bucket(const struct go *go, uint64_t address, struct go_bucket *bucket, struct call_stack *stack)
{
    if (!live_fetch(go->context.process, address, bucket, sizeof *bucket) || bucket->frame_count > MOST_FRAMES)
        return false;
    *stack = (struct call_stack){.depth = TM_MIN(bucket->frame_count, CALL_STACK_DEPTH), .lists_inlined = true};
    if (!live_fetch(go->context.process, address + sizeof *bucket, stack->addresses, stack->depth * sizeof(uint64_t)))
        return false;
    for (size_t i = 0; i < stack->depth; i++)
        stack->addresses[i]--;
    return true;
}

static void count_bucket(struct go *go, uint64_t address, const struct go_bucket *bucket,
                         const struct call_stack *stack)
{
    struct go_counts counts;
    uint64_t counts_address = address + sizeof *bucket + bucket->frame_count * sizeof(uint64_t);
    uint64_t key = tm_hash((struct tm_slice){(const char *)stack->addresses, stack->depth * sizeof(uint64_t)}, 0) | 1;
    struct tally_kind *live = tally_kind_of(&go->live, key, NULL, NULL),
                      *freed = tally_kind_of(&go->freed, key, NULL, NULL);
    if (!live || !freed || !bucket->object_bytes ||
        !live_fetch(go->context.process, counts_address, &counts, sizeof counts))
        return;

    double size = (double)bucket->object_bytes, samples = (double)counts.allocations - (double)counts.frees;
    double chance_of_sampling = -expm1(-size / (double)go->sampling_bytes);
    tally_add(&go->live, live, samples, samples * size / chance_of_sampling);
    tally_add(&go->freed, freed, (double)counts.frees, 0);
    go->allocations[go->live.census_count] += (double)counts.allocations;
    live->fixed_bytes = !live->origin || live->origin == address ? (uint32_t)TM_MIN(size, UINT32_MAX) : 0;
    live->origin = live->origin ? live->origin : address;
}

static void census(void *state, double seconds, bool is_last)
{
    (void)is_last;
    struct go *go = state;
    if (!go->first_bucket || !go->sampling_bytes)
        return;
    struct go_bucket bucket;
    struct call_stack stack;
    uint64_t address = live_read_word(go->context.process, go->first_bucket);
    for (size_t n = 0; address && n < MOST_BUCKETS && read_bucket(go, address, &bucket, &stack);
         n++, address = bucket.next)
        count_bucket(go, address, &bucket, &stack);
    if (live_has_ended(go->context.process))
        return;
    tally_finish_census(&go->live, seconds);
    tally_finish_census(&go->freed, seconds);
}

static void name_stack(const struct go *go, const struct tally_kind *kind, struct why_suspect *suspect)
{
    struct go_bucket bucket;
    struct call_stack stack;
    if (read_bucket(go, kind->origin, &bucket, &stack))
        frame_names_fill(go->context.modules, &stack, go->context.answer, suspect);

    size_t own = 0;
    while (own + 1 < suspect->frame_count &&
           tm_slice_starts_with(tm_slice_of(suspect->frames[own].function), "runtime."))
        own++;
    suspect->frame_count -= own;
    memmove(suspect->frames, suspect->frames + own, suspect->frame_count * sizeof *suspect->frames);
}

/* Samples are few, and their rise is uneven. But that none of them was freed says much in itself. */
static bool only_gains(const struct tally *live, const struct tally_kind *kind, double frees)
{
    size_t last = live->census_count - 1;
    return !frees && kind->counts[last] - kind->counts[0] >= FEW_SAMPLES && kind->counts[last] > kind->counts[last / 2];
}

static double accuse_stacks(struct go *go)
{
    double total = 0, all = tally_total_rise(&go->live, 0).per_second;
    for (size_t i = 0; go->live.census_count >= 3 && i < go->live.kind_count; i++) {
        const struct tally_kind *kind = go->live.kinds[i], *freed = tally_kind_of(&go->freed, kind->key, NULL, NULL);
        struct slope bytes = tally_byte_rise(&go->live, kind), samples = tally_count_rise(&go->live, kind);
        double frees = freed ? freed->counts[go->freed.census_count - 1] - freed->counts[0] : INFINITY;
        bool steady = bytes.steady && samples.total >= LEAST_SAMPLES && bytes.per_second <= 4 * all;
        if (!steady && !only_gains(&go->live, kind, frees))
            continue;
        total += bytes.per_second;
        struct why_suspect *suspect = why_answer_add_suspect(go->context.answer, bytes.per_second);
        if (!suspect)
            continue;
        /* Where many are freed too, the rise may be chance, or garbage that is not yet collected. */
        suspect->confirmed = steady && frees <= samples.total / 4;
        suspect->block_bytes = kind->fixed_bytes;
        name_stack(go, kind, suspect);
    }
    return total;
}

static struct runtime_growth conclude(void *state, struct slope memory)
{
    struct go *go = state;
    struct why_answer *answer = go->context.answer;
    if (!go->first_bucket || !go->sampling_bytes) {
        if (memory.steady && !go->first_bucket)
            why_answer_add_note(answer,
                                "The program is stripped, so its heap profile cannot be found. If it serves one, "
                                "run: go tool pprof 'http://HOST:PORT/debug/pprof/heap?seconds=60'");
        else if (memory.steady)
            why_answer_add_note(answer,
                                "The program keeps no heap profile. Build it with: import _ \"net/http/pprof\"");
        return (struct runtime_growth){0, RUNTIME_SEES_PART};
    }

    why_answer_add_method(answer, "go_profile");
    double growth = accuse_stacks(go), wanted_bytes = WANTED_SAMPLES * (double)go->sampling_bytes;
    size_t renewals = 0;
    for (size_t i = 1; i < go->live.census_count; i++)
        renewals += go->allocations[i] != go->allocations[i - 1];
    if (growth > 0 || (renewals >= 3 && memory.total >= wanted_bytes))
        return (struct runtime_growth){growth, RUNTIME_SEES_ALL};

    if (!memory.steady)
        return (struct runtime_growth){0, RUNTIME_SEES_PART};

    /* Go collects at least every two minutes. */
    double seconds = fmax(wanted_bytes / memory.per_second, renewals < 3 ? 480 : 0);
    why_answer_add_note(answer,
                        "Its heap profile has one sample in %s, and changes only at a collection. Watch for %s.",
                        tm_human_bytes((double)go->sampling_bytes).text, why_suggested_time(seconds).text);
    return (struct runtime_growth){0, RUNTIME_SEES_PART};
}

static void release(void *state)
{
    struct go *go = state;
    tally_free(&go->live);
    tally_free(&go->freed);
}

const struct runtime_kind go_runtime = {"go", sizeof(struct go), recognise, census, conclude, release};
