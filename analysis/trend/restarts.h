/* restarts.h: where a series falls because a new process took over, rather than a collection or the end of a job. */
#pragma once

#include "analysis/trend/verdict.h"

/* Only memory held for a twelfth of the history can be told from a tooth, which bounds the count. */
enum { RESTARTS_MAX = 12 };

struct restarts {
    size_t starts[RESTARTS_MAX]; /* the index of each new run's first sample, in order */
    size_t count;
};

struct restarts restarts_find(struct trend_series series);
