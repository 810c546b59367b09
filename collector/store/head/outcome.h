/* outcome.h: the counts of one push. */
#pragma once

#include <stdint.h>

/* What became of a batch's samples: added = stored + coalesced + too_old + too_new + duplicate.
 * A sample that displaces an earlier one counts as coalesced in its place. */
struct store_outcome {
    uint64_t stored;
    uint64_t coalesced;
    uint64_t too_old;
    uint64_t too_new;
    uint64_t duplicate;
    /* Apart from that sum: samples counted as stored before, which went because one sample displaced two. */
    uint64_t displaced;
};
