/* heaps.h: keeps the managed heaps of JVMs and Node up to date. */
#pragma once

#include "reporter/processes/process_table.h"

/* For a process that has run. `thorough` is for one that is new or has its turn. Without memory, it has no heap. */
void heaps_update(struct process_table *table, struct process *process, bool thorough);

/* Reading Node's heap walks its page tables, so it goes with the process's rollup, within that budget. */
void heaps_walk(struct process_table *table, struct process *process);

/* PROC_ABSENT where there is none, or it does not apply. */
uint64_t heaps_used_bytes(const struct process *process);
uint64_t heaps_limit_bytes(const struct process *process);
