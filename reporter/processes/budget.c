#include "reporter/processes/budget.h"

#include "common/base/clock.h"
#include "common/base/slice.h"
#include <math.h>

enum {
    FIRST_PASS_MS = 2000, /* enough for 20,000 small processes */
    MAX_SAVINGS_MS = 500,
    WALK_MS_PER_GIB = 10,
    MAX_WALK_MS = 2000,
};

static double thread_cpu_ms(void)
{
    return (double)tm_thread_cpu_ns() / 1e6;
}

struct budget budget_of(double share)
{
    return (struct budget){.share = share, .balance_ms = isinf(share) ? share : share > 0 ? FIRST_PASS_MS : 0};
}

void budget_begin(struct budget *budget, int64_t elapsed_ms)
{
    if (elapsed_ms > 0 && !isinf(budget->share)) {
        double earned_ms = budget->share * (double)elapsed_ms;
        budget->balance_ms = TM_MIN(budget->balance_ms + earned_ms, TM_MAX(earned_ms, MAX_SAVINGS_MS));
    }
    budget->started_cpu_ms = thread_cpu_ms();
}

static double left_ms(const struct budget *budget)
{
    return budget->balance_ms - (thread_cpu_ms() - budget->started_cpu_ms);
}

bool budget_is_spent(const struct budget *budget)
{
    return left_ms(budget) <= 0;
}

bool budget_is_overdrawn(const struct budget *budget)
{
    return left_ms(budget) <= -MAX_SAVINGS_MS;
}

void budget_end(struct budget *budget)
{
    budget->balance_ms = left_ms(budget);
}

bool budget_allows_walk(const struct budget *budget, uint64_t resident_bytes)
{
    return isinf(budget->share) || (resident_bytes >> 30) * WALK_MS_PER_GIB <= MAX_WALK_MS;
}
