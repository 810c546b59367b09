/* watchlist.h: chooses the few processes that get series of their own: the largest, the fastest growing, and those
 * near a limit or busy under one. A process keeps its place until it ends or another clearly beats it. */
#pragma once

#include "reporter/processes/process_table.h"

enum {
    WATCHLIST_MAX_PROCESSES = 64,
    WATCHLIST_SERIES = 11, /* for each */
};

/* Follows each scan. Sets `watched` on at most max_processes, and inspects them. */
void watchlist_update(struct process_table *table, size_t max_processes);
