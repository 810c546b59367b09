#include "collector/fleet/buckets.h"

#include <stdlib.h>

#include "common/base/buffer.h"

bool buckets_add(struct buckets *buckets, struct tm_slice key, size_t position)
{
    if (!TM_RESERVE(buckets->items, buckets->capacity, buckets->keys.count + 1))
        return false;
    buckets->items[buckets->keys.count] = (struct bucket){0};
    size_t at = tm_map_add(&buckets->keys, key);
    if (at == TM_MAP_NONE)
        return false;
    struct bucket *bucket = &buckets->items[at];
    if (!TM_RESERVE(bucket->positions, bucket->capacity, bucket->count + 1))
        return false;
    bucket->positions[bucket->count++] = position;
    return true;
}

struct bucket buckets_get(const struct buckets *buckets, struct tm_slice key)
{
    size_t at = tm_map_find(&buckets->keys, key);
    return at == TM_MAP_NONE ? (struct bucket){0} : buckets->items[at];
}

void buckets_free(struct buckets *buckets)
{
    for (size_t i = 0; i < buckets->keys.count; i++)
        free(buckets->items[i].positions);
    free(buckets->items);
    tm_map_free(&buckets->keys);
    *buckets = (struct buckets){0};
}
