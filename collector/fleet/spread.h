/* spread.h: a few curves that stand for many. */
#pragma once

#include "collector/history/reader.h"

/* The series whose highest values are the highest, in that order. They borrow from `readings`. */
struct readings *spread_highest(struct reader *reader, const struct readings *readings, size_t most);
/* One series: at each time, a quantile of those that have a value then. */
struct readings *spread_quantile(struct reader *reader, struct readings *readings, double quantile);
