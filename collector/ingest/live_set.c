#include "collector/ingest/live_set.h"

#include "common/base/map.h"

#include <stdlib.h>

enum {
    LEAST_SLOTS = 16,
    SLOTS_A_CACHE_LINE = 4,
    MOST_SLOTS_PREFETCHED = 8192, /* more would not stay in the cache */
    SWEEP_PAUSE_MS = 1000,        /* so that a source at its limit does not cost a sweep for each sample */
};

/* Open addressing with linear probing. A hash of 0 marks a free slot. */
struct slot {
    uint64_t hash;
    int64_t newest_ms;
};

struct live_set {
    pthread_mutex_t lock;
    struct slot *slots;
    size_t slot_count; /* a power of two */
    atomic_size_t count;
    size_t limit;
    uint64_t multiplier; /* random, since senders can compute the hashes */
    int64_t oldest_ms;   /* no series' newest sample is older */
    int64_t swept_ms;
};

struct live_set *live_set_new(size_t limit)
{
    struct live_set *set = calloc(1, sizeof *set);
    struct slot *slots = calloc(LEAST_SLOTS, sizeof *slots);
    if (!set || !slots) {
        free(set);
        free(slots);
        return NULL;
    }
    pthread_mutex_init(&set->lock, NULL);
    set->slots = slots;
    set->slot_count = LEAST_SLOTS;
    set->limit = limit;
    set->multiplier = tm_random_seed() | 1;
    set->oldest_ms = INT64_MAX;
    return set;
}

void live_set_free(struct live_set *set)
{
    if (!set)
        return;
    pthread_mutex_destroy(&set->lock);
    free(set->slots);
    free(set);
}

static size_t home_of(const struct live_set *set, uint64_t hash)
{
    return (size_t)((hash * set->multiplier) >> 32) & (set->slot_count - 1);
}

/* The hash's slot, or the free one where it belongs. */
static struct slot *find(const struct live_set *set, uint64_t hash)
{
    size_t at = home_of(set, hash);
    while (set->slots[at].hash && set->slots[at].hash != hash)
        at = (at + 1) & (set->slot_count - 1);
    return &set->slots[at];
}

/* Moves later slots of the same run into the gap, so that no tombstone is needed. */
static void erase(struct live_set *set, const struct slot *slot)
{
    size_t mask = set->slot_count - 1;
    size_t gap = (size_t)(slot - set->slots);
    for (size_t at = (gap + 1) & mask; set->slots[at].hash; at = (at + 1) & mask) {
        if (((at - home_of(set, set->slots[at].hash)) & mask) >= ((at - gap) & mask)) {
            set->slots[gap] = set->slots[at];
            gap = at;
        }
    }
    set->slots[gap].hash = 0;
    set->count--;
}

static bool resize(struct live_set *set, size_t slot_count)
{
    struct slot *old = set->slots;
    size_t old_count = set->slot_count;
    struct slot *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].hash)
            *find(set, old[i].hash) = old[i];
    free(old);
    return true;
}

static bool has_aged_out(int64_t newest_ms, int64_t now_ms)
{
    return newest_ms <= now_ms - TM_LOOKBACK_MS;
}

static void sweep(struct live_set *set, int64_t now_ms)
{
    if (!has_aged_out(set->oldest_ms, now_ms) || llabs(now_ms - set->swept_ms) < SWEEP_PAUSE_MS)
        return;
    set->swept_ms = now_ms;
    set->oldest_ms = INT64_MAX;
    for (struct slot *slot = set->slots; slot < set->slots + set->slot_count; slot++) {
        while (slot->hash && has_aged_out(slot->newest_ms, now_ms))
            erase(set, slot);
        if (slot->hash)
            set->oldest_ms = TM_MIN(set->oldest_ms, slot->newest_ms);
    }
    size_t slot_count = set->slot_count;
    while (slot_count > LEAST_SLOTS && set->count < slot_count / 8)
        slot_count /= 2;
    if (slot_count < set->slot_count)
        resize(set, slot_count);
}

static enum live_verdict admit_unknown(struct live_set *set, uint64_t hash, struct tm_sample sample, int64_t now_ms)
{
    if (set->count >= set->limit)
        sweep(set, now_ms);
    if (set->count >= set->limit)
        return LIVE_REFUSED;
    if (tm_is_stale(sample.value))
        return LIVE_ALLOWED;
    /* Without memory to count it, the series is let through rather than lost. */
    if (set->count >= set->slot_count / 4 * 3 && !resize(set, set->slot_count * 2))
        return LIVE_ALLOWED;
    *find(set, hash) = (struct slot){hash, sample.time_ms};
    set->count++;
    set->oldest_ms = TM_MIN(set->oldest_ms, sample.time_ms);
    return LIVE_JOINED;
}

void live_set_expect(struct live_set *set, size_t samples)
{
    pthread_mutex_lock(&set->lock);
    if (set->slot_count <= MOST_SLOTS_PREFETCHED && set->slot_count / SLOTS_A_CACHE_LINE <= 2 * samples)
        for (size_t i = 0; i < set->slot_count; i += SLOTS_A_CACHE_LINE)
            __builtin_prefetch(&set->slots[i], 1);
    pthread_mutex_unlock(&set->lock);
}

enum live_verdict live_set_admit(struct live_set *set, uint64_t hash, struct tm_sample sample, int64_t now_ms)
{
    if (has_aged_out(sample.time_ms, now_ms))
        return LIVE_ALLOWED;

    enum live_verdict verdict = LIVE_ALLOWED;
    pthread_mutex_lock(&set->lock);
    struct slot *slot = find(set, hash | 1);
    if (!slot->hash)
        verdict = admit_unknown(set, hash | 1, sample, now_ms);
    else if (sample.time_ms > slot->newest_ms && tm_is_stale(sample.value))
        erase(set, slot);
    else if (sample.time_ms > slot->newest_ms)
        slot->newest_ms = sample.time_ms;
    pthread_mutex_unlock(&set->lock);
    return verdict;
}

void live_set_remove(struct live_set *set, uint64_t hash)
{
    pthread_mutex_lock(&set->lock);
    struct slot *slot = find(set, hash | 1);
    if (slot->hash)
        erase(set, slot);
    pthread_mutex_unlock(&set->lock);
}

void live_set_sweep(struct live_set *set, int64_t now_ms)
{
    pthread_mutex_lock(&set->lock);
    sweep(set, now_ms);
    pthread_mutex_unlock(&set->lock);
}

size_t live_set_count(const struct live_set *set)
{
    return set->count;
}
