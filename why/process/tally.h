/* tally.h: how many objects of each kind successive censuses counted. A kind is known by a number, which is mostly the
 * address of its description in the process. A zeroed struct is an empty tally. */
#pragma once

#include "common/base/map.h"
#include "why/process/slope.h"

struct tally_kind {
    uint64_t key;
    char *name;  /* the tally frees it */
    bool common; /* a string, a container or the like, which objects of many other kinds hold */

    /* For the census's own use: the parts of an object's size, and where the kind was first met. */
    uint32_t header_bytes, fixed_bytes, item_bytes;
    uint64_t origin;

    double counts[SLOPE_MAX_READINGS];
    double bytes[SLOPE_MAX_READINGS];
};

enum { TALLY_RECENT_KEYS = 4096 };

struct tally {
    double seconds[SLOPE_MAX_READINGS];
    size_t census_count; /* finished ones */
    struct tally_kind **kinds;
    size_t kind_count;

    size_t kind_capacity;
    struct tm_map keys; /* numbered as the kinds */
    struct tally_recent {
        uint64_t key;
        struct tally_kind *kind; /* NULL for a key that was refused */
    } recent[TALLY_RECENT_KEYS];
};

/* Fills in a new kind, or returns false if its key turns out to describe nothing. */
typedef bool tally_describer(void *context, struct tally_kind *kind);

void tally_free(struct tally *tally);

/* NULL if the describer refuses the key, past 20,000 kinds, and without memory. The key is not 0. */
struct tally_kind *tally_kind_of(struct tally *tally, uint64_t key, tally_describer *describe, void *context);

/* Counts for the census under way. */
static inline void tally_add(const struct tally *tally, struct tally_kind *kind, double count, double bytes)
{
    kind->counts[tally->census_count] += count;
    kind->bytes[tally->census_count] += bytes;
}

/* Ends a census. The caller takes fewer than SLOPE_MAX_READINGS. */
void tally_finish_census(struct tally *tally, double seconds);

struct slope tally_byte_rise(const struct tally *tally, const struct tally_kind *kind);
struct slope tally_count_rise(const struct tally *tally, const struct tally_kind *kind);
/* Of the bytes of all kinds together, from that census on. */
struct slope tally_total_rise(const struct tally *tally, size_t first_census);
