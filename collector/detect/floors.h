/* floors.h: which of very many series may be leaking, and on what time scale, from chunk summaries alone.
 *
 * The past is cut into windows that double in length. A leak's floor, the least value in each, rises from one to the
 * next, whether it has gone on for minutes or for weeks:
 *
 *     |               3               |       2       |   1   |   0   | now
 */
#pragma once

#include "collector/detect/pass.h"

struct rise {
    struct tm_slice labels; /* borrowed from the live table */
    int64_t span_ms;        /* how much history to analyse: the rise, and some of what came before */
};

/* The series of `live` whose floor rose through three windows running and has not fallen back. One may be there
 * twice, on two scales. Sorted by span and then program, in the reader's arena. */
struct rise *floors_find_rises(struct pass *pass, enum subject subject, struct readings *live, size_t *count);
