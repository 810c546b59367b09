/* spread.h: a few curves that stand for many. */
#pragma once

#include "collector/history/reader.h"

/* The series whose highest values are the highest, in that order. They borrow from `readings`. */
struct readings *spread_highest(struct reader *reader, const struct readings *readings, size_t most);
/* In place of more than three series: their least, median and greatest at each time, which the label `band` tells
 * apart, and then the outliers. They borrow from `readings`. */
struct readings *spread_band(struct reader *reader, struct readings *readings);
