/* fates.h: sampled blocks, and what became of them. Numbers in, judgement out. A zeroed struct has none.
 *
 * Blocks from one call stack form a cohort. A block is known to be gone when we see it released, see its address given
 * out again, or find its chunk free. That it seems to be there proves little: it may have been released while we were
 * not looking, and another may have taken its place. So we also record when releases were watched, and asks at
 * each age how many blocks' releases we would have seen. Those are the witnesses.
 *
 * Say releases were watched 5% of the time, and two stacks gave 2,000 blocks each. Each then has 100 witnesses at every
 * age. Of the first, we saw 35 releases at ages of 1 to 5 s, and 45 later: 80% of its blocks end, though only 4% were
 * seen to. Of the second we saw none, which 100 witnesses would hardly have missed: its blocks stay. */
#pragma once

#include "common/base/map.h"
#include "why/native/allocator.h"

enum { FATES_MAX_BLOCKS = 100000 };

struct fates_block {
    uint64_t address;
    uint64_t bytes;
    uint64_t touched_bytes; /* what it adds to the process's memory */
    int64_t born_ns;
    int64_t released_ns; /* 0 unless that was seen */
    uint32_t cohort;
    uint32_t older; /* one more than the number of its cohort's previous block */
    float weight;   /* the blocks that it stands for */
    bool gone;
};

struct fates_cohort {
    struct call_stack stack; /* as far as all its blocks agree */
    enum allocator_family family;
    uint32_t newest; /* one more than the number of its last block */
};

/* A time in which all releases of a family were seen. */
struct fates_watch {
    int64_t from_ns, until_ns;
    double pace;                       /* see struct round_event */
    double before_ns, paced_before_ns; /* the sums of all earlier ones */
};

struct fates {
    struct fates_block *blocks;
    size_t block_count, block_capacity;
    struct fates_cohort *cohorts;
    size_t cohort_capacity;
    struct tm_map stacks; /* numbered as the cohorts */

    struct tm_map addresses;
    uint32_t *latest_blocks; /* numbered as the addresses */
    size_t latest_capacity;
    struct fates_watches {
        struct fates_watch *items;
        size_t count, capacity;
    } watches[ALLOCATOR_FAMILIES];
};

void fates_free(struct fates *fates);

/* Events come in order of time. The block needs its address, bytes, born_ns and weight. Past the limit it is dropped.
 */
void fates_add_block(struct fates *fates, const struct call_stack *stack, enum allocator_family family,
                     struct fates_block block);
void fates_add_release(struct fates *fates, uint64_t address, int64_t time_ns);
void fates_add_watch(struct fates *fates, enum allocator_family family, struct fates_watch watch);

/* A cohort's blocks, newest first: start with NULL. */
const struct fates_block *fates_next_block(const struct fates *fates, size_t cohort, const struct fates_block *block);

enum fate {
    FATE_STAYS,         /* some of its blocks do, beyond doubt, and they do not end later either */
    FATE_SEEMS_TO_STAY, /* most seem to, but too few were witnessed */
    FATE_ENDS,
};

/* Of a cohort, after an examination from start_ns to now_ns. */
enum fate fates_judge(const struct fates *fates, size_t cohort, int64_t start_ns, int64_t now_ns);
