/* ingest.h: takes a push through the source's limits and the folding rules into the store.
 * docs/pushing.md and docs/throttling.md say what senders can count on.
 * Threads: any, apart from ingest_tick and ingest_close; one at a time for each lane. */
#pragma once

#include "collector/ingest/inflate.h"
#include "collector/ingest/metadata.h"
#include "collector/ingest/push_request.h"
#include "collector/ingest/sources.h"
#include "collector/store/store.h"

enum {
    INGEST_LANES = 8, /* a lane is the scratch memory of one thread that handles pushes */
};

struct ingest;

struct ingest_options {
    struct store *store;
    struct db *db;
    const struct tm_clock *clock;
    struct source_limits limits;
    const char *const *fold_rules;
    size_t fold_rule_count;
    int64_t fold_interval_ms;
};

/* For checking a flag before anything is opened. */
enum tm_status ingest_check_fold_rule(const char *rule, struct tm_error *err);

enum tm_status ingest_open(const struct ingest_options *options, struct ingest **out, struct tm_error *err);
/* Waits for the pushes under way, and stores the folded series once more. Afterwards only the metadata may be used.
 * Accepts NULL. */
void ingest_stop(struct ingest *ingest);
/* Stops it if need be. Call it before store_close. Accepts NULL. */
void ingest_close(struct ingest *ingest);
/* Stores folded series and metadata when they are due, and waits for that. Call it several times a second. */
void ingest_tick(struct ingest *ingest);
/* Before a purge, so that no folded series brings the host back. */
void ingest_forget_host(struct ingest *ingest, struct tm_slice host);
void ingest_report(struct ingest *ingest, const struct metric_sink *sink);

struct sources *ingest_sources(struct ingest *ingest);
struct metadata *ingest_metadata(struct ingest *ingest);
/* What it inflates stays valid until the lane's next ingest_push returns. */
struct inflater *ingest_inflater(struct ingest *ingest, size_t lane);

/* Called once, on any thread, and must not block. TM_INVALID, TM_LIMIT and TM_DENIED blame the body; after any other
 * failure the same push may succeed later. Nothing of a failed push is stored. */
typedef void ingest_done(void *context, enum tm_status status, const struct ingest_outcome *outcome,
                         const struct tm_error *err);

/* Reads the body before it returns, and calls `done` when the samples are on disk. It charges the source's rate, but
 * does not check it: ask sources_admit() first. */
void ingest_push(struct ingest *ingest, size_t lane, const struct ingest_request *request, ingest_done *done,
                 void *context);
