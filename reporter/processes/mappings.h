/* mappings.h: each program's private memory by mapping, as the mean for one process.
 *
 * smaps is the dearest file, so a large program is sampled: its largest member stands for itself, as it may be the one
 * that leaks, and three others, evenly spread, stand for the rest. Up to four members, the mean is exact. */
#pragma once

#include "reporter/processes/budget.h"
#include "reporter/processes/process_table.h"

/* Rereads the programs that are new, have moved or have their turn, oldest first. Follows rollups_refresh(). */
void mappings_refresh(struct process_table *table, struct budget *budget);

/* Adds about max_series at most: each program's largest mappings, and the rest as "[other]". */
void mappings_report(const struct programs *programs, size_t max_series, struct samples *samples);
