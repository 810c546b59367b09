/* catalog_records.h: what catalog.c writes and catalog_select.c reads. Series and pairs are named by references into
 * the catalog's slab. */
#pragma once

#include <pthread.h>

#include "collector/store/format/bases.h"
#include "collector/store/head/slab.h"
#include "common/base/map.h"

struct pair_record {
    uint32_t number;
    uint32_t series_count; /* under the lock */
    uint32_t last_series;  /* under the lock */
    uint32_t earlier;      /* the pair that was made before, or 0 */
    uint32_t length;
    char bytes[];
};

struct label_link {
    uint32_t pair;
    uint32_t earlier; /* the series before with this pair, or 0 */
};

struct series_record {
    uint32_t number;
    uint32_t label_count;
    uint32_t earlier;
    struct label_link labels[];
};

/* References by hash, with open addressing. */
struct reference_table {
    struct reference_slot *slots;
    size_t slot_count;
    size_t count;
};

/* One metric's series, or those of them that have one more pair, in label order. They are kept because finding and
 * sorting them would be half of each query's work. */
struct metric_order {
    uint32_t *entries;
    size_t count, capacity;
    size_t considered; /* how many series the catalog had */
};

struct catalog {
    pthread_mutex_t lock;
    uint64_t seed;
    uint64_t low_seed; /* for the low half of a spelling's hash */
    struct reference_table pairs;
    struct reference_table series;
    struct reference_table spellings;
    uint32_t last_series;
    uint32_t last_pair;
    uint32_t *entries; /* by number */
    size_t entry_capacity;
    struct label_link *new_labels;
    size_t new_label_capacity;

    pthread_mutex_t order_lock; /* apart, so that sorting holds up no push */
    struct tm_map ordered_metrics;
    struct metric_order *orders; /* beside that */
    size_t order_capacity;

    struct bases bases;
    struct slab spelling_slab; /* apart, as every sample reads one, mostly in order */
    struct slab slab;
};

static inline struct series_record *catalog_series(const struct catalog *catalog, uint32_t entry)
{
    return slab_at(&catalog->slab, entry);
}

static inline struct pair_record *catalog_pair(const struct catalog *catalog, uint32_t reference)
{
    return slab_at(&catalog->slab, reference);
}

static inline struct tm_slice pair_record_bytes(const struct pair_record *pair)
{
    return (struct tm_slice){pair->bytes, pair->length};
}

/* Under the lock. NULL when no series has it. */
const struct pair_record *catalog_find_pair(const struct catalog *catalog, struct tm_slice pair);
