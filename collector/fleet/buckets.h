/* buckets.h: positions in someone else's array, filed under keys, so that a search need not walk the whole fleet.
 * A zeroed struct is an empty one. Threads: one at a time. */
#pragma once

#include "common/base/map.h"

struct bucket {
    size_t *positions; /* in the order of filing */
    size_t count, capacity;
};

struct buckets {
    struct tm_map keys;
    struct bucket *items; /* numbered as the keys are */
    size_t capacity;
};

/* Copies the key. False without memory. */
bool buckets_add(struct buckets *buckets, struct tm_slice key, size_t position);
/* Empty for an unknown key. Borrowed until the next change. */
struct bucket buckets_get(const struct buckets *buckets, struct tm_slice key);
/* Leaves it empty and usable. */
void buckets_free(struct buckets *buckets);
