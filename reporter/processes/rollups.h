/* rollups.h: keeps the PSS and private memory of processes fresh, oldest first, within a budget.
 *
 * They are read when a process is new, when its memory has moved noticeably, and in turn. One's write, exit or exec
 * changes the figures of its relatives by fork, also sleeping ones, so a family is read together. */
#pragma once

#include "reporter/processes/budget.h"
#include "reporter/processes/process_table.h"

/* Follows each scan. Without memory, the work waits for the next pass. */
void rollups_refresh(struct process_table *table, struct budget *budget);
