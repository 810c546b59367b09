/* troughs.h: the line through what collections leave of a managed heap.
 *
 *             /|   /      A tooth is steeper than the leak, since it is partly garbage. And the floor takes the latest
 *       /|  /  |.'        tooth for growth until it has been collected. Only the troughs show what lives.
 *     /  |.'
 */
#pragma once

#include "analysis/growth/rise.h"

/* From the last trough back over half of the rise, and over several teeth, but not past the block that begins the run.
 * False if there has been no collection. */
bool growth_troughs_fit(const struct growth_floor *floor, size_t run_start, double onset_ms, struct growth_line *out);
