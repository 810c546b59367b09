#include "collector/store/cursor/index_cache.h"

#include <pthread.h>
#include <stdlib.h>

enum { SLOTS = 128, MAX_PART_BYTES = 16 * 1024 };

struct cached_part {
    int64_t part_id; /* 0 while empty */
    uint64_t last_use;
    char *bytes;
    size_t length;
};

struct index_cache {
    pthread_mutex_t lock;
    uint64_t uses;
    struct cached_part slots[SLOTS];
};

struct index_cache *index_cache_new(void)
{
    struct index_cache *cache = calloc(1, sizeof *cache);
    if (cache)
        pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void index_cache_free(struct index_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < SLOTS; i++)
        free(cache->slots[i].bytes);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* The part's own, or else the one to displace. */
static struct cached_part *slot_for(struct index_cache *cache, int64_t part_id)
{
    struct cached_part *oldest = cache->slots;
    for (struct cached_part *slot = cache->slots; slot < cache->slots + SLOTS; slot++) {
        if (slot->part_id == part_id)
            return slot;
        if (slot->last_use < oldest->last_use)
            oldest = slot;
    }
    return oldest;
}

bool index_cache_get(struct index_cache *cache, int64_t part_id, struct tm_buffer *out)
{
    pthread_mutex_lock(&cache->lock);
    struct cached_part *slot = slot_for(cache, part_id);
    bool found = slot->part_id == part_id;
    if (found) {
        slot->last_use = ++cache->uses;
        tm_buffer_clear(out);
        tm_buffer_add(out, slot->bytes, slot->length);
    }
    pthread_mutex_unlock(&cache->lock);
    return found && !out->failed;
}

void index_cache_put(struct index_cache *cache, int64_t part_id, struct tm_slice content)
{
    char *bytes = content.len && content.len <= MAX_PART_BYTES ? malloc(content.len) : NULL;
    if (!bytes)
        return;
    memcpy(bytes, content.ptr, content.len);
    pthread_mutex_lock(&cache->lock);
    struct cached_part *slot = slot_for(cache, part_id);
    free(slot->bytes);
    *slot = (struct cached_part){part_id, ++cache->uses, bytes, content.len};
    pthread_mutex_unlock(&cache->lock);
}
