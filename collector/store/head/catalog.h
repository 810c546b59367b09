/* catalog.h: the series of one head: their numbers, their labels, and the ways that senders spell them.
 *
 * Each pair is kept once. A series lists its pairs, and beside each the series that had it last before, so the lists
 * are an inverted index too. Nothing moves or changes once made: a reader takes the lock only to find where to start.
 * Threads: any. */
#pragma once

#include <stdatomic.h>

#include "collector/store/cursor/filter.h"
#include "collector/store/cursor/label_harvest.h"
#include "collector/store/format/bases.h"
#include "common/base/map.h"

enum { CATALOG_MAX_LABELS_BYTES = 256 * 1024 }; /* packed */

enum { CATALOG_PREFETCH_DISTANCE = 8 };

struct catalog;

/* One spelling of a series. */
struct store_series {
    uint64_t hash_low; /* 96 seeded bits stand for the spelling, which is not kept; these 64 check a guess */
    uint32_t hash_high;
    _Atomic uint32_t successor; /* the spelling that came next last time */
    uint64_t labels_hash;
    uint32_t number;
};

/* A series, to those who read. */
typedef uint32_t catalog_entry;

struct catalog_size {
    size_t series;
    size_t spellings;
    size_t bytes;
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog); /* Accepts NULL. */
struct catalog_size catalog_size(struct catalog *catalog);
/* Frees what only finding and adding need, neither of which may follow. */
void catalog_finish(struct catalog *catalog);

/* `previous` is what this sender named last, or NULL. Series are numbered from 0, in order of arrival. */
struct store_series *catalog_find(struct catalog *catalog, struct store_series *previous, unsigned format,
                                  struct tm_slice spelling);
/* A series that is new has this base from now on. */
struct store_series *catalog_intern(struct catalog *catalog, struct store_series *previous, unsigned format,
                                    struct tm_slice spelling, struct tm_slice labels, double base);
/* Without a spelling. False without memory. */
bool catalog_add(struct catalog *catalog, struct tm_slice labels, uint32_t *number);

const struct bases *catalog_bases(const struct catalog *catalog);
/* Appends the labels of the series from number `first` up to `end`, each after its length. */
void catalog_describe(struct catalog *catalog, size_t first, size_t end, struct tm_buffer *out);

enum { CATALOG_GROUP_SERIES = 64, CATALOG_MOST_GROUPS = 256 };

/* The few groups of series, by number, outside of which a search would find nothing that it wants. */
struct catalog_groups {
    size_t count; /* more than the most where they are too many to tell */
    uint32_t numbers[CATALOG_MOST_GROUPS];
};

/* A zeroed struct is an empty one. The caller frees the entries. */
struct catalog_selection {
    catalog_entry *entries;
    size_t count, capacity;
    size_t sorted;     /* how many of the first are in label order */
    size_t considered; /* how many series the catalog had */
    bool is_of_groups; /* the others were not looked at */
};

/* Adds the series that pass the filter, of those that the selection has not considered yet. The first call gives them
 * in label order. */
enum tm_status catalog_select(struct catalog *catalog, const struct filter *filter, int64_t head,
                              const struct catalog_groups *groups, struct catalog_selection *selection,
                              struct tm_error *err);

struct catalog_label_search {
    const struct filter *filter;
    int64_t head;
    const struct catalog_groups *groups;
    bool (*counts)(void *context, uint32_t number);
    void *context;
    struct label_harvest harvest;
};

/* Harvests among the series that pass the filter and count. */
enum tm_status catalog_list_labels(struct catalog *catalog, struct catalog_label_search search, struct tm_error *err);
/* For qsort_r, with the catalog as context: label order, of anything that begins with a catalog_entry. */
int catalog_order(const void *a, const void *b, void *context);
catalog_entry catalog_entry_of(struct catalog *catalog, size_t number);
/* In label order, series lie all over memory, so a reader asks for those that are a few places ahead. */
void catalog_prefetch(const struct catalog *catalog, catalog_entry entry);
uint32_t catalog_number(const struct catalog *catalog, catalog_entry entry);
void catalog_labels(const struct catalog *catalog, catalog_entry entry, struct tm_buffer *out);
