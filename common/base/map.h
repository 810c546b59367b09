/* map.h: numbers each distinct key 0, 1, 2... in order of arrival. Keep what belongs to a key in an array
 * beside the map. Keys are copied, and the hash is seeded at random. A zeroed struct is an empty map.
 * Threads: one writer, or any number of readers. */
#pragma once

#include "common/base/arena.h"

#define TM_MAP_NONE SIZE_MAX

struct tm_map {
    struct tm_slice *keys; /* by number; their bytes stay put, end in a NUL, and last until the map is freed */
    size_t count;
    /* Set it where keys tend to come in bytewise order. For as long as they do, none is hashed. */
    bool expects_order;

    size_t key_capacity;
    struct tm_map_slot *slots;
    size_t slot_count;
    uint64_t seed;
    struct tm_arena arena;
};

/* The key's number, or TM_MAP_NONE. */
size_t tm_map_find(const struct tm_map *map, struct tm_slice key);
/* The key's number, which is the old count if the key is new. TM_MAP_NONE without memory. */
size_t tm_map_add(struct tm_map *map, struct tm_slice key);
size_t tm_map_bytes(const struct tm_map *map);
/* Leaves it empty and usable. */
void tm_map_free(struct tm_map *map);

/* XXH3. Seed 0 is the same in every run, for checksums and stable ids. */
uint64_t tm_hash(struct tm_slice bytes, uint64_t seed);
/* From the kernel: for hash seeds and jitter. */
uint64_t tm_random_seed(void);
