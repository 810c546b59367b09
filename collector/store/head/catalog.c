#include "collector/store/head/catalog.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "collector/store/format/pair.h"
#include "collector/store/head/catalog_records.h"
#include "common/base/map.h"

enum { FIRST_SLOT_COUNT = 256, FORMAT_PACKED = 0xFFFF, SPELLINGS_AHEAD_BYTES = 256 };

struct reference_slot {
    uint32_t hash;
    uint32_t reference; /* 0 in a free slot */
};

typedef bool is_record(const struct catalog *catalog, uint32_t reference, const void *key);

/* The slot with this key, or the free one where it belongs. */
static inline struct reference_slot *table_slot(const struct catalog *catalog, const struct reference_table *table,
                                                uint32_t hash, is_record *is, const void *key)
{
    for (size_t at = hash;; at++) {
        struct reference_slot *slot = &table->slots[at & (table->slot_count - 1)];
        if (!slot->reference || (slot->hash == hash && is(catalog, slot->reference, key)))
            return slot;
    }
}

static bool table_make_room(struct reference_table *table)
{
    if (table->count < table->slot_count / 5 * 4)
        return true;
    size_t count = table->slot_count ? table->slot_count * 2 : FIRST_SLOT_COUNT;
    struct reference_slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t old = 0; old < table->slot_count; old++) {
        size_t at = table->slots[old].hash;
        while (table->slots[old].reference && slots[at & (count - 1)].reference)
            at++;
        if (table->slots[old].reference)
            slots[at & (count - 1)] = table->slots[old];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

struct catalog *catalog_new(void)
{
    struct catalog *catalog = calloc(1, sizeof *catalog);
    if (!catalog)
        return NULL;
    pthread_mutex_init(&catalog->lock, NULL);
    pthread_mutex_init(&catalog->order_lock, NULL);
    catalog->seed = tm_random_seed();
    catalog->low_seed = tm_random_seed();
    if (table_make_room(&catalog->pairs) && table_make_room(&catalog->series) && table_make_room(&catalog->spellings))
        return catalog;
    catalog_free(catalog);
    return NULL;
}

void catalog_finish(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->lock);
    free(catalog->series.slots);
    free(catalog->spellings.slots);
    catalog->series = (struct reference_table){.count = catalog->series.count};
    catalog->spellings = (struct reference_table){0};
    slab_free(&catalog->spelling_slab);
    bases_free(&catalog->bases);
    pthread_mutex_unlock(&catalog->lock);
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    catalog_finish(catalog);
    free(catalog->pairs.slots);
    for (size_t i = 0; i < catalog->ordered_metrics.count; i++)
        free(catalog->orders[i].entries);
    free(catalog->orders);
    tm_map_free(&catalog->ordered_metrics);
    pthread_mutex_destroy(&catalog->order_lock);
    free(catalog->entries);
    free(catalog->new_labels);
    slab_free(&catalog->slab);
    pthread_mutex_destroy(&catalog->lock);
    free(catalog);
}

struct catalog_size catalog_size(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->lock);
    size_t slots = catalog->pairs.slot_count + catalog->series.slot_count + catalog->spellings.slot_count;
    struct catalog_size size = {
        .series = catalog->series.count,
        .spellings = catalog->spellings.count,
        .bytes = slab_bytes(&catalog->slab) + slab_bytes(&catalog->spelling_slab) +
                 slots * sizeof(struct reference_slot) +
                 catalog->series.count * (sizeof(catalog_entry) + sizeof(double)),
    };
    pthread_mutex_unlock(&catalog->lock);
    return size;
}

static bool is_pair(const struct catalog *catalog, uint32_t reference, const void *pair)
{
    return tm_slice_equal(pair_record_bytes(catalog_pair(catalog, reference)), *(const struct tm_slice *)pair);
}

const struct pair_record *catalog_find_pair(const struct catalog *catalog, struct tm_slice pair)
{
    uint32_t hash = (uint32_t)tm_hash(pair, catalog->seed);
    uint32_t reference = table_slot(catalog, &catalog->pairs, hash, is_pair, &pair)->reference;
    return reference ? catalog_pair(catalog, reference) : NULL;
}

static uint32_t intern_pair(struct catalog *catalog, struct tm_slice pair)
{
    if (!table_make_room(&catalog->pairs))
        return 0;
    uint32_t hash = (uint32_t)tm_hash(pair, catalog->seed);
    struct reference_slot *slot = table_slot(catalog, &catalog->pairs, hash, is_pair, &pair);
    if (!slot->reference && (slot->reference = slab_alloc(&catalog->slab, sizeof(struct pair_record) + pair.len))) {
        slot->hash = hash;
        struct pair_record *record = catalog_pair(catalog, slot->reference);
        record->number = (uint32_t)catalog->pairs.count++;
        record->earlier = catalog->last_pair;
        catalog->last_pair = slot->reference;
        record->length = (uint32_t)pair.len;
        memcpy(record->bytes, pair.ptr, pair.len);
    }
    return slot->reference;
}

static bool has_new_labels(const struct catalog *catalog, uint32_t reference, const void *count)
{
    const struct series_record *series = catalog_series(catalog, reference);
    bool same = series->label_count == *(const size_t *)count;
    for (size_t i = 0; same && i < series->label_count; i++)
        same = series->labels[i].pair == catalog->new_labels[i].pair;
    return same;
}

static void link_series(struct catalog *catalog, catalog_entry entry, size_t label_count)
{
    struct series_record *series = catalog_series(catalog, entry);
    series->number = (uint32_t)catalog->series.count++;
    series->label_count = (uint32_t)label_count;
    series->earlier = catalog->last_series;
    catalog->last_series = catalog->entries[series->number] = entry;
    for (size_t i = 0; i < label_count; i++) {
        struct pair_record *pair = catalog_pair(catalog, catalog->new_labels[i].pair);
        series->labels[i] = (struct label_link){catalog->new_labels[i].pair, pair->last_series};
        pair->last_series = entry;
        pair->series_count++;
    }
}

static catalog_entry intern_series(struct catalog *catalog, struct tm_slice labels, double base)
{
    if (labels.len > CATALOG_MAX_LABELS_BYTES || !table_make_room(&catalog->series) ||
        !TM_RESERVE(catalog->entries, catalog->entry_capacity, catalog->series.count + 1))
        return 0;
    uint32_t hash = (uint32_t)tm_hash(labels, catalog->seed);
    size_t count = 0;
    for (struct tm_slice pair; pair_take(&labels, &pair); count++)
        if (!TM_RESERVE(catalog->new_labels, catalog->new_label_capacity, count + 1) ||
            !(catalog->new_labels[count].pair = intern_pair(catalog, pair)))
            return 0;
    struct reference_slot *slot = table_slot(catalog, &catalog->series, hash, has_new_labels, &count);
    size_t bytes = sizeof(struct series_record) + count * sizeof(struct label_link);
    if (!slot->reference && bases_set(&catalog->bases, catalog->series.count, base) &&
        (slot->reference = slab_alloc(&catalog->slab, bytes))) {
        slot->hash = hash;
        link_series(catalog, slot->reference, count);
    }
    return slot->reference;
}

bool catalog_add(struct catalog *catalog, struct tm_slice labels, uint32_t *number)
{
    pthread_mutex_lock(&catalog->lock);
    catalog_entry entry = intern_series(catalog, labels, 0);
    pthread_mutex_unlock(&catalog->lock);
    if (entry)
        *number = catalog_number(catalog, entry);
    return entry != 0;
}

/* Enough to check one guess. A search among all spellings needs the high half as well. */
static inline uint64_t low_hash(const struct catalog *catalog, unsigned format, struct tm_slice spelling)
{
    return XXH3_64bits_withSeed(spelling.ptr, spelling.len, catalog->low_seed + format);
}

static uint64_t high_hash(const struct catalog *catalog, unsigned format, struct tm_slice spelling)
{
    return tm_hash(spelling, catalog->seed + format);
}

static bool is_spelling(const struct catalog *catalog, uint32_t reference, const void *key)
{
    const XXH128_hash_t *hash = key;
    const struct store_series *known = slab_at(&catalog->spelling_slab, reference);
    return known->hash_low == hash->low64 && known->hash_high == (uint32_t)hash->high64;
}

static struct reference_slot *spelling_slot(const struct catalog *catalog, const XXH128_hash_t *hash)
{
    return table_slot(catalog, &catalog->spellings, (uint32_t)(hash->high64 >> 32), is_spelling, hash);
}

static struct store_series *follow(struct catalog *catalog, struct store_series *previous, uint32_t reference)
{
    if (previous && reference)
        atomic_store_explicit(&previous->successor, reference, memory_order_release);
    return reference ? slab_at(&catalog->spelling_slab, reference) : NULL;
}

/* Apart, so that a right guess need not save the registers for this. */
static __attribute__((noinline)) struct store_series *search(struct catalog *catalog, struct store_series *previous,
                                                             unsigned format, struct tm_slice spelling, uint64_t low)
{
    XXH128_hash_t hash = {low, high_hash(catalog, format, spelling)};
    pthread_mutex_lock(&catalog->lock);
    uint32_t reference = spelling_slot(catalog, &hash)->reference;
    pthread_mutex_unlock(&catalog->lock);
    return follow(catalog, previous, reference);
}

struct store_series *catalog_find(struct catalog *catalog, struct store_series *previous, unsigned format,
                                  struct tm_slice spelling)
{
    uint64_t low = low_hash(catalog, format, spelling);
    /* Senders repeat their order, so the guess mostly saves the lock and a cache miss in the table. */
    uint32_t guess = previous ? atomic_load_explicit(&previous->successor, memory_order_acquire) : 0;
    if (guess) {
        struct store_series *guessed = slab_at(&catalog->spelling_slab, guess);
        /* Those that will follow it mostly arrived just after it. */
        if (guess % (1U << SLAB_PAGE_BITS) * SLAB_UNIT + SPELLINGS_AHEAD_BYTES < SLAB_PAGE_BYTES)
            __builtin_prefetch((const char *)guessed + SPELLINGS_AHEAD_BYTES);
        if (guessed->hash_low == low)
            return guessed;
    }
    return search(catalog, previous, format, spelling, low);
}

static uint32_t intern_spelling(struct catalog *catalog, XXH128_hash_t hash, struct tm_slice labels, double base)
{
    if (!table_make_room(&catalog->spellings))
        return 0;
    struct reference_slot *slot = spelling_slot(catalog, &hash);
    catalog_entry entry = slot->reference ? 0 : intern_series(catalog, labels, base);
    if (entry && (slot->reference = slab_alloc(&catalog->spelling_slab, sizeof(struct store_series)))) {
        slot->hash = (uint32_t)(hash.high64 >> 32);
        catalog->spellings.count++;
        struct store_series *spelling = slab_at(&catalog->spelling_slab, slot->reference);
        spelling->hash_low = hash.low64;
        spelling->hash_high = (uint32_t)hash.high64;
        spelling->labels_hash = tm_hash(labels, 0);
        spelling->number = catalog_number(catalog, entry);
    }
    return slot->reference;
}

struct store_series *catalog_intern(struct catalog *catalog, struct store_series *previous, unsigned format,
                                    struct tm_slice spelling, struct tm_slice labels, double base)
{
    if (!spelling.len) {
        format = FORMAT_PACKED;
        spelling = labels;
    }
    XXH128_hash_t hash = {low_hash(catalog, format, spelling), high_hash(catalog, format, spelling)};
    pthread_mutex_lock(&catalog->lock);
    uint32_t reference = intern_spelling(catalog, hash, labels, base);
    pthread_mutex_unlock(&catalog->lock);
    return follow(catalog, previous, reference);
}

void catalog_prefetch(const struct catalog *catalog, catalog_entry entry)
{
    const struct series_record *series = catalog_series(catalog, entry);
    __builtin_prefetch(series);
    __builtin_prefetch(series->labels + 4);
}

uint32_t catalog_number(const struct catalog *catalog, catalog_entry entry)
{
    return catalog_series(catalog, entry)->number;
}

void catalog_labels(const struct catalog *catalog, catalog_entry entry, struct tm_buffer *out)
{
    const struct series_record *series = catalog_series(catalog, entry);
    for (size_t i = 0; i < series->label_count; i++)
        tm_buffer_add_slice(out, pair_record_bytes(catalog_pair(catalog, series->labels[i].pair)));
}

catalog_entry catalog_entry_of(struct catalog *catalog, size_t number)
{
    pthread_mutex_lock(&catalog->lock);
    catalog_entry entry = catalog->entries[number];
    pthread_mutex_unlock(&catalog->lock);
    return entry;
}

const struct bases *catalog_bases(const struct catalog *catalog)
{
    return &catalog->bases;
}

void catalog_describe(struct catalog *catalog, size_t first, size_t end, struct tm_buffer *out)
{
    for (size_t number = first; number < end; number++) {
        catalog_entry entry = catalog_entry_of(catalog, number);
        const struct series_record *series = catalog_series(catalog, entry);
        size_t length = 0;
        for (size_t label = 0; label < series->label_count; label++)
            length += catalog_pair(catalog, series->labels[label].pair)->length;
        tm_buffer_add_varint(out, length);
        catalog_labels(catalog, entry, out);
    }
}
