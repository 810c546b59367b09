#include "collector/detect/floors.h"

#include <stdlib.h>

/* A step up must be this large, and this share of the size. */
#define LEAST_STEP_BYTES (16 * 1024.0)
#define LEAST_STEP_SHARE 0.001

enum { LEAST_STEPS = 2, CONTEXT_FACTOR = 4 };

/* One series, as the windows go by from the newest to the oldest. */
struct descent {
    double newest, floor;            /* 0 before the first window with a sample */
    int steps;                       /* in a row, up to this window */
    int64_t age_ms;                  /* the far end of the last window with a sample */
    int64_t shortest_ms, longest_ms; /* the far ends of the newest and the oldest rise */
    bool in_first_rise;
};

static void descend(struct descent *descent, double floor, int64_t age_ms)
{
    double step = descent->floor - floor;
    bool is_step = descent->age_ms && step >= fmax(LEAST_STEP_BYTES, LEAST_STEP_SHARE * floor) &&
                   descent->newest > floor + step / 2;
    descent->steps = is_step ? descent->steps + 1 : 0;
    descent->in_first_rise &= is_step;
    if (descent->steps >= LEAST_STEPS) {
        descent->in_first_rise |= !descent->shortest_ms;
        descent->shortest_ms = descent->in_first_rise ? age_ms : descent->shortest_ms;
        descent->longest_ms = age_ms;
    }
    descent->newest = descent->age_ms ? descent->newest : floor;
    descent->floor = floor;
    descent->age_ms = age_ms;
}

static int order_for_reading(const void *a, const void *b)
{
    const struct rise *x = a, *y = b;
    if (x->span_ms != y->span_ms)
        return x->span_ms < y->span_ms ? -1 : 1;
    int order = tm_slice_compare(labels_get(x->labels, TM_SLICE(LABEL_PROGRAM)),
                                 labels_get(y->labels, TM_SLICE(LABEL_PROGRAM)));
    return order ? order : tm_slice_compare(x->labels, y->labels);
}

struct rise *floors_find_rises(struct pass *pass, enum subject subject, struct readings *live, size_t *count)
{
    struct reader *reader = pass->reader;
    struct descent *descents = reader_alloc(reader, live->count, sizeof *descents);
    struct rise *rises = reader_alloc(reader, 2 * live->count, sizeof *rises);
    *count = 0;
    if (!descents || !rises || live->count == 0)
        return rises;
    for (int64_t near_ms = 0, far_ms = pass->after_ms / 4; near_ms < pass_horizon_ms(pass);
         near_ms = far_ms, far_ms *= 2) {
        const struct readings *keep = reader->newest;
        const struct readings *floors =
            fleet_ask(pass->fleet, (struct question){subject, QUANTITY_ANONYMOUS, .or_stand_in = true, .over = OVER_MIN,
                                                     .window_ms = far_ms - near_ms, .time_ms = pass->now_ms - near_ms});
        for (size_t i = 0; i < floors->count; i++) {
            size_t at = readings_find(live, floors->series[i].labels);
            if (at != TM_MAP_NONE)
                descend(&descents[at], points_last(floors->series[i].points), far_ms);
        }
        reader_release(reader, keep);
    }
    for (size_t i = 0; i < live->count; i++) {
        int64_t shortest_ms = TM_MIN(CONTEXT_FACTOR * descents[i].shortest_ms, descents[i].age_ms);
        int64_t longest_ms = TM_MIN(CONTEXT_FACTOR * descents[i].longest_ms, descents[i].age_ms);
        if (shortest_ms)
            rises[(*count)++] = (struct rise){live->series[i].labels, shortest_ms};
        if (longest_ms > shortest_ms)
            rises[(*count)++] = (struct rise){live->series[i].labels, longest_ms};
    }
    qsort(rises, *count, sizeof *rises, order_for_reading);
    return rises;
}
