/* restarts.h: where a series falls because a new process took over, rather than a collection or the end of a job. */
#pragma once

#include "collector/trend/trend.h"

/* Only memory held for a twelfth of the history can be told from a tooth, which bounds the count. */
enum { RESTARTS_MAX = 12 };

/* Fills starts with the index of each new run's first sample, in order, and returns how many. */
size_t restarts_find(struct trend_series series, size_t starts[RESTARTS_MAX]);
