/* holdings.h: what a process can run out of besides its own memory: descriptors, shared memory in them, and zombies.
 * Counting is kept off the path of a process that merely ran: it follows those that are new, rising or watched. */
#pragma once

#include "reporter/processes/process_table.h"

/* Fewer are not worth a look at their limit or their types. */
enum { HOLDINGS_MANY_DESCRIPTORS = 64 };

/* Decides whether this pass searches for the holder of shared memory that has appeared. */
void holdings_begin_pass(struct process_table *table);

/* For a process that has run. `thorough` is for one that is new or has its turn. */
void holdings_update(struct process_table *table, struct process *process, bool thorough);

/* Rereads the limits that matter for it. */
void holdings_read_limits(struct process_table *table, struct process *process);

/* Looks at each descriptor. The types are kept if the process is watched. */
void holdings_survey(struct process_table *table, struct process *process);

/* Follows each scan. */
void holdings_count_zombies(struct process_table *table);
