#include "why/native/fates.h"

#include <math.h>
#include <stdlib.h>

/* Deeper frames would split one site into many cohorts, each too small to judge, wherever there is recursion. */
enum { COHORT_FRAMES = 8 };
enum { AGE_BANDS = 5, FIRST_LATE_BAND = 3, SLICES_A_BAND = 48, LEAST_OLD_BLOCKS = 4 };

/* Of the blocks that stay at first, the share that may end late. Beyond it they are long-lived, not leaked. */
static const double MOST_LATE_ENDS = 0.15;

void fates_free(struct fates *fates)
{
    free(fates->blocks);
    free(fates->cohorts);
    free(fates->latest_blocks);
    tm_map_free(&fates->stacks);
    tm_map_free(&fates->addresses);
    for (size_t i = 0; i < ALLOCATOR_FAMILIES; i++)
        free(fates->watches[i].items);
}

static struct tm_slice address_key(const uint64_t *address)
{
    return (struct tm_slice){(const char *)address, sizeof *address};
}

static size_t cohort_of(struct fates *fates, const struct call_stack *stack, enum allocator_family family)
{
    size_t known = fates->stacks.count;
    if (!TM_RESERVE(fates->cohorts, fates->cohort_capacity, known + 1))
        return TM_MAP_NONE;
    size_t key_bytes = TM_MIN(stack->depth, COHORT_FRAMES) * sizeof *stack->addresses;
    size_t number = tm_map_add(&fates->stacks, (struct tm_slice){(const char *)stack->addresses, key_bytes});
    if (number == known)
        fates->cohorts[number] = (struct fates_cohort){.stack = *stack, .family = family};
    if (number < known) {
        struct call_stack *shared = &fates->cohorts[number].stack;
        size_t depth = 0;
        while (depth < TM_MIN(shared->depth, stack->depth) && shared->addresses[depth] == stack->addresses[depth])
            depth++;
        shared->depth = depth;
    }
    return number;
}

void fates_add_block(struct fates *fates, const struct call_stack *stack, enum allocator_family family,
                     struct fates_block block)
{
    size_t known = fates->addresses.count;
    if (fates->block_count == FATES_MAX_BLOCKS ||
        !TM_RESERVE(fates->blocks, fates->block_capacity, fates->block_count + 1) ||
        !TM_RESERVE(fates->latest_blocks, fates->latest_capacity, known + 1))
        return;
    size_t cohort = cohort_of(fates, stack, family);
    size_t number = cohort == TM_MAP_NONE ? TM_MAP_NONE : tm_map_add(&fates->addresses, address_key(&block.address));
    if (number == TM_MAP_NONE)
        return;
    if (number < known)
        fates->blocks[fates->latest_blocks[number]].gone = true;

    block.touched_bytes = block.bytes;
    block.cohort = (uint32_t)cohort;
    block.older = fates->cohorts[cohort].newest;
    fates->latest_blocks[number] = (uint32_t)fates->block_count;
    fates->blocks[fates->block_count++] = block;
    fates->cohorts[cohort].newest = (uint32_t)fates->block_count;
}

void fates_add_release(struct fates *fates, uint64_t address, int64_t time_ns)
{
    size_t number = tm_map_find(&fates->addresses, address_key(&address));
    if (number == TM_MAP_NONE)
        return;
    struct fates_block *block = &fates->blocks[fates->latest_blocks[number]];
    if (!block->gone) {
        block->gone = true;
        block->released_ns = time_ns;
    }
}

void fates_add_watch(struct fates *fates, enum allocator_family family, struct fates_watch watch)
{
    struct fates_watches *watches = &fates->watches[family];
    if (watch.until_ns <= watch.from_ns || !TM_RESERVE(watches->items, watches->capacity, watches->count + 1))
        return;
    if (watches->count) {
        const struct fates_watch *last = &watches->items[watches->count - 1];
        watch.before_ns = last->before_ns + (double)(last->until_ns - last->from_ns);
        watch.paced_before_ns = last->paced_before_ns + (double)(last->until_ns - last->from_ns) * last->pace;
    }
    watches->items[watches->count++] = watch;
}

const struct fates_block *fates_next_block(const struct fates *fates, size_t cohort, const struct fates_block *block)
{
    uint32_t next = block ? block->older : fates->cohorts[cohort].newest;
    return next ? &fates->blocks[next - 1] : NULL;
}

/* The time for which releases were watched, up to a moment. */
static double watched_ns(const struct fates_watches *watches, int64_t time_ns, bool paced)
{
    size_t begun = 0;
    for (size_t end = watches->count; begun < end;) {
        size_t middle = (begun + end) / 2;
        if (watches->items[middle].from_ns <= time_ns)
            begun = middle + 1;
        else
            end = middle;
    }
    if (!begun)
        return 0;
    const struct fates_watch *last = &watches->items[begun - 1];
    double within_ns = (double)(TM_MIN(time_ns, last->until_ns) - last->from_ns);
    return paced ? last->paced_before_ns + within_ns * last->pace : last->before_ns + within_ns;
}

struct cohort_view {
    const struct fates *fates;
    size_t cohort;
    double count;
    double blocks_a_byte; /* counts are in blocks of the cohort's mean size, so that large blocks weigh more */
};

struct ages {
    int64_t from_ns, until_ns;
};

struct estimate {
    double value, variance;
};

static double unseen_share(struct cohort_view view, double witnesses)
{
    return fmax(1 - witnesses / fmax(view.count, 1), 0);
}

static double witnesses_at(struct cohort_view view, struct ages ages)
{
    const struct fates_watches *watches = &view.fates->watches[view.fates->cohorts[view.cohort].family];
    /* A block that is born and ends within one watch is slowed as much as the rest. */
    bool paced = ages.from_ns > 0;
    double byte_ns = 0;
    for (const struct fates_block *block = NULL; (block = fates_next_block(view.fates, view.cohort, block));)
        byte_ns += (double)block->bytes * (watched_ns(watches, block->born_ns + ages.until_ns, paced) -
                                           watched_ns(watches, block->born_ns + ages.from_ns, paced));
    return byte_ns * view.blocks_a_byte / (double)(ages.until_ns - ages.from_ns);
}

static double releases_at(struct cohort_view view, struct ages ages)
{
    double bytes = 0;
    for (const struct fates_block *block = NULL; (block = fates_next_block(view.fates, view.cohort, block));) {
        int64_t age_ns = block->released_ns - block->born_ns;
        if (block->released_ns && age_ns >= ages.from_ns && age_ns < ages.until_ns)
            bytes += (double)block->bytes;
    }
    return bytes * view.blocks_a_byte;
}

/* The share of the blocks that ends at these ages. Births are sampled when watches begin, so the ages just after a
 * watch has ended have far fewer witnesses than the rest. A release is therefore set against those of nearly its own
 * age. */
static struct estimate share_that_ends(struct cohort_view view, struct ages band, bool is_last)
{
    size_t slices = band.from_ns ? SLICES_A_BAND : 1;
    struct estimate share = {0};
    double ratio = pow((double)band.until_ns / fmax((double)band.from_ns, 1), 1.0 / SLICES_A_BAND);
    struct ages slice = {.until_ns = band.from_ns};
    for (size_t left = slices; left-- > 0;) {
        slice = (struct ages){slice.until_ns, left ? (int64_t)((double)slice.until_ns * ratio) : band.until_ns};
        double releases = releases_at(view, is_last && !left ? (struct ages){slice.from_ns, INT64_MAX} : slice);
        double witnesses = releases > 0 ? fmax(witnesses_at(view, slice), 1) : 1;
        share.value += releases / witnesses;
        share.variance += releases * unseen_share(view, witnesses) / (witnesses * witnesses);
    }
    return share;
}

enum fate fates_judge(const struct fates *fates, size_t cohort, int64_t start_ns, int64_t now_ns)
{
    int64_t span_ns = TM_MAX(now_ns - start_ns, 1000000000);
    double count = 0, bytes = 0, gone_bytes = 0, old_blocks = 0;
    for (const struct fates_block *block = NULL; (block = fates_next_block(fates, cohort, block));) {
        count++;
        bytes += (double)block->bytes;
        gone_bytes += block->gone ? (double)block->bytes : 0;
        old_blocks += !block->gone && now_ns - block->born_ns >= span_ns * 2 / 5;
    }

    const struct cohort_view view = {fates, cohort, count, count / fmax(bytes, 1)};
    const int64_t edges[AGE_BANDS + 1] = {0, 1000000, 30000000, span_ns / 20, span_ns / 4, span_ns * 3 / 4};
    double ends = 0, late_ends = 0, variance = 0;
    for (size_t i = 0; i < AGE_BANDS; i++) {
        struct ages band = {edges[i], edges[i + 1]};
        struct estimate share = share_that_ends(view, band, i == AGE_BANDS - 1);
        ends += share.value;
        late_ends += i >= FIRST_LATE_BAND ? share.value : 0;
        /* To see none is no proof of none: where four are to be expected, that happens one time in fifty. */
        double witnesses = fmax(witnesses_at(view, band), 0.01);
        variance += share.variance + 4 * unseen_share(view, witnesses) / (witnesses * witnesses);
    }
    double stays = 1 - fmax(ends, gone_bytes / fmax(bytes, 1));
    if (stays <= 0 || late_ends > MOST_LATE_ENDS * stays)
        return FATE_ENDS;
    if (old_blocks >= LEAST_OLD_BLOCKS && stays > 2 * sqrt(variance))
        return FATE_STAYS;
    return stays > 0.75 ? FATE_SEEMS_TO_STAY : FATE_ENDS;
}
