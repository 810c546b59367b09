/* pair.h: one packed label, name and value together. Series share most of theirs, so the store numbers, indexes and
 * tests pairs rather than whole label sets. No pair is a prefix of another, so lists of pairs sort as their bytes do.
 */
#pragma once

#include "common/prom/labels.h"

static inline bool pair_take(struct tm_slice *labels, struct tm_slice *pair)
{
    struct tm_slice start = *labels;
    struct label label;
    if (!labels_next(labels, &label))
        return false;
    *pair = (struct tm_slice){start.ptr, start.len - labels->len};
    return true;
}

static inline struct label pair_split(struct tm_slice pair)
{
    struct label label = {0};
    labels_next(&pair, &label);
    return label;
}
