/* watchlist.h: chooses the few processes that get series of their own: the largest and the fastest growing, in
 * memory and in what else they hold; those near a limit or busy under one; and those with the fullest managed heaps.
 * A process keeps its place until it ends or another clearly beats it. */
#pragma once

#include "reporter/processes/process_table.h"

enum {
    WATCHLIST_MAX_PROCESSES = 100,
    WATCHLIST_SERIES = 20, /* what each usually has */
};

/* Follows each scan. Sets `watched` on at most max_processes, and inspects them. */
void watchlist_update(struct process_table *table, size_t max_processes);
