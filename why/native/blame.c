#include "why/native/blame.h"

#include <math.h>
#include <stdlib.h>

#include "why/process/frame_names.h"

enum { TYPE_SAMPLES = 16 };

/* Rates from samples are rough: claims for this much of a class's growth are taken to explain all of it. */
static const double NEARLY_ALL = 0.6;
/* Breakpoints slow a burst by more than we can reckon, so a rate from bursts may be this many times too low. */
static const double BURST_ERROR = 4;
/* Less of the whole growth than this is not worth a weaker kind of evidence. */
static const double WORTH_EXPLAINING = 0.15;
/* The share of a confirmed suspect's claim that may be more than the growth needs. */
static const double MOST_EXCESS = 0.45;

struct claim {
    const struct call_stack *stack;
    size_t cohort; /* SIZE_MAX for a site that was never followed */
    enum fate fate;
    float by_class[SIZE_CLASSES]; /* bytes a second */
    bool from_bursts;
    double claimed, granted, excess;
};

struct blame {
    const struct blame_evidence *evidence;
    struct why_answer *answer;
    struct claim *claims;
    size_t claim_count;
    double unexplained[SIZE_CLASSES];
};

static double sum_of(const double *by_class)
{
    double sum = 0;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        sum += by_class[i];
    return sum;
}

static bool is_worth_explaining(const struct blame *blame)
{
    return sum_of(blame->unexplained) > WORTH_EXPLAINING * blame->evidence->growth.total;
}

/* Young blocks have had no time to end. */
static bool is_aged(const struct blame_evidence *evidence, const struct fates_block *block)
{
    return evidence->now_ns - block->born_ns >= (evidence->now_ns - evidence->start_ns) / 4;
}

/* A cohort claims its rate of allocation, times the share of its aged blocks that is not known to be gone. */
static struct claim claim_of_cohort(const struct blame_evidence *evidence, size_t cohort)
{
    const struct tracer *tracer = evidence->tracer;
    const struct fates *fates = &tracer->blocks;
    struct claim claim = {.stack = &fates->cohorts[cohort].stack, .cohort = cohort};
    const struct call_site *site = sites_find(&tracer->sites, claim.stack);
    claim.fate = fates_judge(fates, cohort, evidence->start_ns, evidence->now_ns);
    claim.from_bursts = 4 * site->burst_rounds > site->followed_rounds;
    double all = 0, aged = 0, aged_count = 0;
    for (const struct fates_block *block = NULL; (block = fates_next_block(fates, cohort, block));) {
        all += block->weight;
        aged += is_aged(evidence, block) ? block->weight : 0;
        aged_count += is_aged(evidence, block);
    }
    double seconds = fmax(site->followed_seconds, 1e-6);
    for (const struct fates_block *block = NULL; (block = fates_next_block(fates, cohort, block));) {
        if (aged && !is_aged(evidence, block))
            continue;
        /* Even if all have gone, a few that we did not sample may stay. */
        double kept = !block->gone ? 1 : claim.fate == FATE_ENDS ? 0.1 / (1 + aged_count) : 0;
        size_t size_class = tracer_size_class(tracer, fates->cohorts[cohort].family, block->bytes);
        claim.by_class[size_class] +=
            (float)(kept * block->weight * (double)block->touched_bytes * (aged ? all / aged : 1) / seconds);
    }
    return claim;
}

static struct claim claim_of_site(const struct tracer *tracer, const struct call_site *site)
{
    struct claim claim = {.stack = &site->stack, .cohort = SIZE_MAX, .fate = FATE_ENDS};
    double seconds = tracer->functions[site->function - tracer->allocator->functions].surveyed_seconds;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        claim.by_class[i] = (float)(site->surveyed_by_class[i] / fmax(seconds, 1e-6) / 10);
    return claim;
}

static bool gather_claims(struct blame *blame)
{
    const struct tracer *tracer = blame->evidence->tracer;
    bool with_mappings = !blame->evidence->only_malloc;
    blame->claims = calloc(tracer->blocks.stacks.count + tracer->sites.addresses.count + 1, sizeof *blame->claims);
    for (size_t i = 0; blame->claims && i < tracer->blocks.stacks.count; i++)
        if (tracer->blocks.cohorts[i].newest && (with_mappings || tracer->blocks.cohorts[i].family != ALLOCATOR_MMAP))
            blame->claims[blame->claim_count++] = claim_of_cohort(blame->evidence, i);
    for (size_t i = 0; blame->claims && i < tracer->sites.addresses.count; i++)
        if (!tracer->sites.items[i].followed_rounds)
            blame->claims[blame->claim_count++] = claim_of_site(tracer, &tracer->sites.items[i]);
    return blame->claims != NULL;
}

/* One whose blocks seem to stay at ten times the rate of the growth must be releasing older ones, and may be doing
 * nothing else. The closer a claim is to the growth, the better it explains it. */
static double weight_of(const struct claim *claim, size_t size_class, double room)
{
    double claimed = claim->by_class[size_class];
    return claim->fate != FATE_ENDS && claimed > room ? room * room / claimed : claimed;
}

static void grant_class(struct blame *blame, enum fate fate, size_t size_class)
{
    double room = blame->unexplained[size_class], demand = 0, most_demand = 0, rivals = 0, weights = 0;
    struct claim *end = blame->claims + blame->claim_count;
    for (const struct claim *claim = blame->claims; claim < end; claim++) {
        rivals += fate == FATE_STAYS && claim->fate == FATE_SEEMS_TO_STAY ? weight_of(claim, size_class, room) : 0;
        if (claim->fate != fate)
            continue;
        demand += claim->by_class[size_class];
        most_demand += claim->by_class[size_class] * (claim->from_bursts ? BURST_ERROR : 1);
        weights += weight_of(claim, size_class, room);
    }
    /* Once all who allocate a size are heard, it must be one of them, however little of it was seen. */
    double granted = most_demand >= NEARLY_ALL * room || (fate == FATE_ENDS && demand > 0) ? room : demand;
    /* That too few of a rival's blocks were witnessed does not clear it. */
    granted = fmin(granted, room - fmin(rivals, (1 - NEARLY_ALL) * room));
    for (struct claim *claim = blame->claims; claim < end; claim++) {
        if (claim->fate != fate)
            continue;
        claim->claimed += claim->by_class[size_class];
        claim->granted += weights > 0 ? granted * weight_of(claim, size_class, room) / weights : 0;
        claim->excess += fmin(claim->by_class[size_class], fmax(demand + rivals - room, 0));
    }
    blame->unexplained[size_class] = room - granted;
}

/* Its size, if most of the blocks that are left have the same, and likewise its class. */
static void describe_blocks(const struct blame *blame, size_t cohort, struct why_suspect *suspect)
{
    const struct tracer *tracer = blame->evidence->tracer;
    uint64_t sizes[TYPE_SAMPLES], words[TYPE_SAMPLES];
    size_t count = 0;
    for (const struct fates_block *block = NULL;
         count < TYPE_SAMPLES && (block = fates_next_block(&tracer->blocks, cohort, block));) {
        if (block->gone)
            continue;
        sizes[count] = block->bytes;
        /* Where blocks end, another's may have taken the place. */
        words[count++] = suspect->confirmed ? live_read_word(tracer->process, block->address) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        size_t same_size = 0, same_word = 0;
        for (size_t j = 0; j < count; j++) {
            same_size += sizes[j] == sizes[i];
            same_word += words[j] == words[i];
        }
        if (4 * same_size >= 3 * count)
            suspect->block_bytes = sizes[i];
        if (4 * same_word >= 3 * count && !suspect->type) {
            char *name = frame_names_class(tracer->process, words[i]);
            suspect->type = why_answer_keep(blame->answer, name);
            free(name);
        }
    }
}

/* Naming frames is slow, so it is spared for those that are too small to be shown. */
static struct why_suspect *accuse(const struct blame *blame, double bytes_per_second, const struct call_stack *stack)
{
    if (bytes_per_second < blame->evidence->growth.total / 100)
        return NULL;
    struct why_suspect *suspect = why_answer_add_suspect(blame->answer, bytes_per_second);
    if (suspect && stack)
        frame_names_fill(blame->evidence->tracer->modules, stack, blame->answer, suspect);
    return suspect;
}

static void accuse_claimants(const struct blame *blame)
{
    for (const struct claim *claim = blame->claims; claim < blame->claims + blame->claim_count; claim++) {
        struct why_suspect *suspect = accuse(blame, claim->granted, claim->stack);
        if (!suspect)
            continue;
        suspect->confirmed = claim->fate == FATE_STAYS && claim->excess <= MOST_EXCESS * claim->claimed;
        if (claim->cohort != SIZE_MAX)
            describe_blocks(blame, claim->cohort, suspect);
    }
}

static void accuse_classes(struct blame *blame)
{
    const struct tally *tally = blame->evidence->by_class;
    for (size_t i = 0; i < tally->kind_count; i++) {
        struct slope bytes = tally_byte_rise(tally, tally->kinds[i]), count = tally_count_rise(tally, tally->kinds[i]);
        if (!bytes.steady || !count.steady)
            continue;
        uint64_t block_bytes = (uint64_t)llround(bytes.total / count.total);
        double *room = &blame->unexplained[glibc_heap_size_class(block_bytes)];
        struct why_suspect *suspect = accuse(blame, fmin(*room, bytes.per_second), NULL);
        *room = fmax(*room - bytes.per_second, 0);
        if (suspect) {
            suspect->type = why_answer_keep(blame->answer, tally->kinds[i]->name);
            suspect->block_bytes = block_bytes;
        }
    }
}

static double remaining_pages(const struct blame *blame, size_t cohort)
{
    const struct fates *pages = &blame->evidence->tracer->pages;
    for (const struct claim *claim = blame->claims; claim < blame->claims + blame->claim_count; claim++)
        if (claim->granted > 0 && claim->stack->addresses[0] == pages->cohorts[cohort].stack.addresses[0])
            return 0; /* it has its share already */
    /* One that allocates only small blocks answers to the census, whichever pages it touched for them. */
    const struct call_site *site = sites_find(&blame->evidence->tracer->sites, &pages->cohorts[cohort].stack);
    bool uncounted_is_left = blame->unexplained[SIZE_CLASS_UNCOUNTED] > sum_of(blame->unexplained) / 2;
    if (uncounted_is_left && site && site->surveyed_calls && !site->surveyed_by_class[SIZE_CLASS_UNCOUNTED])
        return 0;

    double count = 0;
    for (const struct fates_block *page = NULL; (page = fates_next_block(pages, cohort, page));)
        count += !page->gone && is_aged(blame->evidence, page) ? page->weight : 0;
    return count;
}

static void accuse_first_touchers(struct blame *blame)
{
    const struct fates *pages = &blame->evidence->tracer->pages;
    double all_pages = 0, unexplained = sum_of(blame->unexplained);
    for (size_t i = 0; i < pages->stacks.count; i++)
        all_pages += remaining_pages(blame, i);
    if (!all_pages)
        return;
    for (size_t i = 0; i < pages->stacks.count; i++)
        accuse(blame, unexplained * remaining_pages(blame, i) / all_pages, &pages->cohorts[i].stack);
    memset(blame->unexplained, 0, sizeof blame->unexplained);
}

static void accuse_sizes(const struct blame *blame)
{
    const struct tally *tally = blame->evidence->by_size;
    bool any = false;
    for (size_t i = 0; i < tally->kind_count; i++) {
        struct slope bytes = tally_byte_rise(tally, tally->kinds[i]), count = tally_count_rise(tally, tally->kinds[i]);
        struct why_suspect *suspect =
            count.steady ? accuse(blame, blame->unexplained[tally->kinds[i]->key], NULL) : NULL;
        if (suspect)
            suspect->block_bytes = (uint64_t)llround(bytes.total / count.total);
        any |= suspect != NULL;
    }
    if (any && blame->evidence->tracer->surveys)
        why_answer_add_note(blame->answer, "No call was seen for some sizes that grow. It may be rare, or be made by "
                                           "threads that live for less than a second.");
}

bool blame_assign(const struct blame_evidence *evidence, struct why_answer *answer)
{
    struct blame blame = {.evidence = evidence, .answer = answer};
    memcpy(blame.unexplained, evidence->growth.by_class, sizeof blame.unexplained);
    if (!gather_claims(&blame))
        return false;

    for (enum fate fate = FATE_STAYS; fate <= FATE_ENDS && is_worth_explaining(&blame); fate++)
        /* Outside the census, faults say more than that somebody allocates. */
        for (size_t size_class = fate == FATE_ENDS; size_class < SIZE_CLASSES; size_class++)
            grant_class(&blame, fate, size_class);
    accuse_claimants(&blame);

    if (is_worth_explaining(&blame))
        accuse_classes(&blame);
    if (is_worth_explaining(&blame) && !evidence->only_malloc)
        accuse_first_touchers(&blame);
    if (is_worth_explaining(&blame))
        accuse_sizes(&blame);
    free(blame.claims);
    return true;
}
