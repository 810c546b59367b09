/* need.h: where the windows of a store_need lie among a series' times, and so which samples it can do without. */
#pragma once

#include "collector/store/range.h"

/* Whether one sample can stand for all of this span. */
bool need_takes_summary(const struct store_need *need, struct store_range range, struct store_range span);

/* Whether it asks for the ends of windows that are so few, among `count` samples over a span, that picking them pays.
 */
bool need_has_few_ends(const struct store_need *need, struct store_range span, size_t count);
/* Lists, in order and each once, the places of the samples on both sides of every edge. `out` has room for `count`. */
size_t need_find_ends(const struct store_need *need, const int64_t *times_ms, size_t count, size_t *out);
