/* tracer.h: samples a process's allocations, releases and page faults, within a budget of its time.
 *
 * A breakpoint costs microseconds at each hit, and a program may allocate millions of times a second. So time is cut
 * into rounds, and each kind of event has an account of hits that fills at a fixed rate. A rare event is armed all the
 * time. A frequent one waits until its account allows a burst, whose length is random so that it does not always end
 * at the same place in the program's cycle.
 *
 * A round is of one of two kinds. A survey stops at the entry of malloc and its like, and finds the call sites and
 * their sizes. Following stops after the call at one or two sites, where the block's address is known, and at free. */
#pragma once

#include "why/native/ledger.h"
#include "why/native/round.h"
#include "why/native/sites.h"

/* Of one core. What the process pays beyond the hits themselves, as in cold caches, comes on top. */
#define TRACER_BUDGET 0.014

enum tracer_account_kind { ACCOUNT_SURVEY, ACCOUNT_FOLLOW, ACCOUNT_RELEASE, ACCOUNT_OVERHEAD, ACCOUNT_KINDS };

struct tracer_account {
    double hits;
    double next_burst;
};

/* For each of the allocator's functions. */
struct tracer_function {
    double surveyed_seconds, surveyed_calls;
    unsigned surveyed_rounds;
    bool hot;
};

struct tracer {
    struct live_process *process;
    struct modules *modules;
    const struct allocator *allocator;
    struct thread_roster roster;
    double hit_seconds; /* 0 without breakpoints */

    struct call_sites sites;
    struct tracer_function functions[ALLOCATOR_MAX_FUNCTIONS];
    struct ledger blocks;
    struct ledger pages; /* those of the sampled faults */
    double faults_per_second;
    bool saw_unknown_code; /* a library may have been loaded */

    struct tracer_account accounts[ACCOUNT_KINDS];
    int64_t paid_ns;
    unsigned rounds, surveys;
    unsigned short random[3];
};

/* Borrows the rest. False if the kernel refuses all sampling, for the reason in roster.refusal. Free it either way. */
bool tracer_init(struct tracer *tracer, struct live_process *process, struct modules *modules,
                 const struct allocator *allocator);
void tracer_free(struct tracer *tracer);

/* Runs one round, of at most a fifth of a second. `early` is for the start of an examination, when surveys come first.
 */
void tracer_step(struct tracer *tracer, const struct class_growth *growth, bool early);
/* Looks whether the blocks and pages are still there, from the one with that number on. */
void tracer_check_blocks(struct tracer *tracer, size_t first_block, size_t first_page);

size_t tracer_size_class(const struct tracer *tracer, enum allocator_family family, uint64_t bytes);
