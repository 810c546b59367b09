#include "why/process/tally.h"

#include <stdlib.h>

#include "common/base/buffer.h"

enum { MAX_KINDS = 20000 };

static void free_kind(struct tally_kind *kind)
{
    if (kind)
        free(kind->name);
    free(kind);
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->kind_count; i++)
        free_kind(tally->kinds[i]);
    free(tally->kinds);
    tm_map_free(&tally->keys);
}

static struct tally_kind *find_or_add(struct tally *tally, uint64_t key, tally_describer *describe, void *context)
{
    struct tm_slice key_bytes = {(const char *)&key, sizeof key};
    size_t number = tm_map_find(&tally->keys, key_bytes);
    if (number != TM_MAP_NONE)
        return tally->kinds[number];
    if (tally->kind_count == MAX_KINDS || !TM_RESERVE(tally->kinds, tally->kind_capacity, tally->kind_count + 1))
        return NULL;

    struct tally_kind *kind = calloc(1, sizeof *kind);
    if (kind)
        kind->key = key;
    if (!kind || (describe && !describe(context, kind)) || tm_map_add(&tally->keys, key_bytes) == TM_MAP_NONE) {
        free_kind(kind);
        return NULL;
    }
    return tally->kinds[tally->kind_count++] = kind;
}

struct tally_kind *tally_kind_of(struct tally *tally, uint64_t key, tally_describer *describe, void *context)
{
    struct tally_recent *recent = &tally->recent[(key * UINT64_C(0x9E3779B97F4A7C15) >> 32) % TALLY_RECENT_KEYS];
    if (recent->key != key)
        *recent = (struct tally_recent){key, find_or_add(tally, key, describe, context)};
    return recent->kind;
}

void tally_finish_census(struct tally *tally, double seconds)
{
    tally->seconds[tally->census_count++] = seconds;
    /* What was refused may describe something by the next census. */
    memset(tally->recent, 0, sizeof tally->recent);
}

struct slope tally_byte_rise(const struct tally *tally, const struct tally_kind *kind)
{
    return slope_of(tally->seconds, kind->bytes, tally->census_count);
}

struct slope tally_count_rise(const struct tally *tally, const struct tally_kind *kind)
{
    return slope_of(tally->seconds, kind->counts, tally->census_count);
}

struct slope tally_total_rise(const struct tally *tally, size_t first_census)
{
    double totals[SLOPE_MAX_READINGS] = {0};
    for (size_t i = 0; i < tally->kind_count; i++)
        for (size_t census = 0; census < tally->census_count; census++)
            totals[census] += tally->kinds[i]->bytes[census];
    return slope_of(tally->seconds + first_census, totals + first_census, tally->census_count - first_census);
}
