/* peaks.h: the highest that a sum of series has been. Their own peaks need not coincide, so adding those is too much;
 * and the sum at even steps misses what lies between them. Both take a question's subject, quantity, scope and `by`. */
#pragma once

#include "collector/fleet/fleet.h"

/* One value for each sum: its peak from start_ms on, found to the second. That takes queries for each, so unless
 * `wanted` is 0, a sum that cannot be among that many of the highest may be given too low. */
struct readings *peaks_of_range(struct fleet *fleet, struct question question, int64_t start_ms, size_t wanted);

/* For a chart, at the question's steps: the sum of each series' peak in the window. An old and a new version both peak
 * in the step of an upgrade, so only the larger counts, unless the plain sum shows that they ran side by side. */
struct readings *peaks_of_steps(struct fleet *fleet, struct question question);
