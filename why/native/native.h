/* native.h: the growth of memory that comes from malloc and mmap: the census and the tracer together. */
#pragma once

#include "why/answer/answer.h"
#include "why/process/modules.h"
#include "why/process/slope.h"

struct native;

/* Borrows both. It uses whichever methods the kernel allows. NULL without memory. */
struct native *native_open(struct live_process *process, struct modules *modules);
void native_close(struct native *native); /* Accepts NULL. */

/* Watches for a fraction of a second. `memory` is how the process's memory has risen so far. */
void native_watch(struct native *native, struct slope memory, bool early);
void native_census(struct native *native, double seconds);
/* Forgets the censuses and takes no more, as under an allocator that has none. */
void native_void_census(struct native *native);

/* How the blocks in use have risen. All zero where there is no census. */
struct slope native_heap_rise(const struct native *native);
/* Adds the suspects for the heap's rise and for the rest of `memory`, which may be zero. With only_malloc, mappings and
 * faults are left out. False without memory. */
bool native_accuse(struct native *native, struct slope memory, bool only_malloc, struct why_answer *answer);
/* Adds the methods that were used, and notes on those that could not be. */
void native_describe(const struct native *native, struct why_answer *answer);
