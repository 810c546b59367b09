/* catalog_select.c: finds and orders a head's matching series, without holding up those who add to it. */
#include <stdlib.h>

#include "collector/store/format/pair.h"
#include "collector/store/head/catalog.h"
#include "collector/store/head/catalog_records.h"

enum { LEAST_SERIES_KEPT_IN_ORDER = 64, LEAST_SERIES_NARROWED = 1024, MOST_ORDERS = 4096 };

/* To test and sort a series costs about so many times as much as to take one from a kept order. */
enum { GROUPED_SERIES_COST = 4 };

/* A chain of series that holds every match: those with one pair, those of some groups, or else all. */
struct chain {
    const struct pair_record *pair;
    const struct catalog_groups *groups;
    catalog_entry last;
    size_t length;
    size_t pair_count; /* this and the next: of the whole catalog then */
    size_t series_count;
    /* Of the pairs that the selector asks for, the metric's name and the rarest other. Either may be NULL. */
    const struct pair_record *name, *other;
};

static void consider_pair(struct chain *chain, const struct pair_record *pair, bool is_name)
{
    if (is_name)
        chain->name = pair;
    else if (pair && (!chain->other || pair->series_count < chain->other->series_count))
        chain->other = pair;
    if (pair && pair->series_count >= chain->length && (chain->pair || !chain->length))
        return;
    chain->pair = pair;
    chain->last = pair ? pair->last_series : 0;
    chain->length = pair ? pair->series_count : 0;
}

static enum tm_status shortest_chain(struct catalog *catalog, const struct filter *filter,
                                     const struct catalog_groups *groups, struct chain *chain, struct tm_error *err)
{
    struct tm_buffer packed = {0};
    pthread_mutex_lock(&catalog->lock);
    *chain = (struct chain){.last = catalog->last_series,
                            .length = catalog->series.count,
                            .pair_count = catalog->pairs.count,
                            .series_count = catalog->series.count};
    for (size_t i = 0; i < filter->selector.count && !packed.failed; i++) {
        const struct matcher *matcher = &filter->selector.matchers[i];
        size_t listed;
        const struct tm_slice *values = matcher_values(matcher, &listed);
        if (listed != 1 || !filter->required[i])
            continue;
        packed.len = 0;
        labels_add(&packed, (struct label){matcher->name, values[0]});
        consider_pair(chain, catalog_find_pair(catalog, tm_buffer_slice(&packed)),
                      tm_slice_is(matcher->name, LABEL_METRIC_NAME));
    }
    pthread_mutex_unlock(&catalog->lock);
    if (groups->count <= CATALOG_MOST_GROUPS &&
        groups->count * CATALOG_GROUP_SERIES * GROUPED_SERIES_COST < chain->length)
        *chain = (struct chain){.groups = groups,
                                .length = groups->count * CATALOG_GROUP_SERIES,
                                .pair_count = chain->pair_count,
                                .series_count = chain->series_count};
    if (chain->length < LEAST_SERIES_NARROWED || !chain->name)
        chain->other = NULL;
    if (!chain->pair || (chain->pair != chain->name && chain->pair != chain->other))
        chain->name = chain->other = NULL;
    bool failed = packed.failed;
    tm_buffer_free(&packed);
    return failed ? tm_fail_memory(err) : TM_OK;
}

static bool has_pair(const struct catalog *catalog, catalog_entry entry, const struct pair_record *pair)
{
    const struct series_record *series = catalog_series(catalog, entry);
    for (size_t i = 0; i < series->label_count; i++)
        if (catalog_pair(catalog, series->labels[i].pair) == pair)
            return true;
    return false;
}

/* The series before this one in the chain of `pair`. */
static catalog_entry earlier_with(const struct catalog *catalog, catalog_entry entry, const struct pair_record *pair)
{
    const struct series_record *series = catalog_series(catalog, entry);
    for (size_t i = 0; pair && i < series->label_count; i++)
        if (catalog_pair(catalog, series->labels[i].pair) == pair)
            return series->labels[i].earlier;
    return series->earlier;
}

static size_t list_groups(struct catalog *catalog, struct chain chain, size_t first, catalog_entry *out)
{
    size_t count = 0;
    pthread_mutex_lock(&catalog->lock);
    for (size_t i = 0; i < chain.groups->count; i++) {
        size_t start = (size_t)chain.groups->numbers[i] * CATALOG_GROUP_SERIES;
        for (size_t number = TM_MAX(start, first); number < TM_MIN(start + CATALOG_GROUP_SERIES, chain.series_count);
             number++)
            out[count++] = catalog->entries[number];
    }
    pthread_mutex_unlock(&catalog->lock);
    return count;
}

/* Writes the chain's series from number `first` on, and returns how many. With a name and another pair, only those that
 * have both. */
static size_t list_chain(struct catalog *catalog, struct chain chain, size_t first, catalog_entry *out)
{
    if (chain.groups)
        return list_groups(catalog, chain, first, out);
    const struct pair_record *second = chain.pair == chain.other ? chain.name : chain.other;
    size_t count = 0;
    for (catalog_entry entry = chain.last; entry && catalog_number(catalog, entry) >= first;
         entry = earlier_with(catalog, entry, chain.pair))
        if (!second || has_pair(catalog, entry, second))
            out[count++] = entry;
    return count;
}

static enum tm_status test_for_purges(const struct catalog *catalog, const struct filter *filter, int64_t head,
                                      catalog_entry entry, bool *passes, struct tm_error *err)
{
    struct tm_buffer labels = {0};
    catalog_labels(catalog, entry, &labels);
    bool failed = labels.failed;
    *passes = !failed && !filter_is_purged(filter, head, tm_buffer_slice(&labels));
    tm_buffer_free(&labels);
    return failed ? tm_fail_memory(err) : TM_OK;
}

/* `verdicts` has one for each pair, and remembers them. */
static inline enum tm_status test_series(const struct catalog *catalog, const struct filter *filter, int64_t head,
                                         catalog_entry entry, filter_verdict *verdicts, bool *passes,
                                         struct tm_error *err)
{
    const struct series_record *series = catalog_series(catalog, entry);
    size_t score = 0;
    *passes = false;
    for (size_t i = 0; i < series->label_count; i++) {
        const struct pair_record *pair = catalog_pair(catalog, series->labels[i].pair);
        filter_verdict *verdict = &verdicts[pair->number];
        if (*verdict == FILTER_UNKNOWN)
            TM_TRY(filter_judge(filter, pair_record_bytes(pair), verdict, err));
        if (*verdict == FILTER_REJECTED)
            return TM_OK;
        score += *verdict - FILTER_SCORE_ZERO;
    }
    *passes = score == filter->required_count;
    return *passes && filter_has_purges(filter, head) ? test_for_purges(catalog, filter, head, entry, passes, err)
                                                      : TM_OK;
}

/* Of the selection's entries from `start` on, keeps those that pass the filter. */
static enum tm_status keep_matches(const struct catalog *catalog, const struct filter *filter, int64_t head,
                                   size_t start, filter_verdict *verdicts, struct catalog_selection *selection,
                                   struct tm_error *err)
{
    size_t end = selection->count;
    selection->count = start;
    for (size_t at = start; at < end; at++) {
        if (at + CATALOG_PREFETCH_DISTANCE < end)
            catalog_prefetch(catalog, selection->entries[at + CATALOG_PREFETCH_DISTANCE]);
        bool passes;
        TM_TRY(test_series(catalog, filter, head, selection->entries[at], verdicts, &passes, err));
        if (passes)
            selection->entries[selection->count++] = selection->entries[at];
    }
    return TM_OK;
}

int catalog_order(const void *a, const void *b, void *context)
{
    const struct catalog *catalog = context;
    const struct series_record *left = catalog_series(catalog, *(const catalog_entry *)a);
    const struct series_record *right = catalog_series(catalog, *(const catalog_entry *)b);
    for (size_t i = 0; i < left->label_count && i < right->label_count; i++)
        if (left->labels[i].pair != right->labels[i].pair)
            return tm_slice_compare(pair_record_bytes(catalog_pair(catalog, left->labels[i].pair)),
                                    pair_record_bytes(catalog_pair(catalog, right->labels[i].pair)));
    return (left->label_count > right->label_count) - (left->label_count < right->label_count);
}

/* Under the order lock. `scratch` has room for the chain. */
static bool update_order(struct catalog *catalog, struct metric_order *order, struct chain chain,
                         catalog_entry *scratch)
{
    if (order->considered >= chain.series_count)
        return true;
    size_t fresh = list_chain(catalog, chain, order->considered, scratch);
    if (!TM_RESERVE(order->entries, order->capacity, order->count + fresh + 1))
        return false;
    qsort_r(scratch, fresh, sizeof *scratch, catalog_order, catalog);
    size_t old = order->count;
    order->count += fresh;
    while (fresh) {
        bool is_old_last = old && catalog_order(&order->entries[old - 1], &scratch[fresh - 1], catalog) > 0;
        catalog_entry last = is_old_last ? order->entries[--old] : scratch[--fresh];
        order->entries[old + fresh] = last;
    }
    order->considered = chain.series_count;
    return true;
}

/* Under the order lock. NULL without memory or room. */
static struct metric_order *find_order(struct catalog *catalog, struct chain chain)
{
    const uint32_t numbers[] = {chain.name->number, chain.other ? chain.other->number : UINT32_MAX};
    struct tm_slice key = {(const char *)numbers, sizeof numbers};
    size_t known = catalog->ordered_metrics.count, number = tm_map_find(&catalog->ordered_metrics, key);
    if (number == TM_MAP_NONE && (!chain.other || known < MOST_ORDERS) &&
        TM_RESERVE(catalog->orders, catalog->order_capacity, known + 1))
        number = tm_map_add(&catalog->ordered_metrics, key);
    if (number == known)
        catalog->orders[number] = (struct metric_order){0};
    return number == TM_MAP_NONE ? NULL : &catalog->orders[number];
}

/* As list_chain() from the start, but in label order. False where no such order is kept. */
static bool list_in_order(struct catalog *catalog, struct chain chain, catalog_entry *out, size_t *count)
{
    if (!chain.name || chain.length < LEAST_SERIES_KEPT_IN_ORDER)
        return false;
    pthread_mutex_lock(&catalog->order_lock);
    struct metric_order *order = find_order(catalog, chain);
    bool is_listed = order && update_order(catalog, order, chain, out);
    /* Another query may have added series that are newer than the chain. */
    for (size_t i = 0; is_listed && i < order->count; i++)
        if (order->considered == chain.series_count || catalog_number(catalog, order->entries[i]) < chain.series_count)
            out[(*count)++] = order->entries[i];
    pthread_mutex_unlock(&catalog->order_lock);
    return is_listed;
}

enum tm_status catalog_select(struct catalog *catalog, const struct filter *filter, int64_t head,
                              const struct catalog_groups *groups, struct catalog_selection *selection,
                              struct tm_error *err)
{
    struct chain chain;
    TM_TRY(shortest_chain(catalog, filter, groups, &chain, err));
    selection->is_of_groups |= chain.groups != NULL;
    size_t start = selection->count;
    size_t most = start + TM_MIN(chain.length, chain.series_count - selection->considered);
    if (!TM_RESERVE(selection->entries, selection->capacity, most + 1))
        return tm_fail_memory(err);
    bool is_first = selection->considered == 0;
    bool is_in_order = is_first && list_in_order(catalog, chain, selection->entries, &selection->count);
    if (!is_in_order)
        selection->count += list_chain(catalog, chain, selection->considered, selection->entries + start);
    selection->considered = chain.series_count;

    enum tm_status status = TM_OK;
    bool is_answered_by_chain =
        chain.pair && filter->selector.count == (chain.other ? 2 : 1) && !filter_has_purges(filter, head);
    if (!is_answered_by_chain) {
        filter_verdict *verdicts = calloc(chain.pair_count + 1, sizeof *verdicts);
        status = verdicts ? keep_matches(catalog, filter, head, start, verdicts, selection, err) : tm_fail_memory(err);
        free(verdicts);
    }
    if (is_first && !is_in_order)
        qsort_r(selection->entries, selection->count, sizeof(catalog_entry), catalog_order, catalog);
    if (is_first)
        selection->sorted = selection->count;
    return status;
}

struct listing {
    struct catalog *catalog;
    struct catalog_label_search search;
    struct chain chain;
    filter_verdict *verdicts;
    bool *is_settled; /* for each pair: it is found, or not asked for */
    struct tm_error *err;
};

static struct tm_slice text_of(const struct listing *listing, const struct pair_record *pair)
{
    struct label label = pair_split(pair_record_bytes(pair));
    struct tm_slice name = listing->search.harvest.name;
    return !name.len ? label.name : tm_slice_equal(label.name, name) ? label.value : TM_SLICE("");
}

static bool is_sought(const struct listing *listing, const struct pair_record *pair)
{
    if (listing->is_settled[pair->number])
        return false;
    struct tm_slice text = text_of(listing, pair);
    listing->is_settled[pair->number] = !text.len || tm_map_find(listing->search.harvest.found, text) != TM_MAP_NONE;
    return !listing->is_settled[pair->number];
}

static enum tm_status add_if_vouched(const struct listing *listing, const struct pair_record *pair, catalog_entry entry)
{
    struct catalog_label_search search = listing->search;
    uint32_t number = catalog_number(listing->catalog, entry);
    bool passes = false;
    if (number < listing->chain.series_count)
        TM_TRY(
            test_series(listing->catalog, search.filter, search.head, entry, listing->verdicts, &passes, listing->err));
    if (!passes || !search.counts(search.context, number))
        return TM_OK;
    listing->is_settled[pair->number] = true;
    return tm_map_add(search.harvest.found, text_of(listing, pair)) == TM_MAP_NONE ? tm_fail_memory(listing->err)
                                                                                   : TM_OK;
}

static enum tm_status list_labels_of(const struct listing *listing, catalog_entry entry)
{
    const struct catalog *catalog = listing->catalog;
    const struct series_record *series = catalog_series(catalog, entry);
    for (size_t i = 0; i < series->label_count; i++)
        if (is_sought(listing, catalog_pair(catalog, series->labels[i].pair)))
            TM_TRY(add_if_vouched(listing, catalog_pair(catalog, series->labels[i].pair), entry));
    return TM_OK;
}

static enum tm_status list_by_series(const struct listing *listing)
{
    catalog_entry *entries = calloc(listing->chain.length + 1, sizeof *entries);
    size_t count = 0;
    if (!entries)
        return tm_fail_memory(listing->err);
    if (!list_in_order(listing->catalog, listing->chain, entries, &count))
        count = list_chain(listing->catalog, listing->chain, 0, entries);
    enum tm_status status = TM_OK;
    for (size_t i = 0; i < count && status == TM_OK && !harvest_is_enough(listing->search.harvest); i++) {
        if (i + CATALOG_PREFETCH_DISTANCE < count)
            catalog_prefetch(listing->catalog, entries[i + CATALOG_PREFETCH_DISTANCE]);
        status = list_labels_of(listing, entries[i]);
    }
    free(entries);
    return status;
}

/* Where the selector names no pair, each value's own series are tried until one passes. */
static enum tm_status list_by_pairs(const struct listing *listing)
{
    struct catalog *catalog = listing->catalog;
    pthread_mutex_lock(&catalog->lock);
    uint32_t reference = catalog->last_pair;
    pthread_mutex_unlock(&catalog->lock);
    for (const struct pair_record *pair; reference; reference = pair->earlier) {
        pair = catalog_pair(catalog, reference);
        if (pair->number >= listing->chain.pair_count || !is_sought(listing, pair))
            continue;
        pthread_mutex_lock(&catalog->lock);
        catalog_entry entry = pair->last_series;
        pthread_mutex_unlock(&catalog->lock);
        for (; entry && !listing->is_settled[pair->number]; entry = earlier_with(catalog, entry, pair))
            TM_TRY(add_if_vouched(listing, pair, entry));
    }
    return TM_OK;
}

enum tm_status catalog_list_labels(struct catalog *catalog, struct catalog_label_search search, struct tm_error *err)
{
    struct listing listing = {catalog, search, .err = err};
    TM_TRY(shortest_chain(catalog, search.filter, search.groups, &listing.chain, err));
    listing.verdicts = calloc(listing.chain.pair_count + 1, sizeof *listing.verdicts);
    listing.is_settled = calloc(listing.chain.pair_count + 1, sizeof *listing.is_settled);
    enum tm_status status = !listing.verdicts || !listing.is_settled            ? tm_fail_memory(err)
                            : listing.chain.length < listing.chain.series_count ? list_by_series(&listing)
                                                                                : list_by_pairs(&listing);
    free(listing.verdicts);
    free(listing.is_settled);
    return status;
}
