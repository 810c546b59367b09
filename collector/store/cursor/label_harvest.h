/* label_harvest.h: what a search for labels is after, and what it has found. */
#pragma once

#include "common/base/map.h"

struct label_harvest {
    struct tm_slice name; /* whose values are sought; if empty, the names are */
    struct tm_map *found;
    size_t enough; /* unless 0, the search may stop at that many */
};

static inline bool harvest_is_enough(struct label_harvest harvest)
{
    return harvest.enough && harvest.found->count >= harvest.enough;
}
