/* hint.h: what a reader will take from a series, and so which samples the store can leave out. */
#pragma once

#include "collector/store/format/range.h"

enum store_hint_kind { STORE_HINT_ALL, STORE_HINT_MIN, STORE_HINT_MAX, STORE_HINT_LAST, STORE_HINT_ENDS };

/* A promise to take only the lowest, the highest or the last sample of each window (end - width_ms, end], where
 * end = first_end_ms + n * step_ms, n >= 0. The store may then leave out other samples, and may move an extreme to
 * another time within the same windows. The last sample keeps its time. Staleness markers and NaN still come.
 * With STORE_HINT_ENDS the promise is to take each window's first and last sample, its count (see store_scan_places),
 * and the two samples of each fall. */
struct store_hint {
    enum store_hint_kind kind;
    int64_t first_end_ms;
    int64_t step_ms; /* 0: one window */
    int64_t width_ms;
};

/* Whether one sample can stand for all of this span. */
bool hint_takes_summary(const struct store_hint *hint, struct store_range range, struct store_range span);

/* Where values only rise or stand still, the ends of the windows serve any hint. Whether they are so few, among `count`
 * samples over a span, that picking them pays. */
bool hint_has_few_ends(const struct store_hint *hint, struct store_range span, size_t count);
/* Lists, in order and each once, the places of the samples on both sides of every edge. `out` has room for `count`. */
size_t hint_find_ends(const struct store_hint *hint, const int64_t *times_ms, size_t count, size_t *out);
