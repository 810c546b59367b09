#include "common/base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/base/buffer.h"

enum { FIRST_SLOT_COUNT = 16 };

struct tm_map_slot {
    uint32_t hash;
    uint32_t ordinal; /* the key's number plus one; 0 in a free slot */
};

uint64_t tm_hash(struct tm_slice bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len, seed);
}

uint64_t tm_random_seed(void)
{
    uint64_t seed = 0;
    while (getrandom(&seed, sizeof seed, 0) < 0 && errno == EINTR)
        continue;
    return seed;
}

static struct tm_map_slot *slot_for(const struct tm_map *map, struct tm_slice key, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct tm_map_slot *slot = &map->slots[at & (map->slot_count - 1)];
        if (!slot->ordinal || (slot->hash == hash && tm_slice_equal(map->keys[slot->ordinal - 1], key)))
            return slot;
    }
}

static void place(struct tm_map_slot *slots, size_t count, struct tm_map_slot slot)
{
    size_t at = slot.hash;
    while (slots[at & (count - 1)].ordinal)
        at++;
    slots[at & (count - 1)] = slot;
}

static bool grow_slots(struct tm_map *map)
{
    size_t count = FIRST_SLOT_COUNT;
    while (map->count >= count / 4 * 3)
        count *= 2;
    struct tm_map_slot *slots = count <= UINT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    if (!map->slots)
        map->seed = tm_random_seed();
    for (size_t i = 0; !map->slots && i < map->count; i++)
        place(slots, count, (struct tm_map_slot){(uint32_t)tm_hash(map->keys[i], map->seed), (uint32_t)i + 1});
    for (size_t old = 0; map->slots && old < map->slot_count; old++)
        if (map->slots[old].ordinal)
            place(slots, count, map->slots[old]);
    free(map->slots);
    map->slots = slots;
    map->slot_count = count;
    return true;
}

size_t tm_map_find(const struct tm_map *map, struct tm_slice key)
{
    if (map->slots)
        return (size_t)slot_for(map, key, (uint32_t)tm_hash(key, map->seed))->ordinal - 1;
    const struct tm_slice *found = map->count ? bsearch(&key, map->keys, map->count, sizeof key, tm_slice_order) : NULL;
    return found ? (size_t)(found - map->keys) : TM_MAP_NONE;
}

static size_t append_key(struct tm_map *map, struct tm_slice key)
{
    if (!TM_RESERVE(map->keys, map->key_capacity, map->count + 1))
        return TM_MAP_NONE;
    map->keys[map->count] = tm_arena_copy(&map->arena, key);
    return map->keys[map->count].ptr ? map->count++ : TM_MAP_NONE;
}

size_t tm_map_add(struct tm_map *map, struct tm_slice key)
{
    if (map->expects_order && !map->slots) {
        int order = map->count ? tm_slice_compare(key, map->keys[map->count - 1]) : 1;
        if (order >= 0)
            return order ? append_key(map, key) : map->count - 1;
    }
    if (map->count >= map->slot_count / 4 * 3 && !grow_slots(map))
        return TM_MAP_NONE;
    uint32_t hash = (uint32_t)tm_hash(key, map->seed);
    struct tm_map_slot *slot = slot_for(map, key, hash);
    if (!slot->ordinal && append_key(map, key) != TM_MAP_NONE)
        *slot = (struct tm_map_slot){hash, (uint32_t)map->count};
    return (size_t)slot->ordinal - 1;
}

size_t tm_map_bytes(const struct tm_map *map)
{
    return map->arena.held_bytes + map->key_capacity * sizeof *map->keys + map->slot_count * sizeof *map->slots;
}

void tm_map_free(struct tm_map *map)
{
    free(map->keys);
    free(map->slots);
    tm_arena_free(&map->arena);
    *map = (struct tm_map){0};
}
