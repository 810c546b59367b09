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

#include "why/native/tracer_state.h"

/* Borrows the rest. False if the kernel refuses all sampling, for the reason in roster.refusal. Free it either way. */
bool tracer_init(struct tracer *tracer, struct live_process *process, struct modules *modules,
                 const struct allocator *allocator);
void tracer_free(struct tracer *tracer);

/* Runs one round, of at most a fifth of a second. `early` is for the start of an examination, when surveys come first.
 */
void tracer_step(struct tracer *tracer, const struct class_growth *growth, bool early);
/* Looks whether the blocks and pages are still there, from the one with that number on. */
void tracer_check_blocks(struct tracer *tracer, size_t first_block, size_t first_page);
