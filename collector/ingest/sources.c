#include "collector/ingest/sources.h"

#include "common/base/log.h"
#include "common/base/map.h"

#include <math.h>
#include <stdlib.h>

enum {
    BUCKETS = 8192,
    IDLE_MS = TM_LOOKBACK_MS,
    EVICTION_TRIES = 16, /* a full table must not make each newcomer's push a search of it */
    SWEEPS_A_CALL = 32,
    SHOWN_THROTTLED_MS = 60 * 1000, /* after a deferred push; the allowance itself refills between pushes */
};

struct source {
    struct source *next; /* in its bucket */
    size_t bucket;
    size_t holders;
    struct accounts accounts;
    struct live_set *live;

    /* Samples that it may still send. A push is admitted while there are any and is charged in full afterwards, so one
     * of any size gets its turn, and the debt that it leaves keeps the mean rate. */
    double allowance;
    int64_t refilled_ms;
    int64_t shown_throttled_until_ms;

    int64_t pushed_ms;  /* monotonic */
    int64_t charged_ms; /* pushed_ms of the last push that was read; 0 before */
    int64_t pushed_wall_ms;
    size_t name_length;
    char name[];
};

struct sources {
    struct source_limits limits;
    const struct tm_clock *clock;
    uint64_t seed;

    pthread_mutex_t lock;
    pthread_cond_t released;
    size_t holders;
    struct source *buckets[BUCKETS];
    struct source **all; /* the first is SOURCES_OTHER, which max_sources does not count */
    size_t count;
    size_t capacity;
    size_t eviction_hand;
    size_t sweep_hand;
    bool told_of_overflow;
};

static struct tm_slice name_of(const struct source *source)
{
    return (struct tm_slice){source->name, source->name_length};
}

static size_t bucket_of(const struct sources *sources, struct tm_slice name)
{
    return tm_hash(name, sources->seed) % BUCKETS;
}

static void source_free(struct source *source)
{
    live_set_free(source->live);
    free(source);
}

/* NULL without memory. */
static struct source *add(struct sources *sources, struct tm_slice name)
{
    if (!TM_RESERVE(sources->all, sources->capacity, sources->count + 1)) // NOLINT(bugprone-sizeof-expression)
        return NULL;
    struct source *source = calloc(1, sizeof *source + name.len);
    if (!source)
        return NULL;
    if (sources->limits.live_series && !(source->live = live_set_new(sources->limits.live_series))) {
        free(source);
        return NULL;
    }
    memcpy(source->name, name.ptr, name.len);
    source->name_length = name.len;
    source->allowance = (double)sources->limits.samples_per_second;
    source->refilled_ms = tm_monotonic_ms(sources->clock);
    source->bucket = bucket_of(sources, name);
    source->next = sources->buckets[source->bucket];
    sources->buckets[source->bucket] = source;
    sources->all[sources->count++] = source;
    return source;
}

struct sources *sources_new(struct source_limits limits, const struct tm_clock *clock)
{
    struct sources *sources = calloc(1, sizeof *sources);
    if (!sources)
        return NULL;
    sources->limits = limits;
    if (limits.max_sources == 0)
        sources->limits.max_sources = SOURCES_USUAL_MAX;
    sources->clock = clock;
    sources->seed = tm_random_seed();
    pthread_mutex_init(&sources->lock, NULL);
    pthread_cond_init(&sources->released, NULL);
    if (add(sources, TM_SLICE(SOURCES_OTHER)))
        return sources;
    sources_free(sources);
    return NULL;
}

void sources_free(struct sources *sources)
{
    if (!sources)
        return;
    pthread_mutex_lock(&sources->lock);
    while (sources->holders)
        pthread_cond_wait(&sources->released, &sources->lock);
    pthread_mutex_unlock(&sources->lock);

    for (size_t i = 0; i < sources->count; i++)
        source_free(sources->all[i]);
    pthread_cond_destroy(&sources->released);
    pthread_mutex_destroy(&sources->lock);
    free((void *)sources->all);
    free(sources);
}

static void evict(struct sources *sources, size_t index)
{
    struct source *source = sources->all[index];
    struct source *other = sources->all[0];
    accounts_add(&other->accounts, &source->accounts);
    other->pushed_wall_ms = TM_MAX(other->pushed_wall_ms, source->pushed_wall_ms);

    struct source **link = &sources->buckets[source->bucket];
    while (*link != source)
        link = &(*link)->next;
    *link = source->next;
    sources->all[index] = sources->all[--sources->count];
    source_free(source);
}

static bool make_room(struct sources *sources, int64_t now_ms)
{
    if (sources->count <= sources->limits.max_sources)
        return true;
    for (size_t tries = 0; tries < EVICTION_TRIES; tries++) {
        size_t index = 1 + sources->eviction_hand++ % (sources->count - 1);
        if (!sources->all[index]->holders && now_ms - sources->all[index]->pushed_ms >= IDLE_MS) {
            evict(sources, index);
            return true;
        }
    }
    if (!sources->told_of_overflow)
        tm_log("more than %zu sources are pushing; further ones share the limits of \"%s\" (see --max-sources)",
               sources->limits.max_sources, SOURCES_OTHER);
    sources->told_of_overflow = true;
    return false;
}

static void refill(const struct sources *sources, struct source *source, int64_t now_ms)
{
    double rate = (double)sources->limits.samples_per_second;
    source->allowance = fmin(rate, source->allowance + rate * (double)(now_ms - source->refilled_ms) / 1000);
    source->refilled_ms = now_ms;
}

static bool is_throttled(const struct sources *sources, const struct source *source)
{
    return sources->limits.samples_per_second && source->allowance < 1;
}

/* The source that a push of this name counts for, brought up to date. */
static struct source *arrive(struct sources *sources, struct tm_slice name)
{
    int64_t now_ms = tm_monotonic_ms(sources->clock);
    struct source *source = sources->buckets[bucket_of(sources, name)];
    while (source && !tm_slice_equal(name_of(source), name))
        source = source->next;
    if (!source && make_room(sources, now_ms))
        source = add(sources, name);
    if (!source)
        source = sources->all[0];
    source->pushed_ms = now_ms;
    source->pushed_wall_ms = tm_wall_ms(sources->clock);
    refill(sources, source, now_ms);
    return source;
}

enum tm_status sources_admit(struct sources *sources, struct tm_slice name, int64_t *wait_ms, struct tm_error *err)
{
    if (name.len > SOURCE_MAX_NAME_BYTES)
        return tm_fail(err, TM_INVALID, "X-Tidemark-Source is over the length limit of %d bytes",
                       SOURCE_MAX_NAME_BYTES);
    if (!tm_utf8_valid(name))
        return tm_fail(err, TM_INVALID, "X-Tidemark-Source is not valid UTF-8");
    uint64_t rate = sources->limits.samples_per_second;
    if (rate == 0)
        return TM_OK;

    pthread_mutex_lock(&sources->lock);
    struct source *source = arrive(sources, name);
    bool throttled = is_throttled(sources, source);
    if (throttled) {
        source->accounts.deferred++;
        source->shown_throttled_until_ms = source->pushed_ms + SHOWN_THROTTLED_MS;
        *wait_ms = (int64_t)ceil((1 - source->allowance) * 1000 / (double)rate);
    }
    pthread_mutex_unlock(&sources->lock);
    if (throttled)
        return tm_fail(err, TM_BUSY, "this source is over the rate limit of %llu samples a second (--source-rate)",
                       (unsigned long long)rate);
    return TM_OK;
}

void sources_count(struct sources *sources, struct tm_slice name, const struct accounts *accounts)
{
    sources_release(sources, sources_acquire(sources, name), accounts);
}

static struct source *hold(struct sources *sources, struct source *source)
{
    source->holders++;
    sources->holders++;
    return source;
}

struct source *sources_acquire(struct sources *sources, struct tm_slice name)
{
    pthread_mutex_lock(&sources->lock);
    struct source *source = hold(sources, arrive(sources, name));
    pthread_mutex_unlock(&sources->lock);
    return source;
}

int64_t sources_charge(struct sources *sources, struct source *source, uint64_t samples)
{
    pthread_mutex_lock(&sources->lock);
    if (sources->limits.samples_per_second)
        source->allowance -= (double)samples;
    int64_t quiet_ms = source->charged_ms ? source->pushed_ms - source->charged_ms : 0;
    source->charged_ms = source->pushed_ms;
    pthread_mutex_unlock(&sources->lock);
    return quiet_ms;
}

void sources_release(struct sources *sources, struct source *source, const struct accounts *accounts)
{
    pthread_mutex_lock(&sources->lock);
    if (accounts->refused[REFUSED_SERIES_LIMIT] && !source->accounts.refused[REFUSED_SERIES_LIMIT])
        tm_log("the source \"%.*s\" has more than %llu series, and the samples of further ones are dropped (see "
               "--source-series)",
               TM_SLICE_ARG(name_of(source)), (unsigned long long)sources->limits.live_series);
    accounts_add(&source->accounts, accounts);
    source->holders--;
    if (--sources->holders == 0)
        pthread_cond_broadcast(&sources->released);
    pthread_mutex_unlock(&sources->lock);
}

struct live_set *source_live_set(struct source *source)
{
    return source->live;
}

void sources_sweep(struct sources *sources)
{
    for (size_t i = 0; sources->limits.live_series && i < SWEEPS_A_CALL; i++) {
        pthread_mutex_lock(&sources->lock);
        struct source *source = hold(sources, sources->all[sources->sweep_hand++ % sources->count]);
        pthread_mutex_unlock(&sources->lock);
        live_set_sweep(source->live, tm_wall_ms(sources->clock));
        sources_release(sources, source, &(struct accounts){0});
    }
}

static int by_name(const void *a, const void *b)
{
    return tm_slice_compare(((const struct source_view *)a)->name, ((const struct source_view *)b)->name);
}

enum tm_status sources_list(struct sources *sources, struct tm_arena *arena, struct source_view **out, size_t *count,
                            struct tm_error *err)
{
    pthread_mutex_lock(&sources->lock);
    int64_t now_ms = tm_monotonic_ms(sources->clock);
    struct source_view *views = TM_NEW(arena, struct source_view, sources->count);
    size_t listed = 0;
    bool other_is_unused = sources->all[0]->pushed_wall_ms == 0;
    for (size_t i = other_is_unused; views && i < sources->count; i++) {
        struct source *source = sources->all[i];
        refill(sources, source, now_ms);
        views[listed] = (struct source_view){
            .name = tm_arena_copy(arena, name_of(source)),
            .accounts = source->accounts,
            .last_push_ms = source->pushed_wall_ms,
            .throttled = is_throttled(sources, source) || now_ms < source->shown_throttled_until_ms,
            .counts_series = source->live != NULL,
            .live_series = source->live ? live_set_count(source->live) : 0,
        };
        if (!views[listed++].name.ptr)
            views = NULL;
    }
    pthread_mutex_unlock(&sources->lock);
    if (!views)
        return tm_fail_memory(err);
    qsort(views, listed, sizeof *views, by_name);
    *out = views;
    *count = listed;
    return TM_OK;
}

void sources_report(struct sources *sources, const struct metric_sink *sink)
{
    /* From a copy, so that pushes do not wait for the sink. */
    struct tm_arena arena = {0};
    struct source_view *views = NULL;
    size_t count = 0;
    int64_t now_ms = tm_wall_ms(sources->clock);
    if (sources_list(sources, &arena, &views, &count, NULL) == TM_OK)
        for (size_t i = 0; i < count; i++)
            if (now_ms - views[i].last_push_ms < IDLE_MS)
                accounts_report(&views[i].accounts, views[i].name, sink);
    tm_arena_free(&arena);
}
