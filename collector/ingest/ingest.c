#include "collector/ingest/ingest.h"

#include "collector/ingest/commit_group.h"
#include "collector/ingest/push_reader.h"
#include "common/base/log.h"

#include <stdlib.h>

#define METADATA_SAVE_INTERVAL_MS TM_SECONDS(10)

struct lane {
    struct inflater inflater;
    struct push_scratch scratch;
};

struct ingest {
    struct store *store;
    const struct tm_clock *clock;
    struct sources *sources;
    struct metadata *metadata;
    struct fold *fold;
    struct commit_group *commits;
    struct lane lanes[INGEST_LANES];

    int64_t fold_interval_ms;
    int64_t next_fold_ms; /* both monotonic */
    int64_t next_save_ms;
};

/* A push that waits for the disk. */
struct pending {
    struct sources *sources;
    struct source *source;
    struct push push;
    ingest_done *done;
    void *context;
    struct commit_member commit;
};

enum tm_status ingest_check_fold_rule(const char *rule, struct tm_error *err)
{
    struct tm_arena arena = {0};
    struct fold_rule parsed;
    enum tm_status status = fold_rule_parse(rule, &arena, &parsed, err);
    tm_arena_free(&arena);
    return status;
}

enum tm_status ingest_open(const struct ingest_options *options, struct ingest **out, struct tm_error *err)
{
    struct ingest *ingest = calloc(1, sizeof *ingest);
    if (!ingest)
        return tm_fail_memory(err);
    ingest->store = options->store;
    ingest->clock = options->clock;
    ingest->fold_interval_ms = options->fold_interval_ms;
    ingest->next_fold_ms = tm_monotonic_ms(options->clock) + options->fold_interval_ms;
    ingest->sources = sources_new(options->limits, options->clock);

    enum tm_status status = ingest->sources ? metadata_open(options->db, &ingest->metadata, err) : tm_fail_memory(err);
    if (status == TM_OK)
        status = commit_group_open(&ingest->commits, err);
    if (status == TM_OK && options->fold_rule_count)
        status =
            fold_new(options->fold_rules, options->fold_rule_count, tm_wall_ms(options->clock), &ingest->fold, err);
    if (status == TM_OK)
        *out = ingest;
    else
        ingest_close(ingest);
    return status;
}

static void store_folded(struct ingest *ingest)
{
    struct tm_error err;
    if (ingest->fold && fold_store(ingest->fold, ingest->store, tm_wall_ms(ingest->clock), &err) != TM_OK)
        tm_log("%s", err.message);
}

static void save_metadata(struct ingest *ingest)
{
    struct tm_error err;
    if (ingest->metadata && metadata_save(ingest->metadata, &err) != TM_OK)
        tm_log("%s", err.message);
}

void ingest_stop(struct ingest *ingest)
{
    if (!ingest || !ingest->sources)
        return;
    sources_free(ingest->sources);
    ingest->sources = NULL;
    commit_group_close(ingest->commits);
    store_folded(ingest);
    save_metadata(ingest);
}

void ingest_close(struct ingest *ingest)
{
    if (!ingest)
        return;
    ingest_stop(ingest);
    fold_free(ingest->fold);
    metadata_close(ingest->metadata);
    for (size_t i = 0; i < INGEST_LANES; i++) {
        inflater_free(&ingest->lanes[i].inflater);
        push_scratch_free(&ingest->lanes[i].scratch);
    }
    free(ingest);
}

/* Keeps the beat when a call comes late, but does not make up for beats that were missed. */
static bool is_due(int64_t *next_ms, int64_t interval_ms, int64_t now_ms)
{
    if (now_ms < *next_ms)
        return false;
    *next_ms = now_ms - *next_ms < interval_ms ? *next_ms + interval_ms : now_ms + interval_ms;
    return true;
}

void ingest_tick(struct ingest *ingest)
{
    int64_t now_ms = tm_monotonic_ms(ingest->clock);
    if (is_due(&ingest->next_fold_ms, ingest->fold_interval_ms, now_ms))
        store_folded(ingest);
    if (is_due(&ingest->next_save_ms, METADATA_SAVE_INTERVAL_MS, now_ms))
        save_metadata(ingest);
    sources_sweep(ingest->sources);
}

void ingest_forget_host(struct ingest *ingest, struct tm_slice host)
{
    if (ingest->fold)
        fold_forget_host(ingest->fold, host);
}

void ingest_report(struct ingest *ingest, const struct metric_sink *sink)
{
    sources_report(ingest->sources, sink);
}

struct sources *ingest_sources(struct ingest *ingest)
{
    return ingest->sources;
}

struct metadata *ingest_metadata(struct ingest *ingest)
{
    return ingest->metadata;
}

struct inflater *ingest_inflater(struct ingest *ingest, size_t lane)
{
    return &ingest->lanes[lane].inflater;
}

/* The accounts are settled first, so that a sender that has its reply finds its push in them. */
static void conclude(struct pending *pending, enum tm_status status, const struct tm_error *failure)
{
    struct tm_error err = {""};
    if (status != TM_OK)
        err = *failure;
    if ((status = push_settle(&pending->push, status, &err)) != TM_OK) {
        bool blames_body = status == TM_INVALID || status == TM_LIMIT || status == TM_DENIED;
        pending->push.outcome =
            (struct ingest_outcome){.accounts = {.rejected = blames_body, .deferred = !blames_body}};
    }
    sources_release(pending->sources, pending->source, &pending->push.outcome.accounts);
    pending->done(pending->context, status, &pending->push.outcome, &err);
}

static void on_commit(void *context, enum tm_status status, const struct store_outcome *stored,
                      const struct tm_error *err)
{
    struct pending *pending = context;
    if (status == TM_OK) {
        struct accounts *accounts = &pending->push.outcome.accounts;
        accounts->accepted = 1;
        accounts->stored = stored->stored;
        accounts->coalesced = stored->coalesced;
        accounts->displaced = stored->displaced;
        accounts->refused[REFUSED_TOO_OLD] += stored->too_old;
        accounts->refused[REFUSED_TOO_NEW] += stored->too_new;
        accounts->refused[REFUSED_DUPLICATE] += stored->duplicate;
    }
    /* Whatever kept the store from writing, it was not the body. */
    conclude(pending, status == TM_OK ? TM_OK : TM_UNAVAILABLE, err);
    free(pending);
}

void ingest_push(struct ingest *ingest, size_t lane, const struct ingest_request *request, ingest_done *done,
                 void *context)
{
    struct source *source = sources_acquire(ingest->sources, request->source);
    struct push push = {
        .batch = store_batch_new(ingest->store),
        .live = source_live_set(source),
        .host_scope = request->host_scope,
        .fold = ingest->fold,
        .metadata = ingest->metadata,
        .scratch = &ingest->lanes[lane].scratch,
        .now_ms = tm_wall_ms(ingest->clock),
    };
    struct tm_error err;
    struct pending *waiting = malloc(sizeof *waiting);
    enum tm_status status =
        push.batch && waiting ? push_read(&push, request->format, request->body, &err) : tm_fail_memory(&err);
    if (status == TM_OK && request->counts_exactly)
        store_batch_count_exactly(push.batch);
    inflate_recycle(&ingest->lanes[lane].inflater.plain);
    /* Members need no write of their own, but their aggregates will. */
    if (status == TM_OK && push.members.len && store_ready(ingest->store, &err) != TM_OK)
        status = TM_UNAVAILABLE;

    struct pending pending = {ingest->sources, source, push, done, context, {0}};
    if (status != TM_OK) {
        free(waiting);
        store_batch_free(push.batch);
        conclude(&pending, status, &err);
        return;
    }
    int64_t quiet_ms = sources_charge(ingest->sources, source, push.samples);
    *waiting = pending;
    waiting->commit = (struct commit_member){push.batch, on_commit, waiting, NULL};
    commit_group_submit(ingest->commits, &waiting->commit, push.samples, quiet_ms);
}
