#include "why/native/tracer.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "why/native/plan.h"

/* Calibration is with a warm cache, on an otherwise idle ring. No hit is taken to cost less than this. */
static const double LEAST_HIT_SECONDS = 3e-6;
static const long FIRST_LOOK_NS = 50000000;

enum {
    CALIBRATION_STACK_BYTES = 8192,
    FORWARDER_STACK_BYTES = 512,
    CHUNK_SLACK_BYTES = 32,
    LARGE_BLOCK_BYTES = 16 << 10
};

/* A birth, or with an empty stack a release. */
struct traced_event {
    struct fates_block block;
    struct call_stack stack;
    enum allocator_family family;
};

/* What one round brings. It is entered at the end, since a thread may release what another has allocated. */
struct harvest {
    struct tracer *tracer;
    const struct plan *plan;
    struct traced_event *events;
    size_t event_count, event_capacity;

    /* The call that the thread in hand has last entered. */
    int32_t entry_thread;
    uint64_t entry_stack_pointer, entry_arguments[PERF_RING_MAX_ARGUMENTS];
};

bool tracer_init(struct tracer *tracer, struct live_process *process, struct modules *modules,
                 const struct allocator *allocator)
{
    *tracer = (struct tracer){.process = process, .modules = modules, .allocator = allocator};
    uint64_t seed = tm_random_seed();
    memcpy(tracer->random, &seed, sizeof tracer->random);
    double measured = perf_ring_hit_seconds(CALIBRATION_STACK_BYTES);
    tracer->has_breakpoints = measured > 0;
    tracer->hit_seconds = fmax(measured, LEAST_HIT_SECONDS);
    plan_open_accounts(tracer);
    thread_roster_update(&tracer->roster, process);
    thread_roster_open_rings(&tracer->roster);
    bool allowed = tracer->roster.watched_count > 0;
    thread_roster_close_rings(&tracer->roster);
    /* The first round must know how often the threads switch. */
    nanosleep(&(struct timespec){.tv_nsec = FIRST_LOOK_NS}, NULL);
    return allowed;
}

void tracer_free(struct tracer *tracer)
{
    thread_roster_free(&tracer->roster);
    sites_free(&tracer->sites);
    fates_free(&tracer->blocks);
    fates_free(&tracer->pages);
}

static struct call_stack unwind(struct tracer *tracer, const struct perf_sample *sample)
{
    struct call_stack stack;
    modules_unwind(tracer->modules, &sample->snapshot, &stack);
    if (stack.depth && !modules_at(tracer->modules, stack.addresses[stack.depth - 1]))
        tracer->saw_unknown_code = true;
    return stack;
}

static void take_fault(struct tracer *tracer, const struct round_hit *hit)
{
    struct call_stack stack = unwind(tracer, hit->sample);
    const struct allocator_function *giver = allocator_strip(tracer->allocator, &stack);
    if (!stack.depth)
        return;
    /* A fault within malloc points to a site, even one that is too rare for a survey to find. */
    struct call_site *site = giver ? sites_add(&tracer->sites, &stack, giver) : NULL;
    if (site)
        site->faults += hit->weight;

    uint64_t page_bytes = tracer->process->page_bytes;
    struct fates_block page = {.address = hit->sample->fault_address / page_bytes * page_bytes,
                               .bytes = page_bytes,
                               .born_ns = hit->sample->time_ns,
                               .weight = (float)hit->weight};
    fates_add_block(&tracer->pages, &stack, ALLOCATOR_MMAP, page);
}

static void take_survey(struct tracer *tracer, const struct allocator_function *function, const struct round_hit *hit)
{
    struct call_stack stack = unwind(tracer, hit->sample);
    /* A call from within the allocator, such as malloc's for a mapping, is no site. */
    struct call_site *site =
        allocator_strip(tracer->allocator, &stack) == function ? sites_add(&tracer->sites, &stack, function) : NULL;
    if (!site)
        return;
    if (!site->surveyed_calls)
        site->function = function;
    uint64_t bytes = allocator_block_bytes(tracer->allocator, function, hit->sample->arguments);
    sites_add_surveyed(site, bytes, tracer_size_class(tracer, function->family, bytes), hit->weight);
}

static void add_event(struct harvest *harvest, const struct traced_event *event)
{
    if (TM_RESERVE(harvest->events, harvest->event_capacity, harvest->event_count + 1))
        harvest->events[harvest->event_count++] = *event;
}

/* For a call whose entry was not seen. 0 if the block has gone already. */
static uint64_t guess_bytes(const struct tracer *tracer, const struct call_site *site, uint64_t block)
{
    if (site->smallest_bytes == site->largest_bytes)
        return site->largest_bytes;
    uint64_t bytes =
        tracer_has_chunk_headers(tracer, site->function->family) ? glibc_heap_used_bytes(tracer->process, block) : 0;
    bytes = bytes == GLIBC_HEAP_SWAPPED ? 0 : bytes;
    if (bytes || site->surveyed_calls)
        return bytes ? bytes : (uint64_t)(site->surveyed_bytes / site->surveyed_calls);
    return tracer_has_chunk_headers(tracer, site->function->family) ? glibc_heap_chunk_bytes(0) : 0;
}

static void take_birth(struct harvest *harvest, const struct call_site *site, const struct round_hit *hit)
{
    struct tracer *tracer = harvest->tracer;
    const struct thread_snapshot *snapshot = &hit->sample->snapshot;
    bool entry_seen = harvest->entry_thread == hit->thread &&
                      snapshot->stack_pointer - harvest->entry_stack_pointer < FORWARDER_STACK_BYTES;
    harvest->entry_thread = 0;

    struct traced_event event = {.family = site->function->family, .stack = unwind(tracer, hit->sample)};
    event.block = (struct fates_block){
        .address = hit->sample->result, .born_ns = hit->sample->time_ns, .weight = (float)hit->weight};
    if (site->function->result_in_argument) {
        /* The variable that received it is mostly one of the caller's own. */
        uint64_t offset = harvest->entry_arguments[0] - snapshot->stack_pointer;
        if (!entry_seen || hit->sample->result || offset >= snapshot->stack.len / 8 * 8 || offset % 8)
            return;
        memcpy(&event.block.address, snapshot->stack.ptr + offset, sizeof event.block.address);
    }
    if (!event.stack.depth || !event.block.address || event.block.address % 8)
        return;

    event.stack.addresses[0] = site->stack.addresses[0];
    event.block.bytes = entry_seen ? allocator_block_bytes(tracer->allocator, site->function, harvest->entry_arguments)
                                   : guess_bytes(tracer, site, event.block.address);
    if (event.block.bytes)
        add_event(harvest, &event);
}

static void take_hit(void *context, const struct round_hit *hit)
{
    struct harvest *harvest = context;
    const struct plan_item *item = &harvest->plan->items[hit->event];
    const struct perf_sample *sample = hit->sample;
    switch (item->purpose) {
    case PLAN_FAULTS:
        take_fault(harvest->tracer, hit);
        break;
    case PLAN_SURVEY:
        take_survey(harvest->tracer, item->function, hit);
        break;
    case PLAN_RELEASE:
        add_event(harvest,
                  &(struct traced_event){.block = {.address = sample->arguments[0], .born_ns = sample->time_ns}});
        break;
    case PLAN_SIZE:
        harvest->entry_thread = hit->last ? 0 : hit->thread;
        harvest->entry_stack_pointer = sample->snapshot.stack_pointer;
        memcpy(harvest->entry_arguments, sample->arguments, sizeof harvest->entry_arguments);
        break;
    case PLAN_FOLLOW:
        take_birth(harvest, &harvest->tracer->sites.items[item->site], hit);
        break;
    }
}

static int order_by_time(const void *a, const void *b)
{
    int64_t first = ((const struct traced_event *)a)->block.born_ns,
            second = ((const struct traced_event *)b)->block.born_ns;
    return (first > second) - (first < second);
}

static void enter_events(struct tracer *tracer, struct harvest *harvest)
{
    if (harvest->event_count)
        qsort(harvest->events, harvest->event_count, sizeof *harvest->events, order_by_time);
    for (const struct traced_event *event = harvest->events; event < harvest->events + harvest->event_count; event++) {
        if (event->stack.depth)
            fates_add_block(&tracer->blocks, &event->stack, event->family, event->block);
        else
            fates_add_release(&tracer->blocks, event->block.address, event->block.born_ns);
    }
}

/* Releases count as watched while all of the family's functions were, and as far as the threads were. */
static void enter_watch(struct tracer *tracer, const struct plan *plan)
{
    if (plan->items[0].purpose != PLAN_RELEASE)
        return;
    struct fates_watch watch = {.until_ns = INT64_MAX, .pace = 1};
    for (size_t i = 0; plan->items[i].purpose == PLAN_RELEASE; i++) {
        watch.from_ns = TM_MAX(watch.from_ns, plan->round.events[i].whole_from_ns);
        watch.until_ns = TM_MIN(watch.until_ns, plan->round.events[i].whole_until_ns);
        watch.pace = fmin(watch.pace, plan->round.events[i].pace);
    }
    if (tracer->roster.all_cores > 0)
        watch.pace *= tracer->roster.watched_cores / tracer->roster.all_cores;
    fates_add_watch(&tracer->blocks, plan->items[0].function->family, watch);
}

static void check_block(const struct tracer *tracer, struct fates_block *block)
{
    enum allocator_family family = tracer->blocks.cohorts[block->cohort].family;
    if (tracer_has_chunk_headers(tracer, family)) {
        uint64_t slack = block->bytes < SIZE_CLASS_LIMIT_BYTES ? CHUNK_SLACK_BYTES : 2 * tracer->process->page_bytes;
        uint64_t used = glibc_heap_used_bytes(tracer->process, block->address);
        block->gone = used != GLIBC_HEAP_SWAPPED && (used < block->bytes || used > block->bytes + slack);
    }
    if (!block->gone && block->bytes >= LARGE_BLOCK_BYTES &&
        tracer_size_class(tracer, family, block->bytes) == SIZE_CLASS_UNCOUNTED)
        block->touched_bytes = live_touched_bytes(tracer->process, block->address, block->bytes);
}

void tracer_check_blocks(struct tracer *tracer, size_t first_block, size_t first_page)
{
    if (live_has_ended(tracer->process))
        return;
    for (size_t i = first_block; i < tracer->blocks.block_count; i++)
        if (!tracer->blocks.blocks[i].gone)
            check_block(tracer, &tracer->blocks.blocks[i]);
    for (size_t i = first_page; i < tracer->pages.block_count; i++) {
        struct fates_block *page = &tracer->pages.blocks[i];
        const struct live_mapping *mapping = live_mapping_at(tracer->process, page->address);
        page->gone =
            page->gone || (mapping && !mapping->writable) || !live_touched_bytes(tracer->process, page->address, 1);
    }
}

static void count_kept_bytes(struct tracer *tracer)
{
    for (size_t i = 0; i < tracer->sites.addresses.count; i++)
        tracer->sites.items[i].followed_bytes = tracer->sites.items[i].kept_bytes = 0;
    for (size_t cohort = 0; cohort < tracer->blocks.stacks.count; cohort++) {
        struct call_site *site = sites_find(&tracer->sites, &tracer->blocks.cohorts[cohort].stack);
        for (const struct fates_block *block = NULL; (block = fates_next_block(&tracer->blocks, cohort, block));) {
            site->followed_bytes += block->weight * (double)block->bytes;
            site->kept_bytes += block->gone ? 0 : block->weight * (double)block->touched_bytes;
        }
    }
}

void tracer_step(struct tracer *tracer, const struct class_growth *growth, bool early)
{
    struct plan plan;
    struct harvest harvest = {.tracer = tracer, .plan = &plan};
    size_t known_blocks = tracer->blocks.block_count;
    thread_roster_update(&tracer->roster, tracer->process);
    plan_make(tracer, growth, early, &plan);
    if (plan.round.event_count)
        thread_roster_open_rings(&tracer->roster);
    else
        thread_roster_close_rings(&tracer->roster);
    round_run(&plan.round, &tracer->roster, take_hit, &harvest);
    if (!plan.keeps_rings)
        thread_roster_close_rings(&tracer->roster);
    plan_settle(tracer, &plan);

    enter_events(tracer, &harvest);
    enter_watch(tracer, &plan);
    free(harvest.events);
    tracer_check_blocks(tracer, known_blocks, tracer->pages.block_count);
    count_kept_bytes(tracer);
}
