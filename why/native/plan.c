#include "why/native/plan.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/clock.h"

/* A survey needs only the caller. */
enum { SURVEY_STACK_BYTES = 1024, FULL_STACK_BYTES = 8192 };
/* Of a round. A fault that is only counted costs a fiftieth of a hit. */
enum { FAULT_SAMPLES = 16, MOST_FAULTS = 600 };
enum { MOST_HITS_PER_SECOND = 4000, SHORTEST_BURST = 60, ROUNDS_BETWEEN_SURVEYS = 5 };

/* Of one core. What the process pays beyond the hits themselves, as in cold caches, comes on top. */
static const double BUDGET = 0.014;
/* A burst holds the process up for at most so long. */
static const double LONGEST_BURST_SECONDS = 0.008;

static const double account_shares[ACCOUNT_KINDS] = {
    [ACCOUNT_SURVEY] = 0.2,
    [ACCOUNT_FOLLOW] = 0.3,
    [ACCOUNT_RELEASE] = 0.3,
    [ACCOUNT_OVERHEAD] = 0.2,
};

static double longest_burst(const struct tracer *tracer)
{
    return fmax(fmin(LONGEST_BURST_SECONDS / tracer->hit_seconds, 1500), 2 * SHORTEST_BURST);
}

/* Spread evenly over the powers of two. A survey's are long, since it must reach sites late in a long request. */
static void draw_burst(struct tracer *tracer, enum tracer_account_kind kind)
{
    double longest = longest_burst(tracer) / (kind == ACCOUNT_SURVEY ? 1 : 2);
    double shortest = kind == ACCOUNT_SURVEY ? longest / 5 : SHORTEST_BURST;
    tracer->accounts[kind].next_burst = shortest * pow(longest / shortest, erand48(tracer->random));
}

void plan_open_accounts(struct tracer *tracer)
{
    tracer->paid_ns = tm_monotonic_ns();
    for (enum tracer_account_kind kind = 0; kind < ACCOUNT_KINDS; kind++) {
        draw_burst(tracer, kind);
        tracer->accounts[kind].hits = tracer->accounts[kind].next_burst;
    }
}

static void pay_in(struct tracer *tracer)
{
    int64_t now_ns = tm_monotonic_ns();
    double due = (double)(now_ns - tracer->paid_ns) / 1e9 * fmin(BUDGET / tracer->hit_seconds, MOST_HITS_PER_SECOND);
    tracer->paid_ns = now_ns;
    for (size_t kind = 0; kind < ACCOUNT_KINDS; kind++)
        tracer->accounts[kind].hits =
            fmin(tracer->accounts[kind].hits + due * account_shares[kind], longest_burst(tracer));
}

/* The hits that an event may have in this round, or 0. A hot one leaves something for the rare ones. */
static double allowance(const struct tracer *tracer, enum tracer_account_kind kind, bool hot)
{
    const struct tracer_account *account = &tracer->accounts[kind];
    if (hot)
        return account->hits >= account->next_burst ? account->next_burst : 0;
    return account->hits > -SHORTEST_BURST ? fmin(fmax(account->hits, 2 * SHORTEST_BURST), longest_burst(tracer) / 2)
                                           : 0;
}

static struct tracer_function *state_of(struct tracer *tracer, const struct allocator_function *function)
{
    return &tracer->functions[function - tracer->allocator->functions];
}

static void add_item(struct plan *plan, struct plan_item item, struct round_event event)
{
    plan->items[plan->round.event_count] = item;
    plan->round.events[plan->round.event_count++] = event;
}

static bool is_planned(const struct plan *plan, uint64_t breakpoint)
{
    for (size_t i = 0; i < plan->round.event_count; i++)
        if (plan->round.events[i].breakpoint == breakpoint)
            return true;
    return false;
}

/* Functions take turns, and those that are called have more of them. */
static const struct allocator_function *next_to_survey(struct tracer *tracer, const struct plan *plan)
{
    const struct allocator_function *best = NULL;
    double best_score = 0;
    for (size_t i = 0; i < tracer->allocator->function_count; i++) {
        const struct allocator_function *function = &tracer->allocator->functions[i];
        double score = (tracer->functions[i].surveyed_calls > 0 ? 4 : 1) / (0.2 + tracer->functions[i].surveyed_rounds);
        if (function->role == ALLOCATOR_GIVES && !is_planned(plan, function->address) && score > best_score) {
            best = function;
            best_score = score;
        }
    }
    return best;
}

static void plan_survey(struct tracer *tracer, struct plan *plan)
{
    double hot_count = 0;
    for (const struct allocator_function *function;
         plan->round.event_count < ROUND_MAX_BREAKPOINTS && (function = next_to_survey(tracer, plan));) {
        hot_count += state_of(tracer, function)->hot;
        add_item(plan, (struct plan_item){.purpose = PLAN_SURVEY, .function = function},
                 (struct round_event){.breakpoint = function->address,
                                      .stack_bytes = SURVEY_STACK_BYTES,
                                      .frequent = state_of(tracer, function)->hot});
    }
    double hits = allowance(tracer, ACCOUNT_SURVEY, hot_count > 0);
    for (size_t i = 0; i < plan->round.event_count; i++)
        plan->round.events[i].max_hits = hits / (state_of(tracer, plan->items[i].function)->hot ? hot_count : 2);
    if (!hits)
        plan->round.event_count = 0;
}

/* Without its entry, a call's size is known if the site has only one, or later from glibc's header. */
static bool needs_size(struct tracer *tracer, const struct call_site *site)
{
    if (site->function->result_in_argument)
        return true;
    if (site->smallest_bytes == site->largest_bytes)
        return false;
    bool has_header = tracer_has_chunk_headers(tracer, site->function->family);
    bool is_rare = site->surveyed_calls < state_of(tracer, site->function)->surveyed_calls / 10;
    return !is_rare || (!has_header && !site->surveyed_calls);
}

/* The second site of a round must do with the first one's releases, and with one debug register. */
static const struct call_site *best_site(struct tracer *tracer, const struct class_growth *growth,
                                         const struct call_site *first)
{
    const struct call_site *best = NULL;
    double best_promise = 0;
    for (size_t i = 0; i < tracer->sites.addresses.count; i++) {
        const struct call_site *site = &tracer->sites.items[i];
        if (first && (site == first || site->function->family != first->function->family || needs_size(tracer, site) ||
                      (site->hot && first->hot)))
            continue;
        double promise = sites_promise(site, state_of(tracer, site->function)->surveyed_seconds, growth);
        if (promise > best_promise) {
            best = site;
            best_promise = promise;
        }
    }
    return best;
}

static void plan_releases(struct tracer *tracer, enum allocator_family family, bool with_burst, struct plan *plan)
{
    double hits = INFINITY;
    for (size_t i = 0; i < tracer->allocator->function_count; i++) {
        const struct allocator_function *function = &tracer->allocator->functions[i];
        if (function->role != ALLOCATOR_TAKES || function->family != family)
            continue;
        /* A burst of births shows early ends only if releases are watched at the same time. */
        hits = fmin(hits, allowance(tracer, ACCOUNT_RELEASE, tracer->functions[i].hot && !with_burst));
        add_item(plan, (struct plan_item){.purpose = PLAN_RELEASE, .function = function},
                 (struct round_event){.breakpoint = function->address});
    }
    for (size_t i = 0; i < plan->round.event_count; i++)
        plan->round.events[i].max_hits = hits;
    if (!hits)
        plan->round.event_count = 0;
}

static void plan_site(struct tracer *tracer, const struct call_site *site, struct plan *plan)
{
    double hits = allowance(tracer, ACCOUNT_FOLLOW, site->hot);
    if (!hits || tracer->blocks.block_count == FATES_MAX_BLOCKS)
        return;
    struct plan_item item = {PLAN_SIZE, site->function, (size_t)(site - tracer->sites.items)};
    if (needs_size(tracer, site))
        add_item(plan, item, (struct round_event){.breakpoint = site->function->address, .max_hits = hits});
    item.purpose = PLAN_FOLLOW;
    uint64_t after_call = site->stack.addresses[0] + 1;
    add_item(plan, item,
             (struct round_event){
                 .breakpoint = after_call, .stack_bytes = FULL_STACK_BYTES, .max_hits = hits, .frequent = site->hot});
}

static void plan_following(struct tracer *tracer, const struct class_growth *growth, struct plan *plan)
{
    const struct call_site *first = best_site(tracer, growth, NULL);
    if (!first)
        return;
    const struct call_site *second = needs_size(tracer, first) ? NULL : best_site(tracer, growth, first);
    bool with_burst = first->hot && allowance(tracer, ACCOUNT_FOLLOW, true);
    plan_releases(tracer, first->function->family, with_burst, plan);
    plan_site(tracer, first, plan);
    /* The first may be saving up for a burst, which a second must not put off for ever. */
    if (second && !second->hot && (!first->hot || with_burst || tracer->rounds % 2))
        plan_site(tracer, second, plan);
    else if (second && second->hot && tracer->accounts[ACCOUNT_FOLLOW].hits > longest_burst(tracer) / 2)
        plan_site(tracer, second, plan);
}

void plan_make(struct tracer *tracer, const struct class_growth *growth, bool early, struct plan *plan)
{
    double seconds = 0.08 + 0.12 * erand48(tracer->random);
    *plan = (struct plan){.round.hit_seconds = tracer->hit_seconds};
    pay_in(tracer);
    plan->round.duration_ns = (int64_t)(seconds * 1e9);
    if (tracer->accounts[ACCOUNT_OVERHEAD].hits <= 0)
        return;

    bool survey_due = tracer->surveys < 3 || tracer->rounds >= (early ? 1 : ROUNDS_BETWEEN_SURVEYS);
    if (tracer->has_breakpoints && (survey_due || !tracer->sites.addresses.count))
        plan_survey(tracer, plan);
    if (tracer->has_breakpoints && !plan->round.event_count)
        plan_following(tracer, growth, plan);

    double affordable = round_affordable_seconds(&tracer->roster, longest_burst(tracer) / 8);
    plan->keeps_rings = seconds <= affordable;
    seconds = fmin(seconds, affordable);
    plan->round.duration_ns = (int64_t)(seconds * 1e9);

    struct round_event faults = {.stack_bytes = FULL_STACK_BYTES, .max_samples = FAULT_SAMPLES, .frequent = true};
    faults.max_hits =
        fmin(fmax(tracer->faults_per_second * seconds, FAULT_SAMPLES), MOST_FAULTS) * (1 + erand48(tracer->random));
    add_item(plan, (struct plan_item){.purpose = PLAN_FAULTS}, faults);
}

static void charge(struct tracer *tracer, enum tracer_account_kind kind, const struct round_event *event)
{
    tracer->accounts[kind].hits -= event->hits;
    if (event->spent)
        draw_burst(tracer, kind);
}

static void note_following(struct call_site *site, const struct plan *plan, const struct round_event *event)
{
    /* Where only the entry tells where the block goes, following lasts no longer than the event before it. */
    if (site->function->result_in_argument && event[-1].spent)
        event--;
    site->followed_seconds += event->seconds;
    site->followed_rounds++;
    site->burst_rounds += event->spent || !plan->keeps_rings;
    site->hot = event->spent;
}

void plan_settle(struct tracer *tracer, const struct plan *plan)
{
    if (!plan->round.event_count)
        return;
    bool surveyed = plan->items[0].purpose == PLAN_SURVEY;
    tracer->surveys += surveyed;
    tracer->rounds = surveyed ? 0 : tracer->rounds + 1;
    tracer->accounts[ACCOUNT_OVERHEAD].hits -= plan->round.overhead_hits;

    for (size_t i = 0; i < plan->round.event_count; i++) {
        const struct round_event *event = &plan->round.events[i];
        const struct plan_item *item = &plan->items[i];
        tracer->was_crowded_out |= event->breakpoint && event->whole_from_ns == INT64_MAX;
        switch (item->purpose) {
        case PLAN_FAULTS:
            tracer->faults_per_second = (tracer->faults_per_second + event->hits / fmax(event->seconds, 1e-4)) / 2;
            break;
        case PLAN_SURVEY:
            charge(tracer, ACCOUNT_SURVEY, event);
            state_of(tracer, item->function)->surveyed_seconds += event->seconds;
            state_of(tracer, item->function)->surveyed_calls += event->hits;
            state_of(tracer, item->function)->surveyed_rounds++;
            state_of(tracer, item->function)->hot = event->spent;
            break;
        case PLAN_RELEASE:
            charge(tracer, ACCOUNT_RELEASE, event);
            state_of(tracer, item->function)->hot = event->spent;
            break;
        case PLAN_SIZE:
            charge(tracer, ACCOUNT_FOLLOW, event);
            break;
        case PLAN_FOLLOW:
            charge(tracer, ACCOUNT_FOLLOW, event);
            note_following(&tracer->sites.items[item->site], plan, event);
            break;
        }
    }
}
