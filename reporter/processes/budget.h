/* budget.h: a share of one core for work that can wait. Walking a process's page tables costs about 10 ms for each
 * resident GiB, and stalls that process's page faults meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct budget {
    double share;      /* of the time that passes; infinite for no limit */
    double balance_ms; /* below zero after a read that cost more than was left */
    double started_cpu_ms;
};

struct budget budget_of(double share);

/* Earns the share of the time since the last pass, and starts to count this thread's CPU time. */
void budget_begin(struct budget *budget, int64_t elapsed_ms);
bool budget_is_spent(const struct budget *budget);
/* Even work that belongs together stops here. */
bool budget_is_overdrawn(const struct budget *budget);
void budget_end(struct budget *budget);

/* False for a process so large that one walk would hold up it and the pass for seconds. */
bool budget_allows_walk(const struct budget *budget, uint64_t resident_bytes);
