/* question.h: what can be asked about the fleet, whichever exporters describe it. For example, the least anonymous
 * memory of each process on db1, in each of the last 60 minutes:
 *
 *     (struct question){SUBJECT_PROCESS, QUANTITY_ANONYMOUS, .labels = db1, .over = OVER_MIN,
 *                       .window_ms = TM_MINUTES(1), .step_ms = TM_MINUTES(1), .steps = 60}
 *
 * Only the first two members must be given. The answer has the model's labels, and a reporter's own. */
#pragma once

#include "common/prom/matchers.h"
#include "model/quantity.h"
#include "model/subject.h"

/* What is made of one series at each time asked. */
enum over {
    OVER_LATEST,      /* its value, if it is live */
    OVER_SAMPLE_TIME, /* when that was sampled, in seconds */
    /* The rest look back window_ms. */
    OVER_LAST,
    OVER_MIN,
    OVER_MAX,
    OVER_RATE,
    OVER_LATEST_RATE, /* between the last two samples, if it is live */
    OVER_INCREASE,
    OVER_CHANGES,
    OVER_RESETS,
    OVER_SAMPLES, /* every sample, at its own time; there are no steps */
};

enum combine { COMBINE_NONE, COMBINE_SUM, COMBINE_MAX, COMBINE_MIN, COMBINE_COUNT };

/* A label that has one of these values, of which there may be any number. */
struct any_of {
    const char *label;
    const struct tm_slice *values;
    size_t count;
};

/* Naming more values than this costs more than reading past the others. */
enum { ANY_OF_FEW = 200 };

struct question {
    enum subject subject;
    enum quantity quantity;
    bool or_stand_in;  /* take the next best where the quantity is not given: many exporters lack anonymous memory */
    bool only_foreign; /* leave out what reporters give */

    struct tm_slice labels; /* packed: only series that have them all */
    struct selector match;  /* and that this matches */
    struct any_of any_of;

    enum over over;
    int64_t window_ms;

    /* Makes one series of those that agree on the labels `by`, or on all but those `without`; of all, with neither. */
    enum combine combine;
    const char *by, *without;
    const char *rivals; /* of series that differ in these labels alone, only the largest is combined */

    int64_t time_ms; /* 0, or later than now: now */
    /* That many steps, which end at the last multiple of step_ms up to time_ms, so that passes agree on them. */
    int64_t step_ms, steps;
    bool ends_at_time; /* the last step lies at time_ms itself */
};
