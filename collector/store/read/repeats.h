/* repeats.h: finds the samples of a push that the store has already.
 *
 * A head notices repeats of its own samples, but knows nothing of those sealed before it. Readers drop such a repeat in
 * any case, so this only makes the counts true. Repeats come as whole pushes that are sent again, so the first and the
 * last sample are looked up, and the rest only if one of those is found. */
#pragma once

#include "collector/store/state/state.h"

/* Removes them, and may reorder the series. Returns how many samples are left. With `is_exact`, every sample is looked
 * up, whatever that costs. Where the store cannot be read, nothing is removed. */
size_t repeats_drop(struct store *store, struct head *head, struct row_sample *samples, size_t count, bool is_exact);
