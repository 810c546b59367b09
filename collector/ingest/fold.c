#include "collector/ingest/fold.h"

#include "collector/ingest/fold_table.h"
#include "collector/store/batch.h"
#include "collector/store/scan.h"
#include "common/prom/series.h"

#include <math.h>
#include <stdlib.h>

/* How old a counter's stored value may be for it to go on from there. */
#define RESUME_WITHIN_MS TM_DAYS(1)

struct fold {
    struct tm_arena arena;
    struct fold_rule *rules;
    size_t rule_count;

    pthread_mutex_t lock; /* pushes wait for it, so it is never held while the store works */
    struct fold_table table;
};

struct folded_series {
    struct tm_slice labels;
    double value;
};

enum tm_status fold_new(const char *const *rules, size_t rule_count, int64_t now_ms, struct fold **out,
                        struct tm_error *err)
{
    struct fold *fold = calloc(1, sizeof *fold);
    if (!fold)
        return tm_fail_memory(err);
    pthread_mutex_init(&fold->lock, NULL);
    fold->table.settled_ms = now_ms + TM_LOOKBACK_MS;
    fold->rule_count = rule_count;
    fold->rules = TM_NEW(&fold->arena, struct fold_rule, rule_count);

    enum tm_status status = fold->rules ? TM_OK : tm_fail_memory(err);
    for (size_t i = 0; status == TM_OK && i < rule_count; i++)
        if ((status = fold_rule_parse(rules[i], &fold->arena, &fold->rules[i], err)) != TM_OK)
            tm_error_prepend(err, "--fold '%s'", rules[i]);
    if (status == TM_OK)
        *out = fold;
    else
        fold_free(fold);
    return status;
}

void fold_free(struct fold *fold)
{
    if (!fold)
        return;
    fold_table_free(&fold->table);
    tm_arena_free(&fold->arena);
    pthread_mutex_destroy(&fold->lock);
    free(fold);
}

const struct fold_rule *fold_match(const struct fold *fold, struct tm_slice labels)
{
    for (size_t i = 0; i < fold->rule_count; i++) {
        /* A regex that gives up is no match, so the series is stored as it came. */
        bool matches = false;
        if (selector_test(fold->rules[i].selector, labels, &matches, NULL) == TM_OK && matches)
            return &fold->rules[i];
    }
    return NULL;
}

enum tm_status fold_add(struct fold *fold, const struct fold_rule *rule, struct tm_slice labels,
                        struct tm_sample sample, int64_t now_ms, struct tm_error *err)
{
    pthread_mutex_lock(&fold->lock);
    bool added = fold_table_add(&fold->table, rule, labels, sample, now_ms);
    pthread_mutex_unlock(&fold->lock);
    return added ? TM_OK : tm_fail_memory(err);
}

void fold_forget_host(struct fold *fold, struct tm_slice host)
{
    pthread_mutex_lock(&fold->lock);
    fold_table_forget_host(&fold->table, host);
    pthread_mutex_unlock(&fold->lock);
}

/* The newest stored value of exactly this series, or NaN. */
static double stored_value(struct store *store, struct tm_slice labels, int64_t now_ms)
{
    struct matcher matchers[SERIES_MAX_LABELS];
    struct selector selector = {matchers, 0};
    struct tm_slice rest = labels;
    for (struct label label; selector.count < TM_COUNT(matchers) && labels_next(&rest, &label);)
        matchers[selector.count++] = (struct matcher){.name = label.name, .value = label.value, .op = MATCH_EQUAL};

    struct store_scan *scan = NULL;
    if (store_scan_open(store, selector, (struct store_range){now_ms - RESUME_WITHIN_MS, now_ms}, &scan, NULL) != TM_OK)
        return NAN;
    bool found = false;
    for (struct tm_slice next; !found && store_scan_next(scan, &next, NULL) == TM_OK;)
        found = tm_slice_equal(next, labels);

    double value = NAN;
    struct tm_points points;
    if (found && store_scan_points(scan, NULL, &points, NULL) == TM_OK)
        while (points.count && isnan(value))
            value = points.values[--points.count];
    store_scan_close(scan);
    return value;
}

/* After a restart, a counter goes on from its stored value. Called and left with the lock held. */
static void resume_counters(struct fold *fold, struct store *store, int64_t now_ms)
{
    for (size_t i = 0; i < fold->table.group_labels.count; i++) {
        if (!fold->table.groups[i].is_counter || fold->table.groups[i].looked_up)
            continue;
        fold->table.groups[i].looked_up = true;
        struct tm_slice labels = fold->table.group_labels.keys[i];
        pthread_mutex_unlock(&fold->lock);
        double stored = stored_value(store, labels, now_ms);
        pthread_mutex_lock(&fold->lock);
        if (isfinite(stored))
            fold_group_resume(&fold->table.groups[i], stored);
    }
}

/* The labels last until the table is compacted. */
static size_t take_aggregates(struct fold_table *table, int64_t now_ms, struct folded_series *out)
{
    size_t count = 0;
    fold_table_aggregate(table, now_ms);
    for (size_t i = 0; i < table->group_labels.count; i++) {
        struct fold_group *group = &table->groups[i];
        if (group->has_value || group->is_stored)
            out[count++] = (struct folded_series){table->group_labels.keys[i],
                                                  group->has_value ? group->value : tm_from_bits(TM_STALE_BITS)};
        group->is_stored = group->has_value;
    }
    return count;
}

static enum tm_status commit(struct store *store, const struct folded_series *aggregates, size_t count, int64_t now_ms,
                             struct tm_error *err)
{
    struct store_batch *batch = store_batch_new(store);
    if (!batch)
        return tm_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        /* With no spelling, so that a member with the aggregate's own labels is never taken for a stored series. */
        store_batch_add_labelled(batch, aggregates[i].labels, now_ms, aggregates[i].value);
    }
    return store_batch_commit(batch, NULL, err);
}

enum tm_status fold_store(struct fold *fold, struct store *store, int64_t now_ms, struct tm_error *err)
{
    pthread_mutex_lock(&fold->lock);
    resume_counters(fold, store, now_ms);
    struct folded_series *aggregates = calloc(fold->table.group_labels.count + 1, sizeof *aggregates);
    size_t count = aggregates ? take_aggregates(&fold->table, now_ms, aggregates) : 0;
    pthread_mutex_unlock(&fold->lock);

    enum tm_status status = aggregates ? commit(store, aggregates, count, now_ms, err) : tm_fail_memory(err);
    free(aggregates);

    pthread_mutex_lock(&fold->lock);
    fold_table_compact(&fold->table, now_ms);
    pthread_mutex_unlock(&fold->lock);
    return status == TM_OK ? TM_OK : tm_wrap(err, status, "store folded series");
}
