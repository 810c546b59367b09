/*        /|      A restart                       /| /| /|   A collection gives back
 *   .---' | .--  gives back what was long held, / |/ |/ |   only what came lately,
 *  /      |/     and warms up again.                        and climbs as before. */
#include "analysis/trend/restarts.h"

#include "common/base/slice.h"

/* The share of its size that a process must lose at once. */
#define LEAST_DROP 0.15

static double lowest(const double *bytes, size_t count)
{
    double least = bytes[0];
    for (size_t i = 1; i < count; i++)
        least = TM_MIN(least, bytes[i]);
    return least;
}

/* A tooth regains an eighth of its drop in an eighth of its length; a new process much more. */
static bool warms_up_again(struct trend_series series, size_t drop, size_t run_length)
{
    size_t later = TM_MIN(drop + run_length / 8 + 1, series.count - 1), probe = (later - drop) / 4 + 1;
    double regained = lowest(series.bytes + later + 1 - probe, probe) - series.bytes[drop];
    return regained > (series.bytes[drop - 1] - series.bytes[drop]) / 3;
}

struct restarts restarts_find(struct trend_series series)
{
    struct restarts found = {0};
    size_t run_start = 0, hold = series.count / RESTARTS_MAX + 1;
    double run_lowest = series.bytes[0];
    for (size_t i = 1; i < series.count; i++) {
        double bytes = series.bytes[i], new_size = run_lowest;
        run_lowest = TM_MIN(run_lowest, bytes);
        if (bytes < 0 || bytes >= (1 - LEAST_DROP) * series.bytes[i - 1] || i - run_start < hold)
            continue;

        double held = bytes / (1 - LEAST_DROP);
        size_t since = i;
        while (since > i - hold && series.bytes[since - 1] > held)
            since--; /* ends at once for most teeth */
        if (since > i - hold)
            continue;
        held = lowest(series.bytes + since, hold);
        bool plain = found.count > 0 || bytes <= held / 2; /* a habit, or deeper than collections go */
        if (bytes > (new_size + held) / 2 || !(plain || warms_up_again(series, i, i - run_start)))
            continue;
        found.starts[found.count++] = run_start = i;
        run_lowest = bytes;
    }
    return found;
}
