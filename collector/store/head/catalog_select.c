/* catalog_select.c: finds and orders a head's matching series, without holding up those who add to it. */
#include <stdlib.h>

#include "collector/store/head/catalog.h"
#include "collector/store/head/catalog_records.h"

/* A chain of series that holds every match: those with one pair or, without a pair, all. */
struct chain {
    const struct pair_record *pair;
    catalog_entry last;
    size_t length;
    size_t pair_count; /* this and the next: of the whole catalog then */
    size_t series_count;
};

static enum tm_status shortest_chain(struct catalog *catalog, const struct filter *filter, struct chain *chain,
                                     struct tm_error *err)
{
    struct tm_buffer packed = {0};
    pthread_mutex_lock(&catalog->lock);
    *chain =
        (struct chain){NULL, catalog->last_series, catalog->series.count, catalog->pairs.count, catalog->series.count};
    for (size_t i = 0; i < filter->selector.count && !packed.failed; i++) {
        const struct matcher *matcher = &filter->selector.matchers[i];
        if (matcher->op != MATCH_EQUAL || !filter->required[i])
            continue;
        packed.len = 0;
        labels_add(&packed, (struct label){matcher->name, matcher->value});
        const struct pair_record *pair = catalog_find_pair(catalog, tm_buffer_slice(&packed));
        if (pair && pair->series_count >= chain->length)
            continue;
        chain->pair = pair;
        chain->last = pair ? pair->last_series : 0;
        chain->length = pair ? pair->series_count : 0;
    }
    pthread_mutex_unlock(&catalog->lock);
    bool failed = packed.failed;
    tm_buffer_free(&packed);
    return failed ? tm_fail_memory(err) : TM_OK;
}

static enum tm_status walk(const struct catalog *catalog, const struct filter *filter, int64_t head, struct chain chain,
                           filter_verdict *verdicts, struct catalog_selection *selection, struct tm_error *err)
{
    for (catalog_entry entry = chain.last; entry && catalog_number(catalog, entry) >= selection->considered;) {
        const struct series_record *series = catalog_series(catalog, entry);
        catalog_entry earlier = series->earlier;
        bool rejected = false;
        size_t score = 0;
        for (size_t i = 0; i < series->label_count; i++) {
            const struct pair_record *pair = catalog_pair(catalog, series->labels[i].pair);
            filter_verdict *verdict = &verdicts[pair->number];
            if (pair == chain.pair)
                earlier = series->labels[i].earlier;
            if (*verdict == FILTER_UNKNOWN)
                TM_TRY(filter_judge(filter, head, pair_record_bytes(pair), verdict, err));
            rejected |= *verdict == FILTER_REJECTED;
            score += *verdict - FILTER_SCORE_ZERO;
        }
        if (!rejected && score == filter->required_count)
            selection->entries[selection->count++] = entry;
        entry = earlier;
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

enum tm_status catalog_select(struct catalog *catalog, const struct filter *filter, int64_t head,
                              struct catalog_selection *selection, struct tm_error *err)
{
    struct chain chain;
    TM_TRY(shortest_chain(catalog, filter, &chain, err));
    size_t most = selection->count + TM_MIN(chain.length, chain.series_count - selection->considered);
    filter_verdict *verdicts = calloc(chain.pair_count + 1, sizeof *verdicts);
    enum tm_status status = verdicts && TM_RESERVE(selection->entries, selection->capacity, most + 1)
                                ? walk(catalog, filter, head, chain, verdicts, selection, err)
                                : tm_fail_memory(err);
    free(verdicts);
    selection->considered = chain.series_count;
    return status;
}
